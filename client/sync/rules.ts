import { lstatSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decodeText } from './text-style.js';

/** Where the sync keeps its own files, inside the folder. */
export const STATE_FOLDER = '.coslate-sync';
/** Where it tells of conflicts. This file is no document. */
export const NOTICE_FILE = 'COSLATE-CONFLICTS.md';

/** What editors, package managers and systems leave in a folder. A `.gitignore` can take these back with `!`. */
const LITTER = ignore().add(
  String.raw`*~ *.sw[a-p] \#*# ~$* *.tmp *.tmp.[0-9]* *.crswap *.crdownload *.kate-swp *___jb_tmp___ *___jb_old___ 4913
  Thumbs.db desktop.ini node_modules/ __pycache__/`.split(/\s+/),
);

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

/** Says which paths of a folder are synced, in either direction. */
export class Rules {
  readonly #root: string;
  readonly #included: Ignore;
  readonly #files = new Map<string, Ignore | undefined>();

  /** `included` has patterns, as in a `.gitignore`, for the hidden files and folders to sync. */
  constructor(root: string, included: readonly string[]) {
    this.#root = root;
    this.#included = ignore({ allowRelativePaths: true }).add(included);
  }

  /** Call it when a `.gitignore` has changed. */
  reload(): void {
    this.#files.clear();
  }

  /** Why a path is not synced, or undefined if it is. */
  exclusion(path: string, isFolder = false): 'reserved' | 'hidden' | 'ignored' | undefined {
    const names = path.split('/');
    // Some file systems ignore case and invisible characters, so another spelling would reach the same file.
    const folded = names.map((name) =>
      name
        .replace(/\p{DI}/gu, '')
        .normalize('NFKC')
        .toLowerCase(),
    );
    if (folded[0] === NOTICE_FILE.toLowerCase() || folded.some((name) => /^(\.*|\.coslate(-sync)?)$/.test(name)))
      return 'reserved';
    for (const at of names.keys()) {
      const part = names.slice(0, at + 1).join('/') + (isFolder || at < names.length - 1 ? '/' : '');
      if (folded[at]?.startsWith('.') && !this.#isIncluded(part, folded[at])) return 'hidden';
      if (this.#isIgnored(part)) return 'ignored';
    }
    return undefined;
  }

  /** A document in `.git` could make git run a program, so no pattern opens that folder. */
  #isIncluded(part: string, name: string): boolean {
    return name !== '.git' && this.#included.ignores(part);
  }

  /** As in git, the nearest `.gitignore` that names a path decides. */
  #isIgnored(part: string): boolean {
    for (let folder = parentOf(part.replace(/\/$/, '')); ; folder = parentOf(folder)) {
      const verdict = this.#patternsIn(folder)?.test(folder ? part.slice(folder.length + 1) : part);
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
      if (folder === '') return LITTER.ignores(posix.basename(part) + (part.endsWith('/') ? '/' : ''));
    }
  }

  #patternsIn(folder: string): Ignore | undefined {
    if (!this.#files.has(folder)) {
      const file = join(this.#root, folder, '.gitignore');
      let text: string | undefined;
      try {
        if (lstatSync(file).isFile()) text = decodeText(readFileSync(file))?.text;
      } catch {
        // The folder has none, or is not there yet.
      }
      this.#files.set(folder, text ? ignore({ ignorecase: false, allowRelativePaths: true }).add(text) : undefined);
    }
    return this.#files.get(folder);
  }
}
