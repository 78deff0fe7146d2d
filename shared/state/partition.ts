import type * as Y from 'yjs';
import { forget, type Note, type NoteOptions, type NoteSelector, readNotes, remember } from '../context/notes.js';
import { pointOf, type When } from '../history/when.js';
import { checkKey } from '../protocol/names.js';
import type { CallOptions, Output } from '../protocol/operations/table.js';
import { Counter, scanCounter } from './counter.js';
import { entriesOf } from './entries.js';
import { EventLog } from './event-log.js';
import { compareText, freeze, type Json, recordOf } from './json.js';
import { List, scanList } from './list.js';
import { ValueMap } from './map.js';
import { scanRegisters } from './register.js';
import type { Schema } from './schema.js';
import type { Problem, Source, Unsubscribe } from './source.js';
import { Text } from './text.js';
import { Value } from './value.js';

type ByName<T> = Readonly<Record<string, T>>;

/** All that a partition's handles hold. */
export type PartitionState = {
  readonly values: ByName<Json>;
  readonly counters: ByName<number>;
  readonly lists: ByName<readonly Json[]>;
  readonly maps: ByName<ByName<Json>>;
  readonly texts: ByName<string>;
};

export type HandleKind = 'value' | 'counter' | 'list' | 'map' | 'text';

/** The names in use for one kind of handle, in the same order on every replica. */
export function namesOf(doc: Y.Doc, kind: HandleKind): string[] {
  const prefix = `${kind}:`;
  const names: string[] = [];
  for (const root of doc.share.keys()) if (root.startsWith(prefix)) names.push(root.slice(prefix.length));
  return names.sort(compareText);
}

/** One Y.Doc, and the unit of permission. Each kind of handle has names of its own. */
export class Partition {
  readonly #source: Source;

  /** @internal */
  constructor(source: Source) {
    this.#source = source;
  }

  get name(): string {
    return this.#source.name;
  }

  /** For editor bindings. A reset replaces it. */
  get doc(): Y.Doc {
    return this.#source.doc;
  }

  value<T = Json>(name: string, schema?: Schema<T>): Value<T> {
    return new Value(this.#source, { name: checkKey(name, 'value name') }, schema);
  }

  counter(name: string): Counter {
    return new Counter(this.#source, checkKey(name, 'counter name'));
  }

  /** The schema is that of one item. */
  list<T = Json>(name: string, schema?: Schema<T>): List<T> {
    return new List(this.#source, checkKey(name, 'list name'), schema);
  }

  /** The schema is that of one entry. */
  map<T = Json>(name: string, schema?: Schema<T>): ValueMap<T> {
    return new ValueMap(this.#source, checkKey(name, 'map name'), schema);
  }

  text(name: string): Text {
    return new Text(this.#source, checkKey(name, 'text name'));
  }

  /** Keeps a note for `recall`, and gives its id. It is a merging write. */
  remember(text: string, options?: NoteOptions): string {
    return remember(this.#source, text, options);
  }

  /** Removes notes, and gives how many. */
  forget(which: NoteSelector): number {
    return forget(this.#source, which);
  }

  /** All its notes, oldest first. */
  notes(): readonly Note[] {
    return readNotes(this.#source);
  }

  /** An append-only log. The schema is that of one event. */
  events<T = Json>(name: string, schema?: Schema<T>): EventLog<T> {
    return new EventLog(this.#source, name, schema);
  }

  /** Leaves out what is empty: a name that was only read, or cleared, is the same as one never used. */
  toJSON(): PartitionState {
    const source = this.#source;
    const { doc } = source;
    const collect = <T>(kind: HandleKind, read: (name: string) => T | undefined): ByName<T> => {
      const found: { name: string; content: T }[] = [];
      for (const name of namesOf(doc, kind)) {
        const content = read(name);
        if (content !== undefined) found.push({ name, content });
      }
      return recordOf(
        found,
        ({ name }) => name,
        ({ content }) => content,
      );
    };
    return Object.freeze({
      values: collect('value', (name) => new Value(source, { name }).get()),
      counters: collect('counter', (name) => new Counter(source, name).get() || undefined),
      lists: collect('list', (name) => {
        const items = new List(source, name).get();
        return items.length > 0 ? items : undefined;
      }),
      maps: collect('map', (name) =>
        entriesOf(doc.getMap(`map:${name}`)).length > 0 ? new ValueMap(source, name).toJSON() : undefined,
      ),
      texts: collect('text', (name) => new Text(source, name).get() || undefined),
    });
  }

  /** What handles skip because another Yjs client wrote it in the wrong layout. */
  problems(): readonly Problem[] {
    const { doc } = this;
    const straysIn = {
      value: (root: string) => scanRegisters(doc.getMap(root), false).strays,
      counter: (root: string) => scanCounter(doc.getMap(root)).strays,
      list: (root: string) => scanList(doc.getArray(root)).strays,
      map: (root: string) => scanRegisters(doc.getMap(root), true).strays,
    };
    return freeze(
      (['value', 'counter', 'list', 'map'] as const).flatMap((kind) =>
        namesOf(doc, kind).flatMap((name) =>
          straysIn[kind](`${kind}:${name}`).map((item) => ({
            path: item.parentSub === null ? `${kind}:${name}` : `${kind}:${name}[${JSON.stringify(item.parentSub)}]`,
            author: this.#source.authorOf(item.id.client),
            reason: `it is not in the layout of a ${kind}`,
          })),
        ),
      ),
    );
  }

  /** Brings the content back to a revision, a time or a checkpoint. For owners, and on one's own partition. */
  async restore(to: When, options?: CallOptions): Promise<Output<'history.restore'>> {
    return this.#source.host.call('history.restore', { partition: this.name, to: pointOf(to) }, options);
  }

  /** Calls `listener` after each commit or local write that changed anything in the partition. */
  subscribe(listener: (partition: Partition) => void): Unsubscribe {
    return this.#source.watch(undefined, () => listener(this));
  }
}

/** Writes state, in the shape that `toJSON` gives, on top of what a partition holds. */
export function fill(
  partition: Partition,
  state: { readonly [K in keyof PartitionState]?: PartitionState[K] | undefined },
): void {
  for (const [name, value] of Object.entries(state.values ?? {})) partition.value(name).set(value);
  for (const [name, total] of Object.entries(state.counters ?? {})) partition.counter(name).add(total);
  for (const [name, items] of Object.entries(state.lists ?? {}))
    for (const item of items) partition.list(name).push(item);
  for (const [name, entries] of Object.entries(state.maps ?? {})) {
    for (const [key, value] of Object.entries(entries)) partition.map(name).set(key, value);
  }
  for (const [name, text] of Object.entries(state.texts ?? {})) partition.text(name).append(text);
}
