import { setIfUndefined } from 'lib0/map';
import { CoslateError, quote } from '../../base/errors.js';
import { compareText } from '../../base/json.js';
import { badPath, checkPath, foldersOf, foldPath, hasForeignMark, markedPath } from './path.js';

/** A document's wish for a path. */
export interface Wish {
  readonly id: string;
  readonly path: string;
  /** Where several wish for one path, the highest gets it. */
  readonly rank: number;
}

const NOBODY: ReadonlySet<string> = new Set();

function other(ids: Iterable<string>, leaving: ReadonlySet<string>): string | undefined {
  for (const id of ids) if (!leaving.has(id)) return id;
  return undefined;
}

/**
 * Gives each document a path that a file system can hold beside the others. Offline members and freely named texts can
 * wish for paths that collide. All but one then get a marked path, by a rule that every replica applies alike.
 */
export class PathTable {
  readonly #wishes = new Map<string, Wish>();
  /** By folded path, the ids that wish for it. */
  readonly #rivals = new Map<string, Set<string>>();
  /** By folded path, each spelling of a folder with the ids at any depth in it. */
  readonly #folders = new Map<string, Map<string, Set<string>>>();
  readonly #paths = new Map<string, string>();
  readonly #ids = new Map<string, string>();
  readonly #moved: (id: string) => void;

  /** `moved` hears of each id whose path changes. */
  constructor(moved: (id: string) => void) {
    this.#moved = moved;
  }

  pathOf(id: string): string | undefined {
    return this.#paths.get(id);
  }

  idAt(path: string): string | undefined {
    return this.#ids.get(path);
  }

  /** The ids at any depth in a folder. */
  inFolder(folder: string): ReadonlySet<string> {
    return this.#folders.get(foldPath(folder))?.get(folder) ?? NOBODY;
  }

  /** The others that wish for the same path as a document. */
  rivalsOf(id: string): string[] {
    const ids = this.#rivals.get(foldPath(this.#wishes.get(id)?.path ?? '')) ?? [];
    return [...ids].filter((rival) => rival !== id);
  }

  /** Without a wish, the document has no path any more. */
  set(id: string, wish: Wish | undefined): void {
    const old = this.#wishes.get(id);
    if (old?.path === wish?.path && old?.rank === wish?.rank) return;
    if (old) this.#remove(old);
    if (wish) this.#add(wish);
    for (const { path } of [old, wish].filter((one) => one !== undefined))
      for (const affected of [...foldersOf(path), path]) this.#settle(foldPath(affected));
  }

  /** Throws unless a path is valid and collides with nothing, once some documents have left theirs. `id` will get it. */
  assertFree(path: string, leaving = NOBODY, id?: string): void {
    if (hasForeignMark(checkPath(path), id))
      throw badPath(path, '"~~" with 12 hex digits marks documents whose paths collide. Leave it out');
    const holder = (of: string): string | undefined => {
      const rival = other(this.#rivals.get(foldPath(of)) ?? [], leaving);
      return rival === undefined ? undefined : this.#wishes.get(rival)?.path;
    };
    const spellings = (of: string): string[] =>
      [...(this.#folders.get(foldPath(of)) ?? [])].flatMap(([name, ids]) =>
        other(ids, leaving) === undefined ? [] : name,
      );
    const alike = (what: string, name: string): CoslateError =>
      badPath(
        path,
        `it differs from the ${what} ${quote(name)} only by case or Unicode form. Use that, or another name`,
      );

    const [taken, [folder]] = [holder(path), spellings(path)];
    if (folder !== undefined) throw badPath(path, `${quote(folder)} is a folder. Choose another name`);
    if (taken === path)
      throw new CoslateError('already_exists', `There is already a document ${quote(path)}. Choose another path.`);
    if (taken !== undefined) throw alike('document', taken);
    for (const parent of foldersOf(path)) {
      const [known, file] = [spellings(parent), holder(parent)];
      if (known.includes(parent)) continue;
      if (known[0] !== undefined) throw alike('folder', known[0]);
      if (file !== undefined) throw badPath(path, `${quote(file)} is a document, not a folder. Choose another folder`);
    }
  }

  #add(wish: Wish): void {
    const { id, path } = wish;
    this.#wishes.set(id, wish);
    setIfUndefined(this.#rivals, foldPath(path), () => new Set<string>()).add(id);
    for (const folder of foldersOf(path)) {
      const spellings = setIfUndefined(this.#folders, foldPath(folder), () => new Map<string, Set<string>>());
      setIfUndefined(spellings, folder, () => new Set<string>()).add(id);
    }
  }

  #remove({ id, path }: Wish): void {
    const leave = (sets: Map<string, Set<string>> | undefined, key: string): void => {
      if (sets?.get(key)?.delete(id) && sets.get(key)?.size === 0) sets.delete(key);
    };
    this.#wishes.delete(id);
    leave(this.#rivals, foldPath(path));
    for (const folder of foldersOf(path)) {
      const spellings = this.#folders.get(foldPath(folder));
      leave(spellings, folder);
      if (spellings?.size === 0) this.#folders.delete(foldPath(folder));
    }
    this.#place(id, undefined);
  }

  /** A folder beats every file, since it may hold many. Of equals, a later id of one path keeps it from an earlier. */
  #settle(folded: string): void {
    const wishes = [...(this.#rivals.get(folded) ?? [])].flatMap((id) => this.#wishes.get(id) ?? []);
    wishes.sort((a, b) => b.rank - a.rank || compareText(b.id, a.id));
    const winner = this.#folders.has(folded) ? undefined : wishes.shift();
    for (const { id, path } of wishes) this.#place(id, markedPath(path, id));
    if (winner) this.#place(winner.id, winner.path);
  }

  #place(id: string, path: string | undefined): void {
    const old = this.#paths.get(id);
    if (old === path) return;
    if (old !== undefined) this.#ids.delete(old);
    if (path === undefined) this.#paths.delete(id);
    else {
      this.#paths.set(id, path);
      this.#ids.set(path, id);
    }
    this.#moved(id);
  }
}
