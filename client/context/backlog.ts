import type * as Y from 'yjs';
import {
  type Mailbox,
  type Message,
  type MessageFilter,
  marksRoot,
  messagePartitions,
  messagesRoot,
} from '../../shared/context/mailbox.js';
import { type MemberView, ownSource } from '../../shared/context/view.js';
import { candidatesOf } from '../../shared/state/register.js';

/**
 * Finds the oldest unread message from the last reading of an inbox, so that working off many costs one reading.
 * Whatever arrives meanwhile is newer than all of that reading, so only a removal outdates it.
 */
export class Backlog {
  readonly #view: MemberView;
  readonly #mailbox: Mailbox;
  #filter = '';
  #roots: Y.Array<unknown>[] = [];
  #newestFirst: Message[] = [];

  constructor(view: MemberView, mailbox: Mailbox) {
    this.#view = view;
    this.#mailbox = mailbox;
  }

  oldest(filter: MessageFilter, isFree: (message: Message) => boolean): Message | undefined {
    const view = this.#view;
    const roots = messagePartitions(view).map((name) => messagesRoot(view.source(name).doc));
    const sameRoots = roots.length === this.#roots.length && roots.every((root, at) => root === this.#roots[at]);
    if (sameRoots && this.#filter === JSON.stringify(filter)) {
      const map = marksRoot(ownSource(view).doc);
      const isUnread = ({ id }: Message): boolean => candidatesOf({ map, key: id })[0]?.value === undefined;
      this.#newestFirst.length = this.#newestFirst.findLastIndex(isUnread) + 1;
      const known = this.#newestFirst.findLast((message) => isFree(message) && isUnread(message));
      if (known) return known;
    }

    this.#newestFirst = this.#mailbox.get({ ...filter, unread: true }).toReversed();
    this.#filter = JSON.stringify(filter);
    for (const root of this.#roots) root.unobserve(this.#dropIfRemoved);
    for (const root of roots) root.observe(this.#dropIfRemoved);
    this.#roots = roots;
    return this.#newestFirst.findLast(isFree);
  }

  readonly #dropIfRemoved = (_: unknown, { deleteSet }: Y.Transaction): void => {
    if (deleteSet.clients.size > 0) this.#newestFirst = [];
  };
}
