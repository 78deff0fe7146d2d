import { z } from 'zod';
import { isObject, type Json, keysOf } from '../base/json.js';
import { atMost, type INPUT_LIMITS } from '../base/limits.js';
import { keySchema } from '../base/names.js';

export interface Operation {
  readonly summary: string;
  /** The least that a caller must be. The admin key passes every test; partitions add their own checks. */
  readonly access: 'member' | 'editor' | 'owner' | 'admin';
  /** A write is done once per id. A read is simply answered again, and so is a change that is harmless to repeat. */
  readonly effect: 'read' | 'write' | 'repeatable';
  /** It writes only comments or suggestions, so a commenter may run it on a partition that it cannot write. */
  readonly annotates?: boolean;
  /** The output holds new tokens, in fields named `token` or `secret`. A stored answer has null there. */
  readonly mintsTokens?: boolean;
  /** It may be a step of `workspace.batch`. Its handler must answer at once, and not use the commit's revision. */
  readonly batchable?: boolean;
  /** A field of the input that a replica fills in from its state. A retry under the same id may differ in it. */
  readonly incidental?: string;
  readonly input: z.ZodType;
  readonly output: z.ZodType;
}

// The usual pairs of `access` and `effect`.
export const memberReads = { access: 'member', effect: 'read' } as const;
export const memberWrites = { access: 'member', effect: 'write' } as const;
export const memberAnnotates = { ...memberWrites, annotates: true } as const;
export const editorWrites = { access: 'editor', effect: 'write' } as const;
export const ownerReads = { access: 'owner', effect: 'read' } as const;
export const ownerWrites = { access: 'owner', effect: 'write' } as const;
export const adminReads = { access: 'admin', effect: 'read' } as const;
export const adminWrites = { access: 'admin', effect: 'write' } as const;

/** The type of an object with these fields. Their comments reach the declarations, unlike those inside `z.object`. */
export type ObjectOf<Fields extends z.ZodRawShape> = Readonly<z.output<z.ZodObject<Fields>>>;

export const nothing = z.strictObject({});

type Limit = keyof typeof INPUT_LIMITS;

/** A whole number from 1 to a limit. As with the next two, the error for too much names that limit. */
export const countUpTo = (limit: Limit): z.ZodInt =>
  z
    .int()
    .min(1)
    .max(...atMost(limit));
export const textUpTo = (limit: Limit): z.ZodString => z.string().max(...atMost(limit));
export const listUpTo = <T extends z.ZodType>(item: T, limit: Limit): z.ZodReadonly<z.ZodArray<T>> =>
  z
    .array(item)
    .max(...atMost(limit))
    .readonly();

/**
 * Any JSON, passed on untouched: zod's own JSON and record schemas drop a key named `__proto__`.
 * The cast holds because requests arrive as JSON text, and handles check a value again before they write it.
 */
export const jsonSchema = z.unknown() as z.ZodType<Json>;

/** For each schema that `byName` has made, that of its entries. */
export const entrySchemas = new WeakMap<object, z.ZodType>();

/** An object whose keys are the user's own, passed on untouched. */
export function byName<T>(entry: z.ZodType<T>): z.ZodType<Readonly<Record<string, T>>, Readonly<Record<string, T>>> {
  const checked = z.unknown().superRefine((value, context) => {
    if (!isObject(value)) return context.addIssue('expected an object');
    for (const key of keysOf(value)) {
      const child: unknown = Reflect.get(value, key);
      const [issue] = (keySchema.safeParse(key).error ?? entry.safeParse(child).error)?.issues ?? [];
      if (issue) return context.addIssue({ code: 'custom', message: issue.message, path: [key, ...issue.path] });
    }
  });
  const meta = {
    type: 'object',
    // A getter, so that only what asks for a JSON Schema pays for one.
    get additionalProperties() {
      const { $schema: _dialect, readOnly: _frozen, ...schema } = z.toJSONSchema(entry);
      return schema;
    },
  };
  const schema = checked.meta(meta);
  entrySchemas.set(schema, entry);
  // The refinement has checked every entry.
  return schema as z.ZodType<Readonly<Record<string, T>>, Readonly<Record<string, T>>>;
}
