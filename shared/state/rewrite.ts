import { offThread, type Work } from '../base/slices.js';
import { diffText } from '../merge/diff.js';
import type { TextFormat } from '../merge/format.js';
import { type Merge, mergeText } from '../merge/merge.js';
import { withEdits } from '../merge/proposal.js';
import { cleanText } from '../yjs/characters.js';
import { readingContent, readingRich } from './content.js';
import { editText } from './decided-writes.js';
import type { Source } from './source.js';

// This is apart from the other decided writes because the merge is large, and a replica loads it only for `temp`.

export type Rewrite = Readonly<Record<'name' | 'base' | 'proposed', string>> & {
  readonly format?: TextFormat | undefined;
};

/** Rich text may read a little otherwise than it was written, such as with other bullets, which shifts the conflicts. */
function* placesAfter({ doc }: Source, name: string, before: string, { edits, places }: Merge): Work<Merge['places']> {
  const rich = places.length > 0 ? yield* readingRich(doc, name) : undefined;
  if (!rich) return places;
  const changes = yield* offThread(2 * rich.text.length, diffText, withEdits(before, edits), rich.text);
  const shifted = (at: number): number =>
    changes.reduce(
      (to, { index, remove, insert }) => (index < at ? to + insert.length - Math.min(remove, at - index) : to),
      at,
    );
  return places.map(({ from, to }) => ({ from: shifted(from), to: shifted(to) }));
}

/** Merges a rewrite into a text. `merged` says whether it landed on a text that had changed since `base` was read. */
export function* rewriteText(
  source: Source,
  { name, base, proposed, format }: Rewrite,
  edit = editText,
): Work<Merge & { merged: boolean }> {
  const current = yield* readingContent(source.doc, name);
  const size = base.length + current.length + proposed.length;
  const merge = yield* offThread(size, mergeText, base, current, cleanText(proposed, name), format);
  yield* edit(source, name, merge);
  const refused = format === 'code' && merge.conflicts.length > 0;
  const places = yield* placesAfter(source, name, current, merge);
  return { ...merge, places, merged: current !== base && !refused };
}
