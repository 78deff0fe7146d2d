import { createReadStream } from 'node:fs';
import { type FileHandle, mkdir, mkdtemp, open, readdir, rename, rm, rmdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { CoslateError, codeOf, messageOf, quote } from '../../../shared/base/errors.js';
import { foldersOf } from '../../../shared/base/path-rule.js';
import type { SnapshotPiece } from '../../../shared/protocol/snapshot-stream.js';
import type { SnapshotFiles } from './files.js';
import { MANIFEST_FILE, type Manifest } from './manifest.js';
import { CHUNK_BYTES, piecesOf, type SnapshotSource, type SourceFile, sourceOf } from './source.js';
import { manifestIn, type Pacing, verifySnapshot } from './verify.js';

const occupied = (folder: string): CoslateError =>
  new CoslateError(
    'already_exists',
    `${quote(folder, 300)} exists already, and a snapshot overwrites nothing. Name a new or empty folder.`,
  );

const cannotWrite = (folder: string, cause: unknown): CoslateError =>
  new CoslateError('storage_failed', `Cannot write a snapshot to ${quote(folder, 300)}: ${messageOf(cause)}.`, {
    cause,
  });

/** Throws unless the path is free or is an empty folder. */
export async function assertVacant(folder: string): Promise<void> {
  const found = await stat(folder).catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw cannotWrite(folder, error);
  });
  if (found && (!found.isDirectory() || (await readdir(folder)).length > 0)) throw occupied(folder);
  if (resolve(folder) === process.cwd()) {
    throw new CoslateError('invalid_input', 'A snapshot cannot take the place of the current folder. Name a new one.');
  }
}

async function syncFolder(folder: string): Promise<void> {
  // Windows cannot open a folder as a file.
  if (process.platform === 'win32') return;
  const handle = await open(folder, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Gives the folders that it wrote in. */
async function writeFiles(root: string, pieces: AsyncIterable<SnapshotPiece>): Promise<Set<string>> {
  const folders = new Set([root]);
  let file: { path: string; handle: FileHandle } | undefined;
  try {
    for await (const { path, bytes } of pieces) {
      if (file?.path !== path) {
        await file?.handle.sync();
        await file?.handle.close();
        const parent = dirname(join(root, path));
        if (!folders.has(parent)) await mkdir(parent, { recursive: true });
        for (let folder = parent; !folders.has(folder); folder = dirname(folder)) folders.add(folder);
        file = { path, handle: await open(join(root, path), 'wx') };
      }
      await file.handle.writeFile(bytes);
    }
    await file?.handle.sync();
    return folders;
  } finally {
    await file?.handle.close();
  }
}

/** Writes a folder that only its owner can read. It appears whole and on disk, or not at all. */
export async function writeSnapshotFolder(
  folder: string,
  files: SnapshotFiles | AsyncIterable<SnapshotPiece>,
): Promise<void> {
  await assertVacant(folder);
  const target = resolve(folder);
  let partial: string | undefined;
  try {
    await mkdir(dirname(target), { recursive: true });
    partial = await mkdtemp(join(dirname(target), `.${basename(target).slice(0, 60)}.partial-`));
    const folders = await writeFiles(partial, Symbol.asyncIterator in files ? files : piecesOf(sourceOf(files)));
    for (const written of folders) await syncFolder(written);
    // Neither call can take away a folder that has gained a file meanwhile.
    if (process.platform === 'win32') await rmdir(target).catch(() => {});
    await rename(partial, target);
    await syncFolder(dirname(target));
  } catch (error) {
    if (partial) await rm(partial, { recursive: true, force: true });
    if (error instanceof CoslateError) throw error;
    throw codeOf(error) === 'ENOTEMPTY' ? occupied(folder) : cannotWrite(folder, error);
  }
}

async function fileIfThere(folder: string, path: string): Promise<SourceFile | undefined> {
  const file = join(folder, path);
  const cannotRead = (cause: unknown): CoslateError =>
    new CoslateError('invalid_input', `Cannot read ${quote(file, 300)}: ${messageOf(cause)}.`, { cause });
  async function* read(): AsyncGenerator<Uint8Array> {
    try {
      yield* createReadStream(file, { highWaterMark: CHUNK_BYTES });
    } catch (cause) {
      throw cannotRead(cause);
    }
  }
  try {
    return { size: (await stat(file)).size, read };
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT' || codeOf(cause) === 'ENOTDIR') return undefined;
    throw cannotRead(cause);
  }
}

async function manifestAlone(folder: string): Promise<Map<string, SourceFile>> {
  const manifest = await fileIfThere(folder, MANIFEST_FILE);
  if (manifest) return new Map([[MANIFEST_FILE, manifest]]);
  const found = await stat(folder).catch(() => undefined);
  let cause = 'there is no such folder';
  if (found) cause = found.isDirectory() ? `it has no ${MANIFEST_FILE}` : 'it is a file';
  throw new CoslateError(
    'not_found',
    `${quote(folder, 300)} is not a snapshot: ${cause}. Name the folder that holds ${MANIFEST_FILE}.`,
  );
}

export async function readManifest(folder: string): Promise<Manifest> {
  return manifestIn(await manifestAlone(folder));
}

/** The manifest, and those of the files that it lists which are there. Any other file in the folder is left alone. */
export async function openSnapshotFolder(folder: string): Promise<{ manifest: Manifest; files: SnapshotSource }> {
  const files = await manifestAlone(folder);
  const manifest = await manifestIn(files);
  for (const { path } of manifest.files) {
    const file = await fileIfThere(folder, path);
    if (file) files.set(path, file);
  }
  return { manifest, files };
}

/** Deletes a snapshot, unless somebody has changed it or put anything into it. Says whether it did. */
export async function removeSnapshotFolder(folder: string, pacing?: Pacing): Promise<boolean> {
  const files = await openSnapshotFolder(folder)
    .then((opened) => verifySnapshot(opened.files, opened.manifest, pacing).then(() => opened.files))
    .catch(() => undefined);
  if (!files) return false;
  const own = new Set([...files.keys()].flatMap((file) => [file, ...foldersOf(file)]));
  for (const found of await readdir(folder, { recursive: true })) {
    const path = found.replaceAll('\\', '/');
    if (!own.has(path)) return false;
  }
  await rm(folder, { recursive: true });
  return true;
}
