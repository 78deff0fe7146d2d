import { createHash } from 'node:crypto';
import { type FileHandle, mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CoslateError, messageOf, quote } from '../../../shared/base/errors.js';
import type { SnapshotPiece } from '../../../shared/protocol/snapshot-stream.js';
import { collecting } from '../../base/collecting.js';
import { damagedSnapshot, type SnapshotFiles } from './files.js';

/** One file of a snapshot, which can be read more than once. */
export interface SourceFile {
  readonly size: number;
  read(): AsyncIterable<Uint8Array>;
}

/** A snapshot's files, by their paths inside its folder, wherever their bytes are. */
export type SnapshotSource = ReadonlyMap<string, SourceFile>;

/** Hashing or sending this much takes under a millisecond. */
export const CHUNK_BYTES = 256 * 1024;

export function* chunksOf(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at === 0 || at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}

export const fileOf = (bytes: Uint8Array): SourceFile => ({
  size: bytes.length,
  async *read() {
    yield* chunksOf(bytes);
  },
});

export const sourceOf = (files: SnapshotFiles): SnapshotSource =>
  new Map([...files].map(([path, bytes]) => [path, fileOf(bytes)]));

export function fileIn(source: SnapshotSource, path: string): SourceFile {
  const file = source.get(path);
  if (file) return file;
  throw damagedSnapshot(`${quote(path, 300)} is missing`);
}

export async function readWhole(file: SourceFile): Promise<Uint8Array> {
  const whole = Buffer.alloc(file.size);
  let at = 0;
  // A file in a folder may have grown or shrunk since its size was read.
  for await (const chunk of file.read())
    at += Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).copy(whole, at);
  return whole.subarray(0, at);
}

/** `onChunk` is awaited after each chunk. */
export async function checksumOf(file: SourceFile, onChunk?: (bytes: number) => Promise<void>): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of file.read()) {
    hash.update(chunk);
    await onChunk?.(chunk.length);
  }
  return hash.digest('hex');
}

export async function* piecesOf(source: SnapshotSource): AsyncGenerator<SnapshotPiece> {
  for (const [path, file] of source) {
    if (file.size === 0) yield { path, bytes: new Uint8Array() };
    else for await (const bytes of file.read()) yield { path, bytes };
  }
}

const cannotSpool = (cause: unknown): never => {
  throw new CoslateError(
    'storage_failed',
    `The server cannot keep what it is sent in its temporary folder: ${messageOf(cause)}. Make room there, or set TMPDIR.`,
    { cause },
  );
};

/** Holds a snapshot or an upload that is arriving, in a temporary file that has no name. So not even a crash leaves it behind. */
export class Spool {
  readonly #file: FileHandle;
  readonly #files = new Map<string, SourceFile & { size: number }>();
  #last: string | undefined;
  #size = 0;

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  static async open(): Promise<Spool> {
    const folder = await mkdtemp(join(tmpdir(), 'coslate-load-')).catch(cannotSpool);
    try {
      return new Spool(await open(join(folder, 'snapshot'), 'wx+', 0o600).catch(cannotSpool));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  get source(): SnapshotSource {
    return this.#files;
  }

  async add({ path, bytes }: SnapshotPiece): Promise<void> {
    const known = this.#files.get(path);
    if (known && path !== this.#last)
      throw new CoslateError('malformed', `The pieces of ${quote(path, 300)} must come together, and only once.`);
    const start = this.#size;
    const file: SourceFile & { size: number } = known ?? {
      size: 0,
      read: () => collecting(this.#read(start, file.size)),
    };
    await this.#file.writeFile(bytes).catch(cannotSpool);
    this.#files.set(path, file);
    this.#last = path;
    file.size += bytes.length;
    this.#size += bytes.length;
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  async *#read(start: number, size: number): AsyncGenerator<Uint8Array> {
    for (let at = 0; at < size; at += CHUNK_BYTES) {
      const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, size - at));
      await this.#file.read(chunk, 0, chunk.length, start + at).catch(cannotSpool);
      yield chunk;
    }
  }
}
