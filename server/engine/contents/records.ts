import { type RecordChange, type StoredRecord, sizeOf } from '../../storage/records.js';
import type { Directory, Table } from './directory.js';

type Content = StoredRecord['content'];
type Erasure = { readonly kind: 'erase past' | 'erase all' } | { readonly kind: 'erase key'; readonly key: string };
type Unsealed =
  | Erasure
  | { readonly kind: 'erase prefix'; readonly prefix: string }
  | { readonly kind: 'write'; readonly key: string; readonly content: Content | undefined };

/**
 * By partition, the size of all versions of its records. One that has never had a record has no row. Each change to
 * records sets its partition's row, so it always makes a commit.
 */
export const storedBytes = (directory: Directory): Table<number> => directory.table('stored');

/** What the store has not been told of one partition's records. */
interface Unstored {
  /** Whether what the store has under a key is erased or replaced. */
  hides(key: string): boolean;
  /** By key. Undefined is for one that is deleted. */
  readonly contents: ReadonlyMap<string, Content | undefined>;
}

/** The changes to records that the open commit and the tick's earlier commits have made. No record stays in memory. */
export class RecordChanges {
  readonly #directory: Directory;
  /** By partition, and then by key or kind. */
  #open: Map<string, Map<string, Unsealed>> | undefined;
  /** The names in `#open` of the erasures of prefixes. */
  #prefixes: string[] = [];
  #sealed: RecordChange[] | undefined;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  /** With no content, it deletes the record. */
  write(partition: string, key: string, content: Content | undefined): void {
    const earlier = this.#open?.get(partition)?.get(`=${key}`);
    const replaced = earlier?.kind === 'write' && earlier.content ? sizeOf(earlier.content) : 0;
    this.#add(partition, { kind: 'write', key, content }, (content ? sizeOf(content) : 0) - replaced);
  }

  /** Takes versions out of the store. The caller counts the partition's `storedBytes` anew. */
  erase(partition: string, erasure: Erasure): void {
    this.#add(partition, erasure, 0);
  }

  /** Erases all versions of the keys that start with a prefix. `stored` is their size in the store. */
  erasePrefix(partition: string, prefix: string, stored: number): void {
    let freed = stored;
    for (const change of this.#sealed ?? []) {
      if (change.stream !== partition) continue;
      if (change.kind === 'put' && change.key.startsWith(prefix)) freed += sizeOf(change.content);
      if (change.kind === 'erase all' || (change.kind === 'erase prefix' && prefix.startsWith(change.prefix)))
        freed = 0;
    }
    const open = this.#open?.get(partition);
    if (open?.has(`*${prefix}`)) freed = 0;
    for (const [name, change] of open ?? []) {
      if (change.kind !== 'write' || !change.key.startsWith(prefix)) continue;
      freed += change.content ? sizeOf(change.content) : 0;
      open?.delete(name);
    }
    this.#add(partition, { kind: 'erase prefix', prefix }, -freed);
  }

  eraseAll(partition: string): void {
    const sizes = storedBytes(this.#directory);
    if (sizes.get(partition) === undefined) return;
    this.#open?.delete(partition);
    this.#add(partition, { kind: 'erase all' }, 0);
    sizes.delete(partition);
  }

  /** With `only`, it looks at that key alone. */
  unstored(partition: string, only?: string): Unstored {
    const contents = new Map<string, Content | undefined>();
    const erased: string[] = [];
    const see = (change: RecordChange | Unsealed | undefined): void => {
      if (change?.kind === 'erase all' || change?.kind === 'erase prefix') {
        const prefix = 'prefix' in change ? change.prefix : '';
        erased.push(prefix);
        for (const key of contents.keys()) if (key.startsWith(prefix)) contents.delete(key);
      } else if (change && 'key' in change && (only ?? change.key) === change.key)
        contents.set(change.key, 'content' in change ? change.content : undefined);
    };
    for (const change of this.#sealed ?? []) if (change.stream === partition) see(change);
    const open = this.#open?.get(partition);
    if (only === undefined) for (const change of open?.values() ?? []) see(change);
    else for (const name of ['erase all', ...this.#prefixes, `-${only}`, `=${only}`]) see(open?.get(name));
    return { contents, hides: (key) => contents.has(key) || erased.some((prefix) => key.startsWith(prefix)) };
  }

  /** The size of what the tick's earlier commits have added to a partition. */
  unstoredBytes(partition: string): number {
    const added = (this.#sealed ?? []).filter((change) => change.stream === partition);
    return added.reduce((sum, change) => sum + (change.kind === 'put' ? sizeOf(change.content) : 0), 0);
  }

  seal(revision: number): void {
    if (!this.#open) return;
    this.#sealed ??= [];
    for (const [stream, changes] of this.#open) {
      for (const change of changes.values()) {
        if (change.kind !== 'write') this.#sealed.push({ ...change, stream, revision });
        else if (!change.content) this.#sealed.push({ kind: 'end', stream, key: change.key, revision });
        else this.#sealed.push({ ...change, kind: 'put', content: change.content, stream, revision, until: null });
      }
    }
    this.rollBack();
  }

  rollBack(): void {
    this.#open = undefined;
    this.#prefixes = [];
  }

  /** Gives the sealed changes, which the caller stores before anything reads a record again. */
  take(): readonly RecordChange[] | undefined {
    const sealed = this.#sealed;
    this.#sealed = undefined;
    return sealed;
  }

  #add(partition: string, change: Unsealed, growth: number): void {
    const sizes = storedBytes(this.#directory);
    sizes.set(partition, Math.max(0, (sizes.get(partition) ?? 0) + growth));
    const changes = this.#open?.get(partition) ?? new Map<string, Unsealed>();
    this.#open = (this.#open ?? new Map()).set(partition, changes);
    if (change.kind === 'erase key') changes.delete(`=${change.key}`);
    let name = 'key' in change ? `${change.kind === 'write' ? '=' : '-'}${change.key}` : change.kind;
    if (change.kind === 'erase prefix') {
      name = `*${change.prefix}`;
      this.#prefixes.push(name);
    }
    // A map keeps the place of a key that is set again, and the store must get the changes in their order.
    changes.delete(name);
    changes.set(name, change);
  }
}
