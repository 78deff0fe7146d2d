import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { blobGone } from '../errors.js';
import { columnsOf, type PartRow, partIn, RECORD_COLUMNS, type RecordRow, recordIn } from '../record-rows.js';
import {
  blobParts,
  boundsOf,
  isBlob,
  pageRows,
  RECORD_PAGE,
  type RecordChange,
  type RecordRange,
  type RecordReader,
  type Release,
  type StoredBlob,
  type StoredRecord,
} from '../records.js';
import { REGISTRY } from '../store.js';
import type { Database } from './database.js';
import type { Deletions, RowAccess } from './deletions.js';

// A hold on a blob is a record of no workspace. Its `until` is 0 while parts are still missing.

/** Adding up this many sizes takes a few milliseconds. */
const SIZES_PER_STEP = 4000;

const INSERT = 'INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)';
const OF_KEY = 'workspace = ? AND stream = ? AND key = ?';
const IN_RANGE = 'workspace = ? AND stream = ? AND (key, revision) > (?, ?) AND key < ? AND revision >= ?';

/** Call it inside a transaction, and afterwards `deletions.finish`. */
export function writeRecords({ db, deletions }: RowAccess, workspace: number, changes: readonly RecordChange[]): void {
  for (const change of changes) {
    const { stream, revision } = change;
    if (change.kind === 'erase all' || change.kind === 'erase past') {
      deletions.begin({ kind: 'records', workspace, stream, revision, all: change.kind === 'erase all' });
      continue;
    }
    if (change.kind === 'erase prefix') {
      deletions.begin({ kind: 'prefix', workspace, stream, revision, prefix: change.prefix });
      continue;
    }
    const place = [workspace, stream, Buffer.from(change.key)];
    if (change.kind === 'erase key') {
      db.run(`DELETE FROM records WHERE ${OF_KEY}`, ...place);
      continue;
    }
    const latest = `SELECT rowid FROM records WHERE ${OF_KEY} ORDER BY revision DESC LIMIT 1`;
    db.run(`UPDATE records SET until = ? WHERE rowid = (${latest}) AND until IS NULL`, revision, ...place);
    if (change.kind === 'end') continue;
    const { content, until } = change;
    if (isBlob(content) && !db.get('SELECT 1 FROM records WHERE hash = ? AND until IS NOT 0', content.hash))
      throw blobGone();
    db.run(INSERT, ...place, revision, until, ...columnsOf(content));
  }
  if (changes.some(({ kind }) => kind === 'erase key')) deletions.begin({ kind: 'blobs', workspace });
}

/** Stores a blob a part at a time. It writes every part even if the blob is there, which mends a damaged one. */
export async function holdBlob(
  { db, deletions }: RowAccess,
  blob: StoredBlob,
  chunks: AsyncIterable<Uint8Array>,
): Promise<Release> {
  const place = [REGISTRY, '', Buffer.from(randomUUID())];
  const hold = (until: 0 | null): void => {
    db.run(`${INSERT} ON CONFLICT DO UPDATE SET until = excluded.until`, ...place, 0, until, ...columnsOf(blob));
  };
  const release: Release = async () => {
    const letGo = (): void => {
      db.run(`DELETE FROM records WHERE ${OF_KEY}`, ...place);
      deletions.collectBlobs();
    };
    await db.grouped(letGo, true).catch((error) => db.open && db.warn('let go of an upload', error));
    await deletions.finish(REGISTRY);
  };
  try {
    if (blob.size === 0) await db.grouped(() => hold(null), true);
    for await (const { at, bytes } of blobParts(blob, chunks)) {
      await db.grouped(() => {
        hold(at + bytes.length === blob.size ? null : 0);
        db.run('INSERT OR REPLACE INTO blob_parts VALUES (?, ?, ?, ?)', blob.hash, at, crc32(bytes), bytes);
        db.streamed(bytes.length);
      });
      await nextTurn();
    }
    return release;
  } catch (error) {
    await release();
    throw error;
  }
}

/** Reads one workspace's records. */
export abstract class SqliteRecords implements RecordReader {
  readonly #db: Database;
  readonly #deletions: Deletions;
  readonly #id: number;
  readonly #name: string;

  constructor({ db, deletions }: RowAccess, id: number, name: string) {
    this.#db = db;
    this.#deletions = deletions;
    this.#id = id;
    this.#name = name;
  }

  /** Throws once the workspace is deleted. */
  protected abstract assertExists(): void;

  record(stream: string, key: string, at: number): Promise<StoredRecord | undefined> {
    const sql = `SELECT ${RECORD_COLUMNS} FROM records WHERE ${OF_KEY} AND revision BETWEEN ? AND ?
      ORDER BY revision DESC LIMIT 1`;
    return this.#read(stream, (first) => {
      const row = this.#db.get<RecordRow>(sql, this.#id, stream, Buffer.from(key), first, at);
      return row && (row.until ?? Infinity) > at ? recordIn(this.#name, stream, row) : undefined;
    });
  }

  async records(range: RecordRange): Promise<StoredRecord[]> {
    const { stream, at } = range;
    const current = at === undefined ? '' : 'AND revision <= @at AND (until IS NULL OR until > @at)';
    const sql = `SELECT ${RECORD_COLUMNS} FROM records WHERE ${IN_RANGE} ${current} ORDER BY key, revision`;
    // Whoever reads page after page lets other work run in between.
    if (range.after?.revision !== undefined) await nextTurn();
    return this.#read(stream, (first) => {
      const page: StoredRecord[] = [];
      let bytes = 0;
      for (const row of this.#db.each<RecordRow>(sql, this.#id, stream, ...boundsOf(range), first, { at })) {
        bytes += row.hash ? 0 : row.size;
        if (page.push(recordIn(this.#name, stream, row)) === pageRows(range) || bytes >= RECORD_PAGE.bytes) break;
      }
      return page;
    });
  }

  async recordBytes(stream: string, prefix?: string): Promise<number> {
    const sql = `SELECT key, revision, size FROM records WHERE ${IN_RANGE} ORDER BY key, revision LIMIT ${SIZES_PER_STEP}`;
    let [key, revision, to] = boundsOf({ stream, prefix });
    for (let total = 0; ; await nextTurn()) {
      const rows = await this.#read(stream, (first) =>
        this.#db.all<RecordRow>(sql, this.#id, stream, key, revision, to, first),
      );
      for (const { size } of rows) total += size;
      const last = rows[SIZES_PER_STEP - 1];
      if (!last) return total;
      ({ key, revision } = last);
    }
  }

  async blobPart(hash: string, at: number): Promise<Uint8Array> {
    const sql = `SELECT EXISTS (SELECT 1 FROM records WHERE hash = @hash AND workspace <> ${REGISTRY}) AS named,
      checksum, bytes FROM (SELECT 1) LEFT JOIN blob_parts ON hash = @hash AND at = @at`;
    if (at > 0) await nextTurn();
    return this.#db.transaction(() => {
      const part = partIn(this.#name, hash, this.#db.get<PartRow>(sql, { hash, at }));
      this.#db.streamed(part.length);
      return part;
    });
  }

  /** `read` gets the first revision whose records are not erased. */
  #read<T>(stream: string, read: (first: number) => T): Promise<T> {
    return this.#db.transaction(() => {
      this.assertExists();
      return read(this.#deletions.firstRecord(this.#id, stream));
    });
  }
}
