import type * as Y from 'yjs';
import { type Json, keysOf } from '../base/json.js';
import { checkKey } from '../base/names.js';
import { HANDLE_KINDS, type HandleKind, rootName } from '../base/roots.js';
import { step, type Work } from '../base/slices.js';
import { CHUNK_VALUES } from '../yjs/chunks.js';
import { counterRoot, listRoot, mapRoot, namesOf, textRoot, valueRoot } from '../yjs/roots.js';
import { entryItems } from '../yjs/types.js';
import { handleNames, readingContent, richIn } from './content.js';
import { Counter, scanCounter } from './counter.js';
import { scanList, scanningList } from './elements.js';
import { entriesOf, readingEntries } from './entries.js';
import { List } from './list.js';
import { ValueMap } from './map.js';
import { parseAhead, scanningRegisters } from './register.js';
import type { Problem, Source } from './source.js';
import { Text } from './text.js';
import { Value } from './value.js';

export type ByName<T> = Readonly<Record<string, T>>;

/** All that a partition's handles hold, as plain data. */
export type PartitionState = {
  /** Each value that is set, by name. */
  readonly values: ByName<Json>;
  /** Each total that is not 0, by name. */
  readonly counters: ByName<number>;
  /** Each list's items, by name. */
  readonly lists: ByName<readonly Json[]>;
  /** Each map's entries, by name and then by key. */
  readonly maps: ByName<ByName<Json>>;
  /** Each text that is not empty, by name. */
  readonly texts: ByName<string>;
};

/** What one handle of a kind holds. */
export type Content<K extends HandleKind> = { [Kind in HandleKind]: PartitionState[`${Kind}s`][string] }[K];

/** The part of a state that is of one kind. The cast is the definition of `Content`. */
export const contentsOf = <K extends HandleKind>(state: SomeState, kind: K): ByName<Content<K>> =>
  (state[`${kind}s`] ?? {}) as ByName<Content<K>>;

type SomeState = { readonly [Field in keyof PartitionState]?: PartitionState[Field] | undefined };

interface Kind<T> {
  /** Gives `undefined` for an empty handle. Unless it is `sliced`, it reads large values at once, which is quicker. */
  read(source: Source, name: string, sliced: boolean): Work<T | undefined>;
  /** Writes on top of what the handle holds. */
  write(source: Source, name: string, content: T): Work;
  size(doc: Y.Doc, name: string): number;
  /** Finds the items that reading skips, since another Yjs client wrote them in the wrong layout. */
  scan?(doc: Y.Doc, name: string): Work<{ readonly strays: readonly Y.Item[] }>;
}

const FEW_KEYS = 1000;

/** The table of handle kinds: how whole handles of each are read and written. */
export const KINDS: { readonly [K in HandleKind]: Kind<Content<K>> } = {
  value: {
    *read(source, name, sliced) {
      if (sliced) yield* parseAhead(entryItems(valueRoot(source.doc, name)).values());
      return yield* step(new Value(source, { name }).get());
    },
    write: (source, name, value) => step(new Value(source, { name }).set(value)),
    size: () => 1,
    scan: (doc, name) => scanningRegisters(valueRoot(doc, name), false),
  },
  counter: {
    read: (source, name) => step(new Counter(source, name).get() || undefined),
    write: (source, name, total) => step(new Counter(source, name).add(total)),
    size: () => 1,
    scan: (doc, name) => step(scanCounter(counterRoot(doc, name))),
  },
  list: {
    *read(source, name) {
      const { elements } = yield* scanningList(listRoot(source.doc, name), 'borrow');
      return yield* step(elements.length > 0 ? new List(source, name).get() : undefined);
    },
    *write(source, name, items) {
      for (let from = 0; from < items.length; from += CHUNK_VALUES)
        yield* step(new List(source, name).push(...items.slice(from, from + CHUNK_VALUES)));
    },
    size: (doc, name) => scanList(listRoot(doc, name), 'borrow').elements.length,
    scan: (doc, name) => scanningList(listRoot(doc, name), 'borrow'),
  },
  map: {
    *read(source, name, sliced) {
      const map = mapRoot(source.doc, name);
      if (sliced) yield* parseAhead(entryItems(map).values());
      const entries = yield* readingEntries(map);
      if (entries.length === 0) return undefined;
      if (!sliced || entries.length <= FEW_KEYS) return yield* step(new ValueMap(source, name).toJSON());
      return yield* recording(
        entries,
        ({ key }) => key,
        ({ value }) => step(value),
      );
    },
    write: (source, name, entries) => each(entries, (key, value) => step(new ValueMap(source, name).set(key, value))),
    size: (doc, name) => entriesOf(mapRoot(doc, name), 'borrow').length,
    scan: (doc, name) => scanningRegisters(mapRoot(doc, name), true),
  },
  text: {
    *read({ doc }, name) {
      return yield* step((yield* readingContent(doc, name)) || undefined);
    },
    write: (source, name, text) => step(new Text(source, name).append(text)),
    size: (doc, name) => richIn(doc, name)?.text.length ?? textRoot(doc, name).length,
  },
};

/** Reads every handle of a partition that is not empty. */
export function* readState(source: Source, sliced = true): Work<PartitionState> {
  const state: Record<string, unknown> = {};
  for (const kind of HANDLE_KINDS) {
    const read = (name: string): Work<unknown> => KINDS[kind].read(source, name, sliced);
    state[`${kind}s`] = yield* recording(handleNames(source.doc, kind), (name) => name, read);
  }
  // The loop gave each kind its field.
  return Object.freeze(state) as PartitionState;
}

/** Writes state, in the shape that `readState` gives, on top of what a partition holds. */
export function* writeState(source: Source, state: SomeState): Work {
  const writeAll = <K extends HandleKind>(kind: K): Work =>
    each(contentsOf(state, kind), (name, content) =>
      KINDS[kind].write(source, checkKey(name, `${kind} name`), content),
    );
  for (const kind of HANDLE_KINDS) yield* writeAll(kind);
}

/** What handles skip because another Yjs client wrote it in the wrong layout. */
export function* findProblems(source: Source): Work<readonly Problem[]> {
  const problems: Problem[] = [];
  for (const kind of HANDLE_KINDS) {
    const { scan } = KINDS[kind];
    if (!scan) continue;
    for (const name of namesOf(source.doc, kind)) {
      for (const { parentSub, id } of (yield* scan(source.doc, name)).strays) {
        const path = rootName(kind, name) + (parentSub === null ? '' : `[${JSON.stringify(parentSub)}]`);
        const reason = `it is not in the layout of a ${kind}`;
        problems.push(yield* step(Object.freeze({ path, author: source.authorOf(id.client), reason })));
      }
      yield;
    }
  }
  return Object.freeze(problems);
}

function* each<T>(byName: ByName<T>, visit: (name: string, content: T) => Work): Work {
  // The name is one of its keys.
  for (const name of keysOf(byName)) yield* visit(name, byName[name] as T);
}

/** A frozen object with a property for each item for which `read` gives something. */
function* recording<I, T>(
  items: readonly I[],
  nameOf: (item: I) => string,
  read: (item: I) => Work<T | undefined>,
): Work<ByName<T>> {
  // Without a prototype, `__proto__` is a key like any other.
  const record: Record<string, T> = Object.create(null);
  for (const item of items) {
    const content = yield* read(item);
    if (content !== undefined) record[nameOf(item)] = content;
  }
  return Object.freeze(Object.setPrototypeOf(record, Object.prototype));
}
