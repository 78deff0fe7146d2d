import type * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError, quote } from '../base/errors.js';
import { type Frozen, freeze, type Json } from '../base/json.js';
import { checkKey } from '../base/names.js';
import { decode, encode, type Schema } from '../base/schema.js';
import { jsonSchema } from '../protocol/operation.js';
import type { CallOptions, Parsed } from '../protocol/operations/table.js';
import { listRoot } from '../yjs/roots.js';
import { type Element, scanList } from './elements.js';
import { bindStore } from './external-store.js';
import { List } from './list.js';
import type { Source, Unsubscribe } from './source.js';

/** An event with its place in the log. */
export interface EventEntry<T> {
  /** Its place in the log, from 0. */
  readonly index: number;
  /** What was appended. */
  readonly event: Frozen<T>;
  /** The member who appended it. */
  readonly author: string;
  /** When it was appended, in milliseconds since 1970 by the server's clock. */
  readonly time: number;
}

export interface AppendOptions extends CallOptions {
  /** Refuses the event with `conflict` unless the log has this length, so that it rests on all that came before. */
  readonly ifLength?: number | undefined;
}

/** A log is stored as a list, so history, restores and snapshots cover it. */
const listName = (name: string): string => checkKey(`events/${checkKey(name, 'log name')}`, 'log name');
const rootOf = (doc: Y.Doc, name: string): Y.Array<unknown> => listRoot(doc, listName(name));

const storedSchema = z.object({ event: jsonSchema.refine((event) => event !== undefined), time: z.number() });

const isSame = (a: Element, b: Element | undefined): boolean =>
  a === b || (a.offset === b?.offset && a.stored === b.stored);

/** The server runs this for partitions, and a replica for `temp`. */
export function appendEvent(source: Source, { name, event, ifLength }: Parsed<'events.append'>): { index: number } {
  if (event === undefined) throw new CoslateError('invalid_input', `Give the event to append to ${quote(name)}.`);
  const index = rootOf(source.doc, name).length;
  if (ifLength !== undefined && ifLength !== index) {
    throw new CoslateError(
      'conflict',
      `The log ${quote(name)} has ${index} events, not ${ifLength}. Read it again, then decide anew.`,
      { details: { length: index } },
    );
  }
  new List(source, listName(name)).push({ event, time: source.host.runtime.now() });
  return { index };
}

/**
 * An append-only log. The server decides each event's place, so a replica only ever sees the log grow at its end,
 * whereas another member's push to a `List` may land before items that were already seen.
 * @example
 * const orders = me.shared.events<{ price: number }>('orders');
 * await orders.append({ price: 5 });
 * orders.fold((sum, { price }) => sum + price, 0).get(); // 5
 */
export class EventLog<T = Json> {
  readonly #source: Source;
  readonly #name: string;
  readonly #schema: Schema<T> | undefined;
  readonly #root = (doc: Y.Doc): Y.Array<unknown> => rootOf(doc, this.#name);
  /** The last reading, as stored and as decoded. An entry keeps its identity while all before it stay the same. */
  #elements: readonly Element[] = [];
  #entries: readonly EventEntry<T>[] = Object.freeze([]);

  /** @internal */
  constructor(source: Source, name: string, schema?: Schema<T>) {
    listName(name);
    this.#source = source;
    this.#name = name;
    this.#schema = schema;
    bindStore(this, 'get');
  }

  /** The index that the next event will have. */
  get length(): number {
    return this.#root(this.#source.doc).length;
  }

  /** Adds an event at the end, and gives its index once it is stored. It waits for the server. */
  async append(
    event: T | Frozen<T>,
    { ifLength, ...options }: AppendOptions = {},
  ): Promise<{ readonly index: number; readonly revision: number }> {
    const { host, name: partition } = this.#source;
    const copy: Json = JSON.parse(encode(event, `${this.#name}[]`, this.#schema, host.limits));
    return freeze(await host.call('events.append', { partition, name: this.#name, event: copy, ifLength }, options));
  }

  /** The events, oldest first. Throws `invalid_data` if one does not fit the schema. */
  get(): readonly Frozen<T>[] {
    return Object.freeze(this.#read().map(({ event }) => event));
  }

  /** The events with their indexes, authors and times, from the index `from` on. By default that is 0. */
  entries({ from = 0 }: { readonly from?: number } = {}): readonly EventEntry<T>[] {
    const entries = this.#read();
    return checkIndex(from) === 0 ? entries : Object.freeze(entries.filter(({ index }) => index >= from));
  }

  /** Calls `listener` with each new entry, in order. With `from`, it first gets those from that index on. */
  subscribe(listener: (entry: EventEntry<T>) => void, { from }: { readonly from?: number } = {}): Unsubscribe {
    const first = checkIndex(from ?? 0);
    let told = from === undefined ? this.#read() : [];
    let stopped = false;
    const { guard = (run) => run() } = this.#source.host;
    const tell = (): void => {
      const entries = this.#read();
      const fresh = entries.slice(entries.findLastIndex((entry, place) => entry === told[place]) + 1);
      told = entries;
      // One entry that the listener fails on must not cost it the rest.
      for (const entry of fresh) if (!stopped && entry.index >= first) guard(() => listener(entry));
    };
    tell();
    const stop = this.#source.watch(this.#root, tell);
    return () => {
      stopped = true;
      stop();
    };
  }

  /** Derives state from the log. `reducer` must be pure, and return new state: what it is given is frozen. */
  fold<S>(reducer: Reducer<S, T>, initial: S): Fold<S, T> {
    const watch = (listener: () => void): Unsubscribe => this.#source.watch(this.#root, listener);
    return new Fold({ read: () => this.#read(), watch }, reducer, initial);
  }

  /** Up to `limit` entries from an index on, and the index to go on from. It decodes no others. @internal */
  page(from: number, limit: number): { entries: EventEntry<T>[]; next: number } {
    const { elements } = scanList(this.#root(this.#source.doc), 'borrow');
    const entries: EventEntry<T>[] = [];
    // Each element's place is its index, less the strays before it.
    for (let place = Math.max(0, from - (this.length - elements.length)); place < elements.length; place++) {
      const element = elements[place];
      const entry = element && element.offset >= from ? this.#decode(element) : undefined;
      if (entry && entries.length === limit) return { entries, next: entry.index };
      if (entry) entries.push(entry);
    }
    return { entries, next: this.length };
  }

  #read(): readonly EventEntry<T>[] {
    const [known, { elements }] = [this.#elements, scanList(this.#root(this.#source.doc))];
    if (elements === known) return this.#entries;
    const differing = known.findIndex((element, place) => !isSame(element, elements[place]));
    const kept = differing < 0 ? known.length : differing;
    const fresh = elements.slice(kept).flatMap((element) => this.#decode(element) ?? []);
    const end = known[kept]?.offset;
    const earlier = end === undefined ? this.#entries : this.#entries.filter(({ index }) => index < end);
    if (fresh.length > 0 || earlier !== this.#entries) this.#entries = Object.freeze([...earlier, ...fresh]);
    this.#elements = elements;
    return this.#entries;
  }

  /** Skips what is no entry at all, which any Yjs client could have put there. */
  #decode({ value, client, offset: index }: Element): EventEntry<T> | undefined {
    const { data } = storedSchema.safeParse(value);
    if (!data) return undefined;
    const author = this.#source.authorOf(client);
    const event = decode(data.event, `${this.#name}[${index}]`, this.#schema, () => author);
    return Object.freeze({ index, event, author, time: data.time });
  }
}

function checkIndex(from: number): number {
  if (Number.isInteger(from) && from >= 0) return from;
  throw new CoslateError('invalid_input', `"from" must be a whole number from 0, not ${String(from)}.`);
}

/** Gives the state after one more event. It must return new state, since what it is given is frozen. */
export type Reducer<S, T> = (state: S, event: Frozen<T>, entry: EventEntry<T>) => S;

type Log<T> = { read(): readonly EventEntry<T>[]; watch(listener: () => void): Unsubscribe };

/** State derived from an event log. It is stored nowhere, so a changed reducer applies to all past events. */
export class Fold<S, T> {
  /** An entry is the same object as in an earlier reading only if all before it are too. */
  readonly #log: Log<T>;
  readonly #reducer: Reducer<S, T>;
  readonly #initial: S;
  #folded: { state: S; count: number; last: EventEntry<T> | undefined };

  /** @internal */
  constructor(log: Log<T>, reducer: Reducer<S, T>, initial: S) {
    this.#log = log;
    this.#reducer = reducer;
    this.#initial = freeze(structuredClone(initial));
    this.#folded = { state: this.#initial, count: 0, last: undefined };
    bindStore(this, 'get');
  }

  /** The state after all events. Only new ones are reduced, unless a restore has taken earlier ones away. */
  get(): S {
    const entries = this.#log.read();
    const { state, count, last } = this.#folded;
    const next =
      entries[count - 1] === last ? this.#reduce(state, entries.slice(count)) : this.#reduce(this.#initial, entries);
    this.#folded = { state: next, count: entries.length, last: entries.at(-1) };
    return next;
  }

  /** Replays the log from the start, and gives the state as it was when the log had this length. */
  at(length: number): S {
    const entries = this.#log.read();
    const most = (entries.at(-1)?.index ?? -1) + 1;
    if (!(Number.isInteger(length) && length >= 0 && length <= most))
      throw new CoslateError(
        'invalid_input',
        `Cannot replay ${String(length)} events: give a number from 0 to ${most}.`,
      );
    const earlier = entries.filter(({ index }) => index < length);
    return this.#reduce(this.#initial, earlier);
  }

  /** Calls `listener` with the state after each change to the log. Gives a function that stops the calls. */
  subscribe(listener: (state: S) => void): Unsubscribe {
    return this.#log.watch(() => listener(this.get()));
  }

  #reduce(start: S, entries: readonly EventEntry<T>[]): S {
    return entries.reduce((state, entry) => freeze(this.#reducer(state, entry.event, entry)), start);
  }
}
