import type * as Y from 'yjs';
import { checkKey } from '../protocol/names.js';
import { type Entry, entriesOf } from './entries.js';
import { type Frozen, formatPath, type Json, recordOf, type Writable } from './json.js';
import { Decoder, type Schema } from './schema.js';
import { type Source, subscribe, type Unsubscribe } from './source.js';
import { type Conflict, type UpdateOptions, type Updater, Value } from './value.js';

const keyOf = ({ key }: Entry): string => key;

/** Every handle without a schema reads the same from the same entries. */
const records = new WeakMap<readonly Entry[], Readonly<Record<string, Json>>>();

/** Values by key. Each key behaves like a value of its own, so writers of different keys never meet. */
export class ValueMap<T = Json> {
  readonly #source: Source;
  readonly #name: string;
  readonly #schema: Schema<T> | undefined;
  readonly #decoder: Decoder<T> | undefined;
  readonly #root = (doc: Y.Doc): Y.Map<unknown> => doc.getMap(`map:${this.#name}`);

  /** @internal */
  constructor(source: Source, name: string, schema?: Schema<T>) {
    this.#source = source;
    this.#name = name;
    this.#schema = schema;
    this.#decoder = schema && new Decoder(schema, source);
  }

  /** One key as a value handle, to subscribe to it or ask for its author. */
  entry(key: string): Value<T> {
    return new Value(this.#source, { name: this.#name, key: checkKey(key, 'map key') }, this.#schema);
  }

  get(key: string): Frozen<T> | undefined {
    return this.entry(key).get();
  }

  has(key: string): boolean {
    return this.entry(key).author() !== undefined;
  }

  set(key: string, value: Writable<T>): void {
    this.entry(key).set(value);
  }

  delete(key: string): void {
    this.entry(key).delete();
  }

  conflicts(key: string): readonly Conflict<T>[] {
    return this.entry(key).conflicts();
  }

  update(key: string, updater: Updater<T, never>, options?: UpdateOptions): Promise<Frozen<T>>;
  update(key: string, updater: Updater<T>, options?: UpdateOptions): Promise<Frozen<T> | undefined>;
  update(key: string, updater: Updater<T>, options?: UpdateOptions): Promise<Frozen<T> | undefined> {
    return this.entry(key).update(updater, options);
  }

  /** In the same order on every replica. */
  keys(): readonly string[] {
    return Object.freeze(this.#entries().map(keyOf));
  }

  /** Deletes the keys that this replica has seen. */
  clear(): void {
    this.#source.host.transact(() => {
      for (const { key } of this.#entries()) new Value(this.#source, { name: this.#name, key }).delete();
    });
  }

  toJSON(): Readonly<Record<string, Frozen<T>>> {
    const entries = this.#entries();
    const decoder = this.#decoder;
    if (decoder)
      return recordOf(entries, keyOf, (entry) => decoder.decode(entry, () => formatPath(this.#name, [entry.key])));
    const record = records.get(entries) ?? recordOf(entries, keyOf, ({ value }) => value);
    records.set(entries, record);
    // Without a schema, T is the caller's own claim about what is stored.
    return record as Readonly<Record<string, Frozen<T>>>;
  }

  subscribe(listener: (entries: Readonly<Record<string, Frozen<T>>>) => void): Unsubscribe {
    return subscribe(this.#source, this.#root, () => this.toJSON(), listener);
  }

  #entries(): readonly Entry[] {
    return entriesOf(this.#root(this.#source.doc));
  }
}
