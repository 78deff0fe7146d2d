import { CoslateError, type ErrorCode, quote } from '../../base/errors.js';
import { canonicalJson, freeze, type Json } from '../../base/json.js';
import type { Member } from '../../base/names.js';
import type { Handles } from '../../state/handles.js';
import { List } from '../../state/list.js';
import { eraseKeys } from '../../state/map.js';
import type { Source, Unsubscribe } from '../../state/source.js';
import { describeCondition, describeSenders, holds, permits } from './conditions.js';
import { type Condition, conditionsOf, leaves, type MachineDefinition, type Rule } from './definition.js';

type Step<S extends string> = {
  /** The event that was sent. */
  readonly event: string;
  /** The state before it. */
  readonly from: S;
  /** The state after it. */
  readonly to: S;
  /** When it happened, in milliseconds since 1970 by the server's clock. */
  readonly time: number;
  /** What was sent with the event, if anything. */
  readonly payload?: Json | undefined;
};

/** One move that a machine made. `author` is the member who sent the event. */
export type Transition<S extends string = string> = Step<S> & { readonly author: string };

/** The ledger's map of each machine's state. */
export const MACHINES = 'machines';
/** The ledger's list of the moves of one machine. */
export const transitionsOf = (key: string): string => `transitions/${key}`;
/** The ledger's map that says, for each machine, how many of its first moves were deleted, and how the first began. */
const DELETED = 'deletedTransitions';
type Deleted = { readonly count: number; readonly from: string; readonly time: number };

/** How far a machine had got at some point: how many moves it had made, and the last of them. */
interface Position {
  readonly count: number;
  readonly last: Transition | undefined;
}

/** Removes the states and the transitions of machines. Only the server's ledger is writable. */
export function eraseMachines(ledger: Source, keys: readonly string[]): void {
  eraseKeys(ledger, MACHINES, keys);
  eraseKeys(ledger, DELETED, keys);
  for (const key of keys) new List(ledger, transitionsOf(key)).clear();
}

/** A machine as the ledger holds it. Only the server writes the ledger, so what is there needs no checking. */
export class StoredMachine<S extends string, E extends string> {
  constructor(
    private readonly ledger: Handles,
    private readonly key: string,
    readonly definition: MachineDefinition<S, E>,
    /** How messages name it: `section "intro"`. */
    private readonly label: string,
    /** What guards test. A machine without guards needs none. */
    private readonly shared?: Handles,
  ) {}

  get state(): S {
    return (this.ledger.map<S>(MACHINES).get(this.key) as S | undefined) ?? this.definition.initial;
  }

  get transitions(): readonly Transition<S>[] {
    return this.page(0, Infinity).transitions;
  }

  /** How many moves it has made, the deleted ones too. */
  get count(): number {
    return (this.#deleted?.count ?? 0) + this.page(0, 0).length;
  }

  get position(): Position {
    return { count: this.count, last: this.page(Math.max(this.page(0, 0).length - 1, 0), 1).transitions[0] };
  }

  /**
   * The moves made after a position. If the machine was deleted in between, that is all of them. Those that were deleted
   * are given as one `@deleted` move with no author.
   */
  movesSince({ count, last }: Position): readonly Transition[] {
    const deleted = this.#deleted;
    const seen = count - (deleted?.count ?? 0);
    if (seen > 0) {
      const [known, ...rest] = this.page(seen - 1, Infinity).transitions;
      if (canonicalJson(known) === canonicalJson(last)) return rest;
    }
    const { transitions } = this;
    const continues = deleted && last && deleted.time <= last.time && seen <= 0;
    if (!deleted || !transitions[0] || (continues && seen === 0)) return transitions;
    const { from: to, time } = transitions[0];
    return [{ event: '@deleted', from: continues ? last.to : deleted.from, to, time, author: '' }, ...transitions];
  }

  /** Deletes all moves but the `keep` newest, at least one, and gives how many. Only the server's ledger is writable. */
  deleteMoves(keep: number): number {
    const { length, transitions } = this.page(0, 1);
    const [first] = transitions;
    const count = length - keep;
    if (!first || count <= 0) return 0;
    const before = this.#deleted ?? { count: 0, from: first.from, time: first.time };
    this.ledger.list(transitionsOf(this.key)).removeFirst(count);
    this.ledger.map<Deleted>(DELETED).set(this.key, { ...before, count: before.count + count });
    return count;
  }

  /** How many transitions it holds, and some of them. */
  page(from: number, limit: number): { length: number; transitions: Transition<S>[] } {
    const { items, length } = this.ledger.list<Step<S>>(transitionsOf(this.key)).page(from, limit);
    // A step holds only JSON, which freezing leaves as they are.
    return { length, transitions: freeze(items.map(({ value, author }) => ({ ...(value as Step<S>), author }))) };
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
      return new CoslateError(code, `Cannot ${quote(event)} ${this.label}: ${why}. ${remedy}`, {
        details: { state, allowed },
      });
    };
    if (!this.definition.transitions.some((rule) => rule.event === event))
      throw refusal('invalid_transition', 'there is no such event');
    if (from !== undefined && from !== state) throw refusal('invalid_transition', `you expected ${quote(from)}`);
    const rules = this.#rules().filter((rule) => rule.event === event);
    const permitted = rules.filter((rule) => permits(rule.by, member));
    const rule = permitted.find((candidate) => this.#unmet(candidate).length === 0);
    if (rule) return rule.to;
    const awaited = permitted[0] && this.#unmet(permitted[0]).map(describeCondition).join(' and ');
    if (awaited) throw refusal('invalid_transition', `it waits until ${awaited}`);
    throw rules[0] ? refusal('forbidden', `only ${describeSenders(rules[0].by)} may`) : refusal('invalid_transition');
  }

  /** Records a move. Only the server's ledger is writable. */
  move(
    event: string,
    to: S,
    time: number,
    { from = this.state, payload }: { from?: S; payload?: Json | undefined } = {},
  ): { from: S; to: S } {
    this.ledger.list<Step<S>>(transitionsOf(this.key)).push({ event, from, to, time, payload });
    this.ledger.map(MACHINES).set(this.key, to);
    return { from, to };
  }

  /** Calls `listener` after each commit that moved the machine. */
  watch(listener: () => void): Unsubscribe {
    return this.ledger.map(MACHINES).entry(this.key).subscribe(listener);
  }

  get #deleted(): Deleted | undefined {
    return this.ledger.map<Deleted>(DELETED).get(this.key);
  }

  #rules(): Rule<S, E>[] {
    const { state } = this;
    return this.definition.transitions.filter((rule) => leaves(rule, state));
  }

  #unmet(rule: Rule): Condition[] {
    return conditionsOf(rule).filter((condition) => !(this.shared && holds(condition, this.shared)));
  }
}
