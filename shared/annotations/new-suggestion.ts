import { CoslateError } from '../base/errors.js';
import { fingerprint } from '../base/ids.js';
import type { Spot } from './exact-places.js';

// A replica needs these, and must not load the merge for them.

/**
 * The id of a single suggestion. It follows from the change, so whoever accepts an id gets the change that they read,
 * even though a replica chooses the id.
 */
export const idOf = (salt: string, { first, last, side }: Spot, proposed: string): string =>
  fingerprint(JSON.stringify([salt, first.client, first.clock, last.client, last.clock, side, proposed]), 24);

export function assertChanges(current: string, proposed: string): void {
  if (current === proposed)
    throw new CoslateError('invalid_input', 'The suggestion would change nothing. Propose other words.');
}
