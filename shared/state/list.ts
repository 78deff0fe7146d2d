import * as Y from 'yjs';
import { CoslateError } from '../base/errors.js';
import type { Frozen, Json, Writable } from '../base/json.js';
import { type Decoder, decoderOf, encode, type Schema } from '../base/schema.js';
import { append } from '../yjs/insert.js';
import { listRoot } from '../yjs/roots.js';
import { deleteElements, type Element, scanList } from './elements.js';
import { bindStore } from './external-store.js';
import type { Source, Unsubscribe } from './source.js';

/** Every handle without a schema reads the same from the same elements. */
const readings = new WeakMap<readonly Element[], readonly unknown[]>();
const EMPTY = Object.freeze([]);

/**
 * JSON items in order. Items that members push at the same time are all kept, in the same order everywhere.
 * @example
 * const todo = me.shared.list<string>('todo');
 * todo.push('read', 'write');
 * todo.remove((item) => item === 'read');
 */
export class List<T = Json> {
  readonly #source: Source;
  readonly #name: string;
  readonly #schema: Schema<T> | undefined;
  readonly #decoder: Decoder<T> | undefined;
  readonly #root = (doc: Y.Doc): Y.Array<unknown> => listRoot(doc, this.#name);

  /** @internal */
  constructor(source: Source, name: string, schema?: Schema<T>) {
    this.#source = source;
    this.#name = name;
    this.#schema = schema;
    this.#decoder = schema && decoderOf(schema, source);
    bindStore(this, 'get');
  }

  /** The items, frozen. Throws `invalid_data` if one does not fit the schema. */
  get(): readonly Frozen<T>[] {
    const decode = (element: Element, index: number): Frozen<T> => this.#decode(element, index);
    if (this.#decoder) return Object.freeze(this.#elements().map(decode));
    const { elements } = scanList(this.#root(this.#source.doc));
    if (elements.length === 0) return EMPTY;
    const items = readings.get(elements) ?? Object.freeze(elements.map(decode));
    readings.set(elements, items);
    // Without a schema, T is the caller's own claim about what is stored.
    return items as readonly Frozen<T>[];
  }

  /** The items, each with the member who pushed it. */
  entries(): readonly { readonly value: Frozen<T>; readonly author: string }[] {
    return Object.freeze(this.page(0, Infinity).items.map((item) => Object.freeze(item)));
  }

  /** How many items it has, and some of them with their authors. @internal */
  page(from: number, limit: number): { items: { value: Frozen<T>; author: string }[]; length: number } {
    const elements = this.#elements();
    const items = elements.slice(from, from + limit).map((element, nth) => ({
      value: this.#decode(element, from + nth),
      author: this.#source.authorOf(element.client),
    }));
    return { items, length: elements.length };
  }

  /** Adds copies at the end. If one is not JSON or does not fit the schema, throws `invalid_input` and adds none. */
  push(...items: Writable<T>[]): void {
    const texts = items.map((item) => encode(item, `${this.#name}[]`, this.#schema, this.#source.host.limits));
    if (texts.length === 0) return;
    const content = texts.map((text): Json => JSON.parse(text));
    this.#source.write({ kind: 'list', name: this.#name, action: 'push', content }, (transaction) =>
      append(transaction, this.#root(transaction.doc), new Y.ContentAny(texts)),
    );
  }

  /** Removes the item at an index, which must exist, or every item that passes a test. Gives how many it removed. */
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
    this.#source.write({ kind: 'list', name: this.#name, action: 'remove', content }, (transaction) =>
      deleteElements(transaction, this.#root(transaction.doc), doomed),
    );
    return doomed.length;
  }

  /** Removes the oldest items without reading them. @internal */
  removeFirst(count: number, action = 'remove'): void {
    this.#source.write({ kind: 'list', name: this.#name, action }, ({ doc }) => this.#root(doc).delete(0, count));
  }

  /** Removes every item. Those that this replica has not received yet still arrive. */
  clear(): void {
    this.removeFirst(this.#root(this.#source.doc).length, 'clear');
  }

  /** Calls `listener` with all the items after each change. Gives a function that stops the calls. */
  subscribe(listener: (items: readonly Frozen<T>[]) => void): Unsubscribe {
    return this.#source.watch(this.#root, () => listener(this.get()));
  }

  #elements(): readonly Element[] {
    return scanList(this.#root(this.#source.doc), 'borrow').elements;
  }

  #decode(element: Element, index: number): Frozen<T> {
    // Without a schema, T is the caller's own claim about what is stored.
    if (!this.#decoder) return element.value as Frozen<T>;
    return this.#decoder(element, () => `${this.#name}[${index}]`);
  }
}
