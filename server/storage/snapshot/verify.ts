import { CoslateError, quote } from '../../../shared/base/errors.js';
import { DEFAULT_LIMITS } from '../../../shared/base/limits.js';
import { atOnce, offThread, type Work } from '../../../shared/base/slices.js';
import type { SnapshotPiece } from '../../../shared/protocol/snapshot-stream.js';
import { DIRECTORY_FILE, damagedSnapshot, HISTORY_FILE, isSnapshotPath, RECORDS_FILE } from './files.js';
import { asWritten, Listing, MANIFEST_FILE, type Manifest, parseManifest, wasWritten } from './manifest.js';
import { checksumOf, fileIn, fileOf, readWhole, type SnapshotSource, type SourceFile } from './source.js';

/** The most that is ever held in memory of a file that is read as text. */
export const MAX_TEXT_BYTES = DEFAULT_LIMITS.adminBodyBytes;

export function readText(source: SnapshotSource, path: string): Promise<Uint8Array> {
  const file = fileIn(source, path);
  if (file.size <= MAX_TEXT_BYTES) return readWhole(file);
  throw new CoslateError('too_large', `${quote(path, 300)} has over ${MAX_TEXT_BYTES} bytes. Use another copy of it.`);
}

/** How a server keeps from holding others up. */
export interface Pacing {
  advance?(bytes: number): Promise<void>;
  run?<T>(work: Work<T>): Promise<T>;
}

const runAtOnce = async <T>(work: Work<T>): Promise<T> => atOnce(work);

export async function manifestIn(source: SnapshotSource, { run = runAtOnce }: Pacing = {}): Promise<Manifest> {
  const text = await readText(source, MANIFEST_FILE);
  return run(offThread(text.length, parseManifest, text));
}

/** Checks every file that the manifest lists, and gives those. The ones that a load reads are as they were written. */
export async function verifySnapshot(
  source: SnapshotSource,
  manifest: Manifest,
  { advance, run = runAtOnce }: Pacing = {},
): Promise<SnapshotSource> {
  async function verified({ path, bytes, sha256 }: Manifest['files'][number]): Promise<SourceFile> {
    const file = fileIn(source, path);
    if ((await checksumOf(file, advance)) === sha256) return file;
    const text = path.endsWith('.yjs') || file.size > MAX_TEXT_BYTES ? undefined : await readWhole(file);
    if (text && (await run(offThread(text.length, wasWritten, path, text, sha256)))) {
      const written = [DIRECTORY_FILE, HISTORY_FILE, RECORDS_FILE].includes(path)
        ? asWritten(path, text, sha256)
        : undefined;
      return written ? fileOf(written) : file;
    }
    const size = file.size === bytes ? '' : ` (it has ${file.size} bytes, and had ${bytes})`;
    throw damagedSnapshot(`${quote(path, 300)} does not match its checksum${size}`);
  }
  const files = new Map<string, SourceFile>();
  for (const listed of manifest.files) files.set(listed.path, await verified(listed));
  return files;
}

/** Passes a snapshot's pieces on. It throws at one that would lie outside the folder, or at the end if any was wrong. */
export async function* verifying(pieces: AsyncIterable<SnapshotPiece>): AsyncGenerator<SnapshotPiece> {
  const listing = new Listing();
  const manifest: Uint8Array[] = [];
  for await (const piece of pieces) {
    if (piece.path === MANIFEST_FILE) manifest.push(piece.bytes);
    else if (isSnapshotPath(piece.path)) listing.add(piece);
    else throw damagedSnapshot(`${quote(piece.path, 300)} is not the name of a file in a snapshot`);
    yield piece;
  }
  const arrived = new Map(listing.files().map(({ path, sha256 }) => [path, sha256]));
  const wrong = parseManifest(Buffer.concat(manifest)).files.find(({ path, sha256 }) => arrived.get(path) !== sha256);
  if (wrong) throw damagedSnapshot(`${quote(wrong.path, 300)} does not match its checksum`);
}
