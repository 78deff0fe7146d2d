import { type CryptoKey, createRemoteJWKSet, errors, type JWSHeaderParameters, type RemoteJWKSet } from 'jose';
import { CoslateError } from '../../shared/base/errors.js';
import type { Environment } from './runtime.js';
import { reasonOf } from './service-address.js';

/** So a key that the issuer has withdrawn works this much longer at most, while its key server answers. */
const REFRESH_EVERY_MS = 5 * 60_000;
/** Callers can cause two fetches at once, and then one in this time. */
const FETCH_GAP_MS = 5000;
/** The same after a fetch that failed, since people are then waiting to sign in. */
const RETRY_GAP_MS = 1000;

/**
 * The issuer's public keys. jose fetches and selects them, and this decides when: left to itself, jose drops keys that
 * it cannot refresh, and asks a key server that is down again for every JWT.
 */
export class IssuerKeys {
  readonly #remote: RemoteJWKSet;
  readonly #environment: Pick<Environment, 'runtime' | 'logger'>;
  #fetching: Promise<void> | undefined;
  #loaded = false;
  #failed = false;
  /** When the fetches that callers have caused will have been paid for. */
  #paidAt = 0;
  #cancelRefresh = (): void => {};

  constructor(url: URL, environment: Pick<Environment, 'runtime' | 'logger'>) {
    this.#remote = createRemoteJWKSet(url, { cacheMaxAge: Infinity, cooldownDuration: Infinity });
    this.#environment = environment;
  }

  /** Fetches the keys now and at intervals, until `close`. */
  start(): void {
    this.#cancelRefresh = this.#environment.runtime.after(REFRESH_EVERY_MS, () => this.start());
    void this.#fetch();
  }

  close(): void {
    this.#cancelRefresh();
  }

  /** The known keys that fit a JWT's header. There may be several if it has no `kid`. */
  async matching(header: JWSHeaderParameters): Promise<CryptoKey[]> {
    if (!this.#loaded) return [];
    try {
      return [await this.#remote(header)];
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey) return [];
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
      const keys: CryptoKey[] = [];
      for await (const key of error) keys.push(key);
      return keys;
    }
  }

  /** Resolves once the fetch in progress is over. It may have begun before the issuer had a new key. */
  async settled(): Promise<void> {
    await this.#fetching;
  }

  /** Fetches the keys for a JWT that the known ones do not verify, unless callers have caused too many fetches. */
  async refresh(): Promise<void> {
    const now = this.#environment.runtime.now();
    if (this.#fetching || this.#paidAt - now > FETCH_GAP_MS) return this.settled();
    await this.#fetch();
    this.#paidAt = Math.max(this.#paidAt, now) + (this.#failed ? RETRY_GAP_MS : FETCH_GAP_MS);
  }

  /** Throws if the last fetch failed, since a key that is unknown may then be a good one. */
  assertCurrent(): void {
    if (this.#failed)
      throw new CoslateError('unavailable', 'The keys that JWTs are checked with cannot be fetched. Try again soon.');
  }

  #fetch(): Promise<void> {
    this.#fetching ??= this.#reload().finally(() => {
      this.#fetching = undefined;
    });
    return this.#fetching;
  }

  async #reload(): Promise<void> {
    try {
      await this.#remote.reload();
      [this.#loaded, this.#failed] = [true, false];
    } catch (error) {
      const reason = reasonOf(error instanceof TypeError && error.cause ? error.cause : error);
      if (!this.#failed) this.#environment.logger.warn({ reason }, "could not fetch the issuer's keys (--jwks-url)");
      this.#failed = true;
    }
  }
}
