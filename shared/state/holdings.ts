import { CoslateError } from '../base/errors.js';
import type { Handles } from './handles.js';
import type { ValueMap } from './map.js';

/** A claim as every member sees it. */
export type Holding = {
  /** The member who holds the claim. */
  readonly member: string;
  /** The revision that granted it, so it is higher than that of every earlier claim in the workspace. */
  readonly fence: number;
  /** When it was taken, by the server's clock. */
  readonly since: number;
};

/** The claims that are held, by name. It changes when one is taken or ends, never for a renewal. */
export const holdings = (ledger: Handles): ValueMap<Holding> => ledger.map<Holding>('claims');

export function claimLost(what: string, reason: string): CoslateError {
  return new CoslateError('claim_lost', `${what} is lost: ${reason}. Stop this work, or claim it again and read anew.`);
}

/** The number that a request carries for its `claim` option. */
export function fenceOf(claim: { readonly fence: number } | undefined): number | undefined {
  if (claim === undefined) return undefined;
  // Null is what a claim that was not granted gives, and must never pass for "not fenced".
  if (claim !== null && Number.isSafeInteger(claim.fence) && claim.fence > 0) return claim.fence;
  throw new CoslateError('invalid_input', 'The "claim" option is not a claim. Check that claim() did not give null.');
}
