import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { damagedBytes } from '../errors.js';
import type { Database } from './database.js';
import type { RowAccess } from './deletions.js';
import { partsOf } from './rows.js';

/** Reading this much takes a few milliseconds. */
const BYTES_PER_STEP = 2 * 1024 * 1024;
/** Reading a row costs about as much as this many more bytes would. */
const ROW_WEIGHT = 2048;

/** A read that yields where its transaction ends and other work runs. */
export type Steps<T> = Generator<void, T, void>;

export interface BytesRow {
  revision: number;
  checksum: number;
  /** The bytes, or the id of their parts. */
  bytes: Uint8Array | number;
}

/** One read of a workspace's rows, however many or large they are. */
export class Reading {
  readonly #db: Database;
  readonly #name: string;
  #budget = BYTES_PER_STEP;

  private constructor(db: Database, name: string) {
    this.#db = db;
    this.#name = name;
  }

  /** Rows never change, so the steps agree with each other unless some that they read are deleted. Then it starts again. */
  static async run<T>(
    { db, deletions }: RowAccess,
    { id, name, streams }: { id: number; name: string; streams: readonly string[] | undefined },
    read: (reading: Reading) => Steps<T>,
  ): Promise<T> {
    let steps: Steps<T> | undefined;
    const unwatch = deletions.watch((deletion) => {
      const others = 'stream' in deletion && streams?.includes(deletion.stream) === false;
      if (deletion.workspace === id && !others) steps = undefined;
    });
    try {
      for (; ; await nextTurn()) {
        const step = await db.transaction(() => {
          steps ??= read(new Reading(db, name));
          return steps.next();
        });
        if (step.done) return step.value;
      }
    } finally {
      unwatch();
    }
  }

  /** All the rows of a query in the order of their revisions. `page` gives those after a revision. */
  *rows<Row extends { revision: number; bytes?: BytesRow['bytes'] }>(
    after: number,
    page: (after: number) => Iterable<Row>,
  ): Steps<Row[]> {
    const rows: Row[] = [];
    for (;;) {
      for (const row of page(rows.at(-1)?.revision ?? after)) {
        rows.push(row);
        this.#budget -= ROW_WEIGHT + (row.bytes instanceof Uint8Array ? row.bytes.length : 0);
        if (this.#budget <= 0) break;
      }
      if (this.#budget > 0) return rows;
      yield* this.#spend(0);
    }
  }

  /** A row's bytes, checked against its checksum. */
  *bytes(stream: string, { revision, checksum, bytes }: BytesRow): Steps<Uint8Array> {
    let [whole, found] = [bytes, 0];
    if (bytes instanceof Uint8Array) {
      found = crc32(bytes);
      yield* this.#spend((ROW_WEIGHT + bytes.length) / 4);
    } else if (typeof bytes === 'number') {
      const parts = partsOf(this.#db, bytes);
      whole = Buffer.alloc(parts.reduce((sum, { size }) => sum + size, 0));
      let filled = 0;
      for (const { at, size } of parts) {
        const part = this.#db.get<{ bytes: unknown }>('SELECT bytes FROM parts WHERE id = ? AND at = ?', bytes, at);
        if (!(part?.bytes instanceof Uint8Array)) throw damagedBytes(this.#name, stream, revision);
        whole.set(part.bytes, filled);
        filled += size;
        found = crc32(part.bytes, found);
        yield* this.#spend(size);
      }
    }
    if (whole instanceof Uint8Array && found === checksum) return whole;
    throw damagedBytes(this.#name, stream, revision);
  }

  /** Counts work on a row that has been read. */
  *pause(): Steps<void> {
    yield* this.#spend(ROW_WEIGHT / 2);
  }

  *#spend(weight: number): Steps<void> {
    this.#budget -= weight;
    if (this.#budget > 0) return;
    yield;
    this.#budget = BYTES_PER_STEP;
  }
}
