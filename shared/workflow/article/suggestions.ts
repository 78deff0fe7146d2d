import * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError, quote } from '../../protocol/errors.js';
import type { CallOptions } from '../../protocol/operations/table.js';
import { randomId } from '../../protocol/runtime.js';
import { textRoot } from '../../state/characters.js';
import { freeze } from '../../state/json.js';
import type { TextConflict } from '../../state/merge.js';
import { type Anchor, commentSchema, locate, type Thread } from './feedback.js';
import { type ArticleSources, contentName, Layout } from './layout.js';

/** A part of a rewrite that did not land, because someone else had changed the same sentences. */
export interface Suggestion extends Readonly<TextConflict> {
  readonly id: string;
  readonly author: string;
  /** By the server's clock. */
  readonly time: number;
  /** What accepting it would replace. It follows edits, and is `undefined` if those sentences are gone. */
  readonly passage: Thread['passage'];
}

const storedSchema = z.object({
  base: z.string(),
  current: z.string(),
  proposed: z.string(),
  /** What came just before it in the rewrite. It places a suggestion that has no passage. */
  lead: z.string(),
  time: z.number(),
  anchor: commentSchema.shape.anchor,
});
const LEAD_LENGTH = 80;
const MIN_LEAD_LENGTH = 8;

/** The index after the longest ending of `lead` that stands in the draft. */
function after(lead: string, draft: string): number | undefined {
  if (lead === '') return 0;
  const words = lead.trimEnd();
  for (let start = 0; start <= Math.max(0, words.length - MIN_LEAD_LENGTH); start++) {
    const index = draft.indexOf(words.slice(start));
    if (index >= 0) return index + words.length - start;
  }
  return undefined;
}

function anchorOf(root: Y.Text, from: number, quotation: string): Anchor | undefined {
  if (from < 0 || !quotation) return undefined;
  const first = Y.createRelativePositionFromTypeIndex(root, from).item;
  const last = Y.createRelativePositionFromTypeIndex(root, from + quotation.length - 1).item;
  return first && last ? { quote: '', first: { ...first }, last: { ...last } } : undefined;
}

/** Keeps a rewrite's conflicts on the section, if the text is a section's draft. */
export function keepConflicts(
  sources: ArticleSources,
  name: string,
  rewrite: string,
  conflicts: readonly TextConflict[],
): void {
  if (conflicts.length === 0) return;
  const layout = new Layout(sources);
  const key = layout.outline().find((section) => contentName(section.key, 'draft') === name)?.key;
  if (key === undefined) return;
  const { runtime } = sources.shared.host;
  const draft = layout.shared.text(name).get();
  const known = new Suggestions(layout, key).get();
  for (const { base, current, proposed } of conflicts) {
    if (known.some((other) => other.current === current && other.proposed === proposed)) continue;
    const end = Math.max(0, rewrite.indexOf(proposed));
    const lead = rewrite.slice(Math.max(0, end - LEAD_LENGTH), end).replace(/^[\udc00-\udfff]/u, '');
    // The same sentence may stand in the draft more than once.
    const near = draft.indexOf(current, after(lead, draft));
    const anchor = anchorOf(textRoot(layout.shared.doc, name), near < 0 ? draft.indexOf(current) : near, current);
    layout.shared
      .map(contentName(key, 'suggestions'), storedSchema)
      .set(randomId(runtime, 6), { base, current, proposed, lead, time: runtime.now(), anchor });
  }
}

/** The conflicts of rewrites of a section's draft, until someone accepts or dismisses them. */
export class Suggestions {
  readonly #layout: Layout;
  readonly #name: string;
  readonly #draft: string;

  /** @internal */
  constructor(layout: Layout, key: string) {
    this.#layout = layout;
    this.#name = contentName(key, 'suggestions');
    this.#draft = contentName(key, 'draft');
  }

  /** Oldest first. */
  get(): readonly Suggestion[] {
    const map = this.#layout.shared.map(this.#name);
    const all = map.keys().flatMap((id) => {
      const stored = this.#layout.entry(this.#name, id, storedSchema);
      if (!stored) return [];
      const { base, current, proposed, time, anchor } = stored;
      const passage = this.#locate(current, anchor);
      return { id, author: map.entry(id).author() ?? '', time, base, current, proposed, passage };
    });
    return freeze(all.sort((a, b) => a.time - b.time));
  }

  /** Puts the proposed sentences in the place of the passage. It is a rewrite, so it overwrites nobody's later edit. */
  async accept(id: string, options?: CallOptions): Promise<void> {
    const { current, proposed, lead, anchor } = this.#stored(id);
    const passage = this.#locate(current, anchor);
    const { conflicts } = await this.#layout.shared.text(this.#draft).rewrite((draft) => {
      if (passage) return draft.slice(0, passage.from) + proposed + draft.slice(passage.to);
      if (draft.includes(proposed)) return draft;
      const index = after(lead, draft);
      if (index === undefined) return `${draft}${draft && '\n\n'}${proposed}`;
      const rest = draft.slice(index);
      return `${draft.slice(0, index)}${lead.slice(lead.trimEnd().length)}${proposed}${/^\S/.test(rest) ? ' ' : ''}${rest}`;
    }, options);
    // A conflict has just been kept as a new suggestion, on the passage as it is now.
    this.#layout.shared.map(this.#name).delete(id);
    if (conflicts.length > 0)
      throw new CoslateError('conflict', 'The passage changed meanwhile. Read the suggestion again, then decide.');
  }

  dismiss(id: string): void {
    this.#stored(id);
    this.#layout.shared.map(this.#name).delete(id);
  }

  #stored(id: string): z.infer<typeof storedSchema> {
    const stored = this.#layout.entry(this.#name, id, storedSchema);
    if (stored) return stored;
    throw new CoslateError('not_found', `There is no suggestion ${quote(String(id))}. Someone may have settled it.`);
  }

  /** A fork or a purge gives characters new ids, and then the quotation finds the passage. */
  #locate(current: string, anchor: Anchor | undefined): Thread['passage'] {
    const draft = this.#layout.shared.text(this.#draft).get();
    const from = current ? draft.indexOf(current) : -1;
    const range =
      (anchor && locate(textRoot(this.#layout.shared.doc, this.#draft), anchor)) ??
      (from < 0 ? undefined : { from, to: from + current.length });
    return range && { ...range, text: draft.slice(range.from, range.to) };
  }
}
