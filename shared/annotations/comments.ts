import { z } from 'zod';
import { CoslateError, quote } from '../base/errors.js';
import { freeze, type Json } from '../base/json.js';
import { randomId } from '../base/runtime.js';
import { anchorSchema, annotationId } from '../protocol/operations/annotations.js';
import type { CallOptions, Input, OperationName } from '../protocol/operations/table.js';
import { bindReading } from '../state/external-store.js';
import { fitting, fittingEntry } from '../state/fitting.js';
import { List } from '../state/list.js';
import { eraseKeys, ValueMap } from '../state/map.js';
import { cleanText } from '../yjs/characters.js';
import { type Anchor, type Anchors, sameRange } from './anchors.js';
import { type AnnotatedText, type AnnotationKind, addressOfText, anchorsOf, queuedFor, writerOf } from './annotated.js';
import { findPassage, type Passage } from './passages.js';
import { redact } from './redaction.js';

/** One comment in a feedback thread. */
export interface Comment {
  /** The member who wrote it. */
  readonly author: string;
  /** What it says. */
  readonly text: string;
  /** When it was written, in milliseconds since 1970 by its author's clock. */
  readonly time: number;
}

/** A comment on a text, with the replies to it. */
export interface Thread {
  /** Names the thread in `reply`, `resolve` and `reopen`. */
  readonly id: string;
  /** The passage as it was when the thread began. A thread about the whole text has none. */
  readonly quote: string | undefined;
  /** Where that passage is now and what it says, or `undefined` once it is deleted. */
  readonly passage: { readonly from: number; readonly to: number; readonly text: string } | undefined;
  /** The opening comment, then the replies. */
  readonly comments: readonly Comment[];
  /** Whether someone has marked it as dealt with. */
  readonly resolved: boolean;
  /** The member who did. */
  readonly resolvedBy: string | undefined;
}

const commentSchema = z.object({
  thread: annotationId,
  /** Only on a commenter's reply, whose replica shows it until it finds this. */
  id: annotationId.optional(),
  text: z.string(),
  time: z.number(),
  anchor: anchorSchema.optional(),
});
type StoredComment = z.infer<typeof commentSchema>;

export const commentKind: AnnotationKind<StoredComment> = {
  schema: commentSchema,

  reanchor(comment, from, to) {
    const { anchor } = comment;
    if (!anchor) return comment;
    const wanted = from.locate(anchor);
    if (to.knows(anchor) && sameRange(wanted, to.locate(anchor))) return comment;
    return { ...comment, anchor: to.on(wanted, anchor.quote) };
  },

  redact(comment, present) {
    const { anchor } = comment;
    if (!anchor) return comment;
    return { ...comment, anchor: { ...anchor, quote: redact(anchor.quote, passageOf(anchor, present)?.text ?? '') } };
  },
};

/** By thread, whether it is resolved. */
export const resolutionKind: AnnotationKind<boolean> = { schema: z.boolean() };

function passageOf(anchor: Anchor, anchors: Anchors): Thread['passage'] {
  const range = anchors.locate(anchor);
  return range && { from: range.from, to: range.to, text: anchors.text.slice(range.from, range.to) };
}

/**
 * The comments on a text, in threads. A thread follows its passage through edits and moves. Writes apply at once and
 * work offline, and one that names a thread which does not exist throws `not_found`.
 * @example
 * const thread = section.feedback.add('How often?', 'Tides rise');
 * section.feedback.reply(thread, 'Twice a day.');
 * section.feedback.resolve(thread);
 */
export class Feedback {
  readonly #text: AnnotatedText;

  /** @internal */
  constructor(text: AnnotatedText) {
    this.#text = text;
    bindReading(this, 'get');
    bindReading(this, 'unresolved');
  }

  /** Every thread, oldest first. */
  get(): readonly Thread[] {
    const threads = new Map<string, Thread & { comments: Comment[] }>();
    let anchors: Anchors | undefined;
    for (const { thread: id, anchor, text, time, author } of this.#comments()) {
      anchors ??= anchor && anchorsOf(this.#text);
      const thread = threads.get(id) ?? {
        id,
        quote: anchor?.quote,
        passage: anchor && anchors && passageOf(anchor, anchors),
        comments: [],
        ...this.#resolution(id),
      };
      thread.comments.push({ author, text, time });
      threads.set(id, thread);
    }
    return freeze([...threads.values()]);
  }

  /** The threads that are not resolved. */
  unresolved(): readonly Thread[] {
    return Object.freeze(this.get().filter((thread) => !thread.resolved));
  }

  /** Starts a thread on a passage, or on the whole text, and gives its id. A quotation must stand there once. */
  add(text: string, passage?: Passage): string {
    return this.start(text, passage);
  }

  /** `add`, with what a commenter's replica has chosen already. @internal */
  start(text: string, passage: Passage | Anchor | undefined, chosen?: string): string {
    if (chosen !== undefined && this.#has(chosen))
      throw new CoslateError('already_exists', `There is a thread ${quote(chosen)} already. Choose another id.`);
    const thread = chosen ?? randomId(this.#text.source.host.runtime, 6);
    const anchor = passage === undefined ? undefined : this.#anchor(passage);
    const comment = this.#comment({ thread, anchor }, text);
    this.#push(comment, 'comment.add', { ...addressOfText(this.#text), thread, anchor, text: comment.text });
    return thread;
  }

  /** Adds a comment to a thread, which is named by its id. */
  reply(thread: string, text: string): void {
    const { queue, host } = this.#text.source;
    this.addReply(thread, text, queue && randomId(host.runtime, 6));
  }

  /** `reply`, with the id by which a commenter's replica knows it once it is stored. @internal */
  addReply(thread: string, text: string, id: string | undefined): void {
    const comment = this.#comment({ thread: this.#existing(thread), id }, text);
    this.#push(comment, 'comment.reply', { ...addressOfText(this.#text), thread, id, text: comment.text });
  }

  /** Marks a thread as dealt with. It stays in `get()`. */
  resolve(thread: string): void {
    this.#setResolved(this.#existing(thread), true);
  }

  /** Undoes `resolve`. */
  reopen(thread: string): void {
    this.#setResolved(this.#existing(thread), false);
  }

  /**
   * Deletes a thread by its id, or one member's comments, and gives how many comments went. A thread goes whole with its
   * opening comment. It needs a connection, and a commenter may delete only what it wrote itself.
   * @example await plan.comments.delete({ author: 'critic' }); // with `thread` too, only in that thread
   */
  async delete(
    which: string | { readonly thread?: string; readonly author?: string },
    options?: CallOptions,
  ): Promise<number> {
    const input = { ...addressOfText(this.#text), ...(typeof which === 'string' ? { thread: which } : which) };
    return (await this.#text.source.host.call('comment.delete', input, options)).deleted;
  }

  /** `delete`, as the server runs it. With `only`, it refuses to delete what another member wrote. @internal */
  erase({ thread, author }: Pick<Input<'comment.delete'>, 'thread' | 'author'>, only?: string): number {
    if (thread === undefined && author === undefined)
      throw new CoslateError('invalid_input', 'Say which comments to delete: give "thread", "author" or both.');
    if (thread !== undefined) this.#existing(thread);
    const { source, names } = this.#text;
    const list = new List(source, names.comments);
    const goesWhole = new Map<string, boolean>();
    const doomed = list.entries().map(({ value, author: writer }) => {
      const id = commentSchema.safeParse(value).data?.thread ?? '';
      const isChosen = (thread ?? id) === id && (author ?? writer) === writer;
      if (!goesWhole.has(id)) goesWhole.set(id, isChosen && id !== '');
      const goes = isChosen || goesWhole.get(id);
      if (!goes || (only ?? writer) === writer) return goes;
      throw new CoslateError(
        'forbidden',
        `"${writer}" wrote in the thread ${quote(id)}, and you may delete only your own comments. Resolve it instead.`,
      );
    });
    const gone = [...goesWhole].flatMap(([id, whole]) => (whole && this.#resolved.has(id) ? id : []));
    eraseKeys(source, names.resolved, gone);
    return list.remove((_, index) => doomed[index] === true);
  }

  get #resolved(): ValueMap {
    return new ValueMap(this.#text.source, this.#text.names.resolved);
  }

  #setResolved(thread: string, resolved: boolean): void {
    const { source, names } = this.#text;
    const write = { kind: 'map', name: names.resolved, action: resolved ? 'set' : 'delete', key: thread } as const;
    if (source.queue) source.queue.send(write, 'comment.resolve', { ...addressOfText(this.#text), thread, resolved });
    else if (resolved) this.#resolved.set(thread, true);
    else this.#resolved.delete(thread);
  }

  /** The stored comments, then the queued ones that are not among them yet. */
  #comments(): (StoredComment & { readonly author: string })[] {
    const { source, names, problems } = this.#text;
    const comments = new List(source, names.comments).entries().flatMap(({ value, author }, index) => {
      const comment = fitting(commentSchema, value, `${names.comments}[${index}]`, () => author, problems);
      return comment ? [{ ...comment, author }] : [];
    });
    for (const { content } of queuedFor(this.#text, 'comments')) {
      // `#push` queued it.
      const [queued] = content as [StoredComment];
      if (!comments.some(({ thread, id }) => thread === queued.thread && id === queued.id))
        comments.push({ ...queued, author: writerOf(source) });
    }
    return comments;
  }

  #resolution(thread: string): Pick<Thread, 'resolved' | 'resolvedBy'> {
    const { source, names, problems } = this.#text;
    const queued = queuedFor(this.#text, 'resolved').findLast(({ key }) => key === thread);
    const resolved = queued
      ? queued.action === 'set'
      : fittingEntry(source, names.resolved, thread, resolutionKind.schema, problems) === true;
    if (!resolved) return { resolved, resolvedBy: undefined };
    return { resolved, resolvedBy: queued ? writerOf(source) : this.#resolved.entry(thread).author() };
  }

  #has(id: string): boolean {
    return this.#comments().some(({ thread }) => thread === id);
  }

  #existing(thread: string): string {
    if (this.#has(thread)) return thread;
    throw new CoslateError('not_found', `There is no feedback thread ${quote(String(thread))} on ${this.#text.label}.`);
  }

  #comment(about: Omit<StoredComment, 'text' | 'time'>, text: string): StoredComment {
    const clean = cleanText(text, 'of a comment');
    if (!clean.trim()) throw new CoslateError('invalid_input', 'A comment needs some text.');
    return { ...about, text: clean, time: this.#text.source.host.runtime.now() };
  }

  #push<N extends OperationName>(comment: StoredComment, operation: N, input: Input<N>): void {
    const { source, names } = this.#text;
    // A comment is JSON.
    const content = [comment as Json];
    if (source.queue)
      source.queue.send({ kind: 'list', name: names.comments, action: 'push', content }, operation, input);
    else new List(source, names.comments, commentSchema).push(comment);
  }

  #anchor(passage: Passage | Anchor): Anchor {
    const anchors = anchorsOf(this.#text);
    // The ids that a replica sent may have been compacted away, so the anchor is made anew.
    if (typeof passage === 'object' && passage !== null && 'first' in passage)
      return anchors.on(anchors.locate(passage), cleanText(passage.quote, 'of a quotation'));
    const range = findPassage(anchors, passage, this.#text.label, 'comment');
    return anchors.on(range, anchors.text.slice(range.from, range.to));
  }
}
