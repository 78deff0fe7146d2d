import type {
  AgentInputItem,
  SessionHistoryTransactionArgs,
  SessionHistoryTransactionAwareSession,
} from '@openai/agents';
import pLimit from 'p-limit';
import { fingerprint } from '../../../shared/base/ids.js';
import { assertSpelling } from '../../../shared/base/options.js';
import { argument } from '../../../shared/base/schema.js';
import { MAIN_THREAD, threadSchema } from '../../../shared/features/prompt/chat.js';
import type { Call } from '../../../shared/protocol/operations/table.js';
import { callOf, type Membership } from '../member.js';
import { isContext } from './context.js';
import { pack, unpack } from './items.js';

export interface SessionOptions {
  /** The thread of the member's conversation that holds the session. By default `main`. */
  readonly sessionId?: string | undefined;
}

/** How many large items are fetched at a time. */
const DOWNLOADS = 4;

/**
 * A `Session` in a member's private partition. Each change is one commit, and is on disk when its call resolves.
 * @example
 * await run(agent, 'Hello.', { session: new CoslateSession(me, { sessionId: 'ticket-7' }) });
 */
export class CoslateSession implements SessionHistoryTransactionAwareSession {
  readonly #me: Membership;
  readonly #call: Call;
  readonly #thread: string;

  /** The second argument may be just the session's id. */
  constructor(me: Membership, options: SessionOptions | string = {}) {
    const given = typeof options === 'string' ? { sessionId: options } : options;
    assertSpelling('CoslateSession', given, ['sessionId']);
    this.#me = me;
    this.#call = callOf(me);
    this.#thread = argument(threadSchema, given.sessionId ?? MAIN_THREAD, 'open the session');
  }

  /** The session's id, which is the name of its thread. */
  async getSessionId(): Promise<string> {
    return this.#thread;
  }

  /** Copies of the items as they were added, oldest first. With `limit`, only that many from the end. */
  async getItems(limit?: number): Promise<AgentInputItem[]> {
    if (limit !== undefined && limit <= 0) return [];
    const last = limit === Infinity ? undefined : limit;
    const { items } = await this.#call('conversation.items', { thread: this.#thread, last });
    const inTurn = pLimit(DOWNLOADS);
    return Promise.all(items.map((item) => inTurn(() => unpack(this.#me, item))));
  }

  /** Appends all the items or none. What `freshContext` added to a prompt is left out. */
  async addItems(given: AgentInputItem[]): Promise<void> {
    const items = await this.#pack(given);
    if (items.length > 0) await this.#call('conversation.record', { thread: this.#thread, items });
  }

  /** Removes the last item and gives it. Callers that race each get another. */
  async popItem(): Promise<AgentInputItem | undefined> {
    const { item } = await this.#call('conversation.pop', { thread: this.#thread });
    return item === null ? undefined : unpack(this.#me, item);
  }

  /** Removes all items. */
  clearSession(): Promise<void> {
    return this.replaceHistoryWithCompaction([]);
  }

  /** Puts these items in place of all others. The runner calls it when a model has compacted the history. */
  async replaceHistoryWithCompaction(items: AgentInputItem[]): Promise<void> {
    await this.#call('conversation.record', { thread: this.#thread, items: await this.#pack(items), replaces: 'all' });
  }

  /** Appends items, or replaces the last ones, once however often it is tried. The runner calls it around guardrails. */
  async applyHistoryTransaction({ operationId, transaction }: SessionHistoryTransactionArgs): Promise<void> {
    const [added, expected] =
      transaction.type === 'append_items'
        ? [transaction.items, []]
        : [transaction.replacement, transaction.expectedSuffix];
    const input = { thread: this.#thread, items: await this.#pack(added), replaces: await this.#pack(expected) };
    await this.#call('conversation.record', input, {
      id: fingerprint(JSON.stringify([this.#thread, operationId]), 32),
    });
  }

  #pack(items: readonly AgentInputItem[]) {
    return pack(
      this.#me,
      items.filter((item) => !isContext(item)),
    );
  }
}
