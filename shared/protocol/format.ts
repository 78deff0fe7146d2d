import { CoslateError } from './errors.js';

/** Refuses what a later release wrote. Call it before anything there is changed. */
export function assertKnownFormat(what: string, found: number, known: number): void {
  if (found <= known) return;
  throw new CoslateError(
    'invalid_data',
    `${what} has format ${found}, and this release reads up to ${known}. Upgrade Coslate.`,
  );
}
