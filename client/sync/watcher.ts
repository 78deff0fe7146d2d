import { type Dirent, type FSWatcher, lstatSync, readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../shared/base/errors.js';
import { parentOf, type Rules } from './rules.js';

export interface WatchListener {
  /** Something may have happened to the file at this path. */
  file(path: string): void;
  /** This folder has gone or is another one now, or it is not known what changed in it. The root is ''. */
  folder(path: string): void;
  failed(folder: string, error: unknown): void;
}

/** Elsewhere the system watches a whole tree. On Linux, Node would do so by watching every file, ignored ones too. */
const BY_FOLDER = process.platform === 'linux';
/** The system drops events without a sign when its queue is full, so a flood is followed by a walk. */
const FLOOD = { events: 8000, quietMs: 1000 };

/**
 * Finds a folder's files, and reports changes. An event names its file, so it costs the same in a folder of any size.
 * chokidar lists the whole folder again for each event.
 */
export class Watcher {
  readonly #root: string;
  readonly #rules: Rules;
  readonly #listener: WatchListener;
  readonly #folders = new Map<string, FSWatcher | undefined>();
  /** The paths whose last event was a rename. Writing to a file, even a new one, is a change. */
  readonly #renamed = new Set<string>();
  #live: boolean;
  #events = 0;
  #quiet: NodeJS.Timeout | undefined;

  constructor(root: string, rules: Rules, listener: WatchListener, live: boolean) {
    this.#root = root;
    this.#rules = rules;
    this.#listener = listener;
    this.#live = live;
  }

  /** Reports every file under a folder. A folder is watched before it is listed, so no new file is missed. */
  walk(folder: string): void {
    let children: Dirent[] = [];
    try {
      if (!this.#folders.has(folder)) this.#folders.set(folder, this.#watch(folder));
      children = readdirSync(join(this.#root, folder), { withFileTypes: true });
    } catch (error) {
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') this.#listener.failed(folder, error);
    }
    for (const child of children) {
      const path = folder ? `${folder}/${child.name}` : child.name;
      if (!child.isDirectory()) this.#listener.file(path);
      else if (!this.#rules.exclusion(path, true)) this.walk(path);
    }
  }

  /** Whether a file that is not empty was just put at this path by a rename. Only Linux tells that apart. */
  cameWhole(path: string): boolean {
    return BY_FOLDER && this.#renamed.has(path);
  }

  close(): void {
    this.#live = false;
    clearTimeout(this.#quiet);
    for (const watcher of this.#folders.values()) watcher?.close();
  }

  #watch(folder: string): FSWatcher | undefined {
    if (!this.#live || (folder !== '' && !BY_FOLDER)) return undefined;
    return watch(join(this.#root, folder), { recursive: !BY_FOLDER }, (event, name) => {
      if (name === null) this.#revisit(folder);
      else this.#changed(folder ? `${folder}/${name}` : BY_FOLDER ? name : name.replaceAll('\\', '/'), event);
    }).on('error', () => this.#revisit(folder));
  }

  #changed(path: string, event: string): void {
    this.#events++;
    if (event === 'rename' && this.#events <= FLOOD.events) this.#renamed.add(path);
    else this.#renamed.delete(path);
    this.#quiet ??= setTimeout(() => {
      if (this.#events > FLOOD.events) this.#revisit('');
      this.#events = 0;
      this.#renamed.clear();
    }, FLOOD.quietMs);
    this.#quiet.refresh();
    if (path === '.gitignore' || path.endsWith('/.gitignore')) this.#revisit(parentOf(path));
    if (event === 'rename' && (this.#folders.has(path) || this.#isFolder(path))) this.#revisit(path);
    this.#listener.file(path);
  }

  #isFolder(path: string): boolean {
    try {
      return lstatSync(join(this.#root, path)).isDirectory() && !this.#rules.exclusion(path, true);
    } catch {
      return false;
    }
  }

  /** A watch follows its folder to a new name, so those under a path that has changed are made anew. */
  #revisit(folder: string): void {
    this.#rules.reload();
    this.#renamed.clear();
    for (const [path, watcher] of this.#folders) {
      if (folder !== '' && path !== folder && !path.startsWith(`${folder}/`)) continue;
      watcher?.close();
      this.#folders.delete(path);
    }
    this.#listener.folder(folder);
    if (folder === '' || this.#isFolder(folder)) this.walk(folder);
  }
}
