import { CoslateError, quote } from '../../base/errors.js';
import type { Handles } from '../../state/handles.js';
import { eraseKeys, type ValueMap } from '../../state/map.js';
import type { Source } from '../../state/source.js';
import type { MachineDefinition } from './definition.js';
import { eraseMachines, StoredMachine } from './machine.js';

const DEFINITIONS = 'definitions';

/** The definitions of the machines that members have declared, by name. */
export const definitions = (ledger: Handles): ValueMap<MachineDefinition> => ledger.map<MachineDefinition>(DEFINITIONS);

export function definitionOf(ledger: Handles, name: string): MachineDefinition {
  const definition = definitions(ledger).get(name);
  if (definition) return definition;
  const known = definitions(ledger).keys();
  const some = known.slice(0, 20).map((other) => quote(other));
  const choice = known.length > 0 ? `, or use one of: ${some.join(', ')}` : '';
  throw new CoslateError('not_found', `There is no machine ${quote(name)}. Declare it first${choice}.`);
}

/** Begins the key of a member's machine, which keeps one named "article" apart from the built-in one. */
export const DECLARED = 'declared/';

export function declaredMachine(ledger: Handles, shared: Handles, name: string): StoredMachine<string, string> {
  return new StoredMachine(ledger, DECLARED + name, definitionOf(ledger, name), `machine ${quote(name)}`, shared);
}

export function deleteMachines(ledger: Source, names: readonly string[]): void {
  const keys = names.map((name) => DECLARED + name);
  eraseKeys(ledger, DEFINITIONS, names);
  eraseMachines(ledger, keys);
}
