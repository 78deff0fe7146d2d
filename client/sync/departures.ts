import { CoslateError, ignoring } from '../../shared/base/errors.js';
import type { Parts, Reading } from './parts.js';
import type { Tracked } from './state.js';

/** A missing file may be on its way to another name, or an editor may be about to write it anew. */
const GRACE_MS = 600;
/** How long deletions wait for new files that are still being written. */
const PATIENCE_MS = 5000;
/** Beyond this many missing files, only an equal file counts as one of them. */
const MAX_COMPARED = 50;

/** What to do with a folder whose synced files are all gone. */
export type WhenEmpty = 'stop' | 'delete' | 'restore';

/** Whether two texts have most of their lines in common. */
export function isSimilar(a: string, b: string): boolean {
  const [left = [], right = []] = [a, b].map((text) => text.split('\n').filter((line) => line.trim()));
  const lines = new Set(left);
  const weigh = (some: string[]): number => some.join('').length;
  const common = weigh(right.filter((line) => lines.has(line)));
  return common > 0 && common * 2 >= Math.max(weigh(left), weigh(right));
}

export class EmptyFolder extends CoslateError {
  constructor(count: number) {
    super(
      'conflict',
      count === 1
        ? 'The only synced file is gone from the folder, so nothing was deleted. Sync again with --restore to write it again, or with --yes to delete its document.'
        : `All ${count} synced files are gone from the folder, so nothing was deleted. Sync again with --restore to write them again, or with --yes to delete their documents.`,
    );
  }
}

/** Decides what has become of files that are missing from the folder: they were renamed, or else deleted. */
export class Departures {
  readonly #parts: Parts;
  /** Since when each file has been missing, by its key. */
  readonly #missing = new Map<string, number>();
  /** New files that have not been read, any of which may be a missing one. */
  readonly #arriving = new Set<string>();
  /** Missing files that may be deleted without another look at whether the folder is empty. */
  readonly #cleared = new Set<string>();
  #last = 0;

  /** `whenEmpty` is for the folder as it is now. One that is emptied later always stops the sync. */
  constructor(parts: Parts, whenEmpty: WhenEmpty) {
    this.#parts = parts;
    const { state } = parts;
    const gone = [...state.files()].filter((file) => this.#isMissing(file));
    for (const file of gone) {
      if (whenEmpty === 'restore') state.update(file, { content: undefined });
      else this.#note(file);
      if (whenEmpty === 'delete') this.#cleared.add(file.key);
    }
    if (gone.length === 0) this.#acceptLate();
  }

  /** Call it at once for a path at which something happened, so that the two ends of a rename meet in any order. */
  noticed(path: string): void {
    const file = this.#parts.state.at(path);
    if (!file) this.#arriving.add(path);
    else if (this.#isMissing(file)) this.#note(file);
  }

  /** Call it once a path has been dealt with, and is not that of a missing file. */
  settled(path: string): void {
    this.#arriving.delete(path);
    this.#end(this.#parts.state.at(path));
  }

  /** Whether some file is missing, and its fate is open. */
  get isOpen(): boolean {
    for (const key of this.#missing.keys()) if (this.#parts.state.withKey(key)) return true;
    this.#missing.clear();
    return false;
  }

  /** The missing file that a new one is. */
  originOf({ content, text }: Reading): Tracked | undefined {
    const { state } = this.#parts;
    const same = state.withIdentity(content.identity);
    const resembles = (file: Tracked): boolean =>
      text !== undefined && file.content?.style !== undefined && isSimilar(state.latest(file), text);
    // An inode's number is given out again, and only a time of birth tells the two files apart.
    const isSame = same && (!content.identity.endsWith(':0') || same.content?.hash === content.hash || resembles(same));
    if (isSame && this.#isMissing(same)) return same;
    const missing = [...this.#missing.keys()].flatMap((key) => state.withKey(key) ?? []);
    return (
      missing.find((file) => text !== '' && file.content?.hash === content.hash && this.#isMissing(file)) ??
      (missing.length > MAX_COMPARED ? undefined : missing.find((file) => resembles(file) && this.#isMissing(file)))
    );
  }

  /** Deletes a missing file's document once that is sure, or has the file written again. */
  async depart(file: Tracked): Promise<void> {
    const { state, remote, later, report, notices } = this.#parts;
    const { path, key } = file;
    const [since, now] = [this.#note(file), performance.now()];
    const wait = this.#arriving.size > 0 && now - since < PATIENCE_MS ? GRACE_MS / 4 : this.#last + GRACE_MS - now;
    if (wait > 0) return later(path, wait);
    this.#assertNotEmptied(key);

    await remote.me.refresh({ signal: remote.signal });
    if (!this.#isMissing(file) || state.withKey(key) !== file) return later(path);
    const entry = remote.entry(file.id);
    const isChanged =
      entry &&
      (entry.path !== path ||
        (entry.binary ? entry.hash !== file.content?.hash : remote.text(entry.id) !== state.latest(file)));
    if (entry && (isChanged || remote.right !== 'edit')) {
      const cause = isChanged
        ? 'Someone changed it while it was deleted here'
        : `A ${remote.me.member.role} may not delete it`;
      const message = `${cause}, so it is back.`;
      notices.add(entry.path, message);
      report({ kind: 'conflict', path: entry.path, message });
      later(entry.path);
    } else if (entry) {
      await remote.call('document.delete', { document: entry.id }).catch(ignoring('not_found'));
      report({ kind: 'deleted', path });
    }
    this.#end(file);
    state.forget(file);
    later(path);
  }

  #assertNotEmptied(key: string): void {
    if (this.#cleared.has(key) || this.#parts.remote.right !== 'edit') return;
    const { state } = this.#parts;
    const files = [...state.files()].filter((file) => file.content && (!file.isLate || this.#isMissing(file)));
    // One file that makes way for another is an everyday change.
    const isReplaced = files.length === 1 && state.size > 1;
    if (files.length > 0 && !isReplaced && files.every((file) => this.#isMissing(file)))
      throw new EmptyFolder(files.length);
    this.#acceptLate();
    for (const one of this.#missing.keys()) this.#cleared.add(one);
  }

  #acceptLate(): void {
    const { state } = this.#parts;
    for (const file of [...state.files()]) if (file.isLate) state.update(file, { isLate: undefined });
  }

  #isMissing({ path, content }: Tracked): boolean {
    try {
      return content !== undefined && ['missing', 'folder'].includes(this.#parts.disk.look(path).kind);
    } catch {
      // A file that cannot be looked at may well be there.
      return false;
    }
  }

  #note({ key }: Tracked): number {
    const since = this.#missing.get(key) ?? performance.now();
    if (this.#missing.has(key)) return since;
    this.#last = since;
    this.#missing.set(key, since);
    return since;
  }

  #end(file: Tracked | undefined): void {
    if (!file) return;
    this.#missing.delete(file.key);
    this.#cleared.delete(file.key);
  }
}
