import { CoslateError } from '../../base/errors.js';
import { fingerprint, slugOf } from '../../base/ids.js';
import { checkName } from '../../base/names.js';

const READABLE_LENGTH = 40;
const PLAIN = /^[a-z0-9][a-z0-9_-]{0,63}$/;

/**
 * A valid workspace, member or team name for any id, such as an e-mail address. Different ids give names that differ
 * by more than case. A plain lower-case id is its own name; any other gets a dot, which no plain id has, and 128 bits
 * of its SHA-256.
 */
export function nameFor(id: string): string {
  if (typeof id !== 'string' || id === '') {
    throw new CoslateError('invalid_input', 'Cannot make a name: the id must be a string that is not empty.');
  }
  if (PLAIN.test(id)) return id;
  // JSON text keeps lone surrogates apart, which UTF-8 would not.
  return `${(slugOf(id) ?? 'id').slice(0, READABLE_LENGTH)}.${fingerprint(JSON.stringify(id), 32)}`;
}

/** The name of the workspace that holds a user's long-term memory. */
export function memoryWorkspace(userId: string): string {
  return checkName(`memory.${nameFor(userId)}`, 'workspace');
}
