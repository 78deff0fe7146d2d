import { CoslateError, messageOf } from '../../shared/base/errors.js';
import type { Unsubscribe } from '../../shared/state/source.js';
import { runListener } from './events.js';

/** How often one change may wake one listener. Listeners that keep waking each other would hang the process. */
const MAX_ROUNDS = 1000;

/** Tells listeners of changes, once each, and only when every partition of a commit has been applied. */
export class Notifier {
  readonly #due = new Set<() => void>();
  readonly #always = new Set<() => void>();
  readonly #onError: (error: CoslateError) => void;
  #holds = 0;

  constructor(onError: (error: CoslateError) => void) {
    this.#onError = onError;
  }

  /** Calls `listener` after a change of any kind. */
  watchAll(listener: () => void): Unsubscribe {
    this.#always.add(listener);
    return () => {
      this.#always.delete(listener);
      this.forget(listener);
    };
  }

  /** Notes a change, and the listeners that it concerns besides those that watch everything. */
  changed(listeners: Iterable<() => void> = []): void {
    for (const listener of listeners) this.#due.add(listener);
    for (const listener of this.#always) this.#due.add(listener);
  }

  forget(listener: () => void): void {
    this.#due.delete(listener);
  }

  /** Keeps listeners waiting until `action` is done. */
  hold<T>(action: () => T): T {
    this.#holds++;
    try {
      return action();
    } finally {
      this.#holds--;
      this.flush();
    }
  }

  flush(): void {
    if (this.#holds > 0 || this.#due.size === 0) return;
    const rounds = new Map<() => void, number>();
    // What a listener writes is told after it returns: iterating a Set also visits what is added meanwhile.
    this.#holds++;
    for (const listener of this.#due) {
      this.#due.delete(listener);
      const round = (rounds.get(listener) ?? 0) + 1;
      rounds.set(listener, round);
      if (round <= MAX_ROUNDS) this.guard(listener);
      else if (round === MAX_ROUNDS + 1) {
        const message = `One change woke a listener ${MAX_ROUNDS} times, so it was skipped. A listener that writes what it watches must stop once the value is right.`;
        this.#onError(new CoslateError('listener_failed', message));
      }
    }
    this.#holds--;
  }

  /** Runs a user's listener, so that its failure reaches neither the other listeners nor the sync. */
  guard(listener: () => unknown): void {
    runListener(listener, (cause) => {
      if (cause instanceof CoslateError) this.#onError(cause);
      else this.#onError(new CoslateError('listener_failed', `A listener threw: ${messageOf(cause)}`, { cause }));
    });
  }
}
