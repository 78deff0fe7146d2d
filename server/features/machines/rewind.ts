import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Work } from '../../../shared/base/slices.js';
import { DECLARED, definitionOf } from '../../../shared/features/machines/declared.js';
import { statesOf } from '../../../shared/features/machines/definition.js';
import { MACHINES, StoredMachine, type Transition } from '../../../shared/features/machines/machine.js';
import { readingEntries } from '../../../shared/state/entries.js';
import { Handles } from '../../../shared/state/handles.js';
import type { Source } from '../../../shared/state/source.js';
import { mapRoot } from '../../../shared/yjs/roots.js';
import type { Context } from '../../dispatch/context.js';
import type { HistoryHooks } from '../../history/hooks.js';

/** Moving a machine back asks none of its rules. */
const machineIn = (ledger: Handles, key: string, initial: string): StoredMachine<string, string> =>
  new StoredMachine(ledger, key, { initial, transitions: [] }, key);

/** The state of a machine's present definition that stands for the one that it was in before some moves. */
function migrated(ledger: Handles, key: string, was: string, moves: readonly Transition[]): string {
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
function* rewindMachines(
  context: Context,
  then: Source,
  event: '@restore' | '@revert',
  choose: (since: readonly Transition[]) => Transition | undefined,
): Work<string[]> {
  const [{ ledger }, earlier] = [context, new Handles(then)];
  const moved: string[] = [];
  for (const { key } of yield* readingEntries(mapRoot(ledger.doc, MACHINES))) {
    yield;
    const moves = machineIn(ledger, key, '').movesSince(machineIn(earlier, key, '').position);
    const first = choose(moves);
    if (!first) continue;
    const to = migrated(ledger, key, first.from, moves.slice(moves.indexOf(first)));
    const machine = machineIn(ledger, key, to);
    if (machine.state === to) continue;
    machine.move(event, to, context.now);
    moved.push(key);
  }
  return moved;
}

/** Of a machine's moves, those that a revert takes back. A move that another member has moved on from stays. */
export const revertedMoves = (moves: readonly Transition[], member: string): Transition[] =>
  moves.slice(moves.findLastIndex(({ author }) => author !== member) + 1);

export const machineHistory: HistoryHooks = {
  afterRestore: (context, earlier) => rewindMachines(context, earlier, '@restore', ([move]) => move),
  planRevert: (context, earlier, member) =>
    rewindMachines(context, earlier, '@revert', (moves) => revertedMoves(moves, member)[0]),
};
