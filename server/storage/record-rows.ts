import { crc32 } from 'node:zlib';
import { blobGone, damagedBlob, damagedBytes } from './errors.js';
import type { StoredRecord } from './records.js';

// Both databases lay records and blobs out alike.

export const RECORD_COLUMNS = 'key, revision, until, size, hash, checksum, bytes';

export interface RecordRow {
  key: Buffer;
  revision: number;
  until: number | null;
  size: number;
  hash: string | null;
  checksum: number;
  /** Null for a blob. */
  bytes: unknown;
}

/** The columns `size`, `hash`, `checksum` and `bytes`. */
export function columnsOf(content: StoredRecord['content']): [number, string | null, number, Uint8Array | null] {
  return content instanceof Uint8Array
    ? [content.length, null, crc32(content), content]
    : [content.size, content.hash, crc32(`${content.hash} ${content.size}`), null];
}

export function recordIn(workspace: string, stream: string, row: RecordRow): StoredRecord {
  const { key, revision, until, size, hash, checksum, bytes } = row;
  const content = bytes instanceof Uint8Array ? bytes : { hash: hash ?? '', size };
  if (columnsOf(content)[2] !== checksum) throw damagedBytes(workspace, stream, revision);
  return { stream, key: key.toString(), revision, until, content };
}

export interface PartRow {
  /** Whether any record names the blob. */
  named: boolean | number;
  checksum: number | null;
  bytes: unknown;
}

export function partIn(workspace: string, hash: string, row: PartRow | undefined): Uint8Array {
  if (!row?.named) throw blobGone();
  if (row.bytes instanceof Uint8Array && crc32(row.bytes) === row.checksum) return row.bytes;
  throw damagedBlob(workspace, hash);
}
