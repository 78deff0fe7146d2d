import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { handleKindSchema, type handleOperations } from '../../shared/protocol/operations/handles.js';
import { Counter } from '../../shared/state/counter.js';
import { canonicalJson, compareText } from '../../shared/state/json.js';
import { List } from '../../shared/state/list.js';
import { ValueMap } from '../../shared/state/map.js';
import { versionOf } from '../../shared/state/register.js';
import type { Source } from '../../shared/state/source.js';
import { type Address, registerAt, Value } from '../../shared/state/value.js';
import type { Handlers } from './handler.js';

const versionAt = ({ doc }: Source, address: Address): string => versionOf(registerAt(doc, address));

export const handleHandlers: Handlers<Exclude<keyof typeof handleOperations, `text.${string}`>> = {
  'state.list'(context, { partition }) {
    const handles = context.partition(partition);
    const state = handles.toJSON();
    const sizeOf = {
      value: () => 1,
      counter: () => 1,
      list: (name: string) => state.lists[name]?.length ?? 0,
      map: (name: string) => Object.keys(state.maps[name] ?? {}).length,
      text: (name: string) => state.texts[name]?.length ?? 0,
    };
    const names = handleKindSchema.options.flatMap((kind) =>
      Object.keys(state[`${kind}s`]).map((name) => ({ kind, name, size: sizeOf[kind](name) })),
    );
    return { names, problems: handles.problems() };
  },

  'value.get'(context, { partition, ...address }) {
    const source = context.source(partition);
    const value = new Value(source, address);
    const version = versionAt(source, address);
    return { value: value.get(), author: value.author(), version, conflicts: value.conflicts() };
  },

  'value.set'(context, { partition, value, ...address }) {
    const source = context.writable(partition);
    new Value(source, address).set(value);
    return { version: versionAt(source, address) };
  },

  'value.delete'(context, { partition, ...address }) {
    const source = context.writable(partition);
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
    return {};
  },

  'list.get'(context, { partition, name, from, limit }) {
    const all = context.partition(partition).list(name).entries();
    return { items: all.slice(from, from + limit), next: Math.min(from + limit, all.length), length: all.length };
  },

  'list.push'(context, { partition, name, items }) {
    const list = new List(context.writable(partition), name);
    list.push(...items);
    return { length: list.get().length };
  },

  'list.remove'(context, { partition, name, value, index }) {
    const wanted = canonicalJson(value);
    const removed = new List(context.writable(partition), name).remove(
      (item, place) => place === (index ?? place) && canonicalJson(item) === wanted,
    );
    if (removed > 0 || index === undefined) return { removed };
    throw new CoslateError('conflict', `Item ${index} of ${quote(name)} is not that value. Read the list again.`);
  },

  'list.clear'(context, { partition, name }) {
    new List(context.writable(partition), name).clear();
    return {};
  },

  'map.get'(context, { partition, name, after, limit }) {
    const source = context.source(partition);
    const keys = new ValueMap(source, name).keys();
    const rest = after === undefined ? keys : keys.filter((key) => compareText(key, after) > 0);
    const entries = rest.slice(0, limit).map((key) => {
      const entry = new Value(source, { name, key });
      return {
        key,
        value: entry.get() ?? null,
        author: entry.author() ?? '',
        version: versionAt(source, { name, key }),
      };
    });
    return { entries, next: rest.length > limit ? (entries.at(-1)?.key ?? null) : null, size: keys.length };
  },

  'map.set'(context, { partition, name, entries }) {
    const map = new ValueMap(context.writable(partition), name);
    for (const [key, value] of Object.entries(entries)) map.set(key, value);
    return {};
  },

  'map.clear'(context, { partition, name }) {
    new ValueMap(context.writable(partition), name).clear();
    return {};
  },
};
