import { indexesIn } from '../base/arrays.js';
import { isEntry } from './additions.js';
import { isRemoval } from './change.js';
import { breaksIn } from './segments.js';
import { isAddition, type Part, type Side, type Site } from './sites.js';
import { SIDES, textOf } from './versions.js';

// Additions that clash with no change of the other side, but whose place nobody can tell after those changes.

/** The sites to refuse because one side added to a passage, paragraph or list that the other removed or moved. */
export function strandedIn({ base, sites }: Part, side: Side): Site[] {
  const { outline } = base.version;
  const removers = new Map<number, Site>();
  const movers = new Map<number, Site[]>();
  for (const site of sites) {
    const { version, changes } = site[side === 'current' ? 'proposed' : 'current'];
    for (const change of changes) {
      const { from, to, start, end } = change;
      if (from === to) continue;
      // A list that became a table, or paragraphs, is gone as a list.
      if (isRemoval(change) || (isEntry(base.version, from) && version.outline.kinds[start] !== outline.kinds[from]))
        for (const unit of indexesIn(from, to)) removers.set(unit, site);
      const isInDoubt = outline.slice(from, to) === version.outline.slice(start, end);
      if (isInDoubt || (isRemoval(change) && change.movedTo.length > 0)) movers.set(to - 1, [site]);
    }
  }
  if (removers.size + movers.size === 0) return [];
  /** For each unit of a stretch that is wholly gone, the sites that remove it. */
  const goneStretches = (endsBefore: (unit: number) => boolean): Map<number, Site[]> => {
    const stretches = new Map<number, Site[]>();
    for (let start = base.start, end = start + 1; start < base.end; end++) {
      if (end < base.end && !endsBefore(end)) continue;
      const units = indexesIn(start, end);
      const removing = units.flatMap((unit) => removers.get(unit) ?? []);
      if (removing.length === units.length) for (const unit of units) stretches.set(unit, removing);
      start = end;
    }
    return stretches;
  };
  const blocks = goneStretches((unit) => breaksIn(outline.gap(unit)) > 1);
  const passages = goneStretches((unit) => removers.has(unit) !== removers.has(unit - 1));

  const stranded = new Set<readonly Site[]>();
  for (const site of sites) {
    const { version, start, end } = site[side];
    if (!isAddition(site) || start === end || textOf(site.current) === textOf(site.proposed)) continue;
    const at = site.base.start;
    const touches = (unit: number): boolean =>
      unit > 0 && unit < version.keys.length && breaksIn(version.outline.gap(unit)) < 2;
    const around =
      (touches(start) ? blocks.get(at - 1) : undefined) ??
      movers.get(at - 1) ??
      (touches(end) ? blocks.get(at) : undefined) ??
      (removers.has(at - 1) && !isEntry(version, start) ? passages.get(at) : undefined);
    if (around) stranded.add(side === 'current' ? around : [site]);
  }
  return [...stranded].flat();
}

const NUMBERED = /\d\.[\dx]/;

/**
 * The rewrite's new sections where both sides added numbered ones at one place, such as releases, and either added a
 * series. The two may have to be sorted into each other.
 */
export function rivalSeriesIn(parts: readonly Part[]): Site[] {
  const runs: Part[][] = [[]];
  for (const part of parts) {
    if (part.base.start < 0) runs.at(-1)?.push(part);
    else if (runs.at(-1)?.length) runs.push([]);
  }
  return runs.flatMap((run) => {
    const ids = new Set(run.map(({ section }) => section.id));
    const [mine = [], theirs = []] = (['current', 'proposed'] as const).map((side) =>
      run.filter(
        ({ section, [side]: { version, start }, [side === 'current' ? 'proposed' : 'current']: other }) =>
          other.start < 0 && !ids.has(section.parent) && NUMBERED.test(version.outline.titles[start] ?? ''),
      ),
    );
    const areRivals = mine.length > 0 && theirs.length > 0 && mine.length + theirs.length > 2;
    return areRivals ? theirs.flatMap(({ sites }) => sites) : [];
  });
}

const DEFINITION = /^ {0,3}(\[[^\]\n]{1,200}\]):.*/gm;
const REFERENCE = /\[[^\][\n]{1,200}\]/g;

/** The sites of the rewrite that use a footnote or link label to which both sides have given a new, different meaning. */
export function rivalLabelsIn(sites: readonly Site[]): Site[] {
  const [known, mine, theirs] = SIDES.map((side) => {
    const definitions = (sites[0]?.[side].version.outline.text ?? '').matchAll(DEFINITION);
    return new Map(Array.from(definitions, ([line, label]) => [label, line.trim()]));
  });
  const isRival = (label: string): boolean =>
    !known?.has(label) && !!mine?.has(label) && !!theirs?.has(label) && mine.get(label) !== theirs.get(label);
  return theirs?.size ? sites.filter(({ proposed }) => textOf(proposed).match(REFERENCE)?.some(isRival)) : [];
}
