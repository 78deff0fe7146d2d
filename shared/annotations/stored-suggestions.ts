import { z } from 'zod';
import { randomId } from '../base/runtime.js';
import type { Merge } from '../merge/merge.js';
import type { TextConflict } from '../merge/outcome.js';
import { anchorSchema, annotationId, sideSchema } from '../protocol/operations/annotations.js';
import type { Quoted } from '../rich/quotations.js';
import { fittingEntry } from '../state/fitting.js';
import { ValueMap } from '../state/map.js';
import { candidatesOf } from '../state/register.js';
import type { Range } from '../yjs/character-ids.js';
import { mapRoot } from '../yjs/roots.js';
import { type Anchors, onlyIndexOf, sameRange } from './anchors.js';
import { type AnnotatedText, type AnnotationKind, anchorsOf } from './annotated.js';
import { endingAt, endOf, findSpot, type Spot, spotOn } from './exact-places.js';
import { redact, redactProposal, wordsIn } from './redaction.js';
import { gapAt, lineFeedsIn, type Spacing, spacingAround, spacingFrom } from './spacing.js';

/** Release 0.1.0 wrote the fields up to `anchor`, and its replicas need them all. */
const suggestionSchema = z.object({
  base: z.string(),
  current: z.string(),
  proposed: z.string(),
  /** The words before it, by which 0.1.0 places one that has no passage. Here it is read only if `spacing` is missing. */
  lead: z.string(),
  time: z.number(),
  /** The passage that it would replace. */
  anchor: anchorSchema.optional(),
  /** If it has no passage, the character that it would stand after or before. */
  place: anchorSchema.extend({ side: sideSchema }).optional(),
  spacing: z.tuple([z.string().regex(/^\s*$/), z.string().regex(/^\s*$/)]).optional(),
  /** Whether `current` stood in the text once, so that it is the same passage if it is cut and pasted elsewhere. */
  unique: z.boolean().optional(),
  /** It was suggested on purpose, and is for exactly its passage or place, with no white space made to fit. */
  exact: z.literal(true).optional(),
  ending: z.enum(['word', 'line']).optional(),
  /** What it was for is gone, which its anchor no longer shows. */
  stale: z.literal(true).optional(),
  note: z.string().optional(),
  group: annotationId.optional(),
  /** The words of `proposed` and `note` that were nowhere in the text, with spaces between. No purge takes them for a copy. */
  own: z.string().optional(),
});
export type StoredSuggestion = z.infer<typeof suggestionSchema>;

const LEAD_LENGTH = 80;
const MIN_LEAD_LENGTH = 8;
/** 0.1.0 takes an empty lead for the start of the text, and one that it does not find for the end. */
const NO_LEAD = '\uFFFD';

/** The index after the longest ending of `lead` that stands in the text. */
function afterLead(lead: string, text: string): number | undefined {
  if (lead === '') return 0;
  const words = lead.trimEnd();
  for (let start = 0; start <= Math.max(0, words.length - MIN_LEAD_LENGTH); start++) {
    const index = text.indexOf(words.slice(start));
    if (index >= 0) return index + words.length - start;
  }
  return undefined;
}

/** Where a passage whose characters are gone can be told by its words alone. */
function quoted({ current, lead, anchor, spacing, unique }: StoredSuggestion, anchors: Anchors): number | undefined {
  const { text } = anchors;
  if (spacing || !current) return unique ? onlyIndexOf(text, current) : undefined;
  const led = afterLead(lead, text);
  const index = led === undefined ? undefined : gapAt(text, led).to;
  if (index !== undefined && text.startsWith(current, index)) return index;
  // A purge by 0.1.0 gave the characters new ids, and left the anchor as it was.
  return anchor && anchors.knows(anchor) ? undefined : onlyIndexOf(text, current);
}

/** A proposal goes along with the neighbour that it is closer to. */
const sideOf = ([before, after]: Readonly<Spacing>): 'after' | 'before' =>
  lineFeedsIn(after) < lineFeedsIn(before) ? 'before' : 'after';

export function spacingOf({ spacing, lead }: StoredSuggestion, text: string): Spacing {
  if (spacing) return spacing;
  return afterLead(lead, text) === undefined ? ['\n\n', '\n\n'] : [lead.slice(lead.trimEnd().length) || ' ', ' '];
}

const spotOf = ({ anchor, place }: StoredSuggestion, anchors: Anchors): Spot =>
  anchor ?? place ?? anchors.on(undefined);

/** Whether accepting a suggestion would replace other words than it was made for, or insert among other words. */
export function isStale(stored: StoredSuggestion, anchors: Anchors): boolean {
  const { exact, current, proposed } = stored;
  if (stored.stale) return true;
  if (exact && !current) return findSpot(spotOf(stored, anchors), anchors).lost;
  const { from, to } = rangeOf(stored, anchors);
  const passage = anchors.text.slice(from, to);
  return passage !== current && passage !== proposed;
}

/** The passage that a suggestion would replace, or the empty range at which it would be put in. */
export function rangeOf(stored: StoredSuggestion, anchors: Anchors): Quoted {
  const { anchor, place, spacing, current, lead } = stored;
  const { text } = anchors;
  if (stored.exact) {
    const { from, to, plain } = findSpot(spotOf(stored, anchors), anchors);
    const index = stored.ending && endOf(stored.ending, text, from);
    return { from: index ?? from, to: index ?? to, ...(plain && { plain }) };
  }
  const passage = anchor && anchors.locate(anchor);
  if (passage && text.slice(passage.from, passage.to).trim()) return passage;
  const from = quoted(stored, anchors);
  if (from !== undefined) return { from, to: from + current.length };
  const beside = place
    ? anchors.beside(place, place.side)
    : anchor && anchors.beside(anchor, sideOf(spacingOf(stored, text)));
  const index = beside ?? (spacing ? 0 : (afterLead(lead, text) ?? text.length));
  const start = gapAt(text, index).from;
  return { from: start, to: start };
}

const leadTo = (text: string, index: number): string =>
  text.slice(Math.max(0, index - LEAD_LENGTH), index).replace(/^[\udc00-\udfff]/u, '');

type Placement = Pick<StoredSuggestion, 'anchor' | 'place' | 'spacing' | 'lead'>;

/** The fields that put a suggestion on a range. `spacing` serves if the range is empty. */
function placed(range: Range, spacing: Spacing, anchors: Anchors): Placement {
  const { text } = anchors;
  if (range.from < range.to)
    return { anchor: anchors.on(range), place: undefined, spacing: spacingAround(text, range), lead: NO_LEAD };
  const gap = gapAt(text, range.from);
  const side = gap.from === 0 || (gap.to < text.length && sideOf(spacing) === 'before') ? 'before' : 'after';
  const from = side === 'after' ? gap.from - 1 : gap.to;
  const words = leadTo(text, gap.from);
  const place = { ...anchors.on({ from, to: from + 1 }), side } as const;
  return { anchor: undefined, place, spacing, lead: words && words + spacing[0] };
}

/** The fields that put an exact suggestion on a range. `lead` is only for release 0.1.0. */
function placedExactly(range: Range, proposed: string, anchors: Anchors): Placement & Pick<StoredSuggestion, 'ending'> {
  const { side, ...anchor } = spotOn(range, anchors);
  if (!side) return { anchor, place: undefined, ending: undefined, lead: NO_LEAD };
  const { text } = anchors;
  const ending = side === 'after' ? endingAt(text, range.from, proposed) : undefined;
  return { anchor: undefined, place: { ...anchor, side }, ending, lead: leadTo(text, range.from) };
}

/** The words of a proposal that none of some texts has. */
const ownWords = (proposed: string, known: ReadonlySet<string>): string =>
  [...wordsIn(proposed)].filter((word) => !known.has(word)).join(' ');

const ownOf = ({ own, base, current, proposed, lead }: StoredSuggestion): string =>
  own ?? ownWords(proposed, wordsIn(`${base} ${current} ${lead}`));

type About = Pick<StoredSuggestion, 'time' | 'note' | 'group'>;

/** A suggestion of new words for exactly a range. `known` has the words of the text. */
export function exactSuggestion(
  anchors: Anchors,
  range: Range,
  proposed: string,
  about: About,
  known: ReadonlySet<string> = wordsIn(anchors.text),
): StoredSuggestion {
  const current = anchors.text.slice(range.from, range.to);
  const own = ownWords(`${proposed} ${about.note ?? ''}`, known);
  return { base: current, current, proposed, ...about, ...placedExactly(range, proposed, anchors), exact: true, own };
}

export const mapOf = ({ source, names }: AnnotatedText): ValueMap => new ValueMap(source, names.suggestions);

export function store({ source, names }: AnnotatedText, id: string, suggestion: StoredSuggestion): void {
  new ValueMap(source, names.suggestions, suggestionSchema).set(id, suggestion);
}

/** The author is the member that the server saw write the entry, so nobody can put words into another's mouth. */
export interface OpenSuggestion {
  readonly id: string;
  readonly author: string;
  readonly stored: StoredSuggestion;
}

export function openIn(text: AnnotatedText): OpenSuggestion[] {
  const map = mapOf(text);
  return map.keys().flatMap((id) => {
    const stored = storedIn(text, id);
    return stored ? [{ id, author: map.entry(id).author() ?? '', stored }] : [];
  });
}

/** The client id under which a suggestion was deleted, if that left a record. */
export function deleterOf({ source, names }: AnnotatedText, key: string): number | undefined {
  const [winner] = candidatesOf({ map: mapRoot(source.doc, names.suggestions), key });
  return winner?.value === undefined ? winner?.id.client : undefined;
}

function storedIn(text: AnnotatedText, id: string): StoredSuggestion | undefined {
  // A stored suggestion is frozen, and nothing here changes one.
  return fittingEntry(text.source, text.names.suggestions, id, suggestionSchema, text.problems) as StoredSuggestion;
}

/** Keeps the conflicts of a rewrite, at their places in the text as it is, and gives their ids. None is kept twice. */
export function keepConflicts(
  text: AnnotatedText,
  rewrite: { readonly base: string; readonly proposed: string } & Omit<About, 'time'>,
  { conflicts, places }: Pick<Merge, 'conflicts' | 'places'>,
): string[] {
  if (conflicts.length === 0) return [];
  const { note, group } = rewrite;
  const { runtime } = text.source.host;
  const anchors = anchorsOf(text);
  const keyOf = (from: number, { current, proposed }: TextConflict): string =>
    JSON.stringify([gapAt(anchors.text, from).from, current, proposed]);
  const kept = new Set(openIn(text).map(({ stored }) => keyOf(rangeOf(stored, anchors).from, stored)));
  const known = wordsIn(`${rewrite.base} ${anchors.text}`);
  const ids: string[] = [];
  for (const [nth, conflict] of conflicts.entries()) {
    const { base, current, proposed } = conflict;
    const range = places[nth];
    if (!range || kept.has(keyOf(range.from, conflict))) continue;
    const spacing = spacingFrom(rewrite.proposed, current ? '' : proposed, anchors.text, range.from);
    const id = randomId(runtime, 6);
    ids.push(id);
    store(text, id, {
      base,
      current,
      proposed,
      time: runtime.now(),
      ...placed(range, spacing, anchors),
      unique: onlyIndexOf(anchors.text, current) !== undefined,
      note,
      group,
      own: ownWords(`${proposed} ${note ?? ''}`, known),
    });
  }
  return ids;
}

/** Puts a suggestion on a range of `to`, which has the same text as `from`. */
function placedAgain(stored: StoredSuggestion, range: Range, from: Anchors, to: Anchors): StoredSuggestion {
  if (!stored.exact) return { ...stored, ...placed(range, spacingOf(stored, from.text), to) };
  return { ...stored, ...placedExactly(range, stored.proposed, to), stale: isStale(stored, from) || undefined };
}

export const suggestionKind: AnnotationKind<StoredSuggestion> = {
  schema: suggestionSchema,

  reanchor(stored, from, to) {
    const wanted = rangeOf(stored, from);
    const anchor = stored.anchor ?? stored.place;
    // A passage that is found only by its words would be lost as soon as they are edited.
    const exact = !anchor || (to.knows(anchor) && sameRange(from.locate(anchor), to.locate(anchor)));
    if (exact && sameRange(wanted, rangeOf(stored, to))) return stored;
    return { ...placedAgain(stored, wanted, from, to), own: ownOf(stored) };
  },

  redact(stored, anchors) {
    const { text } = anchors;
    const range = rangeOf(stored, anchors);
    const passage = text.slice(range.from, range.to);
    const own = wordsIn(ownOf(stored));
    const copies: TextConflict = {
      base: redact(stored.base, passage),
      current: redact(stored.current, passage),
      proposed: redactProposal(stored.proposed, { originals: [stored.base, stored.current], own }, { passage, text }),
    };
    const note = stored.note && redactProposal(stored.note, { originals: [], own }, { passage, text });
    return {
      ...placedAgain(stored, range, anchors, anchors),
      ...copies,
      note,
      // Gaps must not get into the text unless someone means them to.
      ...(stored.exact && copies.proposed !== stored.proposed && { stale: true }),
      unique: stored.unique && copies.current === stored.current,
      own: [...wordsIn(`${copies.proposed} ${note ?? ''}`)].filter((word) => own.has(word)).join(' '),
    };
  },
};
