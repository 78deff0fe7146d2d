import { mkdir, mkdtemp, open, readdir, readFile, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { CoslateError, codeOf, messageOf, quote } from '../../../shared/protocol/errors.js';
import { MANIFEST_FILE, type Manifest, parseManifest, type SnapshotFiles, verifySnapshot } from './manifest.js';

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

/** Writes a folder that only its owner can read. It appears whole and on disk, or not at all. */
export async function writeSnapshotFolder(folder: string, files: SnapshotFiles): Promise<void> {
  await assertVacant(folder);
  const target = resolve(folder);
  let partial: string | undefined;
  try {
    await mkdir(dirname(target), { recursive: true });
    partial = await mkdtemp(join(dirname(target), `.${basename(target).slice(0, 60)}.partial-`));
    const folders = new Set([partial]);
    for (const [path, bytes] of files) {
      const file = join(partial, path);
      folders.add(dirname(file));
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, bytes, { flag: 'wx', flush: true });
    }
    for (const written of folders) await syncFolder(written);
    // Neither call can take away a folder that has gained a file meanwhile.
    if (process.platform === 'win32') await rmdir(target).catch(() => {});
    await rename(partial, target);
    await syncFolder(dirname(target));
  } catch (error) {
    if (partial) await rm(partial, { recursive: true, force: true });
    throw codeOf(error) === 'ENOTEMPTY' ? occupied(folder) : cannotWrite(folder, error);
  }
}

async function readIfThere(folder: string, path: string): Promise<Uint8Array | undefined> {
  try {
    return await readFile(join(folder, path));
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT' || codeOf(cause) === 'ENOTDIR') return undefined;
    throw new CoslateError('invalid_input', `Cannot read ${quote(join(folder, path), 300)}: ${messageOf(cause)}.`, {
      cause,
    });
  }
}

async function manifestBytes(folder: string): Promise<Uint8Array> {
  const bytes = await readIfThere(folder, MANIFEST_FILE);
  if (bytes) return bytes;
  const found = await stat(folder).catch(() => undefined);
  const cause = !found
    ? 'there is no such folder'
    : found.isDirectory()
      ? `it has no ${MANIFEST_FILE}`
      : 'it is a file';
  throw new CoslateError(
    'not_found',
    `${quote(folder, 300)} is not a snapshot: ${cause}. Name the folder that holds ${MANIFEST_FILE}.`,
  );
}

export async function readManifest(folder: string): Promise<Manifest> {
  return parseManifest(await manifestBytes(folder));
}

/** Reads and checks the files that the manifest lists. Any other file in the folder is left alone. */
export async function readSnapshotFolder(folder: string): Promise<SnapshotFiles> {
  const manifest = await manifestBytes(folder);
  const files = new Map([[MANIFEST_FILE, manifest]]);
  for (const { path } of parseManifest(manifest).files) {
    const bytes = await readIfThere(folder, path);
    if (bytes) files.set(path, bytes);
  }
  return verifySnapshot(files).files;
}

/** Deletes a snapshot, unless somebody has changed it or put anything into it. Says whether it did. */
export async function removeSnapshotFolder(folder: string): Promise<boolean> {
  const files = await readSnapshotFolder(folder).catch(() => undefined);
  if (!files) return false;
  const own = [...files.keys()];
  for (const found of await readdir(folder, { recursive: true })) {
    const path = found.replaceAll('\\', '/');
    if (!files.has(path) && !own.some((file) => file.startsWith(`${path}/`))) return false;
  }
  await rm(folder, { recursive: true });
  return true;
}
