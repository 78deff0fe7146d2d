import type { Partition } from '../../state/partition.js';
import type { Value } from '../../state/value.js';
import type { SectionKey } from './layout.js';
import { type SectionStatus, sectionMachine } from './machines.js';

/** Why a worker gave a section up. Workers leave the section alone while it stands. */
export type Failure = {
  readonly member: string;
  readonly status: SectionStatus;
  readonly message: string;
  readonly attempts: number;
  readonly time: number;
};

/** `moves` is how many transitions the section had made, so the next one ends the failure. */
type StoredFailure = { readonly failure: Failure; readonly moves: number };

/** The ledger's map of failures. */
export const FAILURES = 'failures';

export const sectionClaim = ({ key }: SectionKey): string => `section/${key}`;

export const failureEntry = (ledger: Partition, { key }: SectionKey): Value<StoredFailure> =>
  ledger.map<StoredFailure>(FAILURES).entry(key);

export function failureOf(ledger: Partition, section: SectionKey): Failure | undefined {
  const stored = failureEntry(ledger, section).get();
  if (!stored) return undefined;
  const machine = sectionMachine(ledger, section);
  const stands = stored.failure.status === machine.state && stored.moves === machine.transitions.length;
  return stands ? stored.failure : undefined;
}
