import { CoslateError, type ErrorCode, quote } from '../protocol/errors.js';
import type { Member } from '../protocol/names.js';
import { freeze, type Json } from '../state/json.js';
import type { Partition } from '../state/partition.js';
import type { Unsubscribe } from '../state/source.js';
import { describeCondition, describeSenders, holds, permits } from './conditions.js';
import { type Condition, conditionsOf, leaves, type MachineDefinition, type Rule } from './definition.js';

type Step<S extends string> = {
  readonly event: string;
  readonly from: S;
  readonly to: S;
  readonly time: number;
  readonly payload?: Json | undefined;
};

/** One move that a machine made. */
export type Transition<S extends string = string> = Step<S> & { readonly author: string };

/** A machine as the ledger holds it. Only the server writes the ledger, so what is there needs no checking. */
export class StoredMachine<S extends string, E extends string> {
  readonly #ledger: Partition;
  readonly #key: string;
  readonly #definition: MachineDefinition<S, E>;
  /** How messages name it: `section "intro"`. */
  readonly #label: string;
  /** What guards test. A machine without guards needs none. */
  readonly #shared: Partition | undefined;

  constructor(ledger: Partition, key: string, definition: MachineDefinition<S, E>, label: string, shared?: Partition) {
    this.#ledger = ledger;
    this.#key = key;
    this.#definition = definition;
    this.#label = label;
    this.#shared = shared;
  }

  get definition(): MachineDefinition<S, E> {
    return this.#definition;
  }

  get state(): S {
    return (this.#ledger.map<S>('machines').get(this.#key) as S | undefined) ?? this.#definition.initial;
  }

  get transitions(): readonly Transition<S>[] {
    const entries = this.#ledger.list<Step<S>>(`transitions/${this.#key}`).entries();
    // A step holds only JSON, which freezing leaves as they are.
    return freeze(entries.map(({ value, author }) => ({ ...(value as Step<S>), author })));
  }

  /** The events that this member may send now. */
  allowed(member: Member): readonly E[] {
    const events = this.#rules()
      .filter((rule) => permits(rule.by, member) && this.#unmet(rule).length === 0)
      .map((rule) => rule.event);
    return Object.freeze([...new Set(events)]);
  }

  /** Gives the state that an event leads to, or throws an error that says what is possible instead. */
  next(event: string, member: Member, from?: string): S {
    const { state } = this;
    const refusal = (code: ErrorCode, reason?: string): CoslateError => {
      const allowed = this.allowed(member);
      const remedy = `From there you can${allowed.length > 0 ? `: ${allowed.join(', ')}` : ' send no event'}.`;
      const why = `${reason ? `${reason}, and ` : ''}it is ${quote(state, 128)}`;
      return new CoslateError(code, `Cannot ${quote(event)} ${this.#label}: ${why}. ${remedy}`, {
        details: { state, allowed },
      });
    };
    if (!this.#definition.transitions.some((rule) => rule.event === event))
      throw refusal('invalid_transition', 'there is no such event');
    if (from !== undefined && from !== state) throw refusal('invalid_transition', `you expected ${quote(from)}`);
    const rules = this.#rules().filter((rule) => rule.event === event);
    const permitted = rules.filter((rule) => permits(rule.by, member));
    const rule = permitted.find((candidate) => this.#unmet(candidate).length === 0);
    if (rule) return rule.to;
    if (permitted[0])
      throw refusal(
        'invalid_transition',
        `it waits until ${this.#unmet(permitted[0]).map(describeCondition).join(' and ')}`,
      );
    throw rules[0] ? refusal('forbidden', `only ${describeSenders(rules[0].by)} may`) : refusal('invalid_transition');
  }

  /** Records a move. Only the server's ledger is writable. */
  move(
    event: string,
    to: S,
    time: number,
    { from = this.state, payload }: { from?: S; payload?: Json | undefined } = {},
  ): { from: S; to: S } {
    this.#ledger.list<Step<S>>(`transitions/${this.#key}`).push({ event, from, to, time, payload });
    this.#ledger.map('machines').set(this.#key, to);
    return { from, to };
  }

  /** Calls `listener` after each commit that moved the machine. */
  watch(listener: () => void): Unsubscribe {
    return this.#ledger.map('machines').entry(this.#key).subscribe(listener);
  }

  #rules(): Rule<S, E>[] {
    const { state } = this;
    return this.#definition.transitions.filter((rule) => leaves(rule, state));
  }

  #unmet(rule: Rule): Condition[] {
    return conditionsOf(rule).filter((condition) => !(this.#shared && holds(condition, this.#shared)));
  }
}
