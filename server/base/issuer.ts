import { type CryptoKey, decodeProtectedHeader, errors, type JWTPayload, jwtVerify } from 'jose';
import { CoslateError, messageOf } from '../../shared/base/errors.js';
import { IssuerKeys } from './issuer-keys.js';
import type { Environment } from './runtime.js';
import { jwtRefused } from './tokens.js';

/** How far the issuer's clock may be ahead, which matters for `nbf`. Nothing is added to `exp`. */
const CLOCK_SKEW_SECONDS = 60;

/** The claims of a JWT whose signature, issuer, audience and times have been checked. */
export type Claims = JWTPayload & { readonly sub: string; readonly exp: number };

/** The service whose JWTs stand for members. This file loads jose, so import it only where one is configured. */
export class Issuer {
  readonly name: string;
  readonly keys: IssuerKeys;
  readonly #environment: Pick<Environment, 'runtime' | 'logger'>;

  constructor(name: string, jwksUrl: URL, environment: Pick<Environment, 'runtime' | 'logger'>) {
    this.name = name;
    this.keys = new IssuerKeys(jwksUrl, environment);
    this.#environment = environment;
  }

  /** Throws `unauthorized`, or `unavailable` if the JWT's key is unknown and the key server does not answer. */
  async verify(jwt: string, audience: string[]): Promise<Claims> {
    const { runtime, logger } = this.#environment;
    const payload = await this.#signedPayload(jwt, audience).catch((error) => {
      if (error instanceof CoslateError) throw error;
      // Claims are checked after the signature, so a stranger cannot fill the log.
      const signed = error instanceof errors.JWTClaimValidationFailed || error instanceof errors.JWTExpired;
      logger[signed ? 'info' : 'debug']({ reason: messageOf(error) }, 'JWT refused');
      throw jwtRefused();
    });
    const { sub, exp } = payload;
    if (typeof sub !== 'string' || sub === '') throw this.refusal('it has no "sub" claim that is a text');
    if (exp === undefined) throw this.refusal('it has no "exp" claim');
    if (exp * 1000 <= runtime.now()) throw this.refusal('it has expired');
    return { ...payload, sub, exp };
  }

  /** For a JWT that the issuer has signed. The operator is told the reason, and the caller is not. */
  refusal(reason: string): CoslateError {
    this.logRefusal(reason);
    return jwtRefused();
  }

  logRefusal(reason: string): void {
    this.#environment.logger.info({ reason }, 'JWT refused');
  }

  async #signedPayload(jwt: string, audience: string[]): Promise<JWTPayload> {
    const { keys } = this;
    const header = decodeProtectedHeader(jwt);
    if (!header.alg || /^(none|HS\d+)$/i.test(header.alg)) throw new Error('it is not signed with a private key');
    const tried = new Set<CryptoKey>();
    // An issuer may also replace a key and keep its id, so a wrong signature is a reason to look again too.
    for (const prepare of [undefined, () => keys.settled(), () => keys.refresh()]) {
      await prepare?.();
      for (const key of await keys.matching(header)) {
        if (tried.has(key)) continue;
        tried.add(key);
        const currentDate = new Date(this.#environment.runtime.now());
        const checks = { issuer: this.name, audience, currentDate, clockTolerance: CLOCK_SKEW_SECONDS };
        try {
          return (await jwtVerify(jwt, key, checks)).payload;
        } catch (error) {
          if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw error;
        }
      }
    }
    if (tried.size === 0 || header.kid === undefined) keys.assertCurrent();
    throw new Error("none of the issuer's keys verifies it");
  }
}
