import type { Difference } from '../protocol/operations/history.js';
import { align } from '../state/align.js';
import { diffText } from '../state/diff.js';
import { canonicalJson, compareText } from '../state/json.js';
import type { PartitionState } from '../state/partition.js';

type ByName<T> = Readonly<Record<string, T>>;

/** The names whose contents differ, each with both. */
export function differing<T>(before: ByName<T> = {}, after: ByName<T> = {}): [string, T | undefined, T | undefined][] {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...now.keys()])]
    .filter((name) => canonicalJson(old.get(name)) !== canonicalJson(now.get(name)))
    .sort(compareText)
    .map((name) => [name, old.get(name), now.get(name)]);
}

/** The net difference between two states of a partition. */
export function differences(partition: string, old: PartitionState, now: PartitionState): Difference[] {
  return [
    ...differing(old.values, now.values).map(
      ([name, before, after]): Difference => ({ partition, kind: 'value', name, before, after }),
    ),
    ...differing(old.counters, now.counters).map(
      ([name, before = 0, after = 0]): Difference => ({ partition, kind: 'counter', name, before, after }),
    ),
    ...differing(old.lists, now.lists).map(([name, before = [], after = []]): Difference => {
      const edits = align(before.map(canonicalJson), after.map(canonicalJson)).map(({ from, to, start, end }) => ({
        index: from,
        before: before.slice(from, to),
        after: after.slice(start, end),
      }));
      return { partition, kind: 'list', name, edits };
    }),
    ...differing(old.maps, now.maps).flatMap(([name, oldEntries, entries]) =>
      differing(oldEntries, entries).map(
        ([key, before, after]): Difference => ({ partition, kind: 'map', name, key, before, after }),
      ),
    ),
    ...differing(old.texts, now.texts).map(([name, before = '', after = '']): Difference => {
      const edits = diffText(before, after).map(({ index, remove, insert }) => ({
        index,
        before: before.slice(index, index + remove),
        after: insert,
      }));
      return { partition, kind: 'text', name, edits };
    }),
  ];
}
