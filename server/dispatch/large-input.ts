import { z } from 'zod';
import { factsOf, formatPath, keysOf, type Path } from '../../shared/base/json.js';
import { keySchema } from '../../shared/base/names.js';
import { argument } from '../../shared/base/schema.js';
import type { Work } from '../../shared/base/slices.js';
import { entrySchemas } from '../../shared/protocol/operation.js';

// zod cannot pause, and it goes on after a fault, which takes seconds for a million of them. So this follows a schema
// into the large arrays and objects of an input, gives zod one member at a time, and stops at the first fault.

type Schema = z.core.$ZodType;

const checksOf = ({ _zod }: Schema): z.core.$ZodCheck<never>[] => _zod.def.checks ?? [];

/** Takes anything that passes some checks, such as a length or a refinement. */
const passing = (checks: z.core.$ZodCheck<never>[]): Schema => z.unknown().clone({ type: 'unknown', checks });

/** The part of a schema that decides about an array or object. It stops at a part that has checks. */
function deciding(schema: Schema, value: object): Schema {
  if (checksOf(schema).length > 0) return schema;
  if (
    schema instanceof z.ZodOptional ||
    schema instanceof z.ZodNullable ||
    schema instanceof z.ZodDefault ||
    schema instanceof z.ZodReadonly ||
    schema instanceof z.ZodLazy
  )
    return deciding(schema.unwrap(), value);
  if (!(schema instanceof z.ZodUnion)) return schema;
  const tag = schema instanceof z.ZodDiscriminatedUnion ? schema.def.discriminator : undefined;
  const mayFit = (option: Schema): boolean =>
    tag !== undefined && option instanceof z.ZodObject
      ? z.safeParse(option.shape[tag], Reflect.get(value, tag)).success
      : !(option instanceof z.ZodString);
  const [only, ...others] = schema.options.filter(mayFit);
  return only && others.length === 0 ? deciding(only, value) : schema;
}

/** `argument` as work, for input that `readJson` has read. */
export function* largeArgument(schema: Schema, value: unknown, action: string, path: Path = []): Work<unknown> {
  const atOnce = (by: Schema, part: unknown, at = path): unknown => {
    const parsed = z.safeParse(by, part);
    return parsed.success ? parsed.data : argument(by, part, action, formatPath('', at));
  };
  yield;
  if (typeof value !== 'object' || value === null || !factsOf(value)) return atOnce(schema, value);
  const inner = deciding(schema, value);
  const checks = checksOf(inner);
  const member = (by: Schema, key: string | number): Work<unknown> =>
    largeArgument(by, Reflect.get(value, key), action, [...path, key]);

  if (Array.isArray(value)) {
    if (!(inner instanceof z.ZodArray)) return atOnce(schema, value);
    atOnce(passing(checks.filter(({ _zod }) => _zod.def.check === 'max_length')), value);
    const items: unknown[] = [];
    for (const index of value.keys()) items.push(yield* member(inner.element, index));
    return atOnce(passing(checks), items);
  }
  const entry = entrySchemas.get(inner);
  if (entry) {
    for (const key of keysOf(value)) {
      atOnce(keySchema, key, [...path, key]);
      yield* member(entry, key);
    }
    return value;
  }
  if (!(inner instanceof z.ZodObject)) return atOnce(schema, value);
  const large = Object.keys(inner.shape).filter((key) => factsOf(Reflect.get(value, key)));
  const unchecked = Object.fromEntries(large.map((key) => [key, z.unknown()]));
  const output = Object(
    atOnce(inner.clone({ ...inner.def, shape: { ...inner.shape, ...unchecked }, checks: [] }), value),
  );
  for (const key of large) output[key] = yield* member(inner.shape[key], key);
  return atOnce(passing(checks), output);
}
