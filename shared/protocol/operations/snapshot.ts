import { z } from 'zod';
import { nameSchema } from '../../base/names.js';
import { adminReads, adminWrites, type Operation } from '../operation.js';
import { SNAPSHOT_STREAM } from '../snapshot-stream.js';

/** The files of a snapshot folder, each by its path inside the folder. */
const filesSchema = z.array(z.strictObject({ path: z.string(), base64: z.string() }));

export const snapshotOperations = {
  'workspace.snapshot': {
    summary: `Give the whole workspace at one revision, without tokens, as the files of a snapshot folder. Accept ${SNAPSHOT_STREAM} to get a stream of any size.`,
    ...adminReads,
    input: z.strictObject({
      /** With false, private and team partitions are left out, with their rosters and authorship. */
      private: z.boolean().default(true),
      /** Adds the log. */
      history: z.boolean().default(false),
    }),
    output: z.object({
      /** The revision that it holds. */
      at: z.number(),
      files: filesSchema,
    }),
  },
} as const satisfies Record<string, Operation>;

export const loadOperations = {
  'workspace.load': {
    summary: `Check a snapshot and make a new workspace of it, with its members and no tokens. A body of the type ${SNAPSHOT_STREAM} may have any size.`,
    ...adminWrites,
    input: z.strictObject({
      files: filesSchema,
      /** By default, the name that the workspace had. */
      name: nameSchema.optional(),
    }),
    output: z.object({ name: nameSchema, epoch: z.string(), revision: z.number() }),
  },
} as const satisfies Record<string, Operation>;
