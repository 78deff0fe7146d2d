import type { z } from 'zod';
import { CoslateError, quote } from './errors.js';
import { type Frozen, formatPath, type Json, toJsonText } from './json.js';
import type { Limits } from './limits.js';
import { adviceFor } from './options.js';

interface Issue {
  /** What is wrong. */
  readonly message: string;
  /** The keys that lead to the part that is wrong. */
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

type Outcome<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A zod schema, or any other that follows the Standard Schema interface. */
export interface Schema<T> {
  /** Every Standard Schema has this. Its `validate` must be synchronous. */
  readonly '~standard': { readonly validate: (value: unknown) => Outcome<T> | Promise<Outcome<T>> };
}

export type Checked<T> =
  { readonly ok: true; readonly value: T } | { readonly ok: false; readonly path: string; readonly reason: string };

export function check<T>(schema: Schema<T>, value: unknown, name: string): Checked<T> {
  if (typeof schema['~standard']?.validate !== 'function') {
    throw new CoslateError('invalid_input', `The schema of ${name} is not a schema. Give one such as z.string().`);
  }
  const outcome = schema['~standard'].validate(value);
  if (outcome instanceof Promise) {
    throw new CoslateError('invalid_input', `The schema of ${name} is asynchronous. Handles need a synchronous one.`);
  }
  if (!outcome.issues) return { ok: true, value: outcome.value };
  const [issue] = outcome.issues;
  const path = (issue?.path ?? []).map((step) => (typeof step === 'object' ? step.key : step));
  return { ok: false, path: formatPath(name, path), reason: issue?.message ?? 'invalid' };
}

const isZod = <T>(schema: Schema<T>): schema is z.ZodType<T> => '_zod' in schema;

/** The same schema, but a field that it does not know is refused with the name of the one that was probably meant. */
function advising<T>(schema: z.ZodType<T>): Schema<T> {
  const error = (issue: z.core.$ZodRawIssue): string | undefined => {
    if (issue.code !== 'unrecognized_keys' || !issue.inst || !('shape' in issue.inst)) return undefined;
    const [key = ''] = issue.keys;
    return `Unrecognized key: ${quote(key)}. ${adviceFor(key, Object.keys(issue.inst.shape ?? {}))}`;
  };
  const validate = (value: unknown): Outcome<T> => {
    const parsed = schema.safeParse(value, { error });
    return parsed.success ? { value: parsed.data } : { issues: parsed.error.issues };
  };
  return { '~standard': { validate } };
}

/** Checks what a caller passed. `action` finishes "Cannot …", and `name` begins the path of the bad part. */
export function argument<T>(schema: Schema<T>, value: unknown, action: string, name = ''): T {
  const checked = check(isZod(schema) ? advising(schema) : schema, value, name);
  if (checked.ok) return checked.value;
  const { path, reason } = checked;
  const where = path ? `${path} is not valid: ` : '';
  throw new CoslateError('invalid_input', `Cannot ${action}: ${where}${reason}.`, { details: { path } });
}

/** Checks a value that is about to be written, and gives its JSON text. */
export function encode<T>(value: unknown, name: string, schema: Schema<T> | undefined, limits: Limits): string {
  const text = toJsonText(value, name, limits);
  const checked = schema && check(schema, JSON.parse(text), name);
  if (!checked || checked.ok) return text;
  const { path, reason } = checked;
  throw new CoslateError('invalid_input', `Cannot write ${path}: ${reason}.`, { details: { path } });
}

/**
 * Unlike `freeze`, it looks inside what is frozen already: zod's `readonly()` freezes one level of its copy. Gives
 * whether nothing can change the output now, which does not hold for a `Date` or a `Map`.
 */
function freezeOutput(output: unknown): boolean {
  const parts = new Set<unknown>([output]);
  let fixed = true;
  for (const part of parts) {
    if (typeof part !== 'object' || part === null) continue;
    fixed &&= Array.isArray(part) || Object.getPrototypeOf(part) === Object.prototype;
    if (ArrayBuffer.isView(part)) continue;
    for (const child of Object.values(Object.freeze(part))) if (typeof child === 'object') parts.add(child);
  }
  return fixed;
}

function outputOf<T>(value: Json, name: string, schema: Schema<T>, author: () => string): Frozen<T> {
  const checked = check(schema, value, name);
  // Callers freeze it, which makes a T a Frozen<T>.
  if (checked.ok) return checked.value as Frozen<T>;
  throw new CoslateError(
    'invalid_data',
    `${checked.path}, written by "${author()}", does not fit the schema: ${checked.reason}. Write a value that fits, or read it without the schema.`,
    { details: { path: checked.path, author: author() } },
  );
}

/** Checks a stored value on its way to a reader. */
export function decode<T>(value: Json, name: string, schema: Schema<T> | undefined, author: () => string): Frozen<T> {
  // Without a schema, T is the caller's own claim about what is stored.
  if (!schema) return value as Frozen<T>;
  const output = outputOf(value, name, schema, author);
  freezeOutput(output);
  return output;
}

/** A list's item or a map's entry. It is the same object in each reading until it changes. */
interface Stored {
  readonly value: Json;
  readonly client: number;
}

export type Decoder<T> = (stored: Stored, name: () => string) => Frozen<T>;

/** Decodes the items of one handle, each once, so that reading again after one change checks one item. */
export function decoderOf<T>(schema: Schema<T>, source: { authorOf(client: number): string }): Decoder<T> {
  const outputs = new WeakMap<Stored, Frozen<T>>();
  return (stored, name) => {
    const known = outputs.get(stored);
    if (known !== undefined) return known;
    const output = outputOf(stored.value, name(), schema, () => source.authorOf(stored.client));
    if (freezeOutput(output)) outputs.set(stored, output);
    return output;
  };
}
