import { z } from 'zod';
import { INPUT_LIMITS } from '../limits.js';
import { kindSchema, memberSchema, nameSchema, partitionSchema, roleSchema } from '../names.js';
import { nothing, type Operation } from './operation.js';

/** How long a new token lasts. Without it, the token lasts until it is revoked. */
const ttlMs = z.int().positive().max(INPUT_LIMITS.tokenMs).optional();

export const newMemberSchema = z.strictObject({
  name: nameSchema,
  role: roleSchema.default('editor'),
  kind: kindSchema.default('agent'),
  ttlMs,
});

const tokenInfoSchema = z.object({
  id: z.string(),
  member: nameSchema,
  createdAt: z.number(),
  expiresAt: z.number().nullable(),
});

/** A token is shown once: it is null when a request is answered a second time. */
export const newTokenSchema = tokenInfoSchema.extend({ token: z.string().nullable() });

export type TokenInfo = Readonly<z.infer<typeof tokenInfoSchema>>;

const teamChange = z.strictObject({ team: nameSchema, members: z.array(nameSchema) });

export const accessOperations = {
  'member.add': {
    summary: 'Add a member, with its first token.',
    access: 'owner',
    effect: 'write',
    mintsTokens: true,
    input: newMemberSchema,
    output: newTokenSchema,
  },
  'member.setRole': {
    summary: "Change a member's role, on its live connections too.",
    access: 'owner',
    effect: 'write',
    input: z.strictObject({ name: nameSchema, role: roleSchema }),
    output: nothing,
  },
  'member.remove': {
    summary: 'Remove a member, with its tokens and its private partition.',
    access: 'owner',
    effect: 'write',
    input: z.strictObject({ name: nameSchema }),
    output: nothing,
  },
  'member.self': {
    summary: 'Say who you are, and which partitions you may read and write.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({
      workspace: z.string(),
      name: z.string(),
      role: roleSchema,
      kind: kindSchema,
      partitions: z.array(z.object({ name: partitionSchema, writable: z.boolean() })),
    }),
  },
  'member.list': {
    summary: 'List the members.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ members: z.array(memberSchema) }),
  },
  'team.add': {
    summary: 'Add members to a team, which is created if it is missing.',
    access: 'owner',
    effect: 'write',
    input: teamChange,
    output: nothing,
  },
  'team.remove': {
    summary: 'Take members out of a team.',
    access: 'owner',
    effect: 'write',
    input: teamChange,
    output: nothing,
  },
  'team.delete': {
    summary: 'Delete a team and its partition.',
    access: 'owner',
    effect: 'write',
    input: z.strictObject({ team: nameSchema }),
    output: nothing,
  },
  'team.list': {
    summary: 'List the teams that the caller may read, with their members.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ teams: z.array(z.object({ name: nameSchema, members: z.array(nameSchema) })) }),
  },
  'token.create': {
    summary: 'Make another token for a member. Only that member and the admin key may.',
    access: 'member',
    effect: 'write',
    mintsTokens: true,
    input: z.strictObject({ member: nameSchema, ttlMs }),
    output: newTokenSchema,
  },
  'token.list': {
    summary: "List tokens by id. Owners see everyone's, and other members their own.",
    access: 'member',
    effect: 'read',
    input: z.strictObject({ member: nameSchema.optional() }),
    output: z.object({ tokens: z.array(tokenInfoSchema) }),
  },
  'token.revoke': {
    summary: 'Revoke a token by its id, and close its connections.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({ id: z.string() }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;
