import { closeSync, fdatasync, ftruncateSync, openSync } from 'node:fs';
import { promisify } from 'node:util';
import type Sqlite from 'better-sqlite3';
import { CoslateError, messageOf } from '../../../shared/base/errors.js';
import type { Checkpointer } from './checkpointer.js';

/** Puts an open file's bytes on disk. Node's reaches the disk itself on macOS too. */
export type Flush = (file: number) => Promise<void>;

/** Commits without holding the thread while the disk works: SQLite only writes the log, and Node's pool flushes it. */
export class Flusher {
  readonly #sqlite: Sqlite.Database;
  readonly #checkpointer: Checkpointer;
  readonly #flush: Flush;
  #log: number | undefined;
  #failure: CoslateError | undefined;

  constructor(sqlite: Sqlite.Database, checkpointer: Checkpointer, flush: Flush = promisify(fdatasync)) {
    this.#sqlite = sqlite;
    this.#checkpointer = checkpointer;
    this.#flush = flush;
  }

  /** SQLite cannot take a commit back, so after a failed flush it would show what the disk lacks. */
  assertSound(): void {
    if (this.#failure) throw this.#failure;
  }

  /** Runs a transaction, and resolves once it is on disk. Nothing else may use the database until then. */
  async commit(transaction: () => void): Promise<void> {
    this.#log ??= openSync(`${this.#sqlite.name}-wal`, 'r+');
    const flushed = this.#checkpointer.neededLogBytes;
    // At this level SQLite still flushes around a checkpoint, and when it starts the log again.
    this.#sqlite.exec('PRAGMA synchronous = NORMAL');
    try {
      transaction();
    } finally {
      this.#sqlite.exec('PRAGMA synchronous = FULL');
    }
    try {
      await this.#flush(this.#log);
    } catch (cause) {
      this.#failure = new CoslateError(
        'storage_failed',
        `The server's disk failed to store a write (${messageOf(cause)}). Nothing saved is lost. Check the disk, and restart the server.`,
        { cause },
      );
      // What the file holds from there on is unknown, and closing would copy it into the database.
      ftruncateSync(this.#log, flushed);
      throw this.#failure;
    }
  }

  close(): void {
    if (this.#log !== undefined) closeSync(this.#log);
  }
}
