// This file loads no zod, so the admin client, and every command that is built on it, starts without it.

import { CoslateError } from '../base/errors.js';
import { INPUT_LIMITS } from '../base/limits.js';
import { PARTITION } from '../base/name-rule.js';

/** What was read, and when: a context, or a revision with or without paths. */
export type Condition = {
  /** The revision at which it was read. */
  readonly revision: number;
  /** The paths that were read, such as `shared:notes`. By default, all that the member may read. */
  readonly reads?: readonly string[] | undefined;
};

export const PATH_RULE = 'a path is a partition, or a partition and a name, such as "shared:notes"';

/** A path names some state: `shared` is a partition, `shared:notes` a name in it, and `shared:prefs/tone` a map's key. */
export const isPath = (path: unknown): path is string =>
  typeof path === 'string' && PARTITION.test(path.split(':', 1)[0] ?? '');

const unreadable = (reason: string): CoslateError =>
  new CoslateError(
    'invalid_input',
    `Cannot tell what was read (${reason}). Give a context, a revision, or { revision, reads }.`,
  );

/** Takes from a context, or any other condition, just what is sent. It accepts what `conditionSchema` does. */
export function conditionOf(given: unknown): Condition | undefined {
  if (given === undefined) return undefined;
  const { revision, reads }: { revision?: unknown; reads?: unknown } =
    typeof given === 'object' && given !== null ? given : { revision: given };
  if (typeof revision !== 'number' || !Number.isSafeInteger(revision) || revision < 0)
    throw unreadable('a revision is a whole number from 0');
  if (reads === undefined) return { revision };
  if (!Array.isArray(reads) || reads.length > INPUT_LIMITS.listLength)
    throw unreadable(`reads is a list of at most ${INPUT_LIMITS.listLength} paths`);
  const paths: unknown[] = [...reads];
  if (!paths.every(isPath)) throw unreadable(PATH_RULE);
  return { revision, reads: paths };
}

/** As an HTTP header: the revision, then `;` and the paths, each percent-encoded, with commas between. */
export const conditionHeader = ({ revision, reads }: Condition): string =>
  reads ? `${revision};${reads.map((path) => encodeURIComponent(path.toWellFormed())).join(',')}` : `${revision}`;
