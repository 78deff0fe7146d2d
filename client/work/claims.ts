import { CoslateError, ignoring, quote } from '../../shared/base/errors.js';
import { checkKey, LEDGER } from '../../shared/base/names.js';
import { assertSpelling } from '../../shared/base/options.js';
import { abortError, randomId, unlessAborted } from '../../shared/base/runtime.js';
import { argument } from '../../shared/base/schema.js';
import { DEFAULT_TTL_MS, ttlSchema } from '../../shared/protocol/operations/claims.js';
import { Handles } from '../../shared/state/handles.js';
import { type Holding, holdings } from '../../shared/state/holdings.js';
import type { ValueMap } from '../../shared/state/map.js';
import type { Session } from '../replica/session.js';
import { type Claim, HeldClaim, LeaseTimer } from './claim.js';

export interface ClaimOptions {
  /** How long the claim outlives its holder. By default 30 seconds. */
  readonly ttlMs?: number | undefined;
  /** Stops the asking. It has no effect on a claim that was granted. */
  readonly signal?: AbortSignal | undefined;
}

const MAX_SLOW_ANSWERS = 5;

/** Asks the server for a claim on these terms, and gives its fencing number if it is granted. */
type Ask = (terms: { ttlMs: number; group: string }) => Promise<number | null>;

/** The claims that one replica holds. */
export class Claims {
  readonly #session: Session;
  readonly #shown: ValueMap<Holding>;
  readonly #held = new Set<HeldClaim>();
  readonly #group: string;
  #asking = 0;
  #closed = false;

  constructor(session: Session) {
    this.#session = session;
    this.#shown = holdings(new Handles(session.mirrors.get(LEDGER)));
    this.#group = randomId(session.runtime);
    session.events.on('status', (status) => status === 'closed' && this.close());
  }

  async take(name: string, options: ClaimOptions = {}): Promise<Claim | null> {
    checkKey(name, 'claim name');
    assertSpelling('claim', options, ['ttlMs']);
    const ask: Ask = async (terms) => (await this.#session.call('claim.take', { name, ...terms })).fence;
    const claim = await this.acquire(`The claim ${quote(name)}`, ask, options);
    if (!claim?.held) return claim;
    const entry = this.#shown.entry(name);
    const follow = (): void => {
      if (entry.get()?.fence !== claim.fence) claim.lose('the server ended it');
    };
    claim.signal.addEventListener('abort', entry.subscribe(follow));
    follow();
    return claim;
  }

  /** Gives a claim that is being renewed, or null if `ask` was not granted one. */
  async acquire(label: string, ask: Ask, { ttlMs = DEFAULT_TTL_MS, signal }: ClaimOptions): Promise<HeldClaim | null> {
    argument(ttlSchema, ttlMs, 'take a claim', 'ttlMs');
    if (signal?.aborted) throw abortError(signal, 'the claim');
    const asked = this.#ask(label, ask, ttlMs);
    try {
      return await unlessAborted(signal, 'the claim', asked);
    } catch (error) {
      // The request goes on, since withdrawing one that was already sent would leave a claim that nobody holds.
      asked.then((claim) => claim?.release()).catch(() => {});
      throw error;
    }
  }

  /** Aborts every claim, and releases them behind the writes made so far. Call it before the session closes. */
  close(): void {
    const any = this.#held.size > 0 || this.#asking > 0;
    this.#closed = true;
    for (const claim of this.#held) claim.lose('the replica was closed');
    // Claims that cannot be released run out by themselves.
    if (any) this.#session.callIfConnected('claim.releaseGroup', { group: this.#group }).catch(() => {});
  }

  async #ask(label: string, ask: Ask, ttlMs: number): Promise<HeldClaim | null> {
    const session = this.#session;
    let timer = new LeaseTimer(session.runtime, ttlMs);
    let granted = false;
    this.#asking++;
    try {
      let fence = await ask({ ttlMs, group: this.#group });
      // A slow answer, as after a time offline, does not tell how much of the claim is left. A renewal does.
      for (let tries = 1; fence !== null && timer.over; tries++) {
        if (tries > MAX_SLOW_ANSWERS) {
          throw new CoslateError(
            'unavailable',
            `${label} runs out before the server's answer arrives. Raise ttlMs above ${ttlMs}.`,
          );
        }
        timer.cancel();
        timer = new LeaseTimer(session.runtime, ttlMs);
        const renewed = await session.call('claim.renew', { fence }).catch(ignoring('claim_lost'));
        if (!renewed) fence = await ask({ ttlMs, group: this.#group });
      }
      if (this.#closed) session.assertOpen();
      if (fence === null) return null;
      const claim = new HeldClaim(session, label, fence, timer);
      this.#held.add(claim);
      claim.signal.addEventListener('abort', () => this.#held.delete(claim));
      granted = true;
      return claim;
    } finally {
      if (!granted) timer.cancel();
      this.#asking--;
    }
  }
}
