import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { assertKnownFormat, CoslateError, codeOf, messageOf, quote } from '../../shared/base/errors.js';
import type { TextStyle } from './text-style.js';
import { editsBetween, KEPT_MS, type Step, thinned, type Versions } from './versions.js';

const FORMAT = 1;
const SCHEMA = `
  CREATE TABLE records (kind TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, name));
  CREATE TABLE texts (file TEXT PRIMARY KEY, first TEXT NOT NULL, latest TEXT NOT NULL);
  CREATE TABLE steps (file TEXT NOT NULL, time INTEGER NOT NULL, step TEXT NOT NULL);
  CREATE INDEX steps_by_file ON steps (file);
  PRAGMA user_version = ${FORMAT};`;
const THIN_EVERY = 100;

/** What a file on disk held when it was read or written. */
export interface Content {
  /** The SHA-256 of its bytes. */
  readonly hash: string;
  /** While the file has this stamp, it need not be read again. */
  readonly stamp: string;
  /** Its inode, by which it is found after a rename. */
  readonly identity: string;
  /** A binary file has none. */
  readonly style: TextStyle | undefined;
}

/** A save on its way to the server. It is stored first, and sent again under its id after a kill, so it lands once. */
export interface Save {
  readonly id: string;
  readonly base: string;
  readonly sure: boolean;
  readonly text: string;
  /** Whether it is sent as a suggestion, since the member may not edit or the file has no known base. */
  readonly suggested: boolean;
  /** If it only adds notes to a file that was empty, or records to a log, what to append instead of merging. */
  readonly notes?: string | undefined;
  /** The file as it was read. A save that a write displaced has none. */
  readonly content: Content | undefined;
}

/** A file that is synced. */
export interface Tracked {
  readonly key: string;
  readonly path: string;
  /** Its document, unless that has yet to be created. */
  readonly id?: string | undefined;
  /** What the server has had of the file, unless it has yet to be written or sent. */
  readonly content?: Content | undefined;
  readonly save?: Save | undefined;
  /** Whether it came while other files were missing. It is then no sign that the folder was not emptied. */
  readonly isLate?: boolean | undefined;
  /** When a save last failed to land whole, and the suggestions that hold a removal which it may not have meant. */
  readonly doubt?: { readonly time: number; readonly ids: readonly string[] } | undefined;
}

/** Stored JSON values of one kind by name, all of which are in memory too. */
export class Records<T> {
  readonly #values = new Map<string, T>();
  readonly #put: Sqlite.Statement;
  readonly #drop: Sqlite.Statement;

  constructor(sqlite: Sqlite.Database, kind: string) {
    const rows = sqlite.prepare<[string], [string, string]>(
      'SELECT name, value FROM records WHERE kind = ? ORDER BY rowid',
    );
    for (const [name, value] of rows.raw().all(kind)) this.#values.set(name, JSON.parse(value));
    this.#put = sqlite.prepare(`REPLACE INTO records VALUES ('${kind}', ?, ?)`);
    this.#drop = sqlite.prepare(`DELETE FROM records WHERE kind = '${kind}' AND name = ?`);
  }

  get all(): ReadonlyMap<string, T> {
    return this.#values;
  }

  set(name: string, value: T): void {
    this.#put.run(name, JSON.stringify(value));
    this.#values.set(name, value);
  }

  delete(name: string): void {
    this.#drop.run(name);
    this.#values.delete(name);
  }
}

function open(folder: string): Sqlite.Database {
  const sqlite = new Sqlite(join(folder, 'state.db'), { timeout: 0 });
  try {
    // The lock keeps a second sync out, and ends with the process however that ends.
    sqlite.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL');
    sqlite.exec('PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON');
    const format = Number(sqlite.pragma('user_version', { simple: true }));
    assertKnownFormat(quote(folder, 300), format, FORMAT);
    sqlite.transaction(() => format === 0 && sqlite.exec(SCHEMA)).exclusive();
    return sqlite;
  } catch (error) {
    sqlite.close();
    if (error instanceof CoslateError) throw error;
    if (codeOf(error) === 'SQLITE_BUSY')
      throw new CoslateError('in_use', 'Another "coslate sync" is running on this folder. Stop that one first.');
    throw new CoslateError(
      'damaged',
      `Cannot read ${quote(folder, 300)}: ${messageOf(error)}. Delete it to sync as for the first time, which deletes nothing else.`,
    );
  }
}

/** What the sync remembers of a folder between runs. */
export class FolderState {
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #files: Records<Tracked>;
  readonly #byPath = new Map<string, Tracked>();
  readonly #byId = new Map<string | undefined, Tracked>();
  readonly #byIdentity = new Map<string | undefined, Tracked>();

  /** Throws `in_use` if another sync has the folder. */
  constructor(folder: string) {
    this.#sqlite = open(folder);
    this.#files = this.records('file');
    for (const file of this.files()) this.#index(file);
    const aged = this.#sql('SELECT DISTINCT file FROM steps WHERE time < ?')
      .pluck()
      .all(Date.now() - KEPT_MS);
    for (const key of aged) this.#thin(String(key));
  }

  records<T>(kind: 'file' | 'binding' | 'displaced' | 'notice' | 'shown'): Records<T> {
    return new Records(this.#sqlite, kind);
  }

  /** Stores the changes of `action` together or not at all. */
  atomically<T>(action: () => T): T {
    return this.#sqlite.transaction(action)();
  }

  files(): Iterable<Tracked> {
    return this.#files.all.values();
  }

  get size(): number {
    return this.#files.all.size;
  }

  at(path: string): Tracked | undefined {
    return this.#byPath.get(path);
  }

  withKey(key: string): Tracked | undefined {
    return this.#files.all.get(key);
  }

  ofDocument(id: string): Tracked | undefined {
    return this.#byId.get(id);
  }

  withIdentity(identity: string): Tracked | undefined {
    return this.#byIdentity.get(identity);
  }

  /** Starts to track a file, whose first version is `text`. */
  add(file: Omit<Tracked, 'key'>, text: string): Tracked {
    const key = crypto.randomUUID();
    return this.atomically(() => {
      this.#sql('INSERT INTO texts VALUES (?, ?, ?)').run(key, text, text);
      return this.update({ ...file, key }, {});
    });
  }

  update(file: Tracked, changes: Partial<Tracked>): Tracked {
    const old = this.withKey(file.key);
    const updated = { ...(old ?? file), ...changes };
    this.#files.set(file.key, updated);
    this.#unindex(old);
    this.#index(updated);
    return updated;
  }

  forget({ key }: Tracked): void {
    this.#unindex(this.withKey(key));
    this.atomically(() => {
      this.#files.delete(key);
      for (const table of ['texts', 'steps']) this.#sql(`DELETE FROM ${table} WHERE file = ?`).run(key);
    });
  }

  latest({ key }: Tracked): string {
    return String(this.#sql('SELECT latest FROM texts WHERE file = ?').pluck().get(key));
  }

  versions({ key }: Pick<Tracked, 'key'>): Versions {
    const first = String(this.#sql('SELECT first FROM texts WHERE file = ?').pluck().get(key));
    const rows = this.#sql('SELECT step FROM steps WHERE file = ? ORDER BY rowid').pluck().all(key);
    return { first, steps: rows.map((row) => JSON.parse(String(row))) };
  }

  /** Adds a version, unless it is the latest already. */
  addVersion(file: Tracked, text: string, saved: boolean): void {
    const latest = this.latest(file);
    if (text === latest) return;
    this.atomically(() => {
      this.#addStep(file.key, { time: Date.now(), saved, edits: editsBetween(latest, text) });
      this.#sql('UPDATE texts SET latest = ? WHERE file = ?').run(text, file.key);
      const count = Number(this.#sql('SELECT count(*) FROM steps WHERE file = ?').pluck().get(file.key));
      if (count % THIN_EVERY === 0) this.#thin(file.key);
    });
  }

  /** Replaces a file's versions by fewer, which end in the same text. */
  setVersions({ key }: Pick<Tracked, 'key'>, { first, steps }: Versions): void {
    this.atomically(() => {
      this.#sql('UPDATE texts SET first = ? WHERE file = ?').run(first, key);
      this.#sql('DELETE FROM steps WHERE file = ?').run(key);
      for (const step of steps) this.#addStep(key, step);
    });
  }

  close(): void {
    this.#sqlite.close();
  }

  #addStep(key: string, step: Step): void {
    this.#sql('INSERT INTO steps VALUES (?, ?, ?)').run(key, step.time, JSON.stringify(step));
  }

  #thin(key: string): void {
    const versions = this.versions({ key });
    const fewer = thinned(versions, Date.now());
    if (fewer !== versions) this.setVersions({ key }, fewer);
  }

  #sql(text: string): Sqlite.Statement {
    const statement = this.#statements.get(text) ?? this.#sqlite.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  #index(file: Tracked): void {
    this.#byPath.set(file.path, file);
    this.#byId.set(file.id, file);
    this.#byIdentity.set(file.content?.identity, file);
  }

  #unindex(file: Tracked | undefined): void {
    if (!file) return;
    this.#byPath.delete(file.path);
    this.#byId.delete(file.id);
    this.#byIdentity.delete(file.content?.identity);
  }
}
