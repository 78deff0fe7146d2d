import type { Handles } from '../../state/handles.js';
import type { Value } from '../../state/value.js';
import type { SectionKey } from './layout.js';
import { type SectionStatus, sectionMachine } from './machines.js';

/** Why a worker gave a section up. Workers leave the section alone while it stands. */
export type Failure = {
  /** The member whose worker gave up. */
  readonly member: string;
  /** The section's status at that time. */
  readonly status: SectionStatus;
  /** What went wrong. */
  readonly message: string;
  /** How often the worker tried. */
  readonly attempts: number;
  /** When it gave up, in milliseconds since 1970 by the server's clock. */
  readonly time: number;
};

/** `moves` is how many transitions the section had made, so the next one ends the failure. */
type StoredFailure = { readonly failure: Failure; readonly moves: number };

/** The ledger's map of failures. */
export const FAILURES = 'failures';

export const sectionClaim = ({ key }: SectionKey): string => `section/${key}`;

export const failureEntry = (ledger: Handles, { key }: SectionKey): Value<StoredFailure> =>
  ledger.map<StoredFailure>(FAILURES).entry(key);

export function failureOf(ledger: Handles, section: SectionKey): Failure | undefined {
  const stored = failureEntry(ledger, section).get();
  if (!stored) return undefined;
  const machine = sectionMachine(ledger, section);
  const stands = stored.failure.status === machine.state && stored.moves === machine.count;
  return stands ? stored.failure : undefined;
}
