import { z } from 'zod';
import { nameSchema } from '../names.js';
import { newMemberSchema, newTokenSchema } from './access.js';
import { byName, nothing, type Operation } from './operation.js';
import { partitionStateSchema } from './state.js';

const settings = {
  /** Only a human may approve a section. */
  humanApproval: z.boolean().optional(),
};

const workspaceInfoSchema = z.object({
  name: nameSchema,
  epoch: z.string(),
  revision: z.number(),
  createdAt: z.number(),
  updatedAt: z.number(),
});

export type WorkspaceInfo = Readonly<z.infer<typeof workspaceInfoSchema>>;

export const workspaceOperations = {
  'workspace.head': {
    summary: "Give the workspace's latest revision.",
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ epoch: z.string() }),
  },
  'workspace.configure': {
    summary: "Change the workspace's settings.",
    access: 'owner',
    effect: 'write',
    input: z.strictObject(settings),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;

/** These act on the server as a whole, not inside one workspace. */
export const registryOperations = {
  'workspace.create': {
    summary: 'Create a workspace, with its members, teams and initial shared state, all or nothing.',
    access: 'admin',
    effect: 'write',
    mintsTokens: true,
    input: z.strictObject({
      name: nameSchema,
      members: z.array(newMemberSchema).default([]),
      teams: byName(z.array(nameSchema).readonly()).default({}),
      state: partitionStateSchema.partial().default({}),
      topic: z.string().optional(),
      ...settings,
      /** Leave a workspace of this name as it is, instead of failing. */
      ifMissing: z.boolean().default(false),
    }),
    output: z.object({ created: z.boolean(), epoch: z.string(), tokens: z.array(newTokenSchema) }),
  },
  'workspace.list': {
    summary: 'List the workspaces.',
    access: 'admin',
    effect: 'read',
    input: nothing,
    output: z.object({ workspaces: z.array(workspaceInfoSchema) }),
  },
  'workspace.delete': {
    summary: 'Delete a workspace with all its history, and close its connections.',
    access: 'admin',
    effect: 'write',
    input: z.strictObject({ name: nameSchema }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;
