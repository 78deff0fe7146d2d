import { z } from 'zod';
import { CoslateError, quote } from './errors.js';
import { INPUT_LIMITS } from './limits.js';
import { NAME_RULE, PARTITION, WHOLE_NAME } from './name-rule.js';

export { ADMIN, checkName } from './name-rule.js';

export const nameSchema = z.string().regex(WHOLE_NAME, NAME_RULE);

export const partitionSchema = z
  .string()
  .regex(PARTITION, 'use "shared", "ledger", "team/<name>" or "private/<member>"');

const MAX_KEY_LENGTH = INPUT_LIMITS.keyLength;
const KEY_RULE = `use a well-formed string of at most ${MAX_KEY_LENGTH} characters`;

/** The name of a value, counter, list, map or text, or a key in a map. */
export const keySchema = z
  .string()
  .max(MAX_KEY_LENGTH, KEY_RULE)
  .refine((key) => key.isWellFormed(), KEY_RULE);

export const roleSchema = z.enum(['owner', 'editor', 'viewer']);
export const kindSchema = z.enum(['agent', 'human']);
export type Role = z.infer<typeof roleSchema>;
export type MemberKind = z.infer<typeof kindSchema>;

export const memberSchema = z.object({ name: nameSchema, role: roleSchema, kind: kindSchema });
export type Member = Readonly<z.infer<typeof memberSchema>>;

/** The author of what the server writes by itself, such as an article becoming complete. */
export const SERVER = '@server';

export const SHARED = 'shared';
export const LEDGER = 'ledger';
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

export function readOnlyPartition(name: string): CoslateError {
  const reason =
    name === LEDGER
      ? 'only the server writes it'
      : 'a viewer writes only its private partition. Ask an owner for the editor role';
  return new CoslateError('forbidden', `You may not write ${quote(name)}: ${reason}.`);
}
