import { offThread, type Work } from '../base/slices.js';
import type { TextFormat } from '../merge/format.js';
import { type Merge, mergeText } from '../merge/merge.js';
import { cleanText, readText } from '../yjs/characters.js';
import { textRoot } from '../yjs/roots.js';
import { editText } from './decided-writes.js';
import type { Source } from './source.js';

// This is apart from the other decided writes because the merge is large, and a replica loads it only for `temp`.

export type Rewrite = Readonly<Record<'name' | 'base' | 'proposed', string>> & {
  readonly format?: TextFormat | undefined;
};

/** Merges a rewrite into a text. `merged` says whether it landed on a text that had changed since `base` was read. */
export function* rewriteText(
  source: Source,
  { name, base, proposed, format }: Rewrite,
  edit = editText,
): Work<Merge & { merged: boolean }> {
  const current = readText(textRoot(source.doc, name));
  const size = base.length + current.length + proposed.length;
  const merge = yield* offThread(size, mergeText, base, current, cleanText(proposed, name), format);
  yield* edit(source, name, merge);
  const refused = format === 'code' && merge.conflicts.length > 0;
  return { ...merge, merged: current !== base && !refused };
}
