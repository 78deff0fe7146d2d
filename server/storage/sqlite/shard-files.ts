import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { setIfUndefined } from 'lib0/map';
import { load as loadVectorFunctions } from 'sqlite-vec';
import { CoslateError, messageOf, quote } from '../../../shared/base/errors.js';
import { isDamage } from './file.js';

/** Kept in `PRAGMA user_version`. Raise it when the schema, the passages or their terms change: shards are rebuilt. */
const FORMAT_VERSION = 3;
const MAX_OPEN_FILES = 64;
const SHARD = /^[\w-]+\/[\w-]+$/;

const SCHEMA = `
  CREATE TABLE summary (
    birth TEXT NOT NULL,
    mark TEXT NOT NULL,
    updates INTEGER NOT NULL,
    passages INTEGER NOT NULL,
    terms INTEGER NOT NULL
  );
  INSERT INTO summary VALUES (hex(randomblob(8)), '', 0, 0, 0);
  CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    length INTEGER NOT NULL,
    kind TEXT NOT NULL,
    tags TEXT NOT NULL,
    thread TEXT,
    expires_at REAL,
    superseded INTEGER NOT NULL,
    model TEXT NOT NULL DEFAULT '',
    item TEXT NOT NULL,
    hash TEXT NOT NULL
  );
  CREATE INDEX passages_by_item ON passages (item);
  CREATE INDEX passages_by_model ON passages (model);
  CREATE TABLE bodies (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
  -- Vectors arrive newest first. Keyed by id, they would leave every page half empty.
  CREATE TABLE vectors (slot INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);
  CREATE VIRTUAL TABLE words USING fts5 (terms, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '+#'");
  CREATE VIRTUAL TABLE occurrences USING fts5vocab (words, instance);
  PRAGMA user_version = ${FORMAT_VERSION};
`;

export class ShardFile {
  readonly sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #hasVectorFunctions = false;

  constructor(path: string) {
    this.sqlite = new Sqlite(path === ':memory:' ? path : resolve(path), { timeout: 0 });
  }

  /** The caller names the row type of its own query. */
  sql<Row = never>(text: string): Sqlite.Statement<unknown[], Row> {
    const statement = setIfUndefined(this.#statements, text, () => this.sqlite.prepare(text));
    return statement as Sqlite.Statement<unknown[], Row>;
  }

  /** Keyword search works on a platform that sqlite-vec has no build for. */
  needVectorFunctions(): void {
    if (!this.#hasVectorFunctions) loadVectorFunctions(this.sqlite);
    this.#hasVectorFunctions = true;
  }
}

/**
 * One SQLite file for each shard. So erasing a partition is deleting its files, which leaves nothing behind in a free
 * page, an FTS5 segment or a write-ahead log, and takes no longer for a large one.
 */
export class ShardFiles {
  readonly #folder: string | undefined;
  /** The least recently used comes first. */
  readonly #open = new Map<string, ShardFile>();
  #closed = false;

  /** With no folder, shards are kept in memory. */
  constructor(folder: string | undefined) {
    this.#folder = folder;
  }

  list(prefix: string): string[] {
    const folder = this.#folder;
    const namesIn = (path: string): string[] => (existsSync(path) ? readdirSync(path) : []);
    const onDisk = (root: string): string[] =>
      (prefix.includes('/') ? prefix.split('/', 1) : namesIn(root).filter((name) => /^[\w-]+$/.test(name))).flatMap(
        (epoch) => namesIn(join(root, epoch)).map((file) => `${epoch}/${file.replace(/\.db(-wal|-journal)?$/, '')}`),
      );
    const all = folder === undefined ? this.#open.keys() : onDisk(folder);
    return [...new Set(all)].filter((shard) => SHARD.test(shard) && shard.startsWith(prefix));
  }

  /** Runs `work` as one transaction. Gives undefined for a missing shard, unless it is to be made. */
  use<T>(shard: string, work: (file: ShardFile) => T, make = false): T | undefined {
    if (this.#closed) throw new CoslateError('unavailable', 'The server is shutting down. Try again in a moment.');
    try {
      const file = this.#file(shard, make);
      return file?.sqlite.transaction(work)(file);
    } catch (cause) {
      if (cause instanceof CoslateError) throw cause;
      if (isDamage(cause)) this.drop(shard);
      throw new CoslateError('storage_failed', `The search index failed: ${messageOf(cause)}. No note is lost.`, {
        cause,
      });
    }
  }

  drop(shard: string): void {
    this.#close(shard);
    const path = this.#path(shard);
    if (path === undefined) return;
    for (const suffix of ['-wal', '-journal', '']) rmSync(path + suffix, { force: true });
    if (existsSync(dirname(path)) && readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
  }

  close(): void {
    this.#closed = true;
    for (const shard of [...this.#open.keys()]) this.#close(shard);
  }

  #path(shard: string): string | undefined {
    if (!SHARD.test(shard)) throw new CoslateError('internal', `${quote(shard)} is not the name of a shard.`);
    return this.#folder && join(this.#folder, `${shard}.db`);
  }

  #close(shard: string): void {
    this.#open.get(shard)?.sqlite.close();
    this.#open.delete(shard);
  }

  #file(shard: string, make: boolean): ShardFile | undefined {
    const open = this.#open.get(shard);
    if (open) {
      this.#open.delete(shard);
      this.#open.set(shard, open);
      return open;
    }
    const path = this.#path(shard);
    const exists = path !== undefined && existsSync(path);
    if (!exists && !make) return undefined;
    if (path !== undefined) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      const [oldest] = this.#open.keys();
      if (oldest && this.#open.size >= MAX_OPEN_FILES) this.#close(oldest);
    }
    const file = new ShardFile(path ?? ':memory:');
    const { sqlite } = file;
    this.#open.set(shard, file);
    try {
      // Derived data may lose its last transactions in a power cut. Temporary files would hold text outside the folder.
      sqlite.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY');
      sqlite.exec('PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA cache_size = -4000');
      if (!exists) sqlite.transaction(() => sqlite.exec(SCHEMA))();
      if (sqlite.pragma('user_version', { simple: true }) === FORMAT_VERSION) return file;
    } catch (error) {
      this.#close(shard);
      if (!exists || !isDamage(error)) throw error;
    }
    this.drop(shard);
    return this.#file(shard, make);
  }
}
