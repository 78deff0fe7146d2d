import { CoslateError } from './errors.js';
import type { Json } from './json-types.js';
import type { Limits } from './limits.js';

export type { Frozen, Json, Writable } from './json-types.js';

export type Path = readonly PropertyKey[];

/**
 * What `readJson` knows of a large array or object, which it has checked and frozen. Finding any of it out again would
 * keep the thread for a tenth of a second.
 */
export interface JsonFacts {
  readonly text: string;
  readonly depth: number;
  /** An object's keys. */
  readonly keys: readonly string[];
}

export const FACTS = Symbol('facts');

export const factsOf = (value: unknown): JsonFacts | undefined =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, FACTS) ? Reflect.get(value, FACTS) : undefined;

/** `Object.keys`, in any order. */
export const keysOf = (object: object): readonly string[] => factsOf(object)?.keys ?? Object.keys(object);

/** `JSON.stringify` for JSON. */
export const textOf = (value: Json): string => factsOf(value)?.text ?? JSON.stringify(value);

/** Writes a path as code would: `topic.tags[2]`. */
export function formatPath(root: string, path: Path): string {
  const step = (key: PropertyKey): string =>
    typeof key === 'string' && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return (root + path.map(step).join('')).replace(/^\./, '');
}

/** Says what keeps this one level of a value from being JSON, if anything does. */
export function faultOf(value: unknown): string | undefined {
  switch (typeof value) {
    case 'boolean':
      return undefined;
    case 'string':
      return value.isWellFormed() ? undefined : 'a string with a lone surrogate';
    case 'number':
      return Number.isFinite(value) ? undefined : String(value);
    case 'object': {
      if (value === null || Array.isArray(value)) return undefined;
      const prototype: unknown = Object.getPrototypeOf(value);
      // Looking one step further accepts plain objects from another realm, such as a test runner's sandbox.
      if (prototype === null || Object.getPrototypeOf(prototype) === null) return undefined;
      return `an instance of ${value.constructor?.name || 'a class'}`;
    }
    case 'undefined':
      return 'undefined';
    default:
      return `a ${typeof value}`;
  }
}

/** Refuses anything that would not come back the same from JSON text, naming the path of the bad part. */
export function assertJson(value: unknown, name: string, maxDepth: number): asserts value is Json {
  const path: PropertyKey[] = [];
  const ancestors: unknown[] = [];
  const refuse = (fault: string): never => {
    const where = formatPath(name, path);
    const message = `${where} is ${fault}, which is not JSON. Use a string, number, boolean, null, array or plain object.`;
    throw new CoslateError('invalid_input', message, { details: { path: where } });
  };
  const visit = (part: unknown): void => {
    const fault = faultOf(part);
    if (fault) refuse(fault);
    if (typeof part !== 'object' || part === null) return;
    if (ancestors.includes(part)) refuse('a cycle');
    const facts = factsOf(part);
    if (ancestors.length + (facts?.depth ?? 1) > maxDepth) {
      throw new CoslateError(
        'too_large',
        `${name} is nested more than ${maxDepth} levels deep (valueDepth). Flatten it.`,
      );
    }
    if (facts) return;
    ancestors.push(part);
    const isArray = Array.isArray(part);
    for (const [key, child] of isArray ? part.entries() : Object.entries(part)) {
      path.push(key);
      if (typeof key === 'string' && !key.isWellFormed()) refuse('a key with a lone surrogate');
      if (isArray || child !== undefined) visit(child);
      path.pop();
    }
    ancestors.pop();
  };
  visit(value);
}

/** Whether a text takes more than `maxBytes` in UTF-8. */
export function exceedsBytes(text: string, maxBytes: number): boolean {
  return text.length * 3 > maxBytes && new TextEncoder().encode(text).length > maxBytes;
}

export const tooLargeValue = (name: string, { valueBytes }: Limits): CoslateError =>
  new CoslateError(
    'too_large',
    `${name} is larger than ${valueBytes} bytes (valueBytes). Split it, or keep it in a text.`,
  );

/** Checks a value and gives its JSON text, which is also the copy that a write takes. */
export function toJsonText(value: unknown, name: string, limits: Limits): string {
  assertJson(value, name, limits.valueDepth);
  const text = textOf(value);
  if (exceedsBytes(text, limits.valueBytes)) throw tooLargeValue(name, limits);
  return text;
}

/** Freezes a tree of arrays and objects. It does not recurse, so no depth of stored data can overflow the stack. */
export function freeze<T>(value: T): T {
  const open: unknown[] = [value];
  while (open.length > 0) {
    const part = open.pop();
    if (typeof part !== 'object' || part === null || Object.isFrozen(part)) continue;
    for (const child of Object.values(Object.freeze(part))) open.push(child);
  }
  return value;
}

/** A frozen object with a property for each item. It takes half the time of `Object.fromEntries`. */
export function recordOf<I, T>(
  items: readonly I[],
  keyOf: (item: I) => string,
  read: (item: I) => T,
): Readonly<Record<string, T>> {
  // Without a prototype, `__proto__` is a key like any other.
  const record: Record<string, T> = Object.create(null);
  for (const item of items) record[keyOf(item)] = read(item);
  return Object.freeze(Object.setPrototypeOf(record, Object.prototype));
}

/** Parses what a document holds where JSON text belongs. Gives `undefined` for anything else. */
export function parseStored(stored: unknown): Json | undefined {
  if (typeof stored !== 'string') return undefined;
  try {
    return freeze(JSON.parse(stored));
  } catch {
    return undefined;
  }
}

/** JSON text that is the same for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => compareText(a, b))) : part,
  );
}

/** Orders by code unit, so that every replica sorts alike whatever its locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Whether a value is an object and no array. */
export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A field of a stored value, whatever shape that has. */
export const fieldOf = (value: Json | undefined, name: string): Json | undefined =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, name) ? Reflect.get(value, name) : undefined;
