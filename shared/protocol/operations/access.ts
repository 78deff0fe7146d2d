import { z } from 'zod';
import { atMost } from '../../base/limits.js';
import { kindSchema, memberSchema, nameSchema, partitionSchema, roleSchema } from '../../base/names.js';
import { memberReads, memberWrites, nothing, type Operation, ownerWrites, textUpTo } from '../operation.js';

/** How long a new token lasts. Without it, the token lasts until it is revoked. */
const ttlMs = z
  .int()
  .positive()
  .max(...atMost('tokenMs'))
  .optional();

const displayName = textUpTo('displayNameLength');

export const newMemberSchema = z.strictObject({
  name: nameSchema,
  role: roleSchema.default('editor'),
  kind: kindSchema.default('agent'),
  displayName: displayName.optional().describe('What people call it, in any script.'),
  ttlMs,
});

const tokenInfoSchema = z.object({
  id: z.string(),
  member: nameSchema,
  createdAt: z.number(),
  expiresAt: z.number().nullable(),
}) satisfies z.ZodType<TokenInfo>;

/** A token is shown once: it is null when a request is answered a second time. */
export const newTokenSchema = tokenInfoSchema.extend({ token: z.string().nullable() });

/** What is known of a token, without its secret. */
export type TokenInfo = {
  /** Names the token in `token.revoke`. It is no secret. */
  readonly id: string;
  /** The member that the token acts as. */
  readonly member: string;
  /** When it was made, in milliseconds since 1970. */
  readonly createdAt: number;
  /** When it stops working, or null if it lasts until it is revoked. */
  readonly expiresAt: number | null;
};

const teamChange = z.strictObject({ team: nameSchema, members: z.array(nameSchema) });

export const accessOperations = {
  'member.add': {
    summary: 'Add a member, with its first token.',
    ...ownerWrites,
    mintsTokens: true,
    input: newMemberSchema,
    output: newTokenSchema,
  },
  'member.setRole': {
    summary: "Change a member's role, on its live connections too.",
    ...ownerWrites,
    input: z.strictObject({ name: nameSchema, role: roleSchema }),
    output: nothing,
  },
  'member.setDisplayName': {
    summary: "Change what people call a member. One that looks like another's is followed by the member's name.",
    ...ownerWrites,
    input: z.strictObject({
      name: nameSchema,
      displayName: displayName.nullable().describe('With null, it has none.'),
    }),
    output: z.object({ member: memberSchema }),
  },
  'member.remove': {
    summary: 'Remove a member, with its tokens and its private partition.',
    ...ownerWrites,
    input: z.strictObject({ name: nameSchema }),
    output: nothing,
  },
  'member.self': {
    summary: 'Say who you are, and which partitions you may read and write.',
    ...memberReads,
    input: nothing,
    output: z.object({
      workspace: z.string(),
      name: z.string(),
      role: roleSchema,
      kind: kindSchema,
      displayName: z.string().optional(),
      partitions: z.array(z.object({ name: partitionSchema, writable: z.boolean() })),
    }),
  },
  'member.list': {
    summary: 'List the members.',
    ...memberReads,
    input: nothing,
    output: z.object({ members: z.array(memberSchema) }),
  },
  'team.add': {
    summary: 'Add members to a team, which is created if it is missing.',
    ...ownerWrites,
    input: teamChange,
    output: nothing,
  },
  'team.remove': {
    summary: 'Take members out of a team.',
    ...ownerWrites,
    input: teamChange,
    output: nothing,
  },
  'team.delete': {
    summary: 'Delete a team and its partition.',
    ...ownerWrites,
    input: z.strictObject({ team: nameSchema }),
    output: nothing,
  },
  'team.list': {
    summary: 'List the teams that the caller may read, with their members.',
    ...memberReads,
    input: z.strictObject({
      all: z.boolean().optional().describe('For an owner: also the teams that it is not in.'),
    }),
    output: z.object({ teams: z.array(z.object({ name: nameSchema, members: z.array(nameSchema) })) }),
  },
  'token.create': {
    summary: 'Make another token for a member. Only that member and the admin key may.',
    ...memberWrites,
    mintsTokens: true,
    input: z.strictObject({ member: nameSchema, ttlMs }),
    output: newTokenSchema,
  },
  'token.list': {
    summary: "List tokens by id. Owners see everyone's, and other members their own.",
    ...memberReads,
    input: z.strictObject({ member: nameSchema.optional() }),
    output: z.object({ tokens: z.array(tokenInfoSchema) }),
  },
  'token.setExpiry': {
    summary: 'Change when a token that still works will expire, on its live connections too.',
    ...ownerWrites,
    input: z.strictObject({
      id: z.string(),
      ttlMs: ttlMs.unwrap().nullable().describe('How long it lasts from now. With null, until it is revoked.'),
    }),
    output: tokenInfoSchema,
  },
  'token.revoke': {
    summary: 'Revoke a token by its id, and close its connections.',
    ...memberWrites,
    input: z.strictObject({ id: z.string() }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;
