import { mergeCode } from './code.js';
import type { TextFormat } from './format.js';
import type { TextConflict } from './outcome.js';
import { patchOf, type TextPatch } from './patch.js';
import { mergeProse } from './prose.js';

// Where to read on. `outline.ts` cuts each text into units, and `versions.ts` matches those across the three texts.
// `code.ts` then merges lines. `prose.ts` orders the sections (`sections.ts`), finds the stretches that changed
// (`sites.ts`), decides each (`decisions.ts`) and writes the result (`assembly.ts`). Both check it with `placement.ts`.

export interface Merge extends TextPatch {
  conflicts: TextConflict[];
  /** For each conflict, where its `current` stands in the merged text. If that is empty, where `proposed` would go. */
  places: { from: number; to: number }[];
}

/**
 * Merges a rewrite of `base` into what the text has become since. The edits apply to `current`. Each change of either
 * side stands where it was made, under the same headings and inside the same items or lines, or is in a conflict. On a
 * conflict the present text stays: for prose in that passage, and for code all of it.
 */
export function mergeText(base: string, current: string, proposed: string, format: TextFormat = 'prose'): Merge {
  if (proposed === base || proposed === current) return { edits: [], moves: [], conflicts: [], places: [] };
  const merge = format === 'code' ? mergeCode : mergeProse;
  const { text, conflicts } = current === base ? { text: proposed, conflicts: [] } : merge(base, current, proposed);
  return {
    ...patchOf(current, text, format),
    conflicts: conflicts.map(({ place: _, ...conflict }) => conflict),
    places: conflicts.map(({ place }) => place),
  };
}
