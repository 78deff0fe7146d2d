import { CoslateError } from '../protocol/errors.js';
import type { EventEntry } from './event-log.js';
import { type Frozen, freeze } from './json.js';
import type { Unsubscribe } from './source.js';

export type Reducer<S, T> = (state: S, event: Frozen<T>, entry: EventEntry<T>) => S;

interface Entries<T> {
  /** An entry is the same object as in an earlier reading only if all before it are too. */
  read(): readonly EventEntry<T>[];
  watch(listener: () => void): Unsubscribe;
}

/** State derived from an event log. It is stored nowhere, so a changed reducer applies to all past events. */
export class Fold<S, T> {
  readonly #log: Entries<T>;
  readonly #reducer: Reducer<S, T>;
  readonly #initial: S;
  #folded: { state: S; count: number; last: EventEntry<T> | undefined };

  /** @internal */
  constructor(log: Entries<T>, reducer: Reducer<S, T>, initial: S) {
    this.#log = log;
    this.#reducer = reducer;
    this.#initial = freeze(structuredClone(initial));
    this.#folded = { state: this.#initial, count: 0, last: undefined };
  }

  /** Reduces only the events that are new, unless a restore has taken earlier ones away. */
  get(): S {
    const entries = this.#log.read();
    const { state, count, last } = this.#folded;
    const next =
      entries[count - 1] === last ? this.#reduce(state, entries.slice(count)) : this.#reduce(this.#initial, entries);
    this.#folded = { state: next, count: entries.length, last: entries.at(-1) };
    return next;
  }

  /** Replays the log from the start, and gives the state as it was when the log had this length. */
  at(length: number): S {
    const entries = this.#log.read();
    const most = (entries.at(-1)?.index ?? -1) + 1;
    if (!(Number.isInteger(length) && length >= 0 && length <= most))
      throw new CoslateError(
        'invalid_input',
        `Cannot replay ${String(length)} events: give a number from 0 to ${most}.`,
      );
    return this.#reduce(
      this.#initial,
      entries.filter(({ index }) => index < length),
    );
  }

  subscribe(listener: (state: S) => void): Unsubscribe {
    return this.#log.watch(() => listener(this.get()));
  }

  #reduce(start: S, entries: readonly EventEntry<T>[]): S {
    return entries.reduce((state, entry) => freeze(this.#reducer(state, entry.event, entry)), start);
  }
}
