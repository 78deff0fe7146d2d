import { z } from 'zod';
import { keySchema, nameSchema, partitionSchema } from '../names.js';
import { newTokenSchema } from './access.js';
import { authorSchema, checkpointNameSchema, momentSchema, pointSchema } from './history.js';
import { nothing, type Operation } from './operation.js';

const checkpointSchema = momentSchema.extend({ name: z.string(), author: z.string() });
/** `revision` is the one that it stands for, and `time` is when it was made. */
export type CheckpointInfo = Readonly<z.infer<typeof checkpointSchema>>;

const partition = partitionSchema.default('shared');
/** The roots that changed, such as `text:notes`, and the machines that moved. */
const rewound = { changed: z.array(z.string()).readonly(), machines: z.array(z.string()).readonly() };

export const rewindOperations = {
  'checkpoint.create': {
    summary: 'Name the present revision, and keep it readable through any pruning.',
    access: 'editor',
    effect: 'write',
    input: z.strictObject({ name: checkpointNameSchema }),
    output: z.object({ checkpoint: checkpointSchema }),
  },
  'checkpoint.list': {
    summary: 'List the checkpoints, oldest first.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ checkpoints: z.array(checkpointSchema).readonly() }),
  },
  'checkpoint.delete': {
    summary: 'Delete a checkpoint, so that pruning may drop what it kept.',
    access: 'owner',
    effect: 'write',
    input: z.strictObject({ name: keySchema }),
    output: nothing,
  },
  'history.restore': {
    summary: "Bring a partition's content back to a point, as a new commit. For owners, or on one's own partition.",
    access: 'member',
    effect: 'write',
    input: z.strictObject({ to: pointSchema, partition }),
    output: z.object(rewound),
  },
  'history.revert': {
    summary: "Undo one member's changes to a partition since a point, and keep everyone else's.",
    access: 'member',
    effect: 'write',
    input: z.strictObject({ member: authorSchema, since: pointSchema, partition }),
    output: z.object(rewound),
  },
  'history.prune': {
    summary: 'Drop the history before a point, for good. Checkpoints stay readable.',
    access: 'admin',
    effect: 'write',
    input: z.strictObject({ before: pointSchema }),
    output: z.object({ earliest: z.number() }),
  },
  'partition.purge': {
    summary: 'Rebuild a partition from its present content, and erase its history and all that was deleted from it.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({ partition: partitionSchema }),
    output: z.object({ purged: z.array(z.string()).readonly() }),
  },
} as const satisfies Record<string, Operation>;

export const forkOperations = {
  'workspace.fork': {
    summary: 'Make a new workspace from another as it was at a point, with its present members and new tokens.',
    access: 'admin',
    effect: 'write',
    mintsTokens: true,
    input: z.strictObject({
      from: nameSchema,
      name: nameSchema,
      at: pointSchema.optional(),
      /** With false, private and team partitions start empty. */
      private: z.boolean().default(true),
    }),
    output: z.object({ epoch: z.string(), at: momentSchema, tokens: z.array(newTokenSchema) }),
  },
} as const satisfies Record<string, Operation>;
