import {
  Mailbox,
  type Message,
  type MessageFilter,
  marksRoot,
  messagePartitions,
  messagesRoot,
} from '../../shared/context/mailbox.js';
import { type MemberView, ownSource } from '../../shared/context/view.js';
import { CoslateError } from '../../shared/protocol/errors.js';
import { abortable } from '../../shared/protocol/runtime.js';
import type { Unsubscribe } from '../../shared/state/source.js';
import type { Session } from '../replica/session.js';
import { Backlog } from './backlog.js';

export type NextOptions = Pick<MessageFilter, 'thread' | 'from' | 'replyTo'> & {
  readonly signal?: AbortSignal | undefined;
};

/** The messages that have reached a member: those to it, to its teams and to everyone. */
export class Inbox extends Mailbox {
  readonly #view: MemberView;
  readonly #session: Session;
  readonly #backlog: Backlog;
  /** The ids of the unread messages that a loop is working on. */
  readonly #inHand = new Set<string>();
  readonly #waiting = new Set<() => void>();

  /** @internal */
  constructor(view: MemberView, session: Session) {
    super(view);
    this.#view = view;
    this.#session = session;
    this.#backlog = new Backlog(view, this);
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

  /** Calls `listener` when a message comes or goes, or is marked. */
  subscribe(listener: (messages: readonly Message[]) => void): Unsubscribe {
    return this.#watch(() => listener(this.get()));
  }

  /** `keep` runs in the same step as the finding, and must keep other takers from finding that message. */
  async #take({ signal, ...filter }: NextOptions, keep: (message: Message) => void): Promise<Message> {
    const session = this.#session;
    const take = (): Message | undefined => {
      session.assertOpen();
      const message = this.#backlog.oldest(filter, ({ id }) => !this.#inHand.has(id));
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
        const stopWatching = this.#watch(attempt);
        const stopListening = session.events.on('status', (status) => status === 'closed' && attempt());
        return () => {
          this.#waiting.delete(attempt);
          stopWatching();
          stopListening();
        };
      })
    );
  }

  /** Watches only the roots that hold messages, so that other writes cost nothing here. */
  #watch(listener: () => void): Unsubscribe {
    const view = this.#view;
    const { notifier } = this.#session;
    let watched = '';
    let stops: Unsubscribe[] = [];
    const unwatch = (): void => {
      for (const stop of stops.splice(0)) stop();
    };
    const rewatch = (): void => {
      unwatch();
      watched = messagePartitions(view).join();
      stops = messagePartitions(view).map((name) => view.source(name).watch(messagesRoot, listener));
      stops.push(ownSource(view).watch(marksRoot, listener));
    };
    rewatch();
    const stopFollowing = notifier.watchAll(() => {
      if (watched === messagePartitions(view).join()) return;
      rewatch();
      notifier.changed([listener]);
    });
    return () => {
      stopFollowing();
      unwatch();
    };
  }
}
