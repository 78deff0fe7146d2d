import { ByteReader } from '../../shared/base/byte-reader.js';
import { collecting } from '../base/collecting.js';

/** Bytes that a store keeps once, however many records of however many workspaces name them. */
export interface StoredBlob {
  /** Their SHA-256, in hex. */
  readonly hash: string;
  readonly size: number;
}

/** One version of a value that a stream keeps beside its log. It is read by its key, and never loaded with the stream. */
export interface StoredRecord {
  readonly stream: string;
  readonly key: string;
  /** The commit that wrote it. */
  readonly revision: number;
  /** The commit that replaced or deleted it, if one has. */
  readonly until: number | null;
  readonly content: Uint8Array | StoredBlob;
}

type Change<Kind, Rest = unknown> = { readonly kind: Kind } & Pick<StoredRecord, 'stream' | 'revision'> & Rest;

export type RecordChange =
  /** Ends the key's current version, and adds this one. A blob must be held, or be named by another record. */
  | Change<'put', StoredRecord>
  /** Ends the key's current version, which stays for reads of the past. */
  | Change<'end', { readonly key: string }>
  /** These take rows out of the store: a key's versions, the versions that have ended, or all that came before. */
  | Change<'erase key', { readonly key: string }>
  | Change<'erase past'>
  | Change<'erase all'>
  /** All that came before, of the keys that start with a prefix. */
  | Change<'erase prefix', { readonly prefix: string }>;

export interface RecordRange {
  readonly stream: string;
  /** Only the versions that were current at this revision. By default, every version. */
  readonly at?: number | undefined;
  readonly prefix?: string | undefined;
  /** Only later keys, and with `revision` the later versions of this one too. */
  readonly after?: { readonly key: string; readonly revision?: number } | undefined;
  /** A page has at most so many. `everyRecord` begins with that, and lets its pages grow. */
  readonly rows?: number | undefined;
}

/** The part of a `Log` that reads records. */
export interface RecordReader {
  /** The version of a key that was current at a revision. */
  record(stream: string, key: string, at: number): Promise<StoredRecord | undefined>;
  /** The first few of a range, by their keys in UTF-8 and then their revisions. It gives none only if there are none. */
  records(range: RecordRange): Promise<StoredRecord[]>;
  /** The size of all versions of a stream's records, or of those whose keys start with a prefix. */
  recordBytes(stream: string, prefix?: string): Promise<number>;
  /** The part of a blob that begins at an offset. Fails with `not_found` once no record names the blob. */
  blobPart(hash: string, at: number): Promise<Uint8Array>;
}

/** Lets go of a blob, which is deleted unless a record has come to name it. It never fails: a sweep does what it cannot. */
export type Release = () => Promise<void>;

/** A blob is stored in parts of this size. Equal blobs share their parts, so it is part of the stored format. */
export const BLOB_PART_BYTES = 512 * 1024;
/** The most that one page of records holds, but for its last record. Reading it takes a few milliseconds. */
export const RECORD_PAGE = { rows: 256, bytes: 1024 * 1024 };

export const isBlob = (content: StoredRecord['content']): content is StoredBlob => !(content instanceof Uint8Array);

export const sizeOf = (content: StoredRecord['content']): number => (isBlob(content) ? content.size : content.length);

/** A range as the least key and revision before it, and the least key after it. No UTF-8 has the byte 0xff. */
export function boundsOf({ prefix = '', after }: RecordRange): [from: Buffer, revision: number, to: Buffer] {
  const [first, last] = [Buffer.from(prefix), after && Buffer.from(after.key)];
  const to = Buffer.concat([first, Buffer.of(0xff)]);
  return last && last.compare(first) >= 0 ? [last, after?.revision ?? Number.MAX_SAFE_INTEGER, to] : [first, -1, to];
}

export const pageRows = ({ rows = Infinity }: RecordRange): number => Math.min(rows, RECORD_PAGE.rows);

export async function* everyRecord(log: RecordReader, range: RecordRange): AsyncGenerator<StoredRecord> {
  for (let { after, rows } = range; ; rows &&= rows * 4) {
    const page = await log.records({ ...range, after, rows });
    if (page.length === 0) return;
    yield* page;
    after = page.at(-1);
  }
}

/** Records as the changes that store them elsewhere, a page at a time. */
export async function* asPuts(records: AsyncIterable<StoredRecord>): AsyncGenerator<RecordChange[]> {
  const page: RecordChange[] = [];
  let bytes = 0;
  for await (const record of records) {
    bytes += isBlob(record.content) ? 0 : record.content.length;
    if (page.push({ ...record, kind: 'put' }) < RECORD_PAGE.rows && bytes < RECORD_PAGE.bytes) continue;
    yield page.splice(0);
    bytes = 0;
  }
  if (page.length > 0) yield page;
}

export function readBlob(log: RecordReader, { hash, size }: StoredBlob): AsyncGenerator<Uint8Array> {
  async function* parts(): AsyncGenerator<Uint8Array> {
    for (let at = 0; at < size; at += BLOB_PART_BYTES) yield await log.blobPart(hash, at);
  }
  return collecting(parts());
}

/** Cuts a blob's bytes into its parts. Each is good until the next is asked for. */
export async function* blobParts(
  { size }: StoredBlob,
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<{ at: number; bytes: Buffer }> {
  const reader = new ByteReader(chunks);
  const buffer = Buffer.alloc(Math.min(size, BLOB_PART_BYTES));
  try {
    for (let at = 0; at < size; at += BLOB_PART_BYTES) {
      const bytes = buffer.subarray(0, size - at);
      for (let filled = 0; filled < bytes.length; ) {
        const some = await reader.some(bytes.length - filled);
        if (!some) throw new Error(`A blob of ${size} bytes ended after ${at + filled}.`);
        bytes.set(some, filled);
        filled += some.length;
      }
      yield { at, bytes };
    }
  } finally {
    await reader.close();
  }
}
