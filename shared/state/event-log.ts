import type * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError, quote } from '../protocol/errors.js';
import { checkKey } from '../protocol/names.js';
import { jsonSchema } from '../protocol/operations/operation.js';
import type { CallOptions, Parsed } from '../protocol/operations/table.js';
import { Fold, type Reducer } from './fold.js';
import { type Frozen, freeze, type Json, parseStored } from './json.js';
import { List } from './list.js';
import { decode, encode, type Schema } from './schema.js';
import type { Source, Unsubscribe } from './source.js';

export interface EventEntry<T> {
  /** Its place in the log, from 0. */
  readonly index: number;
  readonly event: Frozen<T>;
  readonly author: string;
  /** By the server's clock. */
  readonly time: number;
}

export interface AppendOptions extends CallOptions {
  /** Refuses the event with `conflict` unless the log has this length, so that it rests on all that came before. */
  readonly ifLength?: number | undefined;
}

/** A log is stored as a list, so history, restores and snapshots cover it. */
const listName = (name: string): string => checkKey(`events/${checkKey(name, 'log name')}`, 'log name');
const rootOf = (doc: Y.Doc, name: string): Y.Array<unknown> => doc.getArray(`list:${listName(name)}`);

const storedSchema = z.object({ event: jsonSchema.refine((event) => event !== undefined), time: z.number() });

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
 * where concurrent pushes to a list may land before items that were already seen.
 */
export class EventLog<T = Json> {
  readonly #source: Source;
  readonly #name: string;
  readonly #schema: Schema<T> | undefined;
  readonly #root = (doc: Y.Doc): Y.Array<unknown> => rootOf(doc, this.#name);
  /** The last reading, as stored and as decoded. An entry keeps its identity while all before it stay the same. */
  readonly #stored: unknown[] = [];
  #entries: readonly EventEntry<T>[] = Object.freeze([]);

  /** @internal */
  constructor(source: Source, name: string, schema?: Schema<T>) {
    listName(name);
    this.#source = source;
    this.#name = name;
    this.#schema = schema;
  }

  /** The index that the next event will have. */
  get length(): number {
    return this.#root(this.#source.doc).length;
  }

  async append(
    event: T | Frozen<T>,
    { ifLength, ...options }: AppendOptions = {},
  ): Promise<{ readonly index: number; readonly revision: number }> {
    const { host, name: partition } = this.#source;
    const copy: Json = JSON.parse(encode(event, `${this.#name}[]`, this.#schema, host.limits));
    return freeze(await host.call('events.append', { partition, name: this.#name, event: copy, ifLength }, options));
  }

  get(): readonly Frozen<T>[] {
    return Object.freeze(this.#read().map(({ event }) => event));
  }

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

  #read(): readonly EventEntry<T>[] {
    const added: { stored: unknown; client: number }[] = [];
    let kept = 0;
    for (let item = this.#root(this.#source.doc)._start; item; item = item.right) {
      if (item.deleted || !item.countable) continue;
      for (const stored of item.content.getContent()) {
        if (added.length === 0 && kept < this.#stored.length && this.#stored[kept] === stored) kept++;
        else added.push({ stored, client: item.id.client });
      }
    }
    if (added.length === 0 && kept === this.#stored.length) return this.#entries;
    const fresh = added.flatMap(({ stored, client }, offset) => this.#decode(stored, client, kept + offset) ?? []);
    this.#entries = Object.freeze([...this.#entries.filter(({ index }) => index < kept), ...fresh]);
    this.#stored.length = kept;
    for (const { stored } of added) this.#stored.push(stored);
    return this.#entries;
  }

  /** Skips what is no entry at all, which any Yjs client could have put there. */
  #decode(stored: unknown, client: number, index: number): EventEntry<T> | undefined {
    const { data } = storedSchema.safeParse(parseStored(stored));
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
