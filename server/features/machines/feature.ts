import { CoslateError, quote } from '../../../shared/base/errors.js';
import { LEDGER, mayEdit, SHARED } from '../../../shared/base/names.js';
import { rootName } from '../../../shared/base/roots.js';
import type { Work } from '../../../shared/base/slices.js';
import { DECLARED, declaredMachine, definitions, deleteMachines } from '../../../shared/features/machines/declared.js';
import {
  assertSound,
  leaves,
  type MachineDefinition,
  sameDefinition,
  statesOf,
} from '../../../shared/features/machines/definition.js';
import { machinesFeature } from '../../../shared/features/machines/feature.js';
import { type StoredMachine, transitionsOf } from '../../../shared/features/machines/machine.js';
import { printMermaid } from '../../../shared/features/machines/mermaid.js';
import type { Parsed } from '../../../shared/protocol/operations/table.js';
import type { Context } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import type { Core, ServerFeature, ServerHooks } from '../../operations/feature.js';
import { machineHistory } from './rewind.js';

declare module '../../operations/feature.js' {
  interface ServerHooks {
    /** Deletes all but the newest transitions of the feature's own machines, and gives how many. */
    deleteTransitions?(context: Context, keep: number): Work<number>;
  }
}

type Renames = ReadonlyMap<string, string>;

const machineIn = (context: Context, name: string): StoredMachine<string, string> =>
  declaredMachine(context.ledger, context.partition(SHARED), name);

/** Otherwise anyone whom a rule shuts out could declare that rule away. */
export const mayChange = ({ caller }: Context, { transitions }: MachineDefinition): boolean =>
  caller.role === 'owner' || transitions.every(({ by }) => by === undefined);

function assertMayChange(context: Context, name: string, definition: MachineDefinition): void {
  if (mayChange(context, definition)) return;
  throw new CoslateError(
    'forbidden',
    `Only an owner may change the machine ${quote(name)}, since it limits who may send events.`,
  );
}

function assertMayReplace(context: Context, name: string, old: MachineDefinition, next: MachineDefinition): void {
  const [stored, given] = [old.version ?? 1, next.version ?? 1];
  if (given <= stored) {
    const remedy =
      given < stored
        ? `Yours is version ${given}: update your code, or open the machine without a definition.`
        : `To change it, declare yours with version: ${stored + 1}, and with "migrate" if states are renamed or removed.`;
    const message = `The machine ${quote(name)} has another definition, version ${stored}. ${remedy}`;
    throw new CoslateError('conflict', message, { details: { version: stored } });
  }
  assertMayChange(context, name, old);
}

/** Moves a machine that was in `state` to the state that stands for it in the definition now stored. */
function carryOver(context: Context, name: string, state: string, renames: Renames): void {
  const machine = machineIn(context, name);
  const to = renames.get(state) ?? state;
  if (!statesOf(machine.definition).includes(to)) {
    throw new CoslateError(
      'conflict',
      `The machine ${quote(name)} is ${quote(state)}, which this definition lacks. Say where it goes: { migrate: { ${quote(state)}: <new state> } }.`,
      { details: { state } },
    );
  }
  // A restore or a revert needs these to bring back a state of an earlier version.
  const payload = renames.size > 0 ? Object.fromEntries(renames) : undefined;
  machine.move('@migrate', to, context.now, { from: state, payload });
}

function* deleteTransitions(
  hooks: readonly ServerHooks[],
  context: Context,
  { keep, names }: Parsed<'machine.deleteTransitions'>,
): Work<number> {
  let deleted = 0;
  for (const name of names ?? definitions(context.ledger).keys()) {
    const machine = machineIn(context, name);
    if (names) assertMayChange(context, name, machine.definition);
    if (mayChange(context, machine.definition)) deleted += machine.deleteMoves(keep);
    yield;
  }
  for (const hook of names ? [] : hooks)
    if (hook.deleteTransitions) deleted += yield* hook.deleteTransitions(context, keep);
  return deleted;
}

const handlers = ({ features }: Core): Handlers<keyof typeof machinesFeature.operations> => ({
  'machine.declare'(context, { name, definition, migrate = {} }) {
    assertSound(name, definition);
    const states = statesOf(definition);
    const renames = new Map(Object.entries(migrate));
    const unknown = [...renames.values()].find((to) => !states.includes(to));
    if (unknown !== undefined)
      throw new CoslateError(
        'invalid_input',
        `"migrate" leads to ${quote(unknown)}. Use one of: ${states.join(', ')}.`,
      );

    const old = definitions(context.ledger).get(name);
    const state = old && machineIn(context, name).state;
    if (old && state !== undefined && sameDefinition(old, definition)) return { state };
    if (!mayEdit(context.caller))
      throw new CoslateError(
        'forbidden',
        `A ${context.caller.role} cannot declare or change a machine. Ask an owner for the editor role.`,
      );
    if (old) assertMayReplace(context, name, old, definition);
    definitions(context.ledger).set(name, definition);
    if (state !== undefined) carryOver(context, name, state, renames);
    return { state: machineIn(context, name).state };
  },

  'machine.send'(context, { name, event, payload, from }) {
    const machine = machineIn(context, name);
    return machine.move(event, machine.next(event, context.caller, from), context.now, { payload });
  },

  'machine.get'(context, { name, from, limit }) {
    const machine = machineIn(context, name);
    const { definition, state } = machine;
    return {
      state,
      allowed: machine.allowed(context.caller),
      definition,
      mermaid: printMermaid(definition, state),
      ...machine.page(from, limit),
    };
  },

  'machine.delete'(context, { names, finished }) {
    const declared = definitions(context.ledger);
    const deleted = [...new Set(names ?? declared.keys())].filter((name) => {
      if (!declared.has(name)) return false;
      const { definition, state } = machineIn(context, name);
      if (finished && definition.transitions.some((rule) => leaves(rule, state))) return false;
      if (names) assertMayChange(context, name, definition);
      return mayChange(context, definition);
    });
    deleteMachines(context.privileged(LEDGER), deleted);
    return { deleted };
  },

  'machine.deleteTransitions': async (context, input) => ({
    deleted: await context.run(deleteTransitions(features, context, input)),
  }),

  'machine.list': (context) => ({
    machines: definitions(context.ledger)
      .keys()
      .map((name) => ({ name, state: machineIn(context, name).state })),
  }),
});

const MOVES = rootName('list', transitionsOf(DECLARED));

export const machines: ServerFeature<keyof typeof machinesFeature.operations> = {
  ...machinesFeature,
  ...machineHistory,
  handlers,

  eventsOf: ({ source, root }) =>
    source.name === LEDGER && root.startsWith(MOVES)
      ? [{ type: 'content.changed', subject: { kind: 'machine', name: root.slice(MOVES.length) } }]
      : undefined,
};
