import { CoslateError } from '../../../shared/base/errors.js';
import { assertJson, freeze, type Json } from '../../../shared/base/json.js';
import { abortable } from '../../../shared/base/runtime.js';
import { Mailbox, messagePartitions } from '../../../shared/features/messages/mailbox.js';
import {
  MESSAGES,
  type Message,
  type MessageFilter,
  marksRoot,
  messagesRoot,
} from '../../../shared/features/messages/message.js';
import { selectionOf, type WhichMessages } from '../../../shared/features/messages/which-messages.js';
import type { CallOptions, Input } from '../../../shared/protocol/operations/table.js';
import { bindStore } from '../../../shared/state/external-store.js';
import { type MemberView, ownSource } from '../../../shared/state/member-view.js';
import { type Unsubscribe, unsubscribeAll } from '../../../shared/state/source.js';
import type { Session } from '../../replica/session.js';

/** A message to send: `to` members, to a `team`, or to `everyone`. */
export type NewMessage = (
  | { readonly to: string | readonly string[] }
  | { readonly team: string }
  | { readonly everyone: true }
) & {
  /** Any JSON. */
  readonly content: Json;
  /** The thread that it belongs to. By default `main`. */
  readonly thread?: string | undefined;
  /** The id of the message that this answers. */
  readonly replyTo?: string | undefined;
};

export type NextOptions = Pick<MessageFilter, 'thread' | 'from' | 'replyTo'> & {
  readonly signal?: AbortSignal | undefined;
};

/**
 * The messages that have reached a member: those to it, to its teams and to everyone.
 * @example
 * for await (const message of me.inbox) await me.reply(message, await answer(message.content));
 */
export class Inbox extends Mailbox {
  readonly #view: MemberView;
  readonly #session: Session;
  /** The ids of the unread messages that a loop is working on. */
  readonly #inHand = new Set<string>();
  readonly #waiting = new Set<() => void>();

  /** @internal */
  constructor(view: MemberView, session: Session) {
    super(view);
    this.#view = view;
    this.#session = session;
    bindStore(this, 'get');
  }

  /** The messages of `me.queueMessage` that the server has yet to store, oldest first. */
  get queued(): readonly NewMessage[] {
    const writes = this.#session.queued.in(ownSource(this.#view).name).filter(({ name }) => name === MESSAGES);
    // Only `enqueue` queues a write to this list.
    return Object.freeze(writes.map(({ content }) => content as NewMessage));
  }

  /** @internal */
  enqueue(message: NewMessage): void {
    this.#session.assertOpen();
    assertJson(message, 'message', this.#session.limits.valueDepth);
    const content = freeze(JSON.parse(JSON.stringify(message)));
    const write = {
      partition: ownSource(this.#view).name,
      kind: 'list',
      name: MESSAGES,
      action: 'send',
      content,
    } as const;
    this.#session.queued.send({ write, name: 'message.send', input: content });
  }

  /** Waits for the oldest unread message that fits, and marks it as read. No two calls on a replica get the same one. */
  async next(options: NextOptions = {}): Promise<Message> {
    const message = await this.#take(options, ({ id }) => this.mark([id], 'read'));
    return Object.freeze({ ...message, read: true });
  }

  /**
   * Gives each unread message, until the replica is closed. A message is marked as read only when the loop comes back
   * for the next, so one whose handling throws or crashes is given again.
   */
  async *[Symbol.asyncIterator](): AsyncGenerator<Message> {
    try {
      for (;;) {
        const message = await this.#take({}, ({ id }) => this.#inHand.add(id));
        try {
          yield message;
          this.mark([message.id], 'read');
        } finally {
          this.#inHand.delete(message.id);
          for (const attempt of [...this.#waiting]) attempt();
        }
      }
    } catch (error) {
      if (!(error instanceof CoslateError && error.code === 'closed')) throw error;
    }
  }

  /**
   * Deletes this member's copies of messages, and gives how many. Name the messages, or give conditions such as
   * `{ read: true }`. A message to a team or to everyone is only hidden from this member; `deleteMessages` removes it.
   */
  async delete(which: WhichMessages | Input<'inbox.delete'>, options?: CallOptions): Promise<number> {
    return (await this.#session.call('inbox.delete', selectionOf(which), options)).deleted;
  }

  /** Calls `listener` when a message comes or goes, or is marked, and when `queued` changes. */
  subscribe(listener: (messages: readonly Message[]) => void): Unsubscribe {
    return this.#watch(() => listener(this.get()));
  }

  /** `keep` runs in the same step as the finding, and must keep other takers from finding that message. */
  async #take({ signal, ...filter }: NextOptions, keep: (message: Message) => void): Promise<Message> {
    const session = this.#session;
    const take = (): Message | undefined => {
      session.assertOpen();
      const [message] = this.page({ ...filter, unread: true }, 0, 1, ({ id }) => !this.#inHand.has(id));
      if (message) keep(message);
      return message;
    };
    return (
      (signal?.aborted ? undefined : take()) ??
      abortable(signal, 'a message', (resolve, reject) => {
        const attempt = (): void => {
          // Marking a message tells the listeners, and this is one of them.
          if (!this.#waiting.delete(attempt)) return;
          try {
            const message = take();
            if (message) resolve(message);
            else this.#waiting.add(attempt);
          } catch (error) {
            reject(error);
          }
        };
        this.#waiting.add(attempt);
        return unsubscribeAll([
          () => this.#waiting.delete(attempt),
          this.#watch(attempt),
          session.events.on('status', (status) => status === 'closed' && attempt()),
        ]);
      })
    );
  }

  /** Watches only the roots that hold messages, so that other writes cost nothing here. */
  #watch(listener: () => void): Unsubscribe {
    const view = this.#view;
    const { notifier } = this.#session;
    const watch = (partitions: readonly string[]): Unsubscribe =>
      unsubscribeAll([
        ...partitions.map((name) => view.source(name).watch(messagesRoot, listener)),
        ownSource(view).watch(marksRoot, listener),
      ]);
    let watched = messagePartitions(view);
    let unwatch = watch(watched);
    const stopFollowing = notifier.watchAll(() => {
      if (watched.join() === messagePartitions(view).join()) return;
      unwatch();
      watched = messagePartitions(view);
      unwatch = watch(watched);
      notifier.changed([listener]);
    });
    return unsubscribeAll([stopFollowing, () => unwatch()]);
  }
}
