import { z } from 'zod';
import { CoslateError } from './errors.js';
import { isPath, PATH_RULE } from './given-condition.js';
import { INPUT_LIMITS } from './limits.js';

export const pathSchema = z.string().refine((path): boolean => isPath(path), PATH_RULE);

export const conditionSchema = z.object({
  revision: z.int().nonnegative(),
  reads: z.array(pathSchema).max(INPUT_LIMITS.listLength).readonly().optional(),
});

/** What was read, and when: a context, or a revision with or without paths. With no paths, it is all that may be read. */
export type Condition = Readonly<z.infer<typeof conditionSchema>>;

/** Reads what `conditionHeader` writes. */
export function conditionInHeader(header: string | undefined): Condition | undefined {
  if (header === undefined) return undefined;
  const [, revision, paths] = /^(\d+)\s*(?:;(.*))?$/.exec(header) ?? [];
  try {
    const reads = paths?.split(',').flatMap((path) => (path.trim() ? decodeURIComponent(path.trim()) : []));
    return conditionSchema.parse({ revision: Number(revision), reads });
  } catch {
    throw new CoslateError(
      'invalid_input',
      'The Coslate-If-Unchanged header must be a revision, alone or with percent-encoded paths: "12" or "12;shared:notes,shared:topic".',
    );
  }
}
