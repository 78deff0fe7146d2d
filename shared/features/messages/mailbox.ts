import { CoslateError, quote } from '../../base/errors.js';
import { SHARED } from '../../base/names.js';
import { argument } from '../../base/schema.js';
import type { Work } from '../../base/slices.js';
import { Handles } from '../../state/handles.js';
import { eraseKeys } from '../../state/map.js';
import { type MemberView, ownSource } from '../../state/member-view.js';
import { keyInSlot } from '../../state/register.js';
import { derived } from '../../yjs/derived.js';
import {
  CLEARED_UP_TO,
  MARKS,
  type Message,
  type MessageFilter,
  marksRoot,
  messageFilterSchema,
  type Selection,
} from './message.js';
import { type Copy, deleteCopies, idsOfCopies, inSteps, MessageIndex, oldestFirst } from './message-index.js';
import { ReadMarks } from './read-marks.js';
import { idsOf } from './which-messages.js';

/** The partitions that may hold messages for a member. */
export const messagePartitions = (view: MemberView): string[] => view.partitions().filter((name) => name !== SHARED);

/** One member's messages, with its own marks. */
export class Mailbox {
  readonly #view: MemberView;

  /** @internal */
  constructor(view: MemberView) {
    this.#view = view;
  }

  /** The messages that fit a filter, oldest first. With `unread`, the time does not depend on how many were read. */
  get(filter: MessageFilter = {}): readonly Message[] {
    return Object.freeze(this.page(filter, 0, Infinity));
  }

  /** Does in slices what the first reading of a long inbox would do at once. After that it costs nothing. @internal */
  *load(): Work<this> {
    for (const name of messagePartitions(this.#view))
      yield* this.#marks.lookUpOnce(yield* MessageIndex.loading(this.#view.source(name)));
    return this;
  }

  /** The first `limit` messages after a revision that fit a filter and a test. @internal */
  page(filter: MessageFilter, after: number, limit: number, test = (_: Message): boolean => true): Message[] {
    const { thread, from, replyTo, unread, sent } = argument(messageFilterSchema, filter, 'read the inbox');
    const fits = (message: Message): boolean =>
      message.revision > after &&
      (sent || this.#isForMember(message)) &&
      (thread === undefined || message.thread === thread) &&
      (from === undefined || message.from === from) &&
      (replyTo === undefined || message.replyTo === replyTo) &&
      test(message);
    const [marks, clearedUpTo, indexes] = [this.#marks, this.#clearedUpTo, this.#indexes()];
    marks.narrow([...indexes.keys()], clearedUpTo);
    const found = new Map<string, Message>();
    for (const [partition, index] of indexes) {
      const enough = found.size + limit;
      const copies = unread ? marks.in(partition, index, this.#isForMember) : index.after(Math.max(after, clearedUpTo));
      for (const copy of copies) {
        const { message } = copy;
        const shown = !found.has(message.id) && fits(message) && (unread ? message : this.#shown(copy, marks));
        if (shown && found.set(message.id, shown).size >= enough) break;
      }
    }
    return [...found.values()].sort(oldestFirst).slice(0, limit);
  }

  /** Marks messages, by default all, as read for this member. Gives how many were unread. Throws `not_found` for an unknown id. */
  markRead(which?: string | Message | readonly (string | Message)[]): number {
    const messages = which === undefined ? this.get({ unread: true }) : this.#named(idsOf(which));
    const unread = messages.filter(({ read }) => !read).map(({ id }) => id);
    this.mark(unread, 'read');
    return unread.length;
  }

  /** Deletes this member's copies of messages, and hides from it those that others read too. Gives how many. @internal */
  *discard({ read, ...selection }: Selection & { readonly read?: boolean | undefined }): Work<number> {
    const own = ownSource(this.#view);
    const [marks, clearedUpTo] = [this.#marks, this.#clearedUpTo];
    const chosen = new Set<string>();
    for (const [partition, index] of this.#indexes()) {
      const copies = index.select(selection).filter((copy) => {
        const shown = copy.message.revision > clearedUpTo ? this.#shown(copy, marks) : undefined;
        if (read !== undefined && shown?.read !== read) return false;
        if (shown) chosen.add(shown.id);
        return shown !== undefined || partition === own.name;
      });
      if (partition === own.name) yield* deleteCopies(own, copies);
      else yield* inSteps(idsOfCopies(copies), (ids) => this.mark(ids, 'cleared'));
    }
    return chosen.size;
  }

  /** @internal */
  protected mark(ids: readonly string[], mark: 'read' | 'cleared'): void {
    if (ids.length === 0) return;
    const own = ownSource(this.#view);
    const marks = new Handles(own).map(MARKS);
    own.host.transact(() => {
      for (const id of ids) if (marks.get(id) !== 'cleared') marks.set(id, mark);
      if (this.#marks.sweepIsDue()) this.#sweep();
    });
  }

  /** Drops the marks of messages that are gone, as when their sender has deleted them. */
  #sweep(): void {
    const own = ownSource(this.#view);
    const indexes = [...this.#indexes().values()];
    const marked = [...marksRoot(own.doc).keys()].map(keyInSlot);
    const gone = marked.filter((id) => indexes.every((index) => index.withId(id).length === 0));
    eraseKeys(own, MARKS, gone);
  }

  #named(ids: readonly string[]): Message[] {
    const [marks, clearedUpTo, indexes] = [this.#marks, this.#clearedUpTo, [...this.#indexes().values()]];
    return [...new Set(ids)].map((id) => {
      const [copy] = indexes.flatMap((index) => index.withId(String(id)));
      const message = copy && copy.message.revision > clearedUpTo && this.#shown(copy, marks);
      if (message) return message;
      throw new CoslateError('not_found', `There is no message ${quote(String(id))} in your inbox.`);
    });
  }

  /** A message as this member sees it, unless it has cleared it. */
  #shown(copy: Copy, marks: ReadMarks): Message | undefined {
    const { message } = copy;
    const mark = marks.markOf(message.id);
    if (mark === 'cleared') return undefined;
    if (mark === undefined && this.#isForMember(message)) return message;
    copy.asRead ??= Object.freeze({ ...message, read: true });
    return copy.asRead;
  }

  readonly #isForMember = ({ from, to }: Message): boolean => {
    const { name } = this.#view.member();
    return from !== name || to?.includes(name) === true;
  };

  get #marks(): ReadMarks {
    return derived(marksRoot(ownSource(this.#view).doc), ReadMarks);
  }

  get #clearedUpTo(): number {
    return Number(new Handles(ownSource(this.#view)).value(CLEARED_UP_TO).get()) || 0;
  }

  #indexes(): Map<string, MessageIndex> {
    return new Map(messagePartitions(this.#view).map((name) => [name, MessageIndex.of(this.#view.source(name))]));
  }
}
