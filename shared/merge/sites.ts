import { indexesIn } from '../base/arrays.js';
import { type Change, isRemoval } from './change.js';
import { eachSide, type Section } from './sections.js';
import { changesOf } from './sentence-changes.js';
import { type Passage, parentIdOf, type Sides, type Version } from './versions.js';

export type Side = 'current' | 'proposed';

/** A stretch of the base that one side or both changed. Sites never overlap, so each is decided by itself. */
export interface Site {
  readonly base: Passage;
  readonly current: Passage & { readonly changes: readonly Change[] };
  readonly proposed: Passage & { readonly changes: readonly Change[] };
  /** `carried` is a refusal that follows from another site's. */
  outcome: Side | 'both' | 'refused' | 'carried';
  /** What stands there if the outcome is `both`: passages in order, or one unit that holds both sides' changes. */
  both?: readonly Passage[] | string;
}

/** A heading, the text under it, or all of a section that is missing from some version. */
export interface Part extends Sides<Passage> {
  readonly section: Section;
  /** Whether it begins its section. */
  readonly first: boolean;
  readonly sites: readonly Site[];
}

export const isAddition = ({ base }: Site): boolean => base.start === base.end;

export const isRefused = ({ outcome }: Site): boolean => outcome === 'refused' || outcome === 'carried';

/** The units that a side wrote at a site. */
export const writtenBy = ({ changes }: Site[Side]): number[] =>
  changes.flatMap(({ start, end }) => indexesIn(start, end));

/** Whether any of the rewrite's changes land at a site. */
export const lands = ({ outcome }: Site): boolean => outcome === 'proposed' || outcome === 'both';

/** The parts of a merged text, in order. */
export function partsOf(versions: Sides<Version>, sections: readonly Section[]): Part[] {
  const parts = sections.flatMap((section) => {
    const { base, current, proposed } = section.passages;
    const part = (first: boolean, cut: (passage: Passage) => Passage) => {
      const cuts = eachSide(section.passages, cut);
      const passage = (side: keyof Sides<unknown>): Passage =>
        cuts[side] ?? { version: versions[side], start: -1, end: -1 };
      return { section, first, base: passage('base'), current: passage('current'), proposed: passage('proposed') };
    };
    const isTitled = ({ version, start, end }: Passage): boolean => start < end && version.outline.levels.has(start);
    if (!current || !proposed || !isTitled(base ?? current)) return [part(true, (passage) => passage)];
    return [
      part(true, (passage) => ({ ...passage, end: passage.start + 1 })),
      part(false, (passage) => ({ ...passage, start: passage.start + 1 })),
    ];
  });
  const [mine, theirs] = (['current', 'proposed'] as const).map((side) =>
    changesOf(
      versions.base,
      versions[side],
      parts.map(({ base, [side]: passage }) => {
        const isHeading = passage.end === passage.start + 1 && passage.version.outline.levels.has(passage.start);
        return { base, side: passage, whole: base.start < 0 || passage.start < 0 || isHeading };
      }),
    ),
  );
  return parts.map((part, nth) => ({
    ...part,
    sites: sitesOf(part, { current: mine?.[nth] ?? [], proposed: theirs?.[nth] ?? [] }),
  }));
}

function sitesOf(part: Sides<Passage>, changes: Record<Side, readonly Change[]>): Site[] {
  if (changes.current.length + changes.proposed.length === 0) return [];
  const site = (passages: Sides<Passage>, { current, proposed }: typeof changes): Site => ({
    base: passages.base,
    current: { ...passages.current, changes: current },
    proposed: { ...passages.proposed, changes: proposed },
    outcome: 'current',
  });
  // What is added at the end of a section that the other side removed is in that section too.
  if (part.base.start < 0 || part.current.start < 0 || part.proposed.start < 0) return [site(part, changes)];

  const all = (['current', 'proposed'] as const)
    .flatMap((side) => changes[side].map((change) => ({ change, side })))
    .sort((a, b) => a.change.from - b.change.from || a.change.to - b.change.to);
  const groups: { from: number; to: number; current: Change[]; proposed: Change[] }[] = [];
  for (const { change, side } of all) {
    let group = groups.at(-1);
    // What is added at the end of an item that the other side removed is in that item too.
    const parent = change.start < change.end ? parentIdOf(part[side].version, change.start) : -1;
    const removed = group?.[side === 'current' ? 'proposed' : 'current'].at(-1);
    const inside =
      removed && isRemoval(removed) && change.to === removed.to && parent >= removed.from && parent < removed.to;
    if (!group || (change.from >= group.to && change.to > group.from && !inside)) {
      group = { from: change.from, to: change.to, current: [], proposed: [] };
      groups.push(group);
    }
    group[side].push(change);
    group.to = Math.max(group.to, change.to);
  }
  const shift = { current: part.current.start - part.base.start, proposed: part.proposed.start - part.base.start };
  return groups.map((group) => {
    const passage = (side: Side): Passage => {
      const start = group.from + shift[side];
      const last = group[side].at(-1);
      if (last) shift[side] = last.end - last.to;
      return { version: part[side].version, start, end: group.to + shift[side] };
    };
    const base = { version: part.base.version, start: group.from, end: group.to };
    return site({ base, current: passage('current'), proposed: passage('proposed') }, group);
  });
}
