import type { Partition } from '../../shared/state/partition.js';
import { StoredMachine, type Transition } from '../../shared/workflow/machine.js';
import type { Context } from '../operations/context.js';

const transitionsOf = (ledger: Partition, key: string): readonly Transition[] => machineIn(ledger, key, '').transitions;

/** Moving a machine back asks none of its rules. */
const machineIn = (ledger: Partition, key: string, initial: string): StoredMachine<string, string> =>
  new StoredMachine(ledger, key, { initial, transitions: [] }, key);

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
      const first = choose(transitionsOf(ledger, key).slice(transitionsOf(earlier, key).length));
      const machine = machineIn(ledger, key, first?.from ?? '');
      if (!first || machine.state === first.from) return false;
      machine.move(event, first.from, context.now);
      return true;
    });
}
