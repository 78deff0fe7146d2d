import { z } from 'zod';
import { atMost, INPUT_LIMITS } from '../../base/limits.js';
import { nameSchema } from '../../base/names.js';
import { conditionSchema } from '../condition.js';
import {
  adminReads,
  adminWrites,
  byName,
  countUpTo,
  memberReads,
  nothing,
  type Operation,
  ownerWrites,
} from '../operation.js';
import { newMemberSchema, newTokenSchema } from './access.js';
import { partitionStateSchema } from './handles.js';

/** The core only passes these on, each to the feature that has a hook for it. */
const settings = z.strictObject({
  topic: z.string().optional(),
  /** Only a human may approve. */
  humanApproval: z.boolean().optional(),
});

export type Settings = z.infer<typeof settings>;

export const namePart = z
  .string()
  .max(INPUT_LIMITS.nameLength)
  .regex(/^[\w.-]*$/, 'a name has only letters, digits, "_", "." and "-"');

const workspaceInfoSchema = z.object({
  name: nameSchema,
  /** A random id, which tells it from an earlier workspace of the same name. */
  epoch: z.string(),
  /** The number of its latest commit. */
  revision: z.number(),
  /** When it was created, in milliseconds since 1970. */
  createdAt: z.number(),
  /** When its latest commit was made. */
  updatedAt: z.number(),
});

/** A workspace, as the admin client lists it. */
export type WorkspaceInfo = Readonly<z.infer<typeof workspaceInfoSchema>>;

export const workspaceOperations = {
  'workspace.head': {
    summary: "Give the workspace's latest revision.",
    ...memberReads,
    input: nothing,
    output: z.object({ epoch: z.string() }),
  },
  'workspace.configure': {
    summary: "Change the workspace's settings.",
    ...ownerWrites,
    input: settings.omit({ topic: true }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;

export const waitOperations = {
  'workspace.wait': {
    summary: 'Wait until something that you may read has changed. Pass "next" as "since" the next time.',
    ...memberReads,
    input: z.strictObject({
      since: conditionSchema.shape.revision.optional().describe('The revision that you read. By default, now.'),
      paths: conditionSchema.shape.reads.describe('Only this state, such as "shared:notes" or "team/editors".'),
      own: z.boolean().default(true).describe('Whether your own changes count.'),
      timeoutMs: z
        .int()
        .min(0)
        .max(...atMost('waitMs'))
        .default(25_000),
    }),
    output: z.object({
      changed: z.array(z.string()).describe('The paths that changed. It is empty if the time ran out.'),
      next: z.int(),
    }),
  },
} as const satisfies Record<string, Operation>;

/** These act on the server as a whole, not inside one workspace. */
export const registryOperations = {
  'workspace.create': {
    summary: 'Create a workspace, with its members, teams and initial shared state, all or nothing.',
    ...adminWrites,
    mintsTokens: true,
    input: z.strictObject({
      name: nameSchema,
      members: z.array(newMemberSchema).default([]),
      teams: byName(z.array(nameSchema).readonly()).default({}),
      state: partitionStateSchema.partial().default({}),
      ...settings.shape,
      /** Leave a workspace of this name as it is, instead of failing. */
      ifMissing: z.boolean().default(false),
    }),
    output: z.object({ created: z.boolean(), epoch: z.string(), tokens: z.array(newTokenSchema) }),
  },
  'workspace.list': {
    summary: 'List the workspaces by name: all, or with "limit" a page. Pass "next" as "after" until it is null.',
    ...adminReads,
    input: z.strictObject({
      after: namePart.optional(),
      /** Only names that begin with this, in any case. */
      prefix: namePart.optional(),
      limit: countUpTo('pageLength').optional(),
    }),
    output: z.object({ workspaces: z.array(workspaceInfoSchema), next: z.string().nullable() }),
  },
  'workspace.delete': {
    summary: 'Delete a workspace with all its history, and close its connections.',
    ...adminWrites,
    input: z.strictObject({ name: nameSchema }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;
