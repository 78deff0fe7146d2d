import { closeSync, existsSync, mkdirSync, openSync, rmSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { CoslateError, codeOf, messageOf } from '../../../shared/protocol/errors.js';
import { assertKnownFormat } from '../../../shared/protocol/format.js';

/** Kept in `PRAGMA user_version`. */
const FORMAT_VERSION = 1;

// Tables with large rows keep their rowid. Without one, a row over 1 kB takes a page of its own, and a seek copies each
// row that it compares.
const SCHEMA = `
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

/** Rewriting a file of this size takes a few tenths of a second, during which the server does nothing else. */
const REWRITE_AT_ONCE_BYTES = 32 * 1024 * 1024;

function storageError(error: unknown, folder: string): CoslateError {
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
      `The server's disk is full or refuses writes (${messageOf(error)}). Until it has room, writes wait and new replicas cannot connect. Nothing saved is lost.`,
      { cause: error },
    );
  }
  // The only text that is parsed in a transaction is JSON that this store wrote.
  if (code.startsWith('SQLITE_CORRUPT') || code === 'SQLITE_NOTADB' || error instanceof SyntaxError) {
    return new CoslateError(
      'damaged',
      `The database is damaged: ${messageOf(error)}. Restore it from a backup or a snapshot.`,
      { cause: error },
    );
  }
  return new CoslateError('storage_failed', `Storage failed: ${messageOf(error)}.`, { cause: error });
}

interface Grouped {
  work(): void;
  resolve(): void;
  reject(error: unknown): void;
}

/** The SQLite file of a data folder, held by this process alone until it is closed or the process dies. */
export class Database {
  readonly #folder: string;
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #group: Grouped[] = [];
  readonly #scrubs: boolean;
  #erased = false;

  /** Without `scrub` the file is never rewritten, as one that may be damaged should not be. */
  constructor(folder: string, { scrub = true } = {}) {
    this.#folder = folder;
    this.#scrubs = scrub;
    // better-sqlite3 trims a path, so it gets an absolute one.
    const file = resolve(folder, 'coslate.db');
    assertNotEmptied(file);
    assertKnownFormat(`The data folder ${folder}`, formatAfterCrash(file) ?? 0, FORMAT_VERSION);
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      createPrivately(file);
      this.#sqlite = new Sqlite(file, { timeout: 0 });
    } catch (error) {
      const inTheWay = codeOf(error) === 'EEXIST' || codeOf(error) === 'ENOTDIR';
      const reason = inTheWay ? 'a file is in the way. Name a folder' : messageOf(error);
      throw new CoslateError('storage_failed', `Cannot use ${folder} as the data folder: ${reason}.`, {
        cause: error,
      });
    }
    try {
      this.#prepareFile();
      this.#scrub(Infinity);
    } catch (error) {
      this.#sqlite.close();
      throw storageError(error, folder);
    }
  }

  all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    // The caller names the row type of its own query.
    return this.#statement(sql).all(...parameters) as Row[];
  }

  get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    // The caller names the row type of its own query.
    return this.#statement(sql).get(...parameters) as Row | undefined;
  }

  run(sql: string, ...parameters: unknown[]): Sqlite.RunResult {
    return this.#statement(sql).run(...parameters);
  }

  /** Runs `work` as one transaction, and turns SQLite's errors into Coslate's. */
  async transaction<T>(work: () => T): Promise<T> {
    try {
      this.run('BEGIN');
      const result = work();
      this.run('COMMIT');
      if (this.#erased) this.#scrub(REWRITE_AT_ONCE_BYTES);
      return result;
    } catch (error) {
      if (this.#sqlite.open && this.#sqlite.inTransaction) this.run('ROLLBACK');
      throw storageError(error, this.#folder);
    }
  }

  /**
   * Like `transaction`, but work that arrives at the same moment shares one, and so one flush to disk. It waits for no
   * timer or I/O. `work` may run twice, so it must change nothing but the database.
   */
  grouped(work: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      // A tick runs once no promise is left to continue, so every caller that is ready has joined by then.
      if (this.#group.push({ work, resolve, reject }) === 1)
        process.nextTick(() => this.#commit(this.#group.splice(0)));
    });
  }

  /** Call it in a transaction that deletes content, so that none of it stays in the files. */
  erased(): void {
    this.run("INSERT OR IGNORE INTO chores VALUES ('rewrite')");
    this.#erased = true;
  }

  /** What SQLite finds wrong with the file's pages and indexes. */
  faults(): string[] {
    try {
      return this.all<{ integrity_check: string }>('PRAGMA integrity_check(20)')
        .flatMap((row) => row.integrity_check.split('\n'))
        .filter((line) => line !== 'ok' && !line.startsWith('***'));
    } catch (error) {
      return [messageOf(error)];
    }
  }

  close(): void {
    this.#commit(this.#group.splice(0));
    if (this.#sqlite.open) this.#scrub(Infinity);
    this.#sqlite.close();
  }

  /** If a group fails, each member is tried alone, so that one workspace's trouble stays there. */
  #commit(group: readonly Grouped[]): void {
    if (group.length === 0) return;
    const committed = this.transaction(() => {
      for (const { work } of group) work();
    });
    for (const member of group)
      committed.then(member.resolve, group.length === 1 ? member.reject : () => this.#commit([member]));
  }

  /**
   * `secure_delete` zeroes deleted rows, but not their old pages in the WAL, nor copies left in a page's spare room
   * when rows moved. Only rewriting the file removes those, so a large file waits for the next stop or start.
   */
  #scrub(maxBytes: number): void {
    const sqlite = this.#sqlite;
    const number = (pragma: string): number => Number(sqlite.pragma(pragma, { simple: true }));
    try {
      if (!this.#scrubs || !this.get("SELECT 1 FROM chores WHERE name = 'rewrite'")) return;
      sqlite.pragma('wal_checkpoint(TRUNCATE)');
      this.#erased = false;
      if (number('page_count') * number('page_size') > maxBytes) return;
      sqlite.exec('VACUUM');
      sqlite.pragma('wal_checkpoint(TRUNCATE)');
      this.run("DELETE FROM chores WHERE name = 'rewrite'");
    } catch (error) {
      // The deletion is committed, so this must not fail it. The chore stays, to be tried again.
      this.#erased = false;
      process.emitWarning(`Could not clear erased content from the files in ${this.#folder}: ${messageOf(error)}.`);
    }
  }

  #statement(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #prepareFile(): void {
    const sqlite = this.#sqlite;
    sqlite.pragma('locking_mode = EXCLUSIVE');
    const version = Number(sqlite.pragma('user_version', { simple: true }));
    assertKnownFormat(`The data folder ${this.#folder}`, version, FORMAT_VERSION);
    sqlite.pragma('journal_mode = WAL');
    sqlite.pragma('synchronous = FULL');
    // Otherwise an erased partition stays readable in the file's free pages.
    sqlite.pragma('secure_delete = ON');
    // An exclusive transaction takes the lock now, rather than at the first commit.
    sqlite
      .transaction(() => {
        if (version === 0) sqlite.exec(`${SCHEMA} PRAGMA user_version = ${FORMAT_VERSION};`);
      })
      .exclusive();
  }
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
