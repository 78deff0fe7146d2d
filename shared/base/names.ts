import { z } from 'zod';
import { CoslateError, quote } from './errors.js';
import { INPUT_LIMITS } from './limits.js';
import { LEDGER, NAME_RULE, PARTITION, WHOLE_NAME } from './name-rule.js';

export { ADMIN, checkName, LEDGER } from './name-rule.js';

export const nameSchema = z.string().regex(WHOLE_NAME, NAME_RULE);

export const partitionSchema = z
  .string()
  .regex(PARTITION, 'use "shared", "ledger", "team/<name>" or "private/<member>"');

const MAX_KEY_LENGTH = INPUT_LIMITS.keyLength;
const KEY_RULE = `use a well-formed string of at most ${MAX_KEY_LENGTH} characters (keyLength)`;

/** The name of a value, counter, list, map or text, or a key in a map. */
export const keySchema = z
  .string()
  .max(MAX_KEY_LENGTH, KEY_RULE)
  .refine((key) => key.isWellFormed(), KEY_RULE);

export const roleSchema = z.enum(['owner', 'editor', 'commenter', 'viewer']);
export const kindSchema = z.enum(['agent', 'human']);
/**
 * A viewer writes only its private partition. A commenter also comments and suggests wherever it reads. An editor also
 * writes shared partitions, and an owner also manages members.
 */
export type Role = z.infer<typeof roleSchema>;
/** Whether a member is a program or a person. A machine can keep an event, such as approving, for humans. */
export type MemberKind = z.infer<typeof kindSchema>;

export const memberSchema = z.object({
  name: nameSchema,
  role: roleSchema,
  kind: kindSchema,
  displayName: z.string().optional(),
});
/**
 * An agent or a human in a workspace. Its `name` is unique there, and is the author of all that it writes. Its
 * `displayName`, if it has one, is what people call it. The server sees to it that no other member's looks the same.
 */
export type Member = Readonly<z.infer<typeof memberSchema>>;

/** What others may know of a member. */
export const publicMember = ({ name, role, kind, displayName }: Member): Member =>
  displayName === undefined ? { name, role, kind } : { name, role, kind, displayName };

// Rights are lists of who has them, so a role that a release does not know has none.
const EDITING: readonly Role[] = ['owner', 'editor'];
const ANNOTATING: readonly Role[] = [...EDITING, 'commenter'];

/** Whether a member may change content outside its private partition. */
export const mayEdit = ({ role }: Pick<Member, 'role'>): boolean => EDITING.includes(role);
/** Whether a member may comment and suggest outside its private partition. */
export const mayAnnotate = ({ role }: Pick<Member, 'role'>): boolean => ANNOTATING.includes(role);

/** The author of what the server writes by itself, such as an article becoming complete. */
export const SERVER = '@server';

export const SHARED = 'shared';
export const teamPartition = (team: string): string => `team/${team}`;
export const privatePartition = (member: string): string => `private/${member}`;

export function checkKey(key: string, what: string): string {
  if (typeof key === 'string' && key.length <= MAX_KEY_LENGTH && key.isWellFormed()) return key;
  throw new CoslateError('invalid_input', `${quote(String(key))} is not a valid ${what}: ${KEY_RULE}.`);
}

/** One answer for a partition that is missing and for one that the member may not read. */
export function noSuchPartition(name: string): CoslateError {
  return new CoslateError('not_found', `There is no partition ${quote(name)} that you may read.`);
}

/** Refuses a write to an earlier partition of this name. */
export function startedAnew(name: string): CoslateError {
  return new CoslateError('stale', `"${name}" was started anew after this write was made. Make the write again.`);
}

export function readOnlyPartition(name: string): CoslateError {
  const reason =
    name === LEDGER
      ? 'only the server writes it'
      : 'a viewer writes only its private partition, and a commenter only adds comments and suggestions elsewhere. Ask an owner for the editor role';
  return new CoslateError('forbidden', `You may not write ${quote(name)}: ${reason}.`);
}
