import { CoslateError } from '../shared/base/errors.js';
import { CALL_OPTIONS, onlyOptions } from '../shared/base/options.js';
import { backoffMs, sleep } from '../shared/base/runtime.js';
import type { EventFilter, FeedPage, NewWebhook, WebhookInfo } from '../shared/protocol/operations/feed.js';
import type { CallOptions, Result } from '../shared/protocol/operations/table.js';
import type { Post } from './http.js';
import { systemRuntime } from './replica/runtime.js';

type Terms = Pick<CallOptions, 'signal' | 'id'>;

/** Which events of the feed to read. */
export interface FeedOptions extends EventFilter, Pick<CallOptions, 'signal'> {
  /** The `cursor` of the page before, or `now` for what happens from now on. By default, the oldest event that is kept. */
  readonly cursor?: string | undefined;
  /** The most events in a page, up to 1,000. By default 100. */
  readonly limit?: number | undefined;
  /** How long to wait if there is no event yet, up to two minutes. By default, `read` does not wait. */
  readonly waitMs?: number | undefined;
}

const FILTERS = ['types', 'workspaces', 'prefix'] as const;
/** Less than the minute after which many proxies end a silent request. */
const FOLLOW_WAIT_MS = 25_000;

/** The server's webhooks, from `admin.webhooks`. Each is sent the feed's events as signed Standard Webhooks. */
export class Webhooks {
  readonly #post: Post;

  /** @internal */
  constructor(post: Post) {
    this.#post = post;
  }

  /**
   * Has events sent to a URL from now on. Keep the `secret`, which verifies them and is shown only this once.
   * @example const { secret } = await admin.webhooks.create('https://example.com/hook', { types: ['comment.added'] });
   */
  async create(url: string, options?: EventFilter & Terms): Promise<NewWebhook> {
    const { types, workspaces, prefix, ...terms } = onlyOptions('create', options, [...FILTERS, ...CALL_OPTIONS]);
    const input = { url, types, workspaces, prefix };
    const { secret, ...webhook } = await this.#post<Result<'webhook.create'>>('webhook.create', input, terms);
    if (secret !== null) return Object.freeze({ ...webhook, secret });
    throw new CoslateError(
      'already_exists',
      `This request took effect earlier, and the secret of webhook ${webhook.id} is shown only once. Delete it and make another.`,
      { details: { webhook: webhook.id } },
    );
  }

  /** The webhooks, the oldest first, each with how its deliveries are going. */
  async list(options?: Terms): Promise<readonly WebhookInfo[]> {
    return (await this.#post<Result<'webhook.list'>>('webhook.list', {}, options)).webhooks;
  }

  /** Deletes a webhook. What it has not delivered stays in the feed. */
  async delete(id: string, options?: Terms): Promise<void> {
    await this.#post('webhook.delete', { id }, options);
  }
}

/** The events of all workspaces in one order, from `admin.feed`. */
export class Feed {
  readonly #post: Post;

  /** @internal */
  constructor(post: Post) {
    this.#post = post;
  }

  /**
   * Gives one page of events. A cursor that has fallen behind what the server keeps gives the error `stale`.
   * @example const { events, cursor } = await admin.feed.read({ cursor: saved, waitMs: 25_000 });
   */
  async read(options?: FeedOptions): Promise<FeedPage> {
    const { signal, ...input } = onlyOptions('read', options, [...FILTERS, 'cursor', 'limit', 'waitMs', 'signal']);
    return this.#post('feed.read', input, { signal });
  }

  /**
   * Gives each page that has events, as they come, until the signal aborts. It waits for a server that is down.
   * @example
   * for await (const { events, cursor } of admin.feed.follow({ cursor: 'now', types: ['task.ready'] })) wake(events);
   */
  async *follow(options: FeedOptions = {}): AsyncGenerator<FeedPage, void, undefined> {
    const { signal, waitMs = FOLLOW_WAIT_MS } = options;
    let { cursor } = options;
    for (let failures = 0; !signal?.aborted; ) {
      let page: FeedPage;
      try {
        // `now` becomes a cursor at once, or a request that broke off would lose what happened since.
        page = await this.read({ ...options, cursor, waitMs: cursor === 'now' ? 0 : waitMs });
      } catch (error) {
        if (signal?.aborted) return;
        if (!(error instanceof CoslateError && error.retryable)) throw error;
        await sleep(systemRuntime, backoffMs(systemRuntime, failures++, 500, 10_000), signal).catch(() => {});
        continue;
      }
      [cursor, failures] = [page.cursor, 0];
      if (page.events.length > 0) yield page;
    }
  }
}
