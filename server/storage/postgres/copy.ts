import { CoslateError } from '../../../shared/base/errors.js';
import { missingLog } from '../errors.js';
import { asPuts, everyRecord, readBlob, type StoredBlob } from '../records.js';
import type { Database } from '../sqlite/database.js';
import { SqliteLog } from '../sqlite/log.js';
import { type BytesRow, Reading } from '../sqlite/reading.js';
import { ANSWER_COLUMNS, type AnswerRow, answerIn } from '../sqlite/rows.js';
import { Tables } from '../sqlite/tables.js';
import { type CommitHeader, type FullState, REGISTRY, type WorkspaceRow } from '../store.js';
import { copyFeed } from './copy-feed.js';
import { Pool, type Query } from './pool.js';
import { writeBlob, writeRecords } from './records.js';
import { deleteWorkspace, insertRows, insertState } from './rows.js';
import { migrate } from './schema.js';
import { findWorkspace, insertWorkspace } from './store.js';

const COMMITS_PER_STEP = 2000;
const BYTES_PER_STEP = 8 * 1024 * 1024;
const ANSWERS_PER_STEP = 200;
/** Reading the folder may stall, and no node waits for these transactions. */
const STALL_MS = 120_000;

const SELECT_SOURCES = 'SELECT id, name, epoch, created_at AS createdAt, start FROM workspaces ORDER BY name';
const COUNT_COMMITS = 'SELECT count(*) AS commits FROM commits WHERE workspace = ?';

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

async function copyStoredAnswers(db: Database, from: number, query: Query, to: number): Promise<void> {
  const sql = `SELECT ${ANSWER_COLUMNS} FROM receipts
    WHERE workspace = ? AND (caller, id) > (?, ?) ORDER BY caller, id LIMIT ${ANSWERS_PER_STEP}`;
  for (let after = ['', '']; ; ) {
    const rows = db.all<AnswerRow>(sql, from, ...after);
    const last = rows.at(-1);
    if (!last) return;
    after = [last.caller, last.id];
    if (to === REGISTRY) {
      const ids = rows.map(({ id }) => id);
      await query('DELETE FROM coslate.receipts WHERE workspace = $1 AND id = ANY ($2)', [to, ids]);
    }
    await insertRows(query, to, [], rows.map(answerIn));
  }
}

async function copyStates(tables: Tables, { id, name }: Source, query: Query, to: number): Promise<void> {
  const { db } = tables;
  const sql = 'SELECT *, debt AS backlog FROM states WHERE rowid = ?';
  for (const { rowid } of db.all<{ rowid: number }>('SELECT rowid FROM states WHERE workspace = ?', id)) {
    for (const row of db.all<Omit<FullState, 'bytes'> & BytesRow>(sql, rowid)) {
      const bytes = await Reading.run(tables, { id, name, streams: [] }, (reading) => reading.bytes(row.stream, row));
      await insertState(query, to, { ...row, bytes });
    }
  }
}

async function copyRecords(db: Database, from: number, log: SqliteLog, query: Query, to: number): Promise<void> {
  const blobs = 'SELECT DISTINCT hash, size FROM records WHERE workspace = ? AND hash IS NOT NULL ORDER BY hash';
  for (const blob of db.all<StoredBlob>(blobs, from)) await writeBlob(query, blob, readBlob(log, blob));
  for (const { stream } of db.all<{ stream: string }>('SELECT DISTINCT stream FROM records WHERE workspace = ?', from))
    for await (const changes of asPuts(everyRecord(log, { stream }))) await writeRecords(query, to, changes);
}

/** Ranges of revisions, each bounded in commits and in bytes. An entry in parts ends one. */
function* stepsOf(db: Database, workspace: number): Generator<[after: number, upTo: number]> {
  const sql = `SELECT revision, (SELECT total(iif(typeof(bytes) = 'blob', length(bytes), ${BYTES_PER_STEP}))
       FROM json_each(streams) CROSS JOIN entries e
       ON e.workspace = c.workspace AND e.stream = value AND e.revision = c.revision) AS size
     FROM commits c WHERE workspace = ? AND revision > ? ORDER BY revision LIMIT ${COMMITS_PER_STEP}`;
  for (let after = 0, upTo = 0; ; after = upTo) {
    let total = 0;
    for (const { revision, size } of db.all<{ revision: number; size: number }>(sql, workspace, after)) {
      upTo = revision;
      total += size;
      if (total > BYTES_PER_STEP) break;
    }
    if (upTo === after) return;
    yield [after, upTo];
  }
}

/** Whether the database has all that the folder has. An earlier copy that the folder has since passed is removed. */
async function isPresent(query: Query, log: SqliteLog): Promise<boolean> {
  const { name, epoch, head } = log.workspace;
  const there = await findWorkspace(query, name);
  if (!there) return false;
  const refuse = (reason: string): CoslateError =>
    new CoslateError('already_exists', `${reason} To take the folder's, delete the database's and run this again.`);
  if (there.epoch !== epoch) throw refuse(`The database has another workspace "${there.name}".`);
  const sql = 'SELECT id FROM coslate.commits WHERE workspace = $1 AND revision = $2';
  const [same] = await query<CommitHeader>(sql, [there.id, head.revision]);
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
  const tables = new Tables(folder, { upgrade: false });
  const { db } = tables;
  let pool: Pool | undefined;
  try {
    pool = await Pool.open({ url, poolSize: 1, lockTimeoutMs: STALL_MS }, migrate);
    const sources = db.all<Source>(SELECT_SOURCES);
    for (const [index, source] of sources.entries()) {
      const count = db.get<{ commits: number }>(COUNT_COMMITS, source.id);
      const progress = { workspace: source.name, at: index + 1, of: sources.length, copied: 0, commits: 0, ...count };
      const copy = async (query: Query): Promise<'copied' | 'present'> => {
        const head = tables.head(source.id);
        if (!head) throw missingLog(source.name);
        const log = new SqliteLog(tables, source.id, { ...source, head });
        if (await isPresent(query, log)) return 'present';
        const id = await insertWorkspace(query, source, source.start);
        for (const [after, upTo] of stepsOf(db, source.id)) {
          const commits = await log.commits(after, upTo);
          await insertRows(query, id, commits, []);
          progress.copied += commits.length;
          report({ ...progress, status: 'copying' });
        }
        await copyStates(tables, source, query, id);
        await copyRecords(db, source.id, log, query, id);
        await copyStoredAnswers(db, source.id, query, id);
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
    await pool.transaction((query) => copyStoredAnswers(db, REGISTRY, query, REGISTRY));
    await copyFeed(tables, pool);
    await pool.query('ANALYZE coslate.workspaces, coslate.commits, coslate.entries, coslate.states, coslate.receipts');
    await pool.query('ANALYZE coslate.records, coslate.blobs, coslate.blob_parts, coslate.feed');
  } finally {
    await tables.close();
    await pool?.close();
  }
}
