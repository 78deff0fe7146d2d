import { CoslateError, messageOf } from '../../shared/protocol/errors.js';
import type { Unsubscribe } from '../../shared/state/source.js';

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
    if (this.#holds > 0) return;
    // What a listener writes is told after it returns: iterating a Set also visits what is added meanwhile.
    this.#holds++;
    for (const listener of this.#due) {
      this.#due.delete(listener);
      this.guard(listener);
    }
    this.#holds--;
  }

  /** Runs a user's listener, so that its failure reaches neither the other listeners nor the sync. */
  guard(listener: () => unknown): void {
    const report = (cause: unknown): void =>
      this.#onError(
        cause instanceof CoslateError
          ? cause
          : new CoslateError('listener_failed', `A listener threw: ${messageOf(cause)}`, { cause }),
      );
    try {
      listener();
    } catch (cause) {
      report(cause);
    }
  }
}
