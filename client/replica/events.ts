import type { CoslateError } from '../../shared/protocol/errors.js';
import type { Unsubscribe } from '../../shared/state/source.js';

/** `offline` passes by itself: the replica takes writes and keeps reconnecting. `closed` is final. */
export type Status = 'connected' | 'offline' | 'closed';

export interface ReplicaEvents {
  status: Status;
  /** A write was refused, the server cannot store, the replica was cut off for good, or a listener threw. */
  error: CoslateError;
  /** These partitions were rebuilt from the server. Handles keep working, and `.doc` is new. */
  reset: { readonly partitions: readonly string[] };
}

export class Events {
  readonly #listeners: { [E in keyof ReplicaEvents]: Set<(value: ReplicaEvents[E]) => void> } = {
    status: new Set(),
    error: new Set(),
    reset: new Set(),
  };

  on<E extends keyof ReplicaEvents>(event: E, listener: (value: ReplicaEvents[E]) => void): Unsubscribe {
    this.#listeners[event].add(listener);
    return () => void this.#listeners[event].delete(listener);
  }

  /** Gives whether anyone was listening. */
  emit<E extends keyof ReplicaEvents>(event: E, value: ReplicaEvents[E]): boolean {
    const listeners = [...this.#listeners[event]];
    for (const listener of listeners) {
      try {
        listener(value);
      } catch (error) {
        console.error(`coslate: a listener for "${event}" threw:`, error);
      }
    }
    return listeners.length > 0;
  }
}
