import * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError, quote } from '../../protocol/errors.js';
import { randomId } from '../../protocol/runtime.js';
import { cleanText, readText, splitsCharacter, textRoot } from '../../state/characters.js';
import { findQuote } from '../../state/decisions.js';
import { freeze } from '../../state/json.js';
import { contentName, type Layout } from './layout.js';

export interface Comment {
  readonly author: string;
  readonly text: string;
  /** By its author's clock. */
  readonly time: number;
}

export interface Thread {
  readonly id: string;
  /** The passage as it was when the thread began. A thread about the whole draft has none. */
  readonly quote: string | undefined;
  /** Where that passage is now and what it says, or `undefined` once it is deleted. */
  readonly passage: { readonly from: number; readonly to: number; readonly text: string } | undefined;
  /** The opening comment, then the replies. */
  readonly comments: readonly Comment[];
  readonly resolved: boolean;
  readonly resolvedBy: string | undefined;
}

/** A passage of the draft: a quotation that stands there once, or a range of UTF-16 indexes. */
export type Passage = string | { readonly from: number; readonly to: number };

const characterId = z.object({ client: z.int().nonnegative(), clock: z.int().nonnegative() });
const anchorSchema = z.object({ quote: z.string(), first: characterId, last: characterId });
export type Anchor = z.infer<typeof anchorSchema>;

export const commentSchema = z.object({
  thread: z.string().regex(/^[\w-]{1,64}$/),
  text: z.string(),
  time: z.number(),
  anchor: anchorSchema.optional(),
});

/** A section's feedback threads. They follow their passages through edits. */
export class Feedback {
  readonly #layout: Layout;
  readonly #key: string;

  /** @internal */
  constructor(layout: Layout, key: string) {
    this.#layout = layout;
    this.#key = key;
  }

  /** Every thread, oldest first. */
  get(): readonly Thread[] {
    const name = contentName(this.#key, 'comments');
    const draft = readText(this.#draft);
    const threads = new Map<string, Thread & { comments: Comment[] }>();
    for (const [index, { value, author }] of this.#layout.shared.list(name).entries().entries()) {
      const comment = this.#layout.fit(commentSchema, value, `${name}[${index}]`, () => author);
      if (!comment) continue;
      const { thread: id, anchor, text, time } = comment;
      const thread = threads.get(id) ?? {
        id,
        quote: anchor?.quote,
        passage: anchor && this.#locate(anchor, draft),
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

  /** Starts a thread on a passage, or on the whole draft, and gives its id. */
  add(text: string, passage?: Passage): string {
    const thread = randomId(this.#layout.sources.shared.host.runtime, 6);
    this.#comment(thread, text, passage === undefined ? undefined : this.#anchor(passage));
    return thread;
  }

  reply(thread: string, text: string): void {
    this.#comment(this.#existing(thread), text);
  }

  resolve(thread: string): void {
    this.#layout.shared.map(contentName(this.#key, 'resolved')).set(this.#existing(thread), true);
  }

  reopen(thread: string): void {
    this.#layout.shared.map(contentName(this.#key, 'resolved')).delete(this.#existing(thread));
  }

  get #draft(): Y.Text {
    return textRoot(this.#layout.shared.doc, contentName(this.#key, 'draft'));
  }

  #resolution(thread: string): Pick<Thread, 'resolved' | 'resolvedBy'> {
    const name = contentName(this.#key, 'resolved');
    const resolved = this.#layout.entry(name, thread, z.boolean()) === true;
    return { resolved, resolvedBy: resolved ? this.#layout.shared.map(name).entry(thread).author() : undefined };
  }

  #existing(thread: string): string {
    if (this.get().some(({ id }) => id === thread)) return thread;
    throw new CoslateError('not_found', `There is no feedback thread ${quote(String(thread))} on this section.`);
  }

  #comment(thread: string, text: string, anchor?: Anchor): void {
    const clean = cleanText(text, 'of a comment');
    if (!clean.trim()) throw new CoslateError('invalid_input', 'A comment needs some text.');
    const time = this.#layout.sources.shared.host.runtime.now();
    this.#layout.shared
      .list(contentName(this.#key, 'comments'), commentSchema)
      .push({ thread, text: clean, time, anchor });
  }

  /** An anchor is the ids of the passage's first and last characters, which no edit changes. */
  #anchor(passage: Passage): Anchor {
    const root = this.#draft;
    const draft = readText(root);
    const { from, to } = typeof passage === 'string' ? rangeOf(draft, cleanText(passage, 'of a quotation')) : passage;
    const valid = Number.isInteger(from) && Number.isInteger(to) && from >= 0 && from < to && to <= draft.length;
    const start = valid && splitsCharacter(root, from) ? from - 1 : from;
    const end = valid && splitsCharacter(root, to) ? to + 1 : to;
    const first = valid && Y.createRelativePositionFromTypeIndex(root, start).item;
    const last = valid && Y.createRelativePositionFromTypeIndex(root, end - 1).item;
    if (!first || !last) {
      throw new CoslateError(
        'invalid_input',
        `Cannot comment on ${from} to ${to}: the draft runs from 0 to ${draft.length}.`,
      );
    }
    return { quote: draft.slice(start, end), first: { ...first }, last: { ...last } };
  }

  #locate(anchor: Anchor, draft: string): Thread['passage'] {
    const range = locate(this.#draft, anchor);
    return range && { ...range, text: draft.slice(range.from, range.to) };
  }
}

/** Where an anchor's passage stands in a draft, unless all of it is deleted. */
export function locate(draft: Y.Text, { first, last }: Anchor): { from: number; to: number } | undefined {
  const indexOf = (item: Anchor['first'], assoc: number): number | undefined => {
    const position = Y.createRelativePositionFromJSON({ item, assoc });
    const found = draft.doc && Y.createAbsolutePositionFromRelativePosition(position, draft.doc, false);
    return found?.type === draft ? found.index : undefined;
  };
  const from = indexOf(first, 0);
  const to = indexOf(last, -1);
  return from !== undefined && to !== undefined && from < to ? { from, to } : undefined;
}

function rangeOf(draft: string, quotation: string): { from: number; to: number } {
  const from = findQuote(draft, quotation, 'the draft');
  return { from, to: from + quotation.length };
}
