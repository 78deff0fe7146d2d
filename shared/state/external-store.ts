// What `useSyncExternalStore` and its like ask of a handle: methods that work unbound, and a reading that is the same
// object until its content changes.

/** Whether two readings have the same content in the same order. A schema's output may hold dates, maps and circles. */
export function isSame(first: unknown, second: unknown): boolean {
  if (Object.is(first, second)) return true;
  const open = [[first, second]];
  const compared = new Map<object, object>();
  for (let pair = open.pop(); pair; pair = open.pop()) {
    const [a, b] = pair;
    if (Object.is(a, b)) continue;
    if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
    if (compared.get(a) === b) continue;
    compared.set(a, b);
    if (Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
    const [ours, theirs] = [partsOf(a), partsOf(b)];
    if (!ours || ours.length !== theirs?.length) return false;
    for (const [index, part] of ours.entries()) if (!Object.is(part, theirs[index])) open.push([part, theirs[index]]);
  }
  return true;
}

/** What makes up an object, or `undefined` if it may hide some of that. */
function partsOf(value: object): readonly unknown[] | undefined {
  if (Array.isArray(value)) return value;
  if (Object.getPrototypeOf(value) === Object.prototype) return Object.entries(value).flat();
  if (value instanceof Map || value instanceof Set) return [...value];
  return 'toJSON' in value && typeof value.toJSON === 'function' ? [value.toJSON()] : undefined;
}

/** Binds a method that reads, and makes it give its last result again for as long as the content is the same. */
export function bindReading<K extends string>(handle: Record<K, (...input: never[]) => unknown>, name: K): void {
  const read = handle[name];
  let last: unknown;
  handle[name] = (...input) => {
    const next = read.apply(handle, input);
    if (last === undefined || !isSame(last, next)) last = next;
    return last;
  };
}

/** Makes `useSyncExternalStore(handle.subscribe, handle[name])` work. */
export function bindStore<K extends string>(
  handle: Record<NoInfer<K> | 'subscribe', (...input: never[]) => unknown>,
  name: K,
): void {
  handle.subscribe = handle.subscribe.bind(handle);
  bindReading(handle, name);
}
