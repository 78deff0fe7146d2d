import { CoslateError, quote } from '../base/errors.js';
import type { CheckpointInfo } from '../protocol/operations/rewind.js';
import type { Handles } from '../state/handles.js';
import type { ValueMap } from '../state/map.js';

/** `commit` is the commit's random id, which tells it from one that another log numbered the same. */
export type Checkpoint = { readonly revision: number; readonly commit: string; readonly time: number };

/** By name. Only the server writes the ledger, so what is there needs no checking. */
export const checkpointsIn = (ledger: Handles): ValueMap<Checkpoint> => ledger.map('checkpoints');

export function listCheckpoints(ledger: Handles): CheckpointInfo[] {
  const checkpoints = checkpointsIn(ledger);
  return Object.entries(checkpoints.toJSON())
    .map(([name, { revision, time }]) => ({ name, revision, time, author: checkpoints.entry(name).author() ?? '' }))
    .sort((a, b) => a.revision - b.revision);
}

export function noSuchCheckpoint(name: string, names: readonly string[]): CoslateError {
  const known = names.slice(0, 20).map((other) => quote(other));
  const remedy =
    known.length > 0 ? `There are: ${known.join(', ')}${names.length > 20 ? ', …' : '.'}` : 'There are none.';
  return new CoslateError('not_found', `There is no checkpoint ${quote(name)}. ${remedy}`);
}
