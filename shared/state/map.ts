import type * as Y from 'yjs';
import { compareText, type Frozen, formatPath, type Json, recordOf, type Writable } from '../base/json.js';
import { checkKey } from '../base/names.js';
import { type Decoder, decoderOf, type Schema } from '../base/schema.js';
import { mapRoot } from '../yjs/roots.js';
import { structAt } from '../yjs/structs.js';
import { type Entry, entriesOf } from './entries.js';
import { isSame } from './external-store.js';
import { candidatesOf, contestableKeys } from './register.js';
import type { Source, Unsubscribe } from './source.js';
import { type Conflict, type UpdateOptions, type Updater, Value } from './value.js';

const keyOf = ({ key }: Entry): string => key;

/** Every handle without a schema reads the same from the same entries. */
const records = new WeakMap<readonly Entry[], Readonly<Record<string, Json>>>();

/**
 * JSON values by key. Each key behaves like a `Value` of its own, so writes to different keys never conflict.
 * @example
 * const scores = me.shared.map('scores', z.number());
 * scores.set('ada', 1);
 * await scores.update('ada', (score = 0) => score * 2);
 */
export class ValueMap<T = Json> {
  readonly #source: Source;
  readonly #name: string;
  readonly #schema: Schema<T> | undefined;
  readonly #decoder: Decoder<T> | undefined;
  readonly #root = (doc: Y.Doc): Y.Map<unknown> => mapRoot(doc, this.#name);
  /** What `toJSON` last gave. It gives that again until the content changes, as `useSyncExternalStore` needs. */
  #last: { readonly entries: readonly Entry[]; readonly record: Readonly<Record<string, Frozen<T>>> } | undefined;

  /** @internal */
  constructor(source: Source, name: string, schema?: Schema<T>) {
    this.#source = source;
    this.#name = name;
    this.#schema = schema;
    this.#decoder = schema && decoderOf(schema, source);
    this.subscribe = this.subscribe.bind(this);
    this.toJSON = this.toJSON.bind(this);
  }

  /** One key as a value handle, to subscribe to it or ask for its author. */
  entry(key: string): Value<T> {
    return new Value(this.#source, { name: this.#name, key: checkKey(key, 'map key') }, this.#schema);
  }

  /** The key's value, frozen, or `undefined`. Throws `invalid_data` if it does not fit the schema. */
  get(key: string): Frozen<T> | undefined {
    return this.entry(key).get();
  }

  /** Whether the key has a value. It does not check the schema. */
  has(key: string): boolean {
    return this.entry(key).author() !== undefined;
  }

  /** Stores a copy. Throws `invalid_input` for what is not JSON or does not fit the schema, and `too_large`. */
  set(key: string, value: Writable<T>): void {
    this.entry(key).set(value);
  }

  /** Removes the key, if it is there. */
  delete(key: string): void {
    this.entry(key).delete();
  }

  /** Writes that were made at the same time as the key's present value, and lost. Setting it again clears them. */
  conflicts(key: string): readonly Conflict<T>[] {
    return this.entry(key).conflicts();
  }

  /** The keys that have conflicts, sorted. A key whose deletion won is among them, though not among `keys()`. */
  conflictedKeys(): readonly string[] {
    const keys = [...contestableKeys(this.#root(this.#source.doc))];
    const hasConflicts = (key: string): boolean =>
      new Value(this.#source, { name: this.#name, key }).conflicts().length > 0;
    return Object.freeze(keys.filter(hasConflicts).sort(compareText));
  }

  /** Stores what `updater` makes of the key's value, and calls it again if someone else writes first. See `Value`. */
  update(key: string, updater: Updater<T, never>, options?: UpdateOptions): Promise<Frozen<T>>;
  update(key: string, updater: Updater<T>, options?: UpdateOptions): Promise<Frozen<T> | undefined>;
  update(key: string, updater: Updater<T>, options?: UpdateOptions): Promise<Frozen<T> | undefined> {
    return this.entry(key).update(updater, options);
  }

  /** The keys that have a value, sorted by UTF-16 code unit. */
  keys(): readonly string[] {
    return Object.freeze(entriesOf(this.#root(this.#source.doc), 'borrow').map(keyOf));
  }

  /** Deletes every key. Those that this replica has not received yet still arrive. */
  clear(): void {
    this.#source.host.transact(() => {
      for (const { key } of this.#entries()) new Value(this.#source, { name: this.#name, key }).delete();
    });
  }

  /** All entries as one frozen object. Throws `invalid_data` if one does not fit the schema. */
  toJSON(): Readonly<Record<string, Frozen<T>>> {
    const [entries, last] = [this.#entries(), this.#last];
    // A schema's output, such as a date, may have been changed by a reader, so it is always read again.
    if (entries === last?.entries && !this.#decoder) return last.record;
    const next = this.#recordOf(entries);
    // It goes by the entries, since listing a large object costs ten times making it.
    const isUnchanged =
      entries.length === last?.entries.length &&
      entries.every(({ key }, at) => key === last.entries[at]?.key && isSame(next[key], last.record[key]));
    this.#last = { entries, record: isUnchanged ? last.record : next };
    return this.#last.record;
  }

  /** Calls `listener` with all the entries after each change. Gives a function that stops the calls. */
  subscribe(listener: (entries: Readonly<Record<string, Frozen<T>>>) => void): Unsubscribe {
    return this.#source.watch(this.#root, () => listener(this.toJSON()));
  }

  #recordOf(entries: readonly Entry[]): Readonly<Record<string, Frozen<T>>> {
    const decoder = this.#decoder;
    if (decoder) return recordOf(entries, keyOf, (entry) => decoder(entry, () => formatPath(this.#name, [entry.key])));
    const record = records.get(entries) ?? recordOf(entries, keyOf, ({ value }) => value);
    records.set(entries, record);
    // Without a schema, T is the caller's own claim about what is stored.
    return record as Readonly<Record<string, Frozen<T>>>;
  }

  #entries(): readonly Entry[] {
    return entriesOf(this.#root(this.#source.doc));
  }
}

/**
 * Removes keys of a map and leaves no record of the deletion, so it only ever frees room. Unlike `map.delete`, it
 * cannot conflict with a concurrent write, which simply stays.
 */
export function eraseKeys(source: Source, name: string, keys: Iterable<string>): void {
  const map = mapRoot(source.doc, name);
  const doomed = [...keys].flatMap((key) => candidatesOf({ map, key }));
  if (doomed.length === 0) return;
  source.write({ kind: 'map', name, action: 'delete' }, (transaction) => {
    for (const { id } of doomed) structAt(transaction.doc, id).delete(transaction);
  });
}
