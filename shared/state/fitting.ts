import { type Frozen, formatPath, type Json } from '../base/json.js';
import { check, type Schema } from '../base/schema.js';
import { ValueMap } from './map.js';
import type { Problem, Source } from './source.js';

// Any Yjs client may write a partition, so a feature's views skip what has the wrong shape, and note it as a problem.

/** Gives a stored value if it fits a schema that only checks. */
export function fitting<T>(
  schema: Schema<T>,
  value: Json | undefined,
  path: string,
  author: () => string | undefined,
  problems: Problem[] | undefined,
): Frozen<T> | undefined {
  if (value === undefined) return undefined;
  const checked = check(schema, value, path);
  // The schema only checks, so the stored value, which is frozen, is a T.
  if (checked.ok) return value as Frozen<T>;
  problems?.push({ path: checked.path, author: author() ?? '', reason: checked.reason });
  return undefined;
}

/** The same for one key of a map. */
export function fittingEntry<T>(
  source: Source,
  map: string,
  key: string,
  schema: Schema<T>,
  problems: Problem[] | undefined,
): Frozen<T> | undefined {
  const entry = new ValueMap(source, map).entry(key);
  return fitting(schema, entry.get(), formatPath(map, [key]), () => entry.author(), problems);
}

/**
 * Makes a test for stored items. What a handle reads is frozen and parsed once, so each item is checked once too. The
 * schema must only check, not transform.
 */
export function hasShape<T extends object>(schema: Schema<T>): (value: unknown) => value is T {
  const verdicts = new WeakMap<object, boolean>();
  return (value): value is T => {
    if (typeof value !== 'object' || value === null) return false;
    const fits = verdicts.get(value) ?? check(schema, value, '').ok;
    verdicts.set(value, fits);
    return fits;
  };
}
