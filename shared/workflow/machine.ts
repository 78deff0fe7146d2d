import { CoslateError, quote } from '../protocol/errors.js';
import type { Member, MemberKind } from '../protocol/names.js';
import { freeze } from '../state/json.js';
import type { Partition } from '../state/partition.js';

export interface Rule<S extends string = string, E extends string = string> {
  readonly event: E;
  readonly from: S | readonly S[];
  readonly to: S;
  /** Who may send the event. By default, any owner or editor. */
  readonly by?: MemberKind;
}

export interface MachineDefinition<S extends string = string, E extends string = string> {
  readonly initial: S;
  readonly transitions: readonly Rule<S, E>[];
}

type Step<S extends string> = { readonly event: string; readonly from: S; readonly to: S; readonly time: number };

/** One move that a machine made. */
export type Transition<S extends string = string> = Step<S> & { readonly author: string };

/** A machine as the ledger holds it. Only the server writes the ledger, so what is there needs no checking. */
export class StoredMachine<S extends string, E extends string> {
  readonly #ledger: Partition;
  readonly #key: string;
  readonly #definition: MachineDefinition<S, E>;
  /** How messages name it: `section "intro"`. */
  readonly #label: string;

  constructor(ledger: Partition, key: string, definition: MachineDefinition<S, E>, label: string) {
    this.#ledger = ledger;
    this.#key = key;
    this.#definition = definition;
    this.#label = label;
  }

  get state(): S {
    return (this.#ledger.map<S>('machines').get(this.#key) as S | undefined) ?? this.#definition.initial;
  }

  get transitions(): readonly Transition<S>[] {
    const entries = this.#ledger.list<Step<S>>(`transitions/${this.#key}`).entries();
    // A step holds only strings and a number, which freezing leaves as they are.
    return freeze(entries.map(({ value, author }) => ({ ...(value as Step<S>), author })));
  }

  /** The events that this member may send now. */
  allowed(member: Member): readonly E[] {
    const events = this.#rules()
      .filter((rule) => permits(rule, member))
      .map((rule) => rule.event);
    return Object.freeze([...new Set(events)]);
  }

  /** Gives the state that an event leads to, or throws an error that says what is possible instead. */
  next(event: string, member: Member): S {
    const rules = this.#rules().filter((rule) => rule.event === event);
    const rule = rules.find((candidate) => permits(candidate, member));
    if (rule) return rule.to;
    const { state } = this;
    const allowed = this.allowed(member);
    const remedy =
      allowed.length > 0 ? `From there you can: ${allowed.join(', ')}.` : 'From there you can send no event.';
    const by = rules[0]?.by;
    const known = this.#definition.transitions.some((candidate) => candidate.event === event);
    const reason = by ? `only a ${by} may, and it` : known ? 'it' : 'there is no such event, and it';
    throw new CoslateError(
      by ? 'forbidden' : 'invalid_transition',
      `Cannot ${quote(event)} ${this.#label}: ${reason} is "${state}". ${remedy}`,
      {
        details: { state, allowed },
      },
    );
  }

  /** Records a move. Only the server's ledger is writable. */
  move(event: string, to: S, time: number): { from: S; to: S } {
    const from = this.state;
    this.#ledger.map('machines').set(this.#key, to);
    this.#ledger.list(`transitions/${this.#key}`).push({ event, from, to, time });
    return { from, to };
  }

  #rules(): Rule<S, E>[] {
    const { state } = this;
    return this.#definition.transitions.filter(({ from }) =>
      typeof from === 'string' ? from === state : from.includes(state),
    );
  }
}

function permits(rule: Rule, member: Member): boolean {
  return member.role !== 'viewer' && (rule.by === undefined || rule.by === member.kind);
}
