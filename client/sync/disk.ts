import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { CoslateError, codeOf, messageOf, quote } from '../../shared/base/errors.js';
import { foldersOf, foldPath } from '../../shared/features/documents/path.js';
import { parentOf, STATE_FOLDER } from './rules.js';

/** Files on their way into the folder or out of it. They are on its file system, so a rename moves them. */
export const SPARE = `${STATE_FOLDER}/spare`;
/** Copies of saves that did not land. */
const KEPT = `${STATE_FOLDER}/kept`;
const KEPT_MS = 30 * 86_400_000;
const NO_FOLLOW = fs.constants.O_RDONLY | (fs.constants.O_NOFOLLOW ?? 0) | (fs.constants.O_NONBLOCK ?? 0);

/**
 * Exchanges two files in one step, which Node cannot. Links and renames take two, and between those a save is lost or
 * the file is missing. The addon's release 1.6 crashes Node 20, so its version is pinned.
 */
const swap = await import('fs-native-extensions').then(
  (addon) => (process.platform === 'win32' ? undefined : addon.default.swapSync),
  () => undefined,
);

export interface FileFacts {
  readonly kind: 'file';
  readonly stats: fs.Stats;
  /** Changes with every write. */
  readonly stamp: string;
  /** Stays through a rename. */
  readonly identity: string;
}

/** What is at a path. A `link` is a link, a path through one, or a special file such as a socket. */
export type Found = FileFacts | { readonly kind: 'missing' | 'folder' | 'link' };

export const sha256 = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');

const factsOf = (stats: fs.Stats): FileFacts => ({
  kind: 'file',
  stats,
  stamp: [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join(':'),
  identity: `${stats.ino}:${stats.birthtimeMs}`,
});

const isAbsence = (error: unknown): boolean => codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';

/** The synced folder. Paths are relative with `/`, and no method reads or writes through a link. */
export class Disk {
  readonly root: string;
  readonly #identity: string;

  /** Makes the folder if it is missing. */
  constructor(folder: string) {
    try {
      fs.mkdirSync(folder, { recursive: true });
      this.root = fs.realpathSync.native(folder);
      this.#makeFolders(`${SPARE}/`, 0o700);
      if (this.look(`${STATE_FOLDER}/.gitignore`).kind === 'missing')
        fs.writeFileSync(this.absolute(`${STATE_FOLDER}/.gitignore`), '*\n');
      if (['', '-wal'].some((ending) => this.look(`${STATE_FOLDER}/state.db${ending}`).kind === 'link'))
        throw new Error(`${STATE_FOLDER} holds a link`);
      this.#identity = factsOf(fs.lstatSync(this.absolute(STATE_FOLDER))).identity;
    } catch (error) {
      const cause = codeOf(error) === 'EEXIST' ? 'it is a file' : messageOf(error).replace(/\.$/, '');
      throw new CoslateError(
        'invalid_input',
        `Cannot sync ${quote(resolve(folder), 300)}: ${cause}. Give a folder that you may write to.`,
      );
    }
  }

  absolute(path: string): string {
    return join(this.root, path);
  }

  /** False once the folder has been removed, moved or unmounted. */
  get isThere(): boolean {
    const stats = fs.lstatSync(this.absolute(STATE_FOLDER), { throwIfNoEntry: false });
    return stats !== undefined && this.#identity.startsWith(`${stats.ino}:`);
  }

  look(path: string): Found {
    const absolute = this.absolute(path);
    try {
      for (const folder of foldersOf(path))
        if (fs.lstatSync(this.absolute(folder)).isSymbolicLink()) return { kind: 'link' };
      const stats = fs.lstatSync(absolute);
      if (!stats.isFile() && !stats.isDirectory()) return { kind: 'link' };
      // On macOS and Windows, another spelling of a name finds the file too.
      const real = process.platform === 'linux' ? absolute : fs.realpathSync.native(absolute);
      if (real.normalize() !== absolute.normalize())
        return { kind: foldPath(real) === foldPath(absolute) ? 'missing' : 'link' };
      return stats.isFile() ? factsOf(stats) : { kind: 'folder' };
    } catch (error) {
      if (isAbsence(error)) return { kind: 'missing' };
      throw error;
    }
  }

  /** Whether a file can move to a path without replacing another, even one whose name differs only by case. */
  canMove(path: string, to: string): boolean {
    if (this.look(to).kind !== 'missing' || to.startsWith(`${path}/`)) return false;
    if (!fs.existsSync(this.absolute(to))) return true;
    return (
      parentOf(path) === parentOf(to) && fs.lstatSync(this.absolute(to)).ino === fs.lstatSync(this.absolute(path)).ino
    );
  }

  isStill(path: string, { stamp }: { readonly stamp: string }): boolean {
    const found = this.look(path);
    return found.kind === 'file' && found.stamp === stamp;
  }

  /** Gives a descriptor for reading, which the caller closes. */
  open(path: string): number {
    return fs.openSync(this.absolute(path), NO_FOLLOW);
  }

  read(path: string): Buffer {
    const descriptor = this.open(path);
    try {
      return fs.readFileSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** For a file that is too large to hold in memory. */
  async hash(path: string): Promise<string> {
    const hash = createHash('sha256');
    for await (const chunk of (await open(this.absolute(path), NO_FOLLOW)).createReadStream()) hash.update(chunk);
    return hash.digest('hex');
  }

  /** Writes a spare file, with the mode and owner of the one that it is to replace. Gives its path. */
  async stage(content: Uint8Array | AsyncIterable<Uint8Array>, like?: fs.Stats): Promise<string> {
    const spare = `${SPARE}/${randomUUID()}`;
    const file = await open(this.absolute(spare), 'wx');
    try {
      for await (const chunk of content instanceof Uint8Array ? [content] : content) await file.writeFile(chunk);
      if (like && like.uid !== process.getuid?.()) await file.chown(like.uid, like.gid).catch(() => {});
      if (like) await file.chmod(like.mode & 0o777);
      // The system's own times move in ticks, so a save within the same tick could leave the stamp as it is.
      await file.utimes(new Date(), new Date());
      // After a power cut, a file that was not flushed may be empty, which would pass for a save.
      await file.datasync();
    } catch (error) {
      this.discard(spare);
      throw error;
    } finally {
      await file.close();
    }
    return spare;
  }

  /** Puts a spare file at a path that is free. Throws `EEXIST` rather than replace a file. */
  create(path: string, spare: string): void {
    this.#makeFolders(path);
    this.#copy(spare, path);
    this.discard(spare);
  }

  /** Puts a spare file at a path, and leaves the file that was there under the spare's name. */
  replace(path: string, spare: string): void {
    const [target, source] = [this.absolute(path), this.absolute(spare)];
    try {
      if (swap) {
        swap(source, target);
        return;
      }
    } catch (error) {
      if (isAbsence(error)) throw error;
    }
    // Where files cannot be exchanged, a save by rename between these last two steps is lost.
    fs.renameSync(source, `${source}.new`);
    this.#copy(path, spare);
    fs.renameSync(`${source}.new`, target);
  }

  /** Moves a file, and removes the folders that this leaves empty. The caller has seen that `to` is free. */
  move(path: string, to: string): void {
    this.#makeFolders(to);
    fs.renameSync(this.absolute(path), this.absolute(to));
    if (path.startsWith(SPARE)) return;
    try {
      for (const folder of foldersOf(path).reverse()) fs.rmdirSync(this.absolute(folder));
    } catch {
      // The folder holds more.
    }
  }

  discard(path: string): void {
    fs.rmSync(this.absolute(path), { force: true });
  }

  /** Stores a save that did not land, and gives the path of the copy. */
  keep(path: string, content: Uint8Array | { readonly file: string }): string {
    const copy = `${KEPT}/${new Date().toISOString().replaceAll(':', '')}-${randomUUID().slice(0, 4)}/${path}`;
    this.#makeFolders(copy);
    if (content instanceof Uint8Array) fs.writeFileSync(this.absolute(copy), content, { flag: 'wx', flush: true });
    else fs.copyFileSync(this.absolute(content.file), this.absolute(copy), fs.constants.COPYFILE_EXCL);
    return copy;
  }

  /** Removes old copies, and the spare files of an earlier run but for these. */
  tidy(spares: { has(path: string): boolean }): void {
    for (const name of fs.readdirSync(this.absolute(SPARE)))
      if (!spares.has(`${SPARE}/${name}`)) this.discard(`${SPARE}/${name}`);
    for (const name of this.look(KEPT).kind === 'folder' ? fs.readdirSync(this.absolute(KEPT)) : []) {
      const folder = this.absolute(`${KEPT}/${name}`);
      if (fs.lstatSync(folder).mtimeMs < Date.now() - KEPT_MS) fs.rmSync(folder, { recursive: true });
    }
  }

  /** By a hard link, which is one step, where the file system has those. */
  #copy(path: string, to: string): void {
    try {
      fs.linkSync(this.absolute(path), this.absolute(to));
    } catch {
      fs.copyFileSync(this.absolute(path), this.absolute(to), fs.constants.COPYFILE_EXCL);
    }
  }

  #makeFolders(path: string, mode = 0o777): void {
    for (const folder of foldersOf(path)) {
      const { kind } = this.look(folder);
      if (kind === 'missing') fs.mkdirSync(this.absolute(folder), mode);
      else if (kind !== 'folder')
        throw new CoslateError('invalid_input', `${quote(folder, 300)} is a ${kind}, and a folder is needed there.`);
    }
  }
}
