// This file loads no zod, so the admin client, and every command that is built on it, starts without it.
import { CoslateError, quote } from './errors.js';
import { INPUT_LIMITS } from './limits.js';

const NAME = `[A-Za-z0-9][A-Za-z0-9_.-]{0,${INPUT_LIMITS.nameLength - 1}}`;
export const WHOLE_NAME = new RegExp(`^${NAME}$`);
export const PARTITION = new RegExp(`^(shared|ledger|(team|private)/${NAME})$`);
export const NAME_RULE = `use 1 to ${INPUT_LIMITS.nameLength} letters, digits, "_", "." or "-", starting with a letter or digit (nameLength)`;

/** The author of what is written with the admin key. No member can have this name. */
export const ADMIN = '@admin';

/** The partition that only the server writes. */
export const LEDGER = 'ledger';

export function checkName(name: string, what: string): string {
  if (typeof name === 'string' && WHOLE_NAME.test(name)) return name;
  throw new CoslateError('invalid_input', `${quote(String(name))} is not a valid ${what} name: ${NAME_RULE}.`);
}

/** A partition's handle, such as `me.private`, or its name. */
export type PartitionRef = string | { readonly name: string };

export function partitionName(partition: PartitionRef): string {
  const name: unknown = typeof partition === 'object' ? partition?.name : partition;
  if (typeof name === 'string') return name;
  throw new CoslateError(
    'invalid_input',
    'That is no partition. Give one such as me.private, or a name such as "shared".',
  );
}

/** The name of a partition's handle. Anything else is given back, for the check that it would get anyway. */
export function nameIfHandle(value: unknown): unknown {
  return typeof value === 'object' && value !== null && 'doc' in value && 'name' in value ? value.name : value;
}
