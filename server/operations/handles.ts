import type * as Y from 'yjs';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { keysOf } from '../../shared/base/json.js';
import { sameJson } from '../../shared/base/large-json.js';
import { HANDLE_KINDS } from '../../shared/base/roots.js';
import { atOnce, mapping, type Work } from '../../shared/base/slices.js';
import type { eventOperations, handleOperations } from '../../shared/protocol/operations/handles.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { handleNames } from '../../shared/state/content.js';
import { Counter } from '../../shared/state/counter.js';
import { swapValue } from '../../shared/state/decided-writes.js';
import { type Element, scanningList } from '../../shared/state/elements.js';
import { indexOfKey, readingEntries } from '../../shared/state/entries.js';
import { appendEvent } from '../../shared/state/event-log.js';
import { findProblems, KINDS, readState } from '../../shared/state/kinds.js';
import { List } from '../../shared/state/list.js';
import { itemsOf, parseAhead, scanningRegisters, versionOf } from '../../shared/state/register.js';
import type { Source } from '../../shared/state/source.js';
import { type Address, registerAt, Value } from '../../shared/state/value.js';
import { Cursor } from '../../shared/yjs/cursor.js';
import { listRoot, mapRoot } from '../../shared/yjs/roots.js';
import type { Context } from '../dispatch/context.js';
import type { Handlers } from '../dispatch/handler.js';
import { writeAttributed } from '../history/attributed-writer.js';

type HandleOperation = keyof (typeof handleOperations & typeof eventOperations);

const versionAt = ({ doc }: Source, address: Address): string => versionOf(registerAt(doc, address));

/** A register's version, once it can be read without a long parse. */
function* readAhead(source: Source, address: Address): Work<string> {
  yield* parseAhead(itemsOf(registerAt(source.doc, address)));
  return versionAt(source, address);
}

/** A list whose items have been parsed, in slices if they are many and this is their first reading. */
async function listIn(context: Context, source: Source, name: string): Promise<List> {
  await context.run(scanningList(listRoot(source.doc, name), 'borrow'));
  return new List(source, name);
}

/** The handles that hold something under a name, in any case. It reads no other handle. */
function* namesLike(source: Source, wanted: string): Work<Result<'state.list'>['names']> {
  const found: Result<'state.list'>['names'] = [];
  const folded = wanted.toLowerCase();
  for (const kind of HANDLE_KINDS) {
    for (const name of handleNames(source.doc, kind, (other) => other.toLowerCase() === folded)) {
      const isUnset =
        (kind === 'value' || kind === 'counter') && (yield* KINDS[kind].read(source, name, true)) === undefined;
      if (kind === 'list') yield* scanningList(listRoot(source.doc, name), 'borrow');
      if (kind === 'map') yield* readingEntries(mapRoot(source.doc, name), 'borrow');
      const size = isUnset ? 0 : KINDS[kind].size(source.doc, name);
      if (size > 0) found.push({ kind, name, size });
    }
  }
  return found;
}

const FEW_KEYS = 500;

/**
 * Changes some keys of a map. Each Yjs transaction takes time for every client id in the document, so a few keys share
 * one, and many are written in slices.
 */
function* changeKeys(
  context: Context,
  source: Source,
  name: string,
  keys: readonly string[],
  change: (entry: Value, key: string) => void,
): Work {
  const changeAll = (within: Source): Work<unknown> =>
    mapping(keys, (key) => change(new Value(within, { name, key }), key));
  if (keys.length > FEW_KEYS) yield* writeAttributed(context, source.name, (writer) => changeAll(writer.source));
  else if (keys.length > 0) {
    source.write({ kind: 'map', name, action: 'set' }, (transaction) =>
      atOnce(changeAll({ ...source, write: (_write, part) => part(transaction) })),
    );
  }
}

const ITEMS_PER_WRITE = 64;

/** Removes the items of a list that equal a value, or only the one at an index, and gives how many. */
function* removeItems(context: Context, { partition, name, value, index }: Parsed<'list.remove'>): Work<number> {
  const source = context.writable(partition);
  const array = listRoot(source.doc, name);
  const { elements } = yield* scanningList(array);
  const doomed: Element[] = [];
  for (const element of index === undefined ? elements : elements.slice(index, index + 1)) {
    if (yield* sameJson(element.value, value)) doomed.push(element);
    yield;
  }
  let passed = 0;
  for (let from = 0, last: Y.ID | undefined; from < doomed.length; from += ITEMS_PER_WRITE, yield) {
    source.write({ kind: 'list', name, action: 'remove' }, (transaction) => {
      const cursor = new Cursor({ transaction }, array, last);
      for (const { offset } of doomed.slice(from, from + ITEMS_PER_WRITE)) {
        atOnce(cursor.keep(offset - passed));
        atOnce(cursor.remove(1));
        passed = offset + 1;
      }
      last = cursor.place;
    });
  }
  return doomed.length;
}

export const handleHandlers: Handlers<Exclude<HandleOperation, `text.${string}`>> = {
  'state.read': async (context, { partition }) => ({
    state: await context.run(readState(context.source(partition))),
  }),

  async 'value.swap'(context, input) {
    const source = context.writable(input.partition);
    await context.run(readAhead(source, input));
    swapValue(source, input);
  },

  async 'state.list'(context, { partition, name: wanted }) {
    const source = context.source(partition);
    if (wanted !== undefined) return { names: await context.run(namesLike(source, wanted)), problems: [] };
    const state = await context.run(readState(source));
    const names = HANDLE_KINDS.flatMap((kind) =>
      Object.keys(state[`${kind}s`]).map((name) => ({ kind, name, size: KINDS[kind].size(source.doc, name) })),
    );
    return { names, problems: await context.run(findProblems(source)) };
  },

  async 'value.get'(context, { partition, ...address }) {
    const source = context.source(partition);
    const value = new Value(source, address);
    const version = await context.run(readAhead(source, address));
    return { value: value.get(), author: value.author(), version, conflicts: value.conflicts() };
  },

  async 'value.set'(context, { partition, value, ...address }) {
    const source = context.writable(partition);
    await context.run(readAhead(source, address));
    new Value(source, address).set(value);
    return { version: await context.run(readAhead(source, address)) };
  },

  async 'value.delete'(context, { partition, ...address }) {
    const source = context.writable(partition);
    await context.run(readAhead(source, address));
    new Value(source, address).delete();
    return { version: versionAt(source, address) };
  },

  'counter.get': (context, { partition, name }) => ({ total: context.partition(partition).counter(name).get() }),

  'counter.add'(context, { partition, name, amount }) {
    const counter = new Counter(context.writable(partition), name);
    counter.add(amount);
    return { total: counter.get() };
  },

  'counter.reset'(context, { partition, name }) {
    new Counter(context.writable(partition), name).reset();
  },

  async 'list.get'(context, { partition, name, from, limit }) {
    const { items, length } = (await listIn(context, context.source(partition), name)).page(from, limit);
    return { items, next: Math.min(from + limit, length), length };
  },

  async 'list.push'(context, { partition, name, items }) {
    const list = await listIn(context, context.writable(partition), name);
    list.push(...items);
    return { length: list.page(0, 0).length };
  },

  async 'list.remove'(context, input) {
    const { name, index } = input;
    const removed = await context.run(removeItems(context, input));
    if (removed > 0 || index === undefined) return { removed };
    throw new CoslateError('conflict', `Item ${index} of ${quote(name)} is not that value. Read the list again.`);
  },

  'list.clear'(context, { partition, name }) {
    new List(context.writable(partition), name).clear();
  },

  async 'map.get'(context, { partition, name, after, limit }) {
    const source = context.source(partition);
    const all = await context.run(readingEntries(mapRoot(source.doc, name), 'borrow'));
    // No key lies between a key and the same with a NUL after it.
    const from = after === undefined ? 0 : indexOfKey(all, `${after}\0`);
    const entries = all.slice(from, from + limit).map(({ key }) => {
      const entry = new Value(source, { name, key });
      const version = versionAt(source, { name, key });
      return { key, value: entry.get() ?? null, author: entry.author() ?? '', version };
    });
    return { entries, next: all.length > from + limit ? (entries.at(-1)?.key ?? null) : null, size: all.length };
  },

  async 'map.set'(context, { partition, name, entries }) {
    const set = (entry: Value, key: string): void => entry.set(entries[key] ?? null);
    await context.run(changeKeys(context, context.writable(partition), name, keysOf(entries), set));
  },

  async 'map.clear'(context, { partition, name }) {
    const source = context.writable(partition);
    const { winners } = await context.run(scanningRegisters(mapRoot(source.doc, name), true));
    const keys: string[] = [];
    for (const [key, { value }] of winners) if (value !== undefined) keys.push(key);
    await context.run(changeKeys(context, source, name, keys, (entry) => entry.delete()));
  },

  'events.append': (context, input) => appendEvent(context.writable(input.partition), input),

  'events.get'(context, { partition, name, from, limit }) {
    const log = context.partition(partition).events(name);
    return { ...log.page(from, limit), length: log.length };
  },
};
