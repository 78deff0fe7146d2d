import { z } from 'zod';
import { keySchema, nameSchema, partitionSchema } from '../../base/names.js';
import {
  adminWrites,
  editorWrites,
  memberReads,
  memberWrites,
  nothing,
  type Operation,
  ownerWrites,
} from '../operation.js';
import { newTokenSchema } from './access.js';
import { authorSchema, checkpointNameSchema, momentSchema, pointSchema } from './history.js';

const checkpointSchema = momentSchema.extend({ name: z.string(), author: z.string() });
/** A checkpoint, which is a name for `revision`. `author` made it at `time`, in milliseconds since 1970. */
export type CheckpointInfo = Readonly<z.infer<typeof checkpointSchema>>;

const partition = partitionSchema.default('shared');
const names = z.array(z.string()).readonly();
const rewound = {
  changed: names.describe(
    'What changed, such as "value:tone". A document is "text:<its present path>" for its text, and "document:<its present path>" for anything else.',
  ),
  machines: names.describe('The machines that moved.'),
  approvals: names.optional().describe('The texts whose approvals changed, if any did.'),
  versions: names.optional().describe('The texts whose saved versions changed, if any did.'),
  tasks: z.boolean().optional().describe('If tasks were asked for, whether any changed.'),
};
const tasks = z.boolean().optional().describe('Take tasks back too, so that finished work may run again.');
const tasksAreShared = [
  (input: { partition: string; tasks?: boolean | undefined }) => !input.tasks || input.partition === 'shared',
  'tasks go back only together with "shared"',
] as const;

export const rewindOperations = {
  'checkpoint.create': {
    summary: 'Name the present revision, and keep it readable through any pruning.',
    ...editorWrites,
    input: z.strictObject({ name: checkpointNameSchema }),
    output: z.object({ checkpoint: checkpointSchema }),
  },
  'checkpoint.list': {
    summary: 'List the checkpoints, oldest first.',
    ...memberReads,
    input: nothing,
    output: z.object({ checkpoints: z.array(checkpointSchema).readonly() }),
  },
  'checkpoint.delete': {
    summary: 'Delete a checkpoint, so that pruning may drop what it kept.',
    ...ownerWrites,
    input: z.strictObject({ name: keySchema }),
    output: nothing,
  },
  'history.restore': {
    summary: "Bring a partition's content back to a point, as a new commit. For owners, or on one's own partition.",
    ...memberWrites,
    input: z.strictObject({ to: pointSchema, partition, tasks }).refine(...tasksAreShared),
    output: z.object(rewound),
  },
  'history.revert': {
    summary: "Undo one member's changes to a partition since a point, and keep everyone else's.",
    ...memberWrites,
    input: z.strictObject({ member: authorSchema, since: pointSchema, partition, tasks }).refine(...tasksAreShared),
    output: z.object(rewound),
  },
  'history.prune': {
    summary: 'Drop the history before a point, for good. Checkpoints stay readable.',
    ...adminWrites,
    input: z.strictObject({ before: pointSchema }),
    output: z.object({ earliest: z.number() }),
  },
  'partition.purge': {
    summary: 'Rebuild a partition from its present content, and erase its history and all that was deleted from it.',
    ...memberWrites,
    input: z.strictObject({
      partition: partitionSchema,
      oldPaths: z.boolean().optional().describe('Also erase the first paths of renamed documents, which get new ids.'),
    }),
    output: z.object({ purged: z.array(z.string()).readonly() }),
  },
} as const satisfies Record<string, Operation>;

export const forkOperations = {
  'workspace.fork': {
    summary: 'Make a new workspace from another as it was at a point, with its present members and new tokens.',
    ...adminWrites,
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
