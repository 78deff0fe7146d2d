import { closeSync, existsSync, mkdirSync, openSync, rmSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { assertKnownFormat, CoslateError, codeOf, messageOf } from '../../../shared/base/errors.js';

// Tables with large rows keep their rowid. Without one, a row over 1 kB takes a page of its own, and a seek copies each
// row that it compares.
const FORMAT_1 = `
  CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    epoch TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    start INTEGER NOT NULL
  );
  CREATE TABLE commits (
    workspace INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    id TEXT NOT NULL,
    time INTEGER NOT NULL,
    operation TEXT,
    streams TEXT NOT NULL,
    erases TEXT NOT NULL,
    PRIMARY KEY (workspace, revision)
  ) WITHOUT ROWID;
  CREATE TABLE entries (
    workspace INTEGER NOT NULL,
    stream TEXT NOT NULL,
    revision INTEGER NOT NULL,
    previous INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE (workspace, stream, revision)
  );
  CREATE TABLE streams (
    workspace INTEGER NOT NULL,
    stream TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (workspace, stream)
  ) WITHOUT ROWID;
  CREATE TABLE states (
    workspace INTEGER NOT NULL,
    stream TEXT NOT NULL,
    revision INTEGER NOT NULL,
    debt INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE (workspace, stream, revision)
  );
  CREATE TABLE receipts (
    workspace INTEGER NOT NULL,
    caller TEXT NOT NULL,
    id TEXT NOT NULL,
    input_hash TEXT NOT NULL,
    streams TEXT NOT NULL,
    time INTEGER NOT NULL,
    answer TEXT,
    UNIQUE (workspace, caller, id)
  );
  CREATE INDEX receipts_by_time ON receipts (time);
  CREATE TABLE chores (name TEXT PRIMARY KEY);
`;

const EVENT = `position INTEGER PRIMARY KEY, epoch TEXT NOT NULL, stream TEXT NOT NULL, time INTEGER NOT NULL,
  facts TEXT NOT NULL, subject TEXT`;

const FORMAT_2 = `
  CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    workspace INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL
  );
  CREATE TABLE parts (id INTEGER NOT NULL, at INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (id, at));
  CREATE TABLE records (
    workspace INTEGER NOT NULL,
    stream TEXT NOT NULL,
    key BLOB NOT NULL,
    revision INTEGER NOT NULL,
    until INTEGER,
    size INTEGER NOT NULL,
    hash TEXT,
    checksum INTEGER NOT NULL,
    bytes BLOB,
    UNIQUE (workspace, stream, key, revision)
  );
  CREATE INDEX records_by_hash ON records (hash) WHERE hash IS NOT NULL;
  CREATE INDEX ended_records ON records (workspace, until) WHERE until IS NOT NULL;
  CREATE TABLE blob_parts (
    hash TEXT NOT NULL,
    at INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE (hash, at)
  );
  CREATE TABLE loose_blobs (hash TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TRIGGER loosen AFTER DELETE ON records
    WHEN old.hash IS NOT NULL AND NOT EXISTS (SELECT 1 FROM records WHERE hash = old.hash)
    BEGIN INSERT OR IGNORE INTO loose_blobs VALUES (old.hash); END;
  CREATE TABLE outbox (${EVENT});
  CREATE TABLE feed (${EVENT});
  CREATE INDEX feed_by_stream ON feed (epoch, stream);
  CREATE TABLE feed_bounds (birth TEXT NOT NULL, start INTEGER NOT NULL, last INTEGER NOT NULL);
  INSERT INTO feed_bounds VALUES (lower(hex(randomblob(6))), 0, 0);
  CREATE TABLE feed_erasures (epoch TEXT NOT NULL, stream TEXT, reached INTEGER NOT NULL, last INTEGER NOT NULL);
  CREATE TABLE webhooks (id TEXT NOT NULL UNIQUE, settings TEXT NOT NULL, progress TEXT NOT NULL);
  CREATE TABLE alarms (epoch TEXT PRIMARY KEY, workspace TEXT NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX alarms_by_time ON alarms (at);
`;

/** The format, which `PRAGMA user_version` holds, is the number of these that have run. */
const MIGRATIONS = [FORMAT_1, FORMAT_2];

export const isDamage = (error: unknown): boolean =>
  error instanceof Sqlite.SqliteError && (error.code.startsWith('SQLITE_CORRUPT') || error.code === 'SQLITE_NOTADB');

export function storageError(error: unknown, folder: string): CoslateError {
  if (error instanceof CoslateError) return error;
  const code = error instanceof Sqlite.SqliteError ? error.code : '';
  if (code.startsWith('SQLITE_BUSY')) {
    return new CoslateError(
      'in_use',
      `The data folder ${folder} is in use by another process. Stop it, or use another folder.`,
    );
  }
  // A quota or a limit on file size shows as a failed write.
  if (code === 'SQLITE_FULL' || code === 'SQLITE_IOERR_WRITE') {
    return new CoslateError(
      'storage_failed',
      `The server's disk is full or refuses writes (${messageOf(error)}). Until it has room, writes wait and reads go on. Nothing saved is lost.`,
      { cause: error },
    );
  }
  // The only text that is parsed in a transaction is JSON that this store wrote.
  if (isDamage(error) || error instanceof SyntaxError || messageOf(error).startsWith('no such table')) {
    return new CoslateError(
      'damaged',
      `The database is damaged: ${messageOf(error)}. Restore it from a backup or a snapshot.`,
      { cause: error },
    );
  }
  return new CoslateError('storage_failed', `Storage failed: ${messageOf(error)}.`, { cause: error });
}

function assertReadable(folder: string, version: number): void {
  assertKnownFormat(`The data folder ${folder}`, version, MIGRATIONS.length);
}

/**
 * Opens a data folder's database, or makes it, and takes the lock that keeps other processes out. Without `upgrade`, a
 * file of an earlier format keeps it, and temporary tables stand in for those that it lacks.
 */
export function openFile(folder: string, upgrade: boolean): Sqlite.Database {
  // better-sqlite3 trims a path, so it gets an absolute one.
  const file = resolve(folder, 'coslate.db');
  assertNotEmptied(file);
  assertReadable(folder, formatAfterCrash(file) ?? 0);
  let sqlite: Sqlite.Database;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    createPrivately(file);
    sqlite = new Sqlite(file, { timeout: 0 });
  } catch (error) {
    const inTheWay = codeOf(error) === 'EEXIST' || codeOf(error) === 'ENOTDIR';
    const reason = inTheWay ? 'a file is in the way. Name a folder' : messageOf(error);
    throw new CoslateError('storage_failed', `Cannot use ${folder} as the data folder: ${reason}.`, { cause: error });
  }
  try {
    prepare(sqlite, folder, upgrade);
    return sqlite;
  } catch (error) {
    sqlite.close();
    throw storageError(error, folder);
  }
}

function prepare(sqlite: Sqlite.Database, folder: string, upgrade: boolean): void {
  sqlite.pragma('locking_mode = EXCLUSIVE');
  const version = Number(sqlite.pragma('user_version', { simple: true }));
  assertReadable(folder, version);
  // On macOS a plain fsync leaves the data in the drive's cache, where a power cut loses it.
  sqlite.pragma('fullfsync = ON');
  sqlite.pragma('journal_mode = WAL');
  sqlite.pragma('synchronous = FULL');
  // Otherwise an erased partition stays readable in the file's free pages.
  sqlite.pragma('secure_delete = ON');
  // An exclusive transaction takes the lock now, rather than at the first commit.
  sqlite
    .transaction(() => {
      const missing = MIGRATIONS.slice(version).join('');
      if (missing && (upgrade || version === 0)) sqlite.exec(`${missing} PRAGMA user_version = ${MIGRATIONS.length};`);
      else sqlite.exec(missing.replaceAll('CREATE TABLE', 'CREATE TEMP TABLE'));
    })
    .exclusive();
}

/**
 * The format of a database whose server left a write-ahead log behind. A connection that may write would fold that log
 * into the file as it closed, even after refusing it. Any trouble is left for that connection to report.
 */
function formatAfterCrash(file: string): number | undefined {
  if (!existsSync(`${file}-wal`)) return undefined;
  const walIndex = `${file}-shm`;
  const hadIndex = existsSync(walIndex);
  let reader: Sqlite.Database | undefined;
  try {
    reader = new Sqlite(file, { readonly: true, timeout: 0 });
    return Number(reader.pragma('user_version', { simple: true }));
  } catch {
    return undefined;
  } finally {
    reader?.close();
    if (!hadIndex) rmSync(walIndex, { force: true });
  }
}

/** SQLite takes an empty file for a new database. */
function assertNotEmptied(file: string): void {
  // A file of one byte counts as empty too.
  if (!existsSync(file) || statSync(file).size > 1) return;
  throw new CoslateError(
    'damaged',
    `The database is damaged: ${file} is empty. Restore it from a backup, or delete it to start with no workspaces.`,
  );
}

/** Never opens a file that exists: closing any descriptor of it would drop the locks that this process holds on it. */
function createPrivately(file: string): void {
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}
