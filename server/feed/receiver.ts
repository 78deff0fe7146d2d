import { Agent, type ClientRequest, request as httpRequest } from 'node:http';
import { Agent as HttpsAgent, request as httpsRequest } from 'node:https';
import { codeOf, messageOf } from '../../shared/base/errors.js';
import { MAX_DELAY_MS } from '../../shared/base/runtime.js';
import type { FeedEvent } from '../../shared/protocol/operations/feed.js';
import type { Environment } from '../base/runtime.js';
import { VERSION } from '../base/version.js';
import type { Settings } from './webhook.js';

export interface Failure {
  readonly reason: string;
  /** How long the receiver asks to be left alone. */
  readonly retryAfterMs?: number;
}

/** Only an answer's status counts. A body is read so that its connection can be used again, but no more than this. */
const ANSWER_BYTES = 64 * 1024;
/** Less than the 5 seconds after which many servers close a connection, which would fail a request that is on its way. */
const IDLE_MS = 4000;

/** The other end of one webhook. */
export class Receiver {
  readonly #url: URL;
  readonly #environment: Environment;
  readonly #agent: Agent;
  readonly #signer: Promise<{ sign(id: string, time: Date, body: string): string }>;
  #closed = false;

  constructor({ url, secret }: Settings, environment: Environment) {
    this.#url = new URL(url);
    this.#environment = environment;
    this.#agent = new (this.#url.protocol === 'https:' ? HttpsAgent : Agent)({ keepAlive: true, timeout: IDLE_MS });
    this.#signer = import('standardwebhooks').then(({ Webhook }) => new Webhook(secret));
  }

  /** Makes one attempt, and gives nothing if the event was accepted. It never rejects, and follows no redirect. */
  async send(event: FeedEvent): Promise<Failure | undefined> {
    try {
      const signer = await this.#signer;
      if (this.#closed) return { reason: 'The server stopped.' };
      const [body, now] = [JSON.stringify(event), this.#environment.runtime.now()];
      const headers = {
        'content-type': 'application/json',
        'user-agent': `Coslate/${VERSION}`,
        'webhook-id': event.id,
        'webhook-timestamp': Math.floor(now / 1000),
        'webhook-signature': signer.sign(event.id, new Date(now), body),
      };
      const request = this.#url.protocol === 'https:' ? httpsRequest : httpRequest;
      return await this.#outcomeOf(request(this.#url, { method: 'POST', headers, agent: this.#agent }).end(body));
    } catch (error) {
      return { reason: `The request failed: ${(messageOf(error) || String(codeOf(error))).slice(0, 200)}.` };
    }
  }

  /** Breaks off the attempts that are under way. */
  close(): void {
    this.#closed = true;
    this.#agent.destroy();
  }

  /** Settles once the connection is free or closed, so that a receiver cannot collect open ones. */
  #outcomeOf(request: ClientRequest): Promise<Failure | undefined> {
    const { runtime, limits } = this.#environment;
    return new Promise((resolve, reject) => {
      let answered = false;
      let failure: Failure | undefined = { reason: 'The connection closed with no answer.' };
      const cancel = runtime.after(Math.min(limits.webhookMs, MAX_DELAY_MS), () =>
        request.destroy(new Error(`no answer within ${limits.webhookMs} ms (webhookMs)`)),
      );
      request.on('error', (error) => answered || reject(error));
      request.on('close', () => {
        cancel();
        resolve(failure);
      });
      request.on('response', (response) => {
        const { statusCode = 0, headers } = response;
        const redirect = statusCode >= 300 && statusCode < 400 ? ', and redirects are not followed' : '';
        const retryAfterMs = 1000 * Number(headers['retry-after']) || 0;
        const accepted = statusCode >= 200 && statusCode < 300;
        failure = accepted ? undefined : { reason: `The receiver answered ${statusCode}${redirect}.`, retryAfterMs };
        answered = true;
        let bytes = 0;
        response.on('error', () => {});
        response.on('data', ({ length }: Buffer) => {
          bytes += length;
          if (bytes > ANSWER_BYTES) request.destroy();
        });
      });
    });
  }
}
