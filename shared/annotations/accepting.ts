import { groupBy } from '../base/arrays.js';
import { CoslateError, quote } from '../base/errors.js';
import { offThread, type Work } from '../base/slices.js';
import { patchOf, type TextPatch } from '../merge/patch.js';
import { withEdits } from '../merge/proposal.js';
import type { Parsed } from '../protocol/operations/table.js';
import { editOf, type Quoted } from '../rich/quotations.js';
import type { Anchors } from './anchors.js';
import { type AnnotatedText, anchorsOf } from './annotated.js';
import { insertAt, removeAt } from './spacing.js';
import {
  isStale,
  type OpenSuggestion,
  openIn,
  rangeOf,
  type StoredSuggestion,
  spacingOf,
} from './stored-suggestions.js';

/** One write of an acceptance: some of one member's suggestions. */
export interface Acceptance {
  readonly author: string;
  readonly patch: TextPatch;
  /** The suggestions that it settles. */
  readonly ids: readonly string[];
}

type Located = OpenSuggestion & Quoted;

const locate = (suggestions: readonly OpenSuggestion[], anchors: Anchors): Located[] =>
  suggestions
    .map((one) => ({ ...one, ...rangeOf(one.stored, anchors) }))
    .sort((a, b) => a.from - b.from || a.to - b.to || a.stored.time - b.stored.time);

const changeOf = ({ from, to, stored }: Located): string => `${from} ${to} ${stored.proposed}`;

function assertFresh(chosen: readonly Located[], anchors: Anchors, seen: Parsed<'suggestion.accept'>['seen']): void {
  const passages = new Map(seen.map(({ id, passage }) => [id, passage]));
  const stale = chosen.filter(({ id, stored, from, to }) =>
    passages.has(id) ? passages.get(id) !== anchors.text.slice(from, to) : isStale(stored, anchors),
  );
  if (!stale[0]) return;
  throw new CoslateError(
    'conflict',
    `Nothing was accepted: the passage of the suggestion ${quote(stale[0].id)} has changed meanwhile. Read it again, then dismiss it or accept it with "force".`,
    { details: { stale: stale.map(({ id }) => id) } },
  );
}

function assertApart(chosen: readonly Located[]): void {
  for (const [nth, one] of chosen.entries()) {
    const before = chosen[nth - 1];
    if (!before || before.to <= one.from) continue;
    throw new CoslateError(
      'conflict',
      `Nothing was accepted: the suggestions ${quote(before.id)} and ${quote(one.id)} change the same words. Choose one of them.`,
      { details: { overlapping: [before.id, one.id] } },
    );
  }
}

/** Words that a suggestion only repeats are left as they are, with their authors and comments. */
function* exactPatch(text: string, chosen: readonly Located[], isAlone: boolean): Work<TextPatch> {
  const patch: TextPatch = { edits: [], moves: [] };
  let shift = 0;
  for (const { from, to, stored } of chosen) {
    const { proposed } = stored;
    const { edits, moves } = yield* offThread(to - from + proposed.length, patchOf, text.slice(from, to), proposed);
    for (const edit of edits) patch.edits.push({ ...edit, index: from + edit.index });
    for (const move of moves) patch.moves.push({ ...move, from: from + move.from, to: from + shift + move.to });
    shift += proposed.length - (to - from);
    yield;
  }
  if (!isAlone || chosen.length < 2) return patch;
  // A move is suggested as a removal and an insertion. Accepted together, they are a move again.
  const whole = yield* offThread(2 * text.length + shift, patchOf, text, withEdits(text, patch.edits));
  return whole.moves.length > 0 ? whole : patch;
}

/** A conflict is for whole sentences, so the white space around them is made to fit. */
function conflictPatch(stored: StoredSuggestion, anchors: Anchors): Work<TextPatch> {
  const { text } = anchors;
  const { proposed } = stored;
  const range = rangeOf(stored, anchors);
  const accepted =
    range.from === range.to
      ? insertAt(text, range.from, proposed, spacingOf(stored, text))
      : proposed.trim()
        ? text.slice(0, range.from) + proposed + text.slice(range.to)
        : removeAt(text, range);
  return offThread(text.length + accepted.length, patchOf, text, accepted);
}

/**
 * Checks that suggestions can be accepted together, and then has `write` make each write. Other suggestions of the
 * very same change are settled with them, so that it cannot land twice.
 */
export function* accept(
  text: AnnotatedText,
  suggestions: readonly OpenSuggestion[],
  { force, seen }: Pick<Parsed<'suggestion.accept'>, 'force' | 'seen'>,
  write: (acceptance: Acceptance) => Work,
): Work {
  const anchors = anchorsOf(text);
  const chosen = locate(suggestions, anchors);
  if (!force) assertFresh(chosen, anchors, seen);
  const distinct = [...groupBy(chosen, changeOf).values()].flatMap((same) => same.slice(0, 1));
  assertApart(distinct);
  const twins = groupBy(locate(openIn(text), anchors), changeOf);
  const settled = new Map(distinct.map((one) => [one.id, twins.get(changeOf(one))?.map(({ id }) => id) ?? []]));

  const exact = distinct.filter(({ stored }) => stored.exact);
  const steps = [
    // In rich text, each is planned on what the last has left. One may write the text after it again, so they go backwards.
    ...(anchors.rich ? exact.map((one) => [one]).reverse() : groupBy(exact, ({ author }) => author).values()),
    ...distinct.filter(({ stored }) => !stored.exact).map((one) => [one]),
  ];
  for (const step of steps) {
    const [first] = step;
    if (!first) continue;
    const now = step === steps[0] ? anchors : anchorsOf(text);
    const located = locate(step, now);
    if (now.rich && !force) assertFresh(located, now, seen);
    const patch = !first.stored.exact
      ? yield* conflictPatch(first.stored, now)
      : now.rich
        ? { edits: located.map((one) => editOf(one, one.stored.proposed)), moves: [] }
        : yield* exactPatch(now.text, located, steps.length === 1);
    yield* write({ author: first.author, patch, ids: step.flatMap(({ id }) => settled.get(id) ?? []) });
  }
}
