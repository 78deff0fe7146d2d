import * as Y from 'yjs';
import { CoslateError } from '../protocol/errors.js';
import { append } from './ends.js';
import { type Frozen, type Json, parseStored, type Writable } from './json.js';
import { Decoder, encode, type Schema } from './schema.js';
import { type Source, subscribe, type Unsubscribe } from './source.js';

export interface Element {
  /** The place in the Y.Array, which also counts strays. */
  readonly offset: number;
  readonly stored: unknown;
  readonly value: Json;
  readonly client: number;
}

/** The last reading of each list, so that a long list is not parsed again for one push. */
const lastRead = new WeakMap<Y.Array<unknown>, readonly Element[]>();

export function scanList(array: Y.Array<unknown>): { elements: readonly Element[]; strays: Y.Item[] } {
  const known = lastRead.get(array) ?? [];
  /** The values from the first difference on, by JSON text. A list that only grew at its end has none. */
  let moved: Map<unknown, Json> | undefined;
  const elements: Element[] = [];
  const strays: Y.Item[] = [];
  let offset = 0;
  for (let item = array._start; item; item = item.right) {
    if (item.deleted || !item.countable) continue;
    const { client } = item.id;
    for (const stored of item.content.getContent()) {
      const same = known[elements.length];
      if (same?.offset === offset && same.stored === stored && same.client === client) elements.push(same);
      else {
        moved ??= new Map(known.slice(elements.length).map(({ stored, value }) => [stored, value]));
        const value = moved.get(stored) ?? parseStored(stored);
        if (value === undefined) strays.push(item);
        else elements.push({ offset, stored, value, client });
      }
      offset++;
    }
  }
  lastRead.set(array, elements);
  return { elements, strays };
}

/** JSON items in order. Concurrent pushes are all kept, in the same order everywhere. */
export class List<T = Json> {
  readonly #source: Source;
  readonly #name: string;
  readonly #schema: Schema<T> | undefined;
  readonly #decoder: Decoder<T> | undefined;
  readonly #root = (doc: Y.Doc): Y.Array<unknown> => doc.getArray(`list:${this.#name}`);

  /** @internal */
  constructor(source: Source, name: string, schema?: Schema<T>) {
    this.#source = source;
    this.#name = name;
    this.#schema = schema;
    this.#decoder = schema && new Decoder(schema, source);
  }

  get(): readonly Frozen<T>[] {
    return Object.freeze(this.#elements().map((element, index) => this.#decode(element, index)));
  }

  /** The items, each with the member who pushed it. */
  entries(): readonly { readonly value: Frozen<T>; readonly author: string }[] {
    return Object.freeze(
      this.#elements().map((element, index) =>
        Object.freeze({ value: this.#decode(element, index), author: this.#source.authorOf(element.client) }),
      ),
    );
  }

  push(...items: Writable<T>[]): void {
    const texts = items.map((item) => encode(item, `${this.#name}[]`, this.#schema, this.#source.host.limits));
    if (texts.length === 0) return;
    const content = texts.map((text): Json => JSON.parse(text));
    this.#source.write({ kind: 'list', name: this.#name, action: 'push', content }, (transaction) =>
      append(transaction, this.#root(transaction.doc), new Y.ContentAny(texts)),
    );
  }

  /** Removes the item at an index, or every item that passes a test. Gives how many were removed. */
  remove(which: number | ((item: Frozen<T>, index: number) => boolean)): number {
    const elements = this.#elements();
    if (typeof which !== 'function' && !(Number.isInteger(which) && elements[which])) {
      throw new CoslateError('invalid_input', `${this.#name} has no item ${String(which)}: it has ${elements.length}.`);
    }
    const doomed = elements.filter((element, index) =>
      typeof which === 'function' ? which(this.#decode(element, index), index) : index === which,
    );
    if (doomed.length === 0) return 0;
    const content = doomed.map(({ value }) => value);
    this.#source.write({ kind: 'list', name: this.#name, action: 'remove', content }, ({ doc }) => {
      for (const { offset } of doomed.toReversed()) this.#root(doc).delete(offset);
    });
    return doomed.length;
  }

  /** Removes the items that this replica has seen. */
  clear(): void {
    this.#source.write({ kind: 'list', name: this.#name, action: 'clear' }, ({ doc }) => {
      const root = this.#root(doc);
      root.delete(0, root.length);
    });
  }

  subscribe(listener: (items: readonly Frozen<T>[]) => void): Unsubscribe {
    return subscribe(this.#source, this.#root, () => this.get(), listener);
  }

  #elements(): readonly Element[] {
    return scanList(this.#root(this.#source.doc)).elements;
  }

  #decode(element: Element, index: number): Frozen<T> {
    // Without a schema, T is the caller's own claim about what is stored.
    if (!this.#decoder) return element.value as Frozen<T>;
    return this.#decoder.decode(element, () => `${this.#name}[${index}]`);
  }
}
