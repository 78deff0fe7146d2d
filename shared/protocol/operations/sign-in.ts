import { z } from 'zod';
import { kindSchema, memberSchema, nameSchema, roleSchema } from '../../base/names.js';
import { nothing, type Operation, ownerReads, ownerWrites, textUpTo } from '../operation.js';

const subject = z.string().min(1).describe('The claim "sub" of its JWTs.');

/** For members who sign in with a JWT. */
export const signInOperations = {
  'member.enroll': {
    summary: 'Add the member that the JWTs of a subject stand for, even a removed one. One that exists stays as it is.',
    ...ownerWrites,
    input: z.strictObject({
      subject,
      role: roleSchema.default('editor'),
      kind: kindSchema.default('human'),
      displayName: textUpTo('displayNameLength').optional(),
    }),
    output: z.object({ member: memberSchema }),
  },
  'member.find': {
    summary: 'Give the member that the JWTs of a subject stand for, or null.',
    ...ownerReads,
    input: z.strictObject({ subject }),
    output: z.object({ member: memberSchema.nullable() }),
  },
  'member.listRemoved': {
    summary: 'List the removed members whose JWTs cannot join again.',
    ...ownerReads,
    input: nothing,
    output: z.object({ names: z.array(nameSchema) }),
  },
  'member.allow': {
    summary: 'Let a removed member join again with a JWT.',
    ...ownerWrites,
    input: z.strictObject({ name: nameSchema }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;
