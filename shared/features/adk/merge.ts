import { canonicalJson, fieldOf, type Json } from '../../base/json.js';
import { align, type Block } from '../../merge/align.js';

/** `undefined` is a missing key. */
export type Slot = Json | undefined;
type Path = readonly (string | number)[];
type Dict = { readonly [key: string]: Json };

export interface Rule {
  readonly counter: boolean;
  readonly list: boolean;
  readonly whole: boolean;
}

export interface Clash {
  readonly path: Path;
  readonly overwritten: Slot;
  readonly reason: string;
}

export const same = (a: unknown, b: unknown): boolean => a === b || canonicalJson(a) === canonicalJson(b);
const isList = (value: Slot): value is readonly Json[] => Array.isArray(value);
const isDict = (value: Slot): value is Dict => typeof value === 'object' && value !== null && !isList(value);
const keysOf = (...dicts: Dict[]): string[] => [...new Set(dicts.flatMap(Object.keys))];
const edits = (from: readonly Json[], to: readonly Json[]): Block[] =>
  align(from.map(canonicalJson), to.map(canonicalJson));

/** How much of `base` a writer would have had to change to get `value`. */
function distance(base: Slot, value: Slot): number {
  if (same(base, value)) return 0;
  const from = base ?? undefined;
  if (typeof value === 'number' && typeof (from ?? 0) === 'number') return Math.abs(value - Number(from ?? 0));
  if (isList(value) && (from === undefined || isList(from)))
    return edits(from ?? [], value).reduce((sum, block) => sum + block.to - block.from + block.end - block.start, 0);
  if (isDict(value) && (from === undefined || isDict(from)))
    return keysOf(from ?? {}, value).reduce(
      (sum, key) => sum + distance(fieldOf(from ?? {}, key), fieldOf(value, key)),
      0,
    );
  return 1;
}

/** Of the values that a writer may have read, the one that its write changes least, but does change. */
export function nearest(read: readonly Slot[], value: Slot): Slot {
  if (read.length === 1) return read[0];
  const costs = read.map((base) => distance(base, value) || Number.POSITIVE_INFINITY);
  return read[costs.indexOf(Math.min(...costs))];
}

/**
 * Applies to `current` the change that a writer made from `base` to `proposed`. Where both changed one thing, the
 * writer's version stands, as it does in ADK, and what it replaced is given as a clash.
 */
export function mergeValue(base: Slot, current: Slot, proposed: Slot, rule: Rule): { value: Slot; clashes: Clash[] } {
  const clashes: Clash[] = [];

  function merge(base: Slot, current: Slot, proposed: Slot, path: Path): Slot {
    if (same(base, current)) return proposed;
    if (same(base, proposed)) return current;
    const clash = (reason: string): Slot => {
      clashes.push({ path, overwritten: current, reason });
      return proposed;
    };
    if (!rule.whole) {
      if (typeof current === 'number' && typeof proposed === 'number') {
        const from = base ?? 0;
        if (!rule.counter || typeof from !== 'number')
          return clash('two writers changed this number; if they add to it, declare the key in "counters"');
        const sum = current + (proposed - from);
        return Number.isFinite(sum) ? sum : clash('the sum is too large for a number');
      }
      const dict = base ?? {};
      if (isDict(dict) && isDict(current) && isDict(proposed)) {
        return Object.fromEntries(
          keysOf(current, proposed).flatMap((key) => {
            const value = merge(fieldOf(dict, key), fieldOf(current, key), fieldOf(proposed, key), [...path, key]);
            return value === undefined ? [] : [[key, value]];
          }),
        );
      }
      const list = base ?? [];
      if (isList(list) && isList(current) && isList(proposed)) {
        const known = clashes.length;
        const merged = mergeList(list, current, proposed, path);
        if (merged) return merged;
        clashes.length = known;
        return clash('two writers replaced the same items of this list');
      }
    }
    return same(current, proposed) ? proposed : clash('two writers set this to different values');
  }

  /** Gives nothing if both replaced the same items in ways that do not line up. */
  function mergeList(base: readonly Json[], current: readonly Json[], proposed: readonly Json[], path: Path): Slot {
    const theirs = editsByItem(base, current);
    const ours = editsByItem(base, proposed);
    const result: Json[] = [];
    for (let index = 0; index <= base.length; index++) {
      const first = theirs.added.get(index) ?? [];
      const second = ours.added.get(index) ?? [];
      const twins = first.length > 0 && !rule.list && same(first, second);
      if (twins) {
        const reason = 'two writers added equal items, which were kept once; to keep both, declare the key in "lists"';
        clashes.push({ path, overwritten: first, reason });
      }
      for (const item of twins ? first : first.concat(second)) result.push(item);
      if (index === base.length) break;
      const [their, our] = [theirs.items[index], ours.items[index]];
      const bothReplaced = theirs.replaced.has(index) && ours.replaced.has(index);
      if (bothReplaced && (their === undefined || our === undefined) && !rule.list) {
        return same(current, proposed) ? proposed : undefined;
      }
      const item = merge(base[index], their, our, [...path, index]);
      if (item !== undefined) result.push(item);
    }
    return result;
  }

  return { value: merge(base, current, proposed, []), clashes };
}

/** What became of each item of `base`, which of them gave way to others, and what was added before each index. */
function editsByItem(base: readonly Json[], next: readonly Json[]) {
  const items: Slot[] = [...base];
  const replaced = new Set<number>();
  const added = new Map<number, readonly Json[]>();
  for (const { from, to, start, end } of edits(base, next)) {
    const inPlace = to - from === end - start;
    for (let index = from; index < to; index++) {
      items[index] = inPlace ? next[start + index - from] : undefined;
      if (end > start) replaced.add(index);
    }
    if (!inPlace) added.set(to, next.slice(start, end));
  }
  return { items, replaced, added };
}
