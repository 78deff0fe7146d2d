import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { SHARED } from '../../shared/protocol/names.js';
import type { machineOperations } from '../../shared/protocol/operations/machines.js';
import { declaredMachine, definitionOf, definitions } from '../../shared/workflow/declared.js';
import { assertSound, type MachineDefinition, sameDefinition, statesOf } from '../../shared/workflow/definition.js';
import type { StoredMachine } from '../../shared/workflow/machine.js';
import { printMermaid } from '../../shared/workflow/mermaid.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';

type Renames = ReadonlyMap<string, string>;

const machineIn = (context: Context, name: string): StoredMachine<string, string> =>
  declaredMachine(context.ledger, context.partition(SHARED), name);

function assertMayReplace({ caller }: Context, name: string, old: MachineDefinition, next: MachineDefinition): void {
  const [stored, given] = [old.version ?? 1, next.version ?? 1];
  if (given <= stored) {
    const remedy =
      given < stored
        ? `Yours is version ${given}: update your code, or open the machine without a definition.`
        : `To change it, declare yours with version: ${stored + 1}, and with "migrate" if states are renamed or removed.`;
    throw new CoslateError(
      'conflict',
      `The machine ${quote(name)} has another definition, version ${stored}. ${remedy}`,
      {
        details: { version: stored },
      },
    );
  }
  // Otherwise anyone whom a rule shuts out could declare that rule away.
  if (caller.role !== 'owner' && old.transitions.some(({ by }) => by !== undefined)) {
    throw new CoslateError(
      'forbidden',
      `Only an owner may change the machine ${quote(name)}, since it limits who may send events.`,
    );
  }
}

/** Moves a machine that was in `state` to the state that stands for it in the definition now stored. */
function carryOver(context: Context, name: string, state: string, renames: Renames): void {
  const to = renames.get(state) ?? state;
  if (!statesOf(definitionOf(context.ledger, name)).includes(to)) {
    throw new CoslateError(
      'conflict',
      `The machine ${quote(name)} is ${quote(state)}, which this definition lacks. Say where it goes: { migrate: { ${quote(state)}: <new state> } }.`,
      { details: { state } },
    );
  }
  // A restore or a revert needs these to bring back a state of an earlier version.
  const payload = renames.size > 0 ? Object.fromEntries(renames) : undefined;
  machineIn(context, name).move('@migrate', to, context.now, { from: state, payload });
}

export const machineHandlers: Handlers<keyof typeof machineOperations> = {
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
    if (context.caller.role === 'viewer')
      throw new CoslateError(
        'forbidden',
        'A viewer cannot declare or change a machine. Ask an owner for the editor role.',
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
    const definition = definitionOf(context.ledger, name);
    const { state, transitions } = machine;
    return {
      state,
      allowed: machine.allowed(context.caller),
      definition,
      mermaid: printMermaid(definition, state),
      length: transitions.length,
      transitions: transitions.slice(from, from + limit),
    };
  },

  'machine.list': (context) => ({
    machines: definitions(context.ledger)
      .keys()
      .map((name) => ({ name, state: machineIn(context, name).state })),
  }),
};
