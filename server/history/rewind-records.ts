import { z } from 'zod';
import type { Context } from '../dispatch/context.js';
import type { Directory, Table } from '../engine/contents/directory.js';

export const REWIND_RECORDS = 'rewindings/';

/** A restore or a revert. What it undid must not be undone again, which would bring deleted text back twice. */
export const rewindRecordSchema = z.strictObject({
  revision: z.int().positive(),
  by: z.string(),
  /** It undid changes after `since` and up to `upTo`: one member's, or for a restore everyone's. */
  since: z.int().nonnegative(),
  upTo: z.int().nonnegative(),
  member: z.string().optional(),
});

export type RewindRecord = Readonly<z.infer<typeof rewindRecordSchema>>;

/** By revision. */
const recordsOf = (directory: Directory, partition: string): Table<RewindRecord> =>
  directory.table(REWIND_RECORDS + partition);

export const rewindRecordsOf = ({ directory }: Context, partition: string): RewindRecord[] =>
  [...recordsOf(directory, partition).entries()].map(([, one]) => one);

export function recordRewind(context: Context, partition: string, what: Omit<RewindRecord, 'revision' | 'by'>): void {
  const revision = context.workspace.contents.nextRevision;
  recordsOf(context.directory, partition).set(`${revision}`, { ...what, revision, by: context.caller.name });
}
