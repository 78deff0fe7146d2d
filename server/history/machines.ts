import { CoslateError, quote } from '../../shared/protocol/errors.js';
import type { Partition } from '../../shared/state/partition.js';
import { DECLARED, definitionOf } from '../../shared/workflow/declared.js';
import { statesOf } from '../../shared/workflow/definition.js';
import { StoredMachine, type Transition } from '../../shared/workflow/machine.js';
import type { Context } from '../operations/context.js';

const transitionsOf = (ledger: Partition, key: string): readonly Transition[] => machineIn(ledger, key, '').transitions;

/** Moving a machine back asks none of its rules. */
const machineIn = (ledger: Partition, key: string, initial: string): StoredMachine<string, string> =>
  new StoredMachine(ledger, key, { initial, transitions: [] }, key);

/** The state of a machine's present definition that stands for the one that it was in before some moves. */
function migrated(ledger: Partition, key: string, was: string, moves: readonly Transition[]): string {
  if (!key.startsWith(DECLARED)) return was;
  let state = was;
  for (const { event, payload } of moves) {
    if (event === '@migrate') state = new Map<string, string>(Object.entries(payload ?? {})).get(state) ?? state;
  }
  const name = key.slice(DECLARED.length);
  const definition = definitionOf(ledger, name);
  if (statesOf(definition).includes(state)) return state;
  throw new CoslateError(
    'conflict',
    `The machine ${quote(name)} was ${quote(was)} then, which its present definition lacks. Declare it with version: ${(definition.version ?? 1) + 1} and { migrate: { ${quote(state)}: <new state> } }, then go back.`,
    { details: { machine: name, state } },
  );
}

/**
 * Takes back each machine's last moves, by one more move that is recorded like any other. `choose` gets the moves made
 * since the earlier ledger, and picks the first to undo. Gives the machines that moved.
 */
export function rewindMachines(
  context: Context,
  earlier: Partition,
  event: '@restore' | '@revert',
  choose: (since: readonly Transition[]) => Transition | undefined,
): string[] {
  const { ledger } = context;
  return ledger
    .map('machines')
    .keys()
    .filter((key) => {
      const moves = transitionsOf(ledger, key).slice(transitionsOf(earlier, key).length);
      const first = choose(moves);
      if (!first) return false;
      const to = migrated(ledger, key, first.from, moves.slice(moves.indexOf(first)));
      const machine = machineIn(ledger, key, to);
      if (machine.state === to) return false;
      machine.move(event, to, context.now);
      return true;
    });
}
