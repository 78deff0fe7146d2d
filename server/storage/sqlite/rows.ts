import { crc32 } from 'node:zlib';
import type { Batch, Commit, CommitHeader, FullState, StoredAnswer } from '../store.js';
import type { Database } from './database.js';

/** An entry's or a state's bytes, or the id and the checksum of the parts that hold them. */
export type Bytes = Uint8Array | { readonly parts: number; readonly checksum: number };

/** A batch as the tables take it. */
export interface Rows extends Pick<Batch, 'records'> {
  readonly commits: readonly (Omit<Commit, 'entries'> & { entries: readonly { stream: string; bytes: Bytes }[] })[];
  readonly answers: readonly StoredAnswer[];
  readonly states: readonly (Omit<FullState, 'bytes'> & { bytes: Bytes })[];
}

/** The columns `checksum` and `bytes`. */
const columnsOf = (bytes: Bytes): [number, Uint8Array | bigint] =>
  bytes instanceof Uint8Array ? [crc32(bytes), bytes] : [bytes.checksum, BigInt(bytes.parts)];

/** The revisions at which a stream begins and ends. See damage.ts. */
interface Span {
  first: number;
  last: number;
}

export function readSpan(db: Database, workspace: number, stream: string): Span | undefined {
  return db.get('SELECT first, last FROM streams WHERE workspace = ? AND stream = ?', workspace, stream);
}

export const ANSWER_COLUMNS = 'rowid, caller, id, input_hash AS inputHash, answer, streams, time';
const FIND_ANSWER = `SELECT ${ANSWER_COLUMNS} FROM receipts WHERE workspace = ? AND caller = ? AND id = ?`;

export type AnswerRow = Omit<StoredAnswer, 'streams'> & { rowid: number; streams: string };

export function answerIn({ caller, id, inputHash, answer, streams, time }: AnswerRow): StoredAnswer {
  return { caller, id: JSON.parse(id), inputHash, answer, streams: JSON.parse(streams), time };
}

export function readAnswerRow(db: Database, workspace: number, caller: string, id: string): AnswerRow | undefined {
  return db.get(FIND_ANSWER, workspace, caller, JSON.stringify(id));
}

export function readHead(db: Database, workspace: number): CommitHeader | undefined {
  return db.get('SELECT revision, id, time FROM commits WHERE workspace = ? ORDER BY revision DESC LIMIT 1', workspace);
}

/** Call it inside a transaction. The rows of a stream that it ends are left for `Deletions`. */
export function writeCommits(db: Database, workspace: number, commits: Rows['commits']): void {
  const spans = new Map<string, Span>();
  for (const { revision, id, time, operation, erases, entries } of commits) {
    for (const stream of erases) {
      spans.delete(stream);
      db.run('DELETE FROM streams WHERE workspace = ? AND stream = ?', workspace, stream);
    }
    const streams = JSON.stringify(entries.map(({ stream }) => stream));
    const sql = 'INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)';
    db.run(sql, workspace, revision, id, time, operation, streams, JSON.stringify(erases));
    for (const { stream, bytes } of entries) {
      const { first, last } = spans.get(stream) ?? readSpan(db, workspace, stream) ?? { first: revision, last: 0 };
      db.run('INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)', workspace, stream, revision, last, ...columnsOf(bytes));
      spans.set(stream, { first, last: revision });
    }
  }
  const extend = 'INSERT INTO streams VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET last = excluded.last';
  for (const [stream, { first, last }] of spans) db.run(extend, workspace, stream, first, last);
}

export function writeStoredAnswers(db: Database, workspace: number, answers: readonly StoredAnswer[]): void {
  const sql = 'INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?)';
  for (const { caller, id, inputHash, streams, time, answer } of answers) {
    // The id is JSON, since Node 24 hands SQLite every lone surrogate as U+FFFD, which would make two ids one.
    db.run(sql, workspace, caller, JSON.stringify(id), inputHash, JSON.stringify(streams), time, answer);
  }
}

export function writeState(db: Database, workspace: number, state: Rows['states'][number]): void {
  const { stream, revision, backlog, bytes } = state;
  db.run('INSERT INTO states VALUES (?, ?, ?, ?, ?, ?)', workspace, stream, revision, backlog, ...columnsOf(bytes));
  if (backlog > 0) return;
  // A stream that came from a snapshot begins with a full state.
  db.run('INSERT OR IGNORE INTO streams VALUES (?, ?, ?, ?)', workspace, stream, revision + 1, revision);
  const link = `UPDATE entries SET previous = ? WHERE previous = 0 AND rowid =
    (SELECT rowid FROM entries WHERE workspace = ? AND stream = ? AND revision > ? ORDER BY revision LIMIT 1)`;
  db.run(link, revision, workspace, stream, revision);
}

/** Where each part of some bytes begins, and its size, in order. */
export const partsOf = (db: Database, id: number): { at: number; size: number }[] =>
  db.all('SELECT at, length(bytes) AS size FROM parts WHERE id = ? ORDER BY at', id);
