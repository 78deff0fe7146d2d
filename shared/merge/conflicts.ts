import type { Range } from '../yjs/character-ids.js';
import type { Assembly } from './assembly.js';
import type { PlacedConflict } from './outcome.js';
import type { Arrangement } from './sections.js';
import { isRefused, type Site } from './sites.js';
import { type Passage, SIDES, type Sides, textOf } from './versions.js';

/** The passage from the first of some to the last. Those of a version that lacks the section do not count. */
function covering(passages: readonly (Passage | undefined)[]): Passage | undefined {
  let all: Passage | undefined;
  for (const one of passages) {
    if (!one || one.start < 0) continue;
    all = all ? { version: one.version, start: Math.min(all.start, one.start), end: Math.max(all.end, one.end) } : one;
  }
  return all;
}

function conflictOf(members: readonly Partial<Sides<Passage>>[], place: Range, merged: string): PlacedConflict {
  const [base = '', , proposed = ''] = SIDES.map((side) => {
    const passage = covering(members.map((member) => member[side]));
    return passage && textOf(passage);
  });
  return { base, current: merged.slice(place.from, place.to), proposed, place };
}

function joinSpans(spans: readonly (Range | undefined)[]): Range {
  const filled = spans.filter((span) => span && span.from < span.to);
  return { from: (filled[0] ?? spans[0])?.from ?? 0, to: (filled.at(-1) ?? spans[0])?.to ?? 0 };
}

/** One conflict for each refused site, together with the neighbours that were refused with it. */
export function conflictsOf(
  sites: readonly Site[],
  { sections, unmoved }: Arrangement,
  assembly: Assembly,
): PlacedConflict[] {
  const { text, spans, units } = assembly;
  const runs: { sites: Site[]; ends: number[] }[] = [];
  sites.forEach((site, nth) => {
    if (!isRefused(site)) return;
    const run = runs.at(-1);
    const last = run?.sites.at(-1);
    const touches =
      last === sites[nth - 1] &&
      SIDES.every((side, at) => site[side].start < 0 || [-1, site[side].start].includes(run?.ends[at] ?? -1)) &&
      text.slice(last && spans.get(last)?.to, spans.get(site)?.from).trim() === '';
    if (!run || !touches || (site.outcome !== 'carried' && last?.outcome !== 'carried'))
      runs.push({ sites: [], ends: [] });
    const open = runs.at(-1);
    open?.sites.push(site);
    if (open) open.ends = SIDES.map((side, at) => Math.max(site[side].end, open.ends[at] ?? -1));
  });

  const present = new Map(
    units.flatMap((placed) => (placed.version === sites[0]?.current.version ? [[placed.unit, placed]] : [])),
  );
  /** Where the present text has the sentences that it moved away from a site. */
  const destination = ({ current }: Site): Range | undefined => {
    const arrivals = current.changes.flatMap((change) => change.arrivals);
    const [first, last] = [present.get(arrivals[0] ?? -1), present.get(arrivals.at(-1) ?? -1)];
    // A few units may have come between them, such as the heading that parted them.
    if (!first || !last || last.unit - first.unit > 2 * arrivals.length || last.offset < first.offset) return undefined;
    return { from: first.offset, to: last.offset + (last.version.outline.items[last.unit]?.length ?? 0) };
  };
  const conflicts = runs.map(({ sites: members }) => {
    const place = joinSpans(members.map((site) => spans.get(site)));
    const [only, more] = members;
    return conflictOf(members, (place.from === place.to && only && !more && destination(only)) || place, text);
  });
  if (unmoved.length === 0) return conflicts;

  // A move that was refused is told as the run of sections that both orders differ in.
  const within = (passage: Passage | undefined, all: Passage | undefined): boolean =>
    !!passage && !!all && passage.start >= all.start && passage.end <= all.end;
  let members = unmoved;
  for (let count = 0; count < members.length; ) {
    count = members.length;
    const wanted = covering(members.map(({ passages }) => passages.proposed));
    const ids = new Set(members.map(({ id }) => id));
    const marked = sections.map(
      ({ id, parent, passages }) => ids.has(id) || ids.has(parent) || within(passages.proposed, wanted),
    );
    members = sections.slice(marked.indexOf(true), marked.lastIndexOf(true) + 1);
  }
  const place = joinSpans(members.map((section) => spans.get(section)));
  const passages = members.map((section) => section.passages);
  return [...conflicts, conflictOf(passages, place, text)];
}
