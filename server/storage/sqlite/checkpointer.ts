import { closeSync, fdatasyncSync, openSync, readSync, writeSync } from 'node:fs';
import type Sqlite from 'better-sqlite3';

// `secure_delete` zeroes a deleted row where it lies. But when SQLite moves rows between pages, it leaves copies in the
// unused middle of those pages, and nothing records where. So each checkpoint zeroes that part of the pages that it
// has written. The file then never holds a stray copy, and erasing a row costs no more than deleting it.
// The layouts are those of https://www.sqlite.org/fileformat2.html.

/** In `PRAGMA application_id`: every page has been wiped since it was last written. */
const WIPED = 0x636f736c;
/** As SQLite's own default. */
const FRAMES_PER_CHECKPOINT = 1000;
const COUNT_FRAMES = 'PRAGMA wal_checkpoint(NOOP)';
const WAL_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;
const PAGES_PER_READ = 128;
/** The size of a B-tree page's header, by its first byte. */
const HEADER_BYTES: Readonly<Record<number, number>> = { 2: 12, 5: 12, 10: 8, 13: 8 };

/**
 * The part of a B-tree page between its cell pointers and its cells. Any other page begins with a page number, so a
 * first byte is a B-tree page's only if no page number can begin with it.
 */
function unusedPart(page: Buffer, pageCount: number): { start: number; end: number } | undefined {
  const type = page.readUInt8(0);
  const header = HEADER_BYTES[type];
  if (header === undefined || type * 2 ** 24 <= pageCount) return undefined;
  const start = header + 2 * page.readUInt16BE(3);
  const end = page.readUInt16BE(5) || 65_536;
  return start < end && end <= page.length ? { start, end } : undefined;
}

/** Whether no cell lies in that part, as one may on a damaged page. */
function holdsNoCell(page: Buffer, { start, end }: { start: number; end: number }): boolean {
  for (let at = start - 2 * page.readUInt16BE(3); at < start; at += 2) if (page.readUInt16BE(at) < end) return false;
  return true;
}

/** Moves the write-ahead log into the database file, and leaves no copy of a moved row there. */
export class Checkpointer {
  readonly #sqlite: Sqlite.Database;
  readonly #file: number;
  readonly #zeros: Buffer;
  readonly #frames: Sqlite.Statement<[], { log: number; checkpointed: number }>;

  /** Call it once `sqlite` holds the lock. */
  constructor(sqlite: Sqlite.Database) {
    this.#sqlite = sqlite;
    this.#zeros = Buffer.alloc(this.#number('page_size'));
    this.#frames = sqlite.prepare(COUNT_FRAMES);
    sqlite.pragma('wal_autocheckpoint = 0');
    this.#file = openSync(sqlite.name, 'r+');
  }

  /** Call it for a database that gets no checkpointer. What a crash left in the log will reach the file unwiped. */
  static doWithout(sqlite: Sqlite.Database): void {
    if (sqlite.prepare<[], { log: number }>(COUNT_FRAMES).get()?.log) sqlite.pragma('application_id = 0');
  }

  /** Whether the file may hold copies on pages that are not in the write-ahead log, as one of release 0.1.0 does. */
  get behind(): boolean {
    return this.#number('application_id') !== WIPED;
  }

  get due(): boolean {
    return (this.#frames.get()?.log ?? 0) >= FRAMES_PER_CHECKPOINT;
  }

  /** How much of the log the file lacks. Once it has all, the next write starts the log again. */
  get neededLogBytes(): number {
    const { log = 0, checkpointed = 0 } = this.#frames.get() ?? {};
    return log === checkpointed ? 0 : WAL_HEADER_BYTES + log * (FRAME_HEADER_BYTES + this.#zeros.length);
  }

  /** The log is reused only by the next write, so after a crash in here the next checkpoint wipes the same pages. */
  checkpoint(): void {
    const frames = this.#number('wal_checkpoint(PASSIVE)', 'log');
    const pageCount = this.#number('page_count');
    const suspects = new Set<number>();
    const wal = openSync(`${this.#sqlite.name}-wal`, 'r');
    try {
      for (const frame of this.#read(wal, WAL_HEADER_BYTES, FRAME_HEADER_BYTES + this.#zeros.length, frames)) {
        if (this.#litter(frame.subarray(FRAME_HEADER_BYTES), pageCount)) suspects.add(frame.readUInt32BE(0));
        else suspects.delete(frame.readUInt32BE(0));
      }
    } finally {
      closeSync(wal);
    }
    this.#wipe(suspects, pageCount);
  }

  /** Leaves nothing of a deleted row in the log, or in a cached page that could be written again. */
  empty(): void {
    this.checkpoint();
    this.#sqlite.pragma('shrink_memory');
    this.#sqlite.pragma('wal_checkpoint(TRUNCATE)');
  }

  /** Reads the whole file. */
  wipeAll(): void {
    this.empty();
    const pageCount = this.#number('page_count');
    const suspects: number[] = [];
    let number = 0;
    for (const page of this.#read(this.#file, 0, this.#zeros.length, pageCount)) {
      number++;
      if (this.#litter(page, pageCount)) suspects.push(number);
    }
    this.#wipe(suspects, pageCount);
    this.#sqlite.pragma('shrink_memory');
    this.#sqlite.pragma(`application_id = ${WIPED}`);
  }

  /** Call it after SQLite has closed: closing any descriptor of the file drops the lock. */
  close(): void {
    closeSync(this.#file);
  }

  /** It writes only zeros, and only over unused bytes, so a write that is cut short harms nothing. */
  #wipe(numbers: Iterable<number>, pageCount: number): void {
    const size = this.#zeros.length;
    const page = Buffer.alloc(size);
    let wrote = false;
    for (const number of numbers) {
      const at = (number - 1) * size;
      const part = readSync(this.#file, page, 0, size, at) === size && this.#litter(page, pageCount);
      if (!part || !holdsNoCell(page, part)) continue;
      writeSync(this.#file, this.#zeros, 0, part.end - part.start, at + part.start);
      wrote = true;
    }
    if (wrote) fdatasyncSync(this.#file);
  }

  /** A page's unused part, if anything is in it. */
  #litter(page: Buffer, pageCount: number): ReturnType<typeof unusedPart> {
    const part = unusedPart(page, pageCount);
    return part && page.compare(this.#zeros, part.start, part.end, part.start, part.end) !== 0 ? part : undefined;
  }

  /** Each record is good until the next is asked for. */
  *#read(file: number, offset: number, size: number, count: number): Generator<Buffer> {
    const buffer = Buffer.allocUnsafe(size * Math.min(PAGES_PER_READ, Math.max(count, 0)));
    for (let first = 0; first < count; first += PAGES_PER_READ) {
      const read = readSync(file, buffer, 0, size * Math.min(PAGES_PER_READ, count - first), offset + first * size);
      for (let at = 0; at + size <= read; at += size) yield buffer.subarray(at, at + size);
    }
  }

  #number(pragma: string, column = pragma): number {
    return Number(this.#sqlite.prepare<[], Record<string, number>>(`PRAGMA ${pragma}`).get()?.[column]);
  }
}
