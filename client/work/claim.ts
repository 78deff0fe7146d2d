import { CoslateError } from '../../shared/base/errors.js';
import { abortable, type Runtime } from '../../shared/base/runtime.js';
import { claimLost } from '../../shared/state/holdings.js';
import type { Session } from '../replica/session.js';

/**
 * The sole right to some work, as a lease. It is renewed until it is released or lost. An operation that is given it as
 * `claim` is refused once it is lost.
 * @example
 * const claim = await me.claim('deploy');
 * if (claim) await deploy(claim.signal).finally(() => claim.release());
 */
export interface Claim {
  /**
   * The fencing token: higher than that of every earlier claim in the workspace. An outside system can use it to refuse
   * an earlier holder's requests.
   */
  readonly fence: number;
  /** Aborts when the claim is released or lost, and before the server lets it run out. */
  readonly signal: AbortSignal;
  /** False once the claim is released or lost. */
  readonly held: boolean;
  /** Gives the claim up. It never fails: a claim that cannot be released now runs out by itself. */
  release(): Promise<void>;
}

/** The holder gives up at this part of the ttl, which leaves a margin for late timers and clocks of unequal speed. */
const GIVE_UP_AT = 0.9;
const RENEW_AT = 0.3;

/**
 * Says when a claim must be renewed, and when it must be given up. It counts from the request, and the server only from
 * its arrival, so this count ends first, whatever the two clocks read.
 */
export class LeaseTimer {
  readonly ttlMs: number;
  due = false;
  /** Is called when it becomes due, and when it is over. */
  onChange: (() => void) | undefined;
  readonly #runtime: Runtime;
  readonly #startedAt: number;
  readonly #cancels: (() => void)[];
  #over = false;

  constructor(runtime: Runtime, ttlMs: number) {
    this.#runtime = runtime;
    this.ttlMs = ttlMs;
    this.#startedAt = runtime.now();
    this.#cancels = [
      runtime.after(ttlMs * RENEW_AT, () => {
        this.due = true;
        this.onChange?.();
      }),
      runtime.after(ttlMs * GIVE_UP_AT, () => {
        this.#over = true;
        this.onChange?.();
      }),
    ];
  }

  /** Timers do not run while the process is blocked or the machine sleeps, so the clock is asked too. */
  get over(): boolean {
    return this.#over || this.#runtime.now() - this.#startedAt >= this.ttlMs * GIVE_UP_AT;
  }

  cancel(): void {
    for (const cancel of this.#cancels) cancel();
  }
}

export class HeldClaim implements Claim {
  readonly fence: number;
  readonly #session: Session;
  readonly #label: string;
  readonly #controller = new AbortController();
  #timer: LeaseTimer;
  #renewing = false;

  /** `timer` began when the claim was asked for. */
  constructor(session: Session, label: string, fence: number, timer: LeaseTimer) {
    this.#session = session;
    this.#label = label;
    this.fence = fence;
    this.#timer = timer;
    this.#follow(timer);
  }

  get signal(): AbortSignal {
    if (!this.#controller.signal.aborted && this.#timer.over) {
      this.lose(`it could not be renewed within ${this.#timer.ttlMs} ms`);
      // The server may still count it as held, and nobody should have to wait for that to run out.
      void this.release();
    }
    return this.#controller.signal;
  }

  get held(): boolean {
    return !this.signal.aborted;
  }

  /** Stops renewing and aborts the signal, without telling the server. */
  lose(reason: string): void {
    this.#timer.cancel();
    this.#controller.abort(claimLost(this.#label, reason));
  }

  async release(): Promise<void> {
    this.lose('it was released');
    await this.#session.callIfConnected('claim.release', { fence: this.fence }).catch(() => {});
  }

  #follow(timer: LeaseTimer): void {
    this.#timer = timer;
    timer.onChange = () => {
      if (this.held && timer.due && !this.#renewing) void this.#renew();
    };
    timer.onChange();
  }

  async #renew(): Promise<void> {
    const { signal } = this.#controller;
    const session = this.#session;
    this.#renewing = true;
    while (this.held) {
      let next: LeaseTimer | undefined;
      try {
        // A timer that began while offline would be mostly spent by the time that the server heard of it.
        if (session.status !== 'connected')
          await abortable(signal, 'the connection', (resolve) => session.events.on('status', resolve));
        next = new LeaseTimer(session.runtime, this.#timer.ttlMs);
        await session.call('claim.renew', { fence: this.fence }, { signal });
        if (signal.aborted) return next.cancel();
        this.#timer.cancel();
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
