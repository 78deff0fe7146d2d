import { z } from 'zod';
import type { Context } from '../operations/context.js';
import type { Directory, Table } from '../workspace/directory.js';

export const REWINDINGS = 'rewindings/';

/** A restore or a revert. What it undid must not be undone again, which would bring deleted text back twice. */
export const rewindingSchema = z.strictObject({
  revision: z.int().positive(),
  by: z.string(),
  /** It undid changes after `since` and up to `upTo`: one member's, or for a restore everyone's. */
  since: z.int().nonnegative(),
  upTo: z.int().nonnegative(),
  member: z.string().optional(),
});

export type Rewinding = Readonly<z.infer<typeof rewindingSchema>>;

/** By revision. */
const rewindings = (directory: Directory, partition: string): Table<Rewinding> =>
  directory.table(REWINDINGS + partition);

export const rewindingsOf = ({ directory }: Context, partition: string): Rewinding[] =>
  [...rewindings(directory, partition).entries()].map(([, one]) => one);

export function recordRewinding(context: Context, partition: string, what: Omit<Rewinding, 'revision' | 'by'>): void {
  const revision = context.workspace.contents.nextRevision;
  rewindings(context.directory, partition).set(`${revision}`, { ...what, revision, by: context.caller.name });
}
