import { z } from 'zod';
import { CoslateError } from '../base/errors.js';
import { type Condition, isPath, PATH_RULE } from './given-condition.js';
import { listUpTo } from './operation.js';

export const pathSchema = z.string().refine((path): boolean => isPath(path), PATH_RULE);

export const conditionSchema = z.object({
  revision: z.int().nonnegative(),
  reads: listUpTo(pathSchema, 'listLength').optional(),
});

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
