import { canonicalJson, compareText, type Json } from '../base/json.js';
import { sameJson } from '../base/large-json.js';
import { HANDLE_KINDS, type HandleKind } from '../base/roots.js';
import { mapping, offThread, type Work } from '../base/slices.js';
import { alignLong } from '../merge/align-long.js';
import { diffText } from '../merge/diff.js';
import type { Difference } from '../protocol/operations/history.js';
import { type ByName, type Content, contentsOf, type PartitionState } from '../state/kinds.js';

/** The names whose contents differ, each with both. */
function* differing<T extends Json>(
  before: ByName<T> = {},
  after: ByName<T> = {},
): Work<[string, T | undefined, T | undefined][]> {
  const found: [string, T | undefined, T | undefined][] = [];
  for (const name of Object.keys(before)) {
    const now = Object.hasOwn(after, name) ? after[name] : undefined;
    if (!(yield* sameJson(before[name], now))) found.push([name, before[name], now]);
    yield;
  }
  for (const name of Object.keys(after)) {
    if (!Object.hasOwn(before, name)) found.push([name, undefined, after[name]]);
    yield;
  }
  return found.sort(([a], [b]) => compareText(a, b));
}

type Address = Pick<Difference, 'partition' | 'name'>;
type Comparison<T> = (at: Address, before: T | undefined, after: T | undefined) => Difference[] | Work<Difference[]>;

/** For each kind, the differences between two contents of one handle, which are not equal. */
const COMPARISONS: { readonly [K in HandleKind]: Comparison<Content<K>> } = {
  value: ({ partition, name }, before, after) => [{ partition, kind: 'value', name, before, after }],
  counter: ({ partition, name }, before = 0, after = 0) => [{ partition, kind: 'counter', name, before, after }],
  *list({ partition, name }, before = [], after = []) {
    const blocks = yield* alignLong(yield* mapping(before, canonicalJson), yield* mapping(after, canonicalJson));
    const edits = blocks.map(({ from, to, start, end }) => ({
      index: from,
      before: before.slice(from, to),
      after: after.slice(start, end),
    }));
    return [{ partition, kind: 'list', name, edits }];
  },
  *map({ partition, name }, old, now) {
    const keys = yield* differing(old, now);
    return keys.map(([key, before, after]) => ({ partition, kind: 'map', name, key, before, after }));
  },
  *text({ partition, name }, before = '', after = '') {
    const diff = yield* offThread(before.length + after.length, diffText, before, after);
    const edits = yield* mapping(diff, ({ index, remove, insert }) => ({
      index,
      before: before.slice(index, index + remove),
      after: insert,
    }));
    return [{ partition, kind: 'text', name, edits }];
  },
};

/** The net difference between two states of a partition. */
export function* differences(partition: string, old: PartitionState, now: PartitionState): Work<Difference[]> {
  const found: Difference[][] = [];
  function* compare<K extends HandleKind>(kind: K): Work {
    for (const [name, before, after] of yield* differing(contentsOf(old, kind), contentsOf(now, kind))) {
      const compared = COMPARISONS[kind]({ partition, name }, before, after);
      found.push(Array.isArray(compared) ? compared : yield* compared);
    }
  }
  for (const kind of HANDLE_KINDS) yield* compare(kind);
  return found.flat();
}
