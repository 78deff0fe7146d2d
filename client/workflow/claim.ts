import { CoslateError } from '../../shared/protocol/errors.js';
import { abortable } from '../../shared/protocol/runtime.js';
import { claimLost } from '../../shared/workflow/claims.js';
import type { Session } from '../replica/session.js';
import { whileConnected } from '../replica/while-connected.js';

/** The sole right to some work. It is renewed until it is released or lost. */
export interface Claim {
  /** Higher than that of every earlier claim in the workspace. Give it to outside systems to fence them too. */
  readonly fence: number;
  /** Aborts when the claim is released or lost, and before the server lets it run out. */
  readonly signal: AbortSignal;
  readonly held: boolean;
  /** Never fails: a claim that cannot be released now runs out by itself. */
  release(): Promise<void>;
}

/** The holder gives up at this part of the ttl, which leaves a margin for late timers and clocks of unequal speed. */
const GIVE_UP_AT = 0.9;
const RENEW_AT = 0.3;

/**
 * Time since a request was made. The server starts its count later than that, so this one ends first, whatever the
 * two clocks read.
 */
export class Term {
  readonly #session: Session;
  readonly #ttlMs: number;
  readonly #startedAt: number;
  readonly #cancels: (() => void)[];
  #due = false;
  #over = false;
  #listener: (() => void) | undefined;

  constructor(session: Session, ttlMs: number) {
    const { runtime } = session;
    this.#session = session;
    this.#ttlMs = ttlMs;
    this.#startedAt = runtime.now();
    this.#cancels = [
      runtime.after(ttlMs * RENEW_AT, () => {
        this.#due = true;
        this.#listener?.();
      }),
      runtime.after(ttlMs * GIVE_UP_AT, () => {
        this.#over = true;
        this.#listener?.();
      }),
    ];
  }

  get due(): boolean {
    return this.#due;
  }

  /** Timers do not run while the process is blocked or the machine sleeps, so the clock is asked too. */
  get over(): boolean {
    return this.#over || this.#session.runtime.now() - this.#startedAt >= this.#ttlMs * GIVE_UP_AT;
  }

  /** Calls `listener` when it becomes due, and when it is over. */
  watch(listener: () => void): void {
    this.#listener = listener;
  }

  cancel(): void {
    for (const cancel of this.#cancels) cancel();
  }
}

export class HeldClaim implements Claim {
  readonly fence: number;
  readonly #session: Session;
  readonly #label: string;
  readonly #ttlMs: number;
  readonly #controller = new AbortController();
  #term: Term;
  #renewing = false;

  /** `term` began when the claim was asked for. */
  constructor(session: Session, label: string, fence: number, ttlMs: number, term: Term) {
    this.#session = session;
    this.#label = label;
    this.fence = fence;
    this.#ttlMs = ttlMs;
    this.#term = term;
    this.#follow(term);
  }

  get signal(): AbortSignal {
    this.#expireIfOver();
    return this.#controller.signal;
  }

  get held(): boolean {
    return !this.signal.aborted;
  }

  /** Stops renewing and aborts the signal, without telling the server. */
  lose(reason: string): void {
    this.#term.cancel();
    this.#controller.abort(claimLost(this.#label, reason));
  }

  async release(): Promise<void> {
    this.lose('it was released');
    const session = this.#session;
    const input = { fence: this.fence };
    await whileConnected(session, (signal) => session.call('claim.release', input, { signal })).catch(() => {});
  }

  #expireIfOver(): void {
    if (this.#controller.signal.aborted || !this.#term.over) return;
    this.lose(`it could not be renewed within ${this.#ttlMs} ms`);
    // The server may still count it as held, and nobody should have to wait for that to run out.
    void this.release();
  }

  #follow(term: Term): void {
    this.#term = term;
    const check = (): void => {
      if (this.held && term.due && !this.#renewing) void this.#renew();
    };
    term.watch(check);
    check();
  }

  async #renew(): Promise<void> {
    const { signal } = this.#controller;
    const session = this.#session;
    this.#renewing = true;
    while (this.held) {
      let next: Term | undefined;
      try {
        // A term that began while offline would be mostly spent by the time that the server heard of it.
        if (session.status !== 'connected')
          await abortable(signal, 'the connection', (resolve) => session.events.on('status', resolve));
        next = new Term(session, this.#ttlMs);
        await session.call('claim.renew', { fence: this.fence }, { signal });
        if (signal.aborted) return next.cancel();
        this.#term.cancel();
        this.#renewing = false;
        return this.#follow(next);
      } catch (error) {
        next?.cancel();
        // A request is dropped with a refused write ahead of it, which says nothing about the claim.
        const dropped = error instanceof CoslateError && error.unsaved.length > 0 && session.status !== 'closed';
        if (!dropped) this.lose('the server did not renew it');
      }
    }
  }
}
