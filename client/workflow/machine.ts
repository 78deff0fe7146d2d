import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import type { CallOptions } from '../../shared/protocol/operations/table.js';
import { assertJson, type Json } from '../../shared/state/json.js';
import { Partition } from '../../shared/state/partition.js';
import { argument } from '../../shared/state/schema.js';
import type { Unsubscribe } from '../../shared/state/source.js';
import type { Moved } from '../../shared/workflow/article/section.js';
import { declaredMachine, definitionOf } from '../../shared/workflow/declared.js';
import { definitionSchema, type MachineDefinition, statesOf, wordSchema } from '../../shared/workflow/definition.js';
import type { StoredMachine, Transition } from '../../shared/workflow/machine.js';
import { printMermaid } from '../../shared/workflow/mermaid.js';
import type { Session } from '../replica/session.js';

export interface DeclareOptions<S extends string = string> extends CallOptions {
  /** For each state of the stored version that is renamed or removed, the state that takes its place. */
  readonly migrate?: Readonly<Record<string, S>> | undefined;
}

export interface SendOptions<S extends string = string> extends CallOptions {
  /** Kept with the transition, where every member can read it. */
  readonly payload?: Json | undefined;
  /** Refuses the event unless the machine is still in this state. */
  readonly from?: S | undefined;
}

/** Declares a machine, or without a definition, opens one that has been declared. */
export async function openMachine<S extends string, E extends string>(
  session: Session,
  name: string,
  definition: MachineDefinition | undefined,
  { migrate, ...options }: DeclareOptions = {},
): Promise<Machine<S, E>> {
  argument(wordSchema, name, 'use a machine', 'name');
  if (definition === undefined) await session.call('workspace.head', {}, options);
  else {
    // On the wire, a guard written as a function would vanish, and leave the transition unguarded.
    argument(definitionSchema, definition, 'declare a machine', 'definition');
    assertJson(definition, 'definition', session.limits.valueDepth);
    await session.call('machine.declare', { name, definition, migrate }, options);
  }
  return new Machine(session, name);
}

/** A live view of a declared machine. It follows the stored definition, whoever changes that. */
export class Machine<S extends string = string, E extends string = string> {
  readonly name: string;
  readonly #session: Session;
  readonly #ledger: Partition;
  readonly #shared: Partition;

  /** @internal */
  constructor(session: Session, name: string) {
    this.name = name;
    this.#session = session;
    this.#ledger = new Partition(session.mirrors.get(LEDGER));
    this.#shared = new Partition(session.mirrors.get(SHARED));
    definitionOf(this.#ledger, name);
  }

  get state(): S {
    return this.#stored.state;
  }

  get definition(): MachineDefinition {
    return definitionOf(this.#ledger, this.name);
  }

  get transitions(): readonly Transition<S>[] {
    return this.#stored.transitions;
  }

  /** The events that this member may send now, guards included. */
  get allowed(): readonly E[] {
    return this.#stored.allowed(this.#session.member);
  }

  can(event: E): boolean {
    return this.allowed.includes(event);
  }

  async send(event: E, { payload, from, ...options }: SendOptions<S> = {}): Promise<Moved<S>> {
    if (payload !== undefined) assertJson(payload, 'payload', this.#session.limits.valueDepth);
    const moved = await this.#session.call('machine.send', { name: this.name, event, payload, from }, options);
    // The server answers with states of this machine.
    return moved as Moved<S>;
  }

  /** Calls `listener` with the state after each commit that moved the machine. */
  subscribe(listener: (state: S) => void): Unsubscribe {
    return this.#stored.watch(() => listener(this.state));
  }

  /** Calls `listener` for each transition into `state` from now on, those made while this replica was offline too. */
  onEnter(state: S, listener: (transition: Transition<S>) => unknown): Unsubscribe {
    const states = statesOf(this.definition);
    if (!states.includes(state)) {
      throw new CoslateError(
        'invalid_input',
        `The machine ${quote(this.name)} has no state ${quote(String(state))}. It has: ${states.join(', ')}.`,
      );
    }
    let seen = this.transitions.length;
    let stopped = false;
    const stop = this.#stored.watch(() => {
      const { transitions } = this;
      const fresh = transitions.slice(seen);
      seen = transitions.length;
      for (const transition of fresh) {
        // A migration that leaves the state as it is enters nothing.
        const enters = transition.to === state && !(transition.event === '@migrate' && transition.from === state);
        if (enters && !stopped) this.#session.notifier.guard(() => listener(transition));
      }
    });
    return () => {
      stopped = true;
      stop();
    };
  }

  toMermaid(): string {
    return printMermaid(this.definition, this.state);
  }

  get #stored(): StoredMachine<S, E> {
    // The stored definition is the one that S and E were inferred from, until someone migrates it.
    return declaredMachine(this.#ledger, this.#shared, this.name) as StoredMachine<S, E>;
  }
}
