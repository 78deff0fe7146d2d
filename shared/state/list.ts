import type * as Y from 'yjs';
import { CoslateError } from '../protocol/errors.js';
import { type Frozen, type Json, parseStored, type Writable } from './json.js';
import { decode, encode, type Schema } from './schema.js';
import { type Source, subscribe, type Unsubscribe } from './source.js';

interface Element {
  /** The place in the Y.Array, which also counts strays. */
  readonly offset: number;
  readonly value: Json;
  readonly client: number;
}

/** What the last reading of each list parsed, by JSON text, so that a long list is not parsed again for one push. */
const lastParsed = new WeakMap<Y.Array<unknown>, Map<unknown, Json>>();

export function scanList(array: Y.Array<unknown>): { elements: Element[]; strays: Y.Item[] } {
  const known = lastParsed.get(array);
  const parsed = new Map<unknown, Json>();
  const elements: Element[] = [];
  const strays: Y.Item[] = [];
  let offset = 0;
  for (let item = array._start; item; item = item.right) {
    if (item.deleted || !item.countable) continue;
    for (const stored of item.content.getContent()) {
      const value = known?.get(stored) ?? parseStored(stored);
      if (value === undefined) strays.push(item);
      else {
        parsed.set(stored, value);
        elements.push({ offset, value, client: item.id.client });
      }
      offset++;
    }
  }
  lastParsed.set(array, parsed);
  return { elements, strays };
}

/** JSON items in order. Concurrent pushes are all kept, in the same order everywhere. */
export class List<T = Json> {
  readonly #source: Source;
  readonly #name: string;
  readonly #schema: Schema<T> | undefined;
  readonly #root = (doc: Y.Doc): Y.Array<unknown> => doc.getArray(`list:${this.#name}`);

  constructor(source: Source, name: string, schema?: Schema<T>) {
    this.#source = source;
    this.#name = name;
    this.#schema = schema;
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
    this.#source.write({ kind: 'list', name: this.#name, action: 'push', content }, ({ doc }) =>
      this.#root(doc).push(texts),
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

  #elements(): Element[] {
    return scanList(this.#root(this.#source.doc)).elements;
  }

  #decode({ value, client }: Element, index: number): Frozen<T> {
    return decode(value, `${this.#name}[${index}]`, this.#schema, () => this.#source.authorOf(client));
  }
}
