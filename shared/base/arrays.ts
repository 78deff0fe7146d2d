/** The index of the first element that passes a test which all after it pass too, or the length. */
export function firstWhere<T>(sorted: readonly T[], test: (element: T) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    // The middle is below the length.
    if (test(sorted[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export const indexesIn = (start: number, end: number): number[] =>
  Array.from({ length: Math.max(0, end - start) }, (_, nth) => start + nth);

export function countsOf<T>(keys: readonly T[]): Map<T, number> {
  const counts = new Map<T, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
