import type Sqlite from 'better-sqlite3';
import { setIfUndefined } from 'lib0/map';
import { messageOf } from '../../../shared/base/errors.js';
import { Checkpointer } from './checkpointer.js';
import { openFile, storageError } from './file.js';
import { type Flush, Flusher } from './flusher.js';

/** Rewriting this much content takes about a second. */
const SHRINK_UP_TO_BYTES = 64 * 1024 * 1024;
const WORTH_SHRINKING_BYTES = 1024 * 1024;
/** How much of the page cache blobs may take. */
const STREAMED_BYTES = 2 * 1024 * 1024;

export interface DatabaseOptions {
  /** Without it nothing is wiped or rewritten, as a file that may be damaged should not be. */
  readonly scrub?: boolean;
  /** Without it the file keeps its format, and may only be read. By default it is as `scrub`. */
  readonly upgrade?: boolean;
  readonly flush?: Flush | undefined;
}

interface Grouped {
  readonly small: boolean;
  work(): void;
  resolve(): void;
  reject(error: unknown): void;
}

function runAll(group: readonly Grouped[]): void {
  for (const { work } of group) work();
}

/** The SQLite file of a data folder, held by this process alone until it is closed or the process dies. */
export class Database {
  readonly #folder: string;
  readonly #sqlite: Sqlite.Database;
  readonly #checkpointer: Checkpointer | undefined;
  readonly #flusher: Flusher | undefined;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #group: Grouped[] = [];
  /** What the open transaction has done besides changing rows. */
  readonly #undo: (() => void)[] = [];
  #streamed = 0;
  #erased = false;
  #wrote = false;
  #upkeep: NodeJS.Immediate | undefined;
  /** Set while the last commit is on its way to the disk. Nothing may see it yet, so every transaction waits. */
  #flushing: Promise<void> | undefined;

  constructor(folder: string, { scrub = true, upgrade = scrub, flush }: DatabaseOptions = {}) {
    this.#folder = folder;
    this.#sqlite = openFile(folder, upgrade);
    try {
      this.#checkpointer = scrub ? new Checkpointer(this.#sqlite) : undefined;
      this.#flusher = this.#checkpointer && new Flusher(this.#sqlite, this.#checkpointer, flush);
      if (!scrub) Checkpointer.doWithout(this.#sqlite);
    } catch (error) {
      this.#sqlite.close();
      throw storageError(error, folder);
    }
    this.#scrub((checkpointer) => {
      if (checkpointer.behind) checkpointer.wipeAll();
      this.#afterErasures(checkpointer);
    });
  }

  get open(): boolean {
    return this.#sqlite.open;
  }

  all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#statement<Row>(sql).all(...parameters);
  }

  /** Run no other statement until the loop over these has ended. */
  each<Row>(sql: string, ...parameters: unknown[]): Iterable<Row> {
    return this.#statement<Row>(sql).iterate(...parameters);
  }

  get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.#statement<Row>(sql).get(...parameters);
  }

  run(sql: string, ...parameters: unknown[]): Sqlite.RunResult {
    this.#wrote = true;
    return this.#statement(sql).run(...parameters);
  }

  /** `transaction` for when no commit can be on its way to the disk: at the start, or inside `whenFree`. */
  transactionSync<T>(work: () => T): T {
    const result = this.#transact(work);
    this.#afterCommit();
    return result;
  }

  /** Runs `work` as one transaction, and turns SQLite's errors into Coslate's. */
  transaction<T>(work: () => T): Promise<T> {
    return this.whenFree(() => this.transactionSync(work));
  }

  /** Runs `work` once all that is committed is on disk, which is usually at once. */
  async whenFree<T>(work: () => T): Promise<T> {
    while (this.#flushing) await this.#flushing;
    return work();
  }

  /**
   * Like `transaction`, but work that arrives at the same moment or during a flush shares one, and so one flush to disk.
   * The thread goes on during that flush, unless the work is `small` and alone, which is quicker without a second thread.
   * `work` may run twice, so what it changes outside the database needs `onRollback`.
   */
  grouped(work: () => void, small = false): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#group.push({ work, small, resolve, reject }) === 1) this.#startGroupSoon();
    });
  }

  /** Commits the grouped work that is waiting, and flushes it on this thread. */
  commitGroup(): void {
    if (this.#group.length > 0) this.#commit(this.#group.splice(0));
  }

  /** Throws if the disk has failed in a way that only a restart mends. */
  assertSound(): void {
    this.#flusher?.assertSound();
  }

  /** Has `undo` called if the open transaction fails. */
  onRollback(undo: () => void): void {
    this.#undo.push(undo);
  }

  /** Call it in a transaction that deletes content, so that none of it stays in the files. */
  erased(): void {
    this.run("INSERT OR IGNORE INTO chores VALUES ('rewrite')");
    this.#erased = true;
  }

  /** Call it after reading, writing or deleting a part of a blob, whose pages would otherwise fill the whole cache. */
  streamed(bytes: number): void {
    this.#streamed += bytes;
    if (this.#streamed < STREAMED_BYTES) return;
    this.#streamed = 0;
    this.#sqlite.pragma('shrink_memory');
  }

  /** Reports the failure of upkeep, which no caller waits for and which is tried again later. */
  warn(what: string, error: unknown): void {
    process.emitWarning(`Could not ${what} in ${this.#folder}: ${messageOf(error)}`);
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

  /** Call it inside `whenFree`, if grouped work may have begun. */
  close(): void {
    this.commitGroup();
    if (!this.open) return;
    clearImmediate(this.#upkeep);
    this.#scrub((checkpointer) => this.#afterErasures(checkpointer));
    this.#checkpoint(() => true);
    this.#sqlite.close();
    this.#checkpointer?.close();
    this.#flusher?.close();
  }

  #transact<T>(work: () => T): T {
    this.assertSound();
    this.#erased = this.#wrote = false;
    try {
      this.#statement('BEGIN').run();
      const result = work();
      this.#statement('COMMIT').run();
      return result;
    } catch (error) {
      for (const undo of this.#undo.toReversed()) undo();
      if (this.#sqlite.open && this.#sqlite.inTransaction) this.#statement('ROLLBACK').run();
      throw storageError(error, this.#folder);
    } finally {
      this.#undo.length = 0;
    }
  }

  #afterCommit(): void {
    if (this.#erased) this.#scrub((checkpointer) => checkpointer.empty());
    else if (this.#wrote) this.#upkeep ??= setImmediate(() => this.whenFree(() => this.#checkpoint(({ due }) => due)));
  }

  /** A tick runs once no promise is left to continue, so every caller that is ready has joined by then. */
  #startGroupSoon(): void {
    process.nextTick(() => {
      if (this.#flushing || this.#group.length === 0) return;
      if (!this.#flusher || (this.#group.length === 1 && this.#group[0]?.small)) return this.commitGroup();
      this.#flushing = this.#commitWithFlusher(this.#flusher, this.#group.splice(0)).finally(() => {
        this.#flushing = undefined;
        // Those who wait in `whenFree` come first.
        this.#startGroupSoon();
      });
    });
  }

  async #commitWithFlusher(flusher: Flusher, group: readonly Grouped[]): Promise<void> {
    try {
      await flusher.commit(() => this.#transact(() => runAll(group)));
    } catch {
      for (const member of group) this.#commit([member]);
      return;
    }
    this.#afterCommit();
    for (const { resolve } of group) resolve();
  }

  /** If a group fails, each member is tried alone, so that one workspace's trouble stays there. */
  #commit(group: readonly Grouped[]): void {
    try {
      this.transactionSync(() => runAll(group));
      for (const { resolve } of group) resolve();
    } catch (error) {
      if (group.length === 1) group[0]?.reject(error);
      else for (const member of group) this.#commit([member]);
    }
  }

  /** After a commit it runs once the answers have gone out, so the commit that fills the log does not wait for it. */
  #checkpoint(wanted: (checkpointer: Checkpointer) => boolean): void {
    this.#upkeep = undefined;
    try {
      this.assertSound();
      if (this.#checkpointer && wanted(this.#checkpointer)) this.#checkpointer.checkpoint();
    } catch {
      // The log still holds everything. If the disk is full, the next write that does not fit says so.
    }
  }

  /** Finishes an erasure that a crash cut short, and gives the freed room back if that is quick. */
  #afterErasures(checkpointer: Checkpointer): void {
    if (!this.get("SELECT 1 FROM chores WHERE name = 'rewrite'")) return;
    checkpointer.empty();
    const number = (pragma: string): number => Number(this.#sqlite.pragma(pragma, { simple: true }));
    const free = number('freelist_count') * number('page_size');
    const used = number('page_count') * number('page_size') - free;
    if (free >= WORTH_SHRINKING_BYTES && used <= SHRINK_UP_TO_BYTES) {
      this.#sqlite.exec('VACUUM');
      checkpointer.empty();
    }
    this.run("DELETE FROM chores WHERE name = 'rewrite'");
  }

  /** What came before is committed, so this must not fail it. Its row in `chores` stays, to be tried again. */
  #scrub(work: (checkpointer: Checkpointer) => void): void {
    try {
      this.assertSound();
      if (this.#checkpointer) work(this.#checkpointer);
    } catch (error) {
      this.warn('clear erased content from the files', error);
    }
  }

  /** The caller names the row type of its own query. */
  #statement<Row>(sql: string): Sqlite.Statement<unknown[], Row> {
    return setIfUndefined(this.#statements, sql, () => this.#sqlite.prepare(sql)) as Sqlite.Statement<unknown[], Row>;
  }
}
