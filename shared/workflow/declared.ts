import { CoslateError, quote } from '../protocol/errors.js';
import type { ValueMap } from '../state/map.js';
import type { Partition } from '../state/partition.js';
import type { MachineDefinition } from './definition.js';
import { StoredMachine } from './machine.js';

/** The definitions of the machines that members have declared, by name. */
export const definitions = (ledger: Partition): ValueMap<MachineDefinition> =>
  ledger.map<MachineDefinition>('definitions');

export function definitionOf(ledger: Partition, name: string): MachineDefinition {
  const definition = definitions(ledger).get(name);
  if (definition) return definition;
  const known = definitions(ledger).keys();
  const some = known
    .slice(0, 20)
    .map((other) => quote(other))
    .join(', ');
  throw new CoslateError(
    'not_found',
    `There is no machine ${quote(name)}. Declare it first${known.length > 0 ? `, or use one of: ${some}` : ''}.`,
  );
}

/** Begins the key of a member's machine, which keeps one named "article" apart from the built-in one. */
export const DECLARED = 'declared/';

export function declaredMachine(ledger: Partition, shared: Partition, name: string): StoredMachine<string, string> {
  return new StoredMachine(ledger, DECLARED + name, definitionOf(ledger, name), `machine ${quote(name)}`, shared);
}
