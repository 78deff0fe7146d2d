import { z } from 'zod';
import { CoslateError } from './errors.js';
import { INPUT_LIMITS } from './limits.js';
import { partitionSchema } from './names.js';

// A path names some state: `shared` is a partition, `shared:notes` a name in it, and `shared:prefs/tone` a map's key.
export const pathSchema = z
  .string()
  .refine(
    (path) => partitionSchema.safeParse(path.split(':', 1)[0]).success,
    'a path is a partition, or a partition and a name, such as "shared:notes"',
  );

export const conditionSchema = z.object({
  revision: z.int().nonnegative(),
  reads: z.array(pathSchema).max(INPUT_LIMITS.listLength).readonly().optional(),
});

/** What was read, and when: a context, or a revision with or without paths. With no paths, it is all that may be read. */
export type Condition = Readonly<z.infer<typeof conditionSchema>>;

/** Takes from a context, or any other condition, just what is sent. */
export function conditionOf(given: unknown): Condition | undefined {
  if (given === undefined) return undefined;
  const parsed = conditionSchema.safeParse(typeof given === 'number' ? { revision: given } : given);
  if (parsed.success) return parsed.data;
  throw new CoslateError(
    'invalid_input',
    `Cannot tell what was read (${parsed.error.issues[0]?.message}). Give a context, a revision, or { revision, reads }.`,
  );
}

/** As an HTTP header: the revision, then `;` and the paths, each percent-encoded, with commas between. */
export const conditionHeader = ({ revision, reads }: Condition): string =>
  reads ? `${revision};${reads.map((path) => encodeURIComponent(path.toWellFormed())).join(',')}` : `${revision}`;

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
