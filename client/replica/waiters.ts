import type { CoslateError } from '../../shared/base/errors.js';
import { abortable } from '../../shared/base/runtime.js';

interface Waiter {
  readonly done: () => boolean;
  readonly seq: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** Promises that wait for the sync to reach some point. */
export class Waiters {
  readonly #waiting = new Set<Waiter>();

  /** Resolves once `done` is true, and rejects if it throws. `seq` is the last outbox entry that it depends on. */
  async until(signal: AbortSignal | undefined, what: string, done: () => boolean, seq = 0): Promise<void> {
    if (done()) return;
    return abortable<void>(signal, what, (resolve, reject) => {
      const waiter = { done, seq, resolve, reject };
      this.#waiting.add(waiter);
      return () => this.#waiting.delete(waiter);
    });
  }

  check(): void {
    for (const waiter of this.#waiting) {
      try {
        if (waiter.done()) waiter.resolve();
      } catch (error) {
        waiter.reject(error);
      }
    }
  }

  /** Rejects those that depend on this outbox entry or a later one, and gives whether there were any. */
  reject(error: CoslateError, seq: number): boolean {
    const affected = [...this.#waiting].filter((waiter) => waiter.seq >= seq);
    for (const waiter of affected) waiter.reject(error);
    return affected.length > 0;
  }
}
