import { z } from 'zod';
import type { Json } from '../../state/json.js';
import { keySchema } from '../names.js';

export interface Operation {
  readonly summary: string;
  /** The least that a caller must be. The admin key passes every test; partitions add their own checks. */
  readonly access: 'member' | 'editor' | 'owner' | 'admin';
  /** A write is done once per id. A read is simply answered again, and so is a change that is harmless to repeat. */
  readonly effect: 'read' | 'write' | 'repeatable';
  /** The output holds new tokens, in fields named `token`. A stored answer has null there. */
  readonly mintsTokens?: boolean;
  readonly input: z.ZodType;
  readonly output: z.ZodType;
}

export const nothing = z.strictObject({});

/**
 * Any JSON, passed on untouched: zod's own JSON and record schemas drop a key named `__proto__`.
 * The cast holds because requests arrive as JSON text, and handles check a value again before they write it.
 */
export const jsonSchema = z.unknown() as z.ZodType<Json>;

/** An object whose keys are the user's own, passed on untouched. */
export function byName<T>(entry: z.ZodType<T>): z.ZodType<Readonly<Record<string, T>>, Readonly<Record<string, T>>> {
  const checked = z.unknown().superRefine((value, context) => {
    if (typeof value !== 'object' || value === null || Array.isArray(value))
      return context.addIssue('expected an object');
    for (const [key, child] of Object.entries(value)) {
      const [issue] = (keySchema.safeParse(key).error ?? entry.safeParse(child).error)?.issues ?? [];
      if (issue) context.addIssue({ code: 'custom', message: issue.message, path: [key, ...issue.path] });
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
  // The refinement has checked every entry.
  return checked.meta(meta) as z.ZodType<Readonly<Record<string, T>>, Readonly<Record<string, T>>>;
}
