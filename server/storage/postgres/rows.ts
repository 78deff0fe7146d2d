import { crc32 } from 'node:zlib';
import { rowOfEvent } from '../feed.js';
import type { Batch, Commit, FullState, StoredAnswer, WorkspaceRow } from '../store.js';
import type { Query } from './pool.js';
import { deleteRecords } from './records.js';

/** Bytes travel as hex text, of which Node cannot hold an unlimited string. */
const STATEMENT_BYTES = 8 * 1024 * 1024;

/** The latest commit of the workspace `w`. */
export const HEAD = `LATERAL (
  SELECT revision, id, time FROM coslate.commits WHERE workspace = w.id ORDER BY revision DESC LIMIT 1) head`;

/** Joins the entries `e` of the commit `c`. `OFFSET 0` keeps it a lookup by key for each `listed` stream. */
export const entriesOf = (condition: string): string => `LEFT JOIN LATERAL (
  SELECT one.* FROM jsonb_array_elements_text(c.streams) listed, LATERAL (
    SELECT stream, checksum, bytes FROM coslate.entries
    WHERE workspace = c.workspace AND stream = listed AND revision = c.revision OFFSET 0) one
  WHERE ${condition}) e ON true`;

export async function readStoredAnswer(
  query: Query,
  workspace: number,
  caller: string,
  id: string,
): Promise<StoredAnswer | undefined> {
  const [row] = await query<Omit<StoredAnswer, 'caller' | 'id'>>(
    'SELECT input_hash AS "inputHash", answer, streams, time FROM coslate.receipts WHERE workspace = $1 AND caller = $2 AND id = $3',
    [workspace, caller, JSON.stringify(id)],
  );
  return row && { caller, id, ...row };
}

/** It spares later rows, since a loaded history gives its full states ahead of the commits that a prune has kept. */
const ERASE = `
  WITH entries AS (DELETE FROM coslate.entries WHERE workspace = $1 AND stream = ANY ($2)),
    spans AS (DELETE FROM coslate.streams WHERE workspace = $1 AND stream = ANY ($2) AND last < $3),
    states AS (DELETE FROM coslate.states WHERE workspace = $1 AND stream = ANY ($2) AND revision < $3)
  UPDATE coslate.receipts SET answer = NULL WHERE workspace = $1 AND streams ?| $2`;

/** What a batch has for the feed. */
type ForFeed = Pick<Batch, 'events' | 'alarm'> & Pick<WorkspaceRow, 'name' | 'epoch'>;

/** The arguments of `coslate.announce`. */
const announcing = ({ epoch, name, events = [], alarm }: ForFeed): unknown[] => [
  epoch,
  name,
  JSON.stringify(events.map(rowOfEvent)),
  alarm ?? null,
];

/** Adds commits and stored answers as they are, in one statement, and erases nothing. */
export async function insertRows(
  query: Query,
  workspace: number,
  commits: readonly Commit[],
  answers: readonly StoredAnswer[],
  forFeed?: ForFeed,
): Promise<void> {
  if (commits.length + answers.length === 0) return;
  const chunks: Uint8Array[] = [];
  let at = 0;
  const entries = commits.flatMap(({ revision, entries }) =>
    entries.map(({ stream, bytes }) => {
      chunks.push(bytes);
      at += bytes.length;
      return { stream, revision, checksum: crc32(bytes), at: at - bytes.length, length: bytes.length };
    }),
  );
  await query(`SELECT coslate.insert_rows($1, $2, $3, $4, $5)${forFeed ? ', coslate.announce($6, $7, $8, $9)' : ''}`, [
    workspace,
    JSON.stringify(commits.map(({ entries, ...rest }) => ({ ...rest, streams: entries.map(({ stream }) => stream) }))),
    JSON.stringify(entries),
    Buffer.concat(chunks),
    JSON.stringify(answers.map((storedAnswer) => ({ ...storedAnswer, id: JSON.stringify(storedAnswer.id) }))),
    ...(forFeed ? announcing(forFeed) : []),
  ]);
}

/** Call it inside a transaction. Most batches take one statement. */
export async function writeCommits(
  query: Query,
  workspace: number,
  commits: readonly Commit[],
  answers: readonly StoredAnswer[],
  forFeed?: ForFeed,
): Promise<void> {
  const waiting: Commit[] = [];
  let size = 0;
  for (const commit of commits) {
    if (commit.erases.length > 0 || size > STATEMENT_BYTES) {
      await insertRows(query, workspace, waiting.splice(0), []);
      size = 0;
    }
    if (commit.erases.length > 0) await query(ERASE, [workspace, commit.erases, commit.revision]);
    waiting.push(commit);
    size += commit.entries.reduce((sum, { bytes }) => sum + bytes.length, 128);
  }
  await insertRows(query, workspace, waiting, answers, forFeed);
}

export async function insertState(query: Query, workspace: number, state: FullState): Promise<void> {
  const { stream, revision, backlog, bytes } = state;
  // A stream that came from a snapshot begins with a full state.
  await query(
    `WITH span AS (
       INSERT INTO coslate.streams SELECT $1::integer, $2::text, $3::bigint + 1, $3 WHERE $4::bigint = 0 ON CONFLICT DO NOTHING
     ), link AS (
       UPDATE coslate.entries SET previous = $3
       WHERE $4 = 0 AND workspace = $1 AND stream = $2 AND revision > $3 AND previous = 0)
     INSERT INTO coslate.states VALUES ($1, $2, $3, $4, $5, $6)
     ON CONFLICT (workspace, stream, revision) DO UPDATE SET debt = $4, checksum = $5, bytes = $6`,
    [workspace, stream, revision, backlog, crc32(bytes), bytes],
  );
}

/** Call it inside a transaction that holds the workspace's lock. */
export async function deleteWorkspace(query: Query, workspace: number): Promise<void> {
  for (const table of ['commits', 'entries', 'streams', 'states', 'receipts'])
    await query(`DELETE FROM coslate.${table} WHERE workspace = $1`, [workspace]);
  await deleteRecords(query, 'workspace = $1', [workspace]);
  await query('DELETE FROM coslate.workspaces WHERE id = $1', [workspace]);
}
