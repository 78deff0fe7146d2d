import { CoslateError } from '../../shared/base/errors.js';
import type { Limits } from '../../shared/base/limits.js';
import type { Runtime } from '../../shared/base/runtime.js';

const RATES = ['requestsPerSecond', 'updatesPerSecond', 'bytesPerSecond'] as const;
type Rate = (typeof RATES)[number];

/** What a member has brought and time has not yet paid off: one leaky bucket for each rate. */
type Account = Record<Rate, number> & { time: number };

const FIRST_SWEEP = 1024;

/** Names a member of one workspace. */
export const accountOf = ({ epoch }: { readonly epoch: string }, member: string): string => `${epoch}/${member}`;

/**
 * The rate limits of every member on one server. A member may bring one second's worth at once. What has arrived is
 * always taken, however large, and the member then waits until that is paid off.
 */
export class Rates {
  readonly #runtime: Runtime;
  readonly #limits: Limits;
  readonly #accounts = new Map<string, Account>();
  #sweepAt = FIRST_SWEEP;

  constructor(runtime: Runtime, limits: Limits) {
    this.#runtime = runtime;
    this.#limits = limits;
  }

  /** Records what has arrived, and gives the milliseconds that must pass before more is read. */
  spend(member: string, requests: number, updates: number, bytes: number): number {
    const account = this.#account(member);
    account.requestsPerSecond += requests;
    account.updatesPerSecond += updates;
    account.bytesPerSecond += bytes;
    const limits = this.#limits;
    // Every frame comes here, and nearly always there is room.
    if (
      account.requestsPerSecond + 1 <= limits.requestsPerSecond &&
      account.updatesPerSecond + 1 <= limits.updatesPerSecond &&
      account.bytesPerSecond + 1 <= limits.bytesPerSecond
    )
      return 0;
    return Math.max(...RATES.map((rate) => this.#delay(account, rate)));
  }

  /** Counts one HTTP request, or throws if the member must wait. A refused request counts for nothing. */
  admit(member: string): void {
    const account = this.#account(member);
    const rate =
      this.#delay(account, 'bytesPerSecond') > this.#delay(account, 'requestsPerSecond')
        ? 'bytesPerSecond'
        : 'requestsPerSecond';
    const retryAfterMs = this.#delay(account, rate);
    if (retryAfterMs === 0) {
      account.requestsPerSecond++;
      return;
    }
    const what = rate === 'bytesPerSecond' ? 'bytes' : 'requests';
    throw new CoslateError(
      'unavailable',
      `A member may send ${this.#limits[rate]} ${what} a second (${rate}). Nothing was done. Wait ${Math.ceil(retryAfterMs / 1000)} s, put several steps in one workspace.batch, or raise the limit.`,
      { details: { limit: rate, retryAfterMs } },
    );
  }

  /** The time until there is room for one more. */
  #delay(account: Account, rate: Rate): number {
    const limit = this.#limits[rate];
    return Math.max(0, Math.ceil(((account[rate] + 1 - limit) * 1000) / limit));
  }

  #account(member: string): Account {
    const now = this.#runtime.now();
    const known = this.#accounts.get(member);
    if (known) return known.time === now ? known : this.#payOff(known, now);
    if (this.#accounts.size >= this.#sweepAt) this.#sweep(now);
    const account = { time: now, requestsPerSecond: 0, updatesPerSecond: 0, bytesPerSecond: 0 };
    this.#accounts.set(member, account);
    return account;
  }

  #payOff(account: Account, now: number): Account {
    // A clock that is set back costs a member nothing.
    const seconds = Math.max(0, now - account.time) / 1000;
    for (const rate of RATES) account[rate] = Math.max(0, account[rate] - seconds * this.#limits[rate]);
    account.time = now;
    return account;
  }

  /** An account that is paid off is the same as none. */
  #sweep(now: number): void {
    for (const [member, account] of this.#accounts) {
      this.#payOff(account, now);
      if (RATES.every((rate) => account[rate] === 0)) this.#accounts.delete(member);
    }
    this.#sweepAt = Math.max(FIRST_SWEEP, 2 * this.#accounts.size);
  }
}
