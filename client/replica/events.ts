import { CoslateError, quote } from '../../shared/base/errors.js';
import type { Unsubscribe } from '../../shared/state/source.js';

/** `offline` passes by itself: the replica takes writes and keeps reconnecting. `closed` is final. */
export type Status = 'connected' | 'offline' | 'closed';

export interface ReplicaEvents {
  status: Status;
  /**
   * A write was refused, the server cannot store, the replica was cut off for good, or a listener threw. Or words went
   * into a document or section that was deleted meanwhile: then `details.deleted` names it, and `details.text` has them.
   */
  error: CoslateError;
  /** These partitions were rebuilt from the server. Handles keep working, and `.doc` is new. */
  reset: { readonly partitions: readonly string[] };
}

/** Runs a user's listener, and hands `failed` whatever it throws or, if it is async, rejects with. */
export function runListener(listener: () => unknown, failed: (cause: unknown) => void): void {
  try {
    const result = listener();
    if (isThenable(result)) result.then(undefined, failed);
  } catch (cause) {
    failed(cause);
  }
}

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof value === 'object' && value !== null && 'then' in value && typeof value.then === 'function';

const MOST_KEPT = 100;

export class Events {
  readonly #listeners: { [E in keyof ReplicaEvents]: Set<(value: ReplicaEvents[E]) => void> } = {
    status: new Set(),
    error: new Set(),
    reset: new Set(),
  };
  #kept: CoslateError[] = [];

  on<E extends keyof ReplicaEvents>(event: E, listener: (value: ReplicaEvents[E]) => void): Unsubscribe {
    if (!Object.hasOwn(this.#listeners, event)) {
      const known = Object.keys(this.#listeners).join(', ');
      throw new CoslateError('invalid_input', `There is no event ${quote(String(event))}. The events are: ${known}.`);
    }
    // A function of its own, so that stopping one subscription leaves another of the same listener.
    const subscription: typeof listener = (value) => listener(value);
    this.#listeners[event].add(subscription);
    // Not at once, since the caller has yet to get the function that stops it.
    for (const error of event === 'error' ? this.#kept.splice(0) : [])
      void Promise.resolve().then(() => this.emitOrKeep(error));
    return () => void this.#listeners[event].delete(subscription);
  }

  /** Like `emit`, but if nobody is listening, the first `error` listener gets it. */
  emitOrKeep(error: CoslateError): boolean {
    const heard = this.emit('error', error);
    if (!heard) this.#kept = [...this.#kept, error].slice(-MOST_KEPT);
    return heard;
  }

  /** Gives whether anyone was listening. */
  emit<E extends keyof ReplicaEvents>(event: E, value: ReplicaEvents[E]): boolean {
    const listeners = [...this.#listeners[event]];
    for (const listener of listeners) {
      runListener(
        () => listener(value),
        (error) => console.error(`coslate: a listener for "${event}" threw:`, error),
      );
    }
    return listeners.length > 0;
  }
}
