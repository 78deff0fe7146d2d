import { CoslateError, quote } from '../../../shared/base/errors.js';
import { assertJson, type Json } from '../../../shared/base/json.js';
import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { assertSpelling } from '../../../shared/base/options.js';
import { argument } from '../../../shared/base/schema.js';
import type { Moved } from '../../../shared/features/article/section.js';
import { declaredMachine, definitionOf, definitions } from '../../../shared/features/machines/declared.js';
import {
  definitionSchema,
  type MachineDefinition,
  statesOf,
  wordSchema,
} from '../../../shared/features/machines/definition.js';
import type { StoredMachine, Transition } from '../../../shared/features/machines/machine.js';
import { printMermaid } from '../../../shared/features/machines/mermaid.js';
import type { CallOptions } from '../../../shared/protocol/operations/table.js';
import { Handles } from '../../../shared/state/handles.js';
import type { Unsubscribe } from '../../../shared/state/source.js';
import type { Session } from '../../replica/session.js';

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

/**
 * A live view of a declared state machine, from `me.machine`. The server decides every move. The view follows the
 * stored definition, whoever changes that.
 * @example
 * order.onEnter('placed', ({ author }) => console.log(author));
 * if (order.can('confirm')) await order.send('confirm');
 */
export class Machine<S extends string = string, E extends string = string> {
  /** The name under which it was declared. */
  readonly name: string;
  readonly #session: Session;
  readonly #ledger: Handles;
  readonly #shared: Handles;

  /** @internal */
  constructor(session: Session, name: string) {
    this.name = name;
    this.#session = session;
    this.#ledger = new Handles(session.mirrors.get(LEDGER));
    this.#shared = new Handles(session.mirrors.get(SHARED));
    definitionOf(this.#ledger, name);
    this.subscribe = this.subscribe.bind(this);
  }

  /** The present state. */
  get state(): S {
    return this.#stored.state;
  }

  /** The stored definition. */
  get definition(): MachineDefinition {
    return definitionOf(this.#ledger, this.name);
  }

  /** The moves that it has made, oldest first. */
  get transitions(): readonly Transition<S>[] {
    return this.#stored.transitions;
  }

  /** The events that this member may send now, guards included. */
  get allowed(): readonly E[] {
    return this.#stored.allowed(this.#session.member);
  }

  /** Whether `event` is among those `allowed` now. */
  can(event: E): boolean {
    return this.allowed.includes(event);
  }

  /**
   * Sends an event, and resolves with the move once it is stored. If the event is not allowed, it rejects, with `state`
   * and `allowed` in the error's `details`.
   */
  async send(event: E, { payload, from, ...options }: SendOptions<S> = {}): Promise<Moved<S>> {
    assertSpelling('send', options, ['from']);
    if (payload !== undefined) assertJson(payload, 'payload', this.#session.limits.valueDepth);
    const moved = await this.#session.call('machine.send', { name: this.name, event, payload, from }, options);
    // The server answers with states of this machine.
    return moved as Moved<S>;
  }

  /** Calls `listener` with the state after each commit that moved the machine. */
  subscribe(listener: (state: S) => void): Unsubscribe {
    return this.#stored.watch(() => this.#exists && listener(this.state));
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
    let seen = this.#stored.position;
    let stopped = false;
    const stop = this.#stored.watch(() => {
      const fresh = this.#exists ? this.#stored.movesSince(seen) : [];
      seen = this.#exists ? this.#stored.position : { count: 0, last: undefined };
      for (const transition of fresh) {
        const { event, from, to } = transition;
        // A migration that leaves the state as it is enters nothing.
        const enters = to === state && event !== '@deleted' && !(event === '@migrate' && from === state);
        // The ledger holds states of this machine.
        if (enters && !stopped) this.#session.notifier.guard(() => listener(transition as Transition<S>));
      }
    });
    return () => {
      stopped = true;
      stop();
    };
  }

  /** Gives the machine as the source of a Mermaid state diagram, with the present state marked. */
  toMermaid(): string {
    return printMermaid(this.definition, this.state);
  }

  /** Deletes the machine with its transitions. Until it is declared again, reading it throws `not_found`. */
  async delete(options?: CallOptions): Promise<void> {
    await this.#session.call('machine.delete', { names: [this.name] }, options);
  }

  get #exists(): boolean {
    return definitions(this.#ledger).has(this.name);
  }

  get #stored(): StoredMachine<S, E> {
    // The stored definition is the one that S and E were inferred from, until someone migrates it.
    return declaredMachine(this.#ledger, this.#shared, this.name) as StoredMachine<S, E>;
  }
}
