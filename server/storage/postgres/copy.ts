import { crc32 } from 'node:zlib';
import { CoslateError } from '../../../shared/protocol/errors.js';
import { damagedBytes, missingLog } from '../damage.js';
import { Database } from '../sqlite/database.js';
import { readHead, SqliteLog } from '../sqlite/log.js';
import type { CommitHeader, FullState, Receipt, WorkspaceRow } from '../store.js';
import { Pool, type Query } from './pool.js';
import { deleteWorkspace, insertRows, insertState, REGISTRY } from './rows.js';
import { migrate } from './schema.js';
import { findWorkspace, insertWorkspace } from './store.js';

const COMMITS_PER_STEP = 2000;
const BYTES_PER_STEP = 8 * 1024 * 1024;
const RECEIPTS_PER_STEP = 200;
/** Reading the folder may stall, and no node waits for these transactions. */
const STALL_MS = 120_000;

interface CopyProgress {
  readonly workspace: string;
  /** Its place among the folder's workspaces, from 1, and how many those are. */
  readonly at: number;
  readonly of: number;
  /** Commits copied so far, and in all. */
  readonly copied: number;
  readonly commits: number;
  readonly status: 'copying' | 'copied' | 'present' | 'failed';
  readonly error?: CoslateError;
}

type Source = Omit<WorkspaceRow, 'head'> & { readonly id: number; readonly start: number };

async function copyReceipts(db: Database, from: number, query: Query, to: number): Promise<void> {
  for (let after = ['', '']; ; ) {
    const rows = db.all<Omit<Receipt, 'streams'> & { streams: string }>(
      `SELECT caller, id, input_hash AS inputHash, answer, streams, time FROM receipts
       WHERE workspace = ? AND (caller, id) > (?, ?) ORDER BY caller, id LIMIT ${RECEIPTS_PER_STEP}`,
      from,
      ...after,
    );
    const last = rows.at(-1);
    if (!last) return;
    after = [last.caller, last.id];
    if (to === REGISTRY) {
      const ids = rows.map(({ id }) => id);
      await query('DELETE FROM coslate.receipts WHERE workspace = $1 AND id = ANY ($2)', [to, ids]);
    }
    await insertRows(
      query,
      to,
      [],
      rows.map((row) => ({ ...row, id: JSON.parse(row.id), streams: JSON.parse(row.streams) })),
    );
  }
}

async function copyStates(db: Database, { id, name }: Source, query: Query, to: number): Promise<void> {
  for (const { rowid } of db.all<{ rowid: number }>('SELECT rowid FROM states WHERE workspace = ?', id)) {
    for (const state of db.all<FullState & { checksum: number }>('SELECT * FROM states WHERE rowid = ?', rowid)) {
      if (crc32(state.bytes) !== state.checksum) throw damagedBytes(name, state.stream, state.revision);
      await insertState(query, to, state);
    }
  }
}

/** The last revision of the next step, which is bounded in commits and in bytes. */
function stepEnd(db: Database, workspace: number, after: number): number | undefined {
  const sizes = db.all<{ revision: number; size: number }>(
    `SELECT revision, (SELECT total(length(bytes)) FROM json_each(streams) CROSS JOIN entries e
       ON e.workspace = c.workspace AND e.stream = value AND e.revision = c.revision) AS size
     FROM commits c WHERE workspace = ? AND revision > ? ORDER BY revision LIMIT ${COMMITS_PER_STEP}`,
    workspace,
    after,
  );
  let total = 0;
  for (const { revision, size } of sizes) {
    total += size;
    if (total > BYTES_PER_STEP) return revision;
  }
  return sizes.at(-1)?.revision;
}

/** Whether the database has all that the folder has. An earlier copy that the folder has since passed is removed. */
async function isPresent(query: Query, log: SqliteLog): Promise<boolean> {
  const { name, epoch, head } = log.workspace;
  const there = await findWorkspace(query, name);
  if (!there) return false;
  const refuse = (reason: string): CoslateError =>
    new CoslateError('already_exists', `${reason} To take the folder's, delete the database's and run this again.`);
  if (there.epoch !== epoch) throw refuse(`The database has another workspace "${there.name}".`);
  const [same] = await query<CommitHeader>('SELECT id FROM coslate.commits WHERE workspace = $1 AND revision = $2', [
    there.id,
    head.revision,
  ]);
  if (same?.id === head.id) return true;
  const [earlier] = await log.commits(there.head.revision - 1, there.head.revision, []);
  if (earlier?.id !== there.head.id) throw refuse(`The two copies of "${name}" have gone separate ways.`);
  await deleteWorkspace(query, there.id);
  return false;
}

/**
 * Copies every workspace of a data folder into Postgres, each in one transaction, so that it can be cut off and run
 * again. A workspace that cannot be copied is reported, and the others still are. The folder's contents stay as they are.
 */
export async function copyFolder(folder: string, url: string, report: (progress: CopyProgress) => void): Promise<void> {
  const db = new Database(folder);
  let pool: Pool | undefined;
  try {
    pool = await Pool.open({ url, poolSize: 1, lockTimeoutMs: STALL_MS }, migrate);
    const sources = db.all<Source>(
      'SELECT id, name, epoch, created_at AS createdAt, start FROM workspaces ORDER BY name',
    );
    for (const [index, source] of sources.entries()) {
      const count = db.get<{ commits: number }>(
        'SELECT count(*) AS commits FROM commits WHERE workspace = ?',
        source.id,
      );
      const progress = { workspace: source.name, at: index + 1, of: sources.length, copied: 0, commits: 0, ...count };
      const copy = async (query: Query): Promise<'copied' | 'present'> => {
        const head = readHead(db, source.id);
        if (!head) throw missingLog(source.name);
        const log = new SqliteLog(db, source.id, { ...source, head });
        if (await isPresent(query, log)) return 'present';
        const id = await insertWorkspace(query, source, source.start);
        for (
          let after = 0, upTo = stepEnd(db, source.id, 0);
          upTo !== undefined;
          upTo = stepEnd(db, source.id, after)
        ) {
          const commits = await log.commits(after, upTo);
          await insertRows(query, id, commits, []);
          after = upTo;
          progress.copied += commits.length;
          report({ ...progress, status: 'copying' });
        }
        await copyStates(db, source, query, id);
        await copyReceipts(db, source.id, query, id);
        return 'copied';
      };
      try {
        // A node may be serving an earlier copy.
        const lock = (await findWorkspace(pool.query, source.name))?.id;
        const status = await pool.transaction(copy, { lock });
        report({ ...progress, status });
      } catch (error) {
        if (!(error instanceof CoslateError) || error.code === 'storage_failed') throw error;
        report({ ...progress, status: 'failed', error });
      }
    }
    await pool.transaction((query) => copyReceipts(db, REGISTRY, query, REGISTRY));
    await pool.query('ANALYZE coslate.workspaces, coslate.commits, coslate.entries, coslate.states, coslate.receipts');
  } finally {
    db.close();
    await pool?.close();
  }
}
