import { blobGone } from '../../server/storage/errors.js';
import {
  blobParts,
  boundsOf,
  isBlob,
  type RecordChange,
  type RecordReader,
  type Release,
  type StoredBlob,
  type StoredRecord,
  sizeOf,
} from '../../server/storage/records.js';

/** Few, so that every reader has to turn pages. */
const PAGE_ROWS = 100;

/** The blobs of a `MemoryStore`. One that is neither named nor held is out of reach, which stands for being deleted. */
export class MemoryBlobs {
  readonly #parts = new Map<string, Map<number, Uint8Array>>();
  readonly #holds = new Set<StoredBlob>();

  constructor(readonly allRecords: () => readonly StoredRecord[]) {}

  async hold(blob: StoredBlob, chunks: AsyncIterable<Uint8Array>): Promise<Release> {
    const parts = new Map<number, Uint8Array>();
    for await (const { at, bytes } of blobParts(blob, chunks)) parts.set(at, new Uint8Array(bytes));
    const hold = { ...blob };
    this.#parts.set(blob.hash, parts);
    this.#holds.add(hold);
    return async () => void this.#holds.delete(hold);
  }

  isNamed(hash: string): boolean {
    return this.allRecords().some(({ content }) => isBlob(content) && content.hash === hash);
  }

  has(hash: string): boolean {
    return this.isNamed(hash) || [...this.#holds].some((held) => held.hash === hash);
  }

  part(hash: string, at: number): Uint8Array {
    const part = this.isNamed(hash) && this.#parts.get(hash)?.get(at);
    if (part) return part;
    throw blobGone();
  }
}

export function withChanges(before: readonly StoredRecord[], changes: readonly RecordChange[], blobs: MemoryBlobs) {
  let records = before;
  for (const change of changes) {
    const { stream, revision } = change;
    const own = (one: StoredRecord) => one.stream === stream && (!('key' in change) || one.key === change.key);
    if (change.kind === 'erase past')
      records = records.filter((one) => !own(one) || (one.until ?? Infinity) > revision);
    else if (change.kind === 'erase all') records = records.filter((one) => !own(one) || one.revision >= revision);
    else if (change.kind === 'erase prefix')
      records = records.filter((one) => !own(one) || !one.key.startsWith(change.prefix) || one.revision >= revision);
    else if (change.kind === 'erase key') records = records.filter((one) => !own(one));
    else records = records.map((one) => (own(one) && one.until === null ? { ...one, until: revision } : one));
    if (change.kind !== 'put') continue;
    const { kind: _, content, ...record } = change;
    if (isBlob(content) && !blobs.has(content.hash)) throw blobGone();
    records = [...records, { ...record, content: isBlob(content) ? content : new Uint8Array(content) }];
  }
  return records;
}

const isCurrent = ({ revision, until }: StoredRecord, at: number) => revision <= at && (until ?? Infinity) > at;
const order = (one: StoredRecord, key: Buffer, revision: number) =>
  Buffer.from(one.key).compare(key) || one.revision - revision;

export function recordReader(records: () => readonly StoredRecord[], blobs: MemoryBlobs): RecordReader {
  const of = (stream: string) => records().filter((one) => one.stream === stream);
  return {
    record: async (stream, key, at) => of(stream).find((one) => one.key === key && isCurrent(one, at)),
    async records(range) {
      const [from, revision, to] = boundsOf(range);
      return of(range.stream)
        .filter((one) => order(one, from, revision) > 0 && order(one, to, 0) < 0)
        .filter((one) => range.at === undefined || isCurrent(one, range.at))
        .sort((a, b) => order(a, Buffer.from(b.key), b.revision))
        .slice(0, Math.min(PAGE_ROWS, range.rows ?? PAGE_ROWS));
    },
    recordBytes: async (stream, prefix = '') =>
      of(stream).reduce((sum, { key, content }) => sum + (key.startsWith(prefix) ? sizeOf(content) : 0), 0),
    blobPart: async (hash, at) => blobs.part(hash, at),
  };
}
