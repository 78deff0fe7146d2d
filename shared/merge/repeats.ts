import { countsOnce, entriesIn, isEntry, without } from './additions.js';
import { lengthOf } from './moves.js';
import { breaksIn } from './segments.js';
import { isAddition, lands, type Part, type Site, writtenBy } from './sites.js';
import { keysOf } from './versions.js';

/** Numbers the sites so that those in one paragraph, list or table have the same number. */
function blocksOf({ base: { version, start }, sites }: Part): Map<Site, number> {
  const blocks = new Map<Site, number>();
  let [unit, block] = [start + 1, 0];
  for (const site of sites) {
    for (; unit < site.base.start; unit++) {
      const inList = isEntry(version, unit) && isEntry(version, unit - 1);
      if (!inList && breaksIn(version.outline.gap(unit)) > 1) block++;
    }
    blocks.set(site, block);
  }
  return blocks;
}

/**
 * Keeps what both sides wrote from landing twice when they put it in different places of one paragraph or list. In
 * different ones under one heading it may be meant once or twice, so there it is a conflict.
 */
export function dropRepeats(part: Part): void {
  const blocks = blocksOf(part);
  /** By key, the block in which the present text has gained a unit. */
  const gained = new Map<string | undefined, number | undefined>();
  const entries = new Set<string>();
  for (const site of part.sites) {
    const { current, proposed, base, outcome } = site;
    if (outcome === 'proposed') continue;
    const known = new Set([...keysOf(proposed), ...keysOf(base)]);
    for (const unit of writtenBy(current)) {
      const key = current.version.keys[unit] ?? '';
      if (!known.has(key) && countsOnce(current.version, unit)) gained.set(key, blocks.get(site));
    }
    if (proposed.changes.length === 0) for (const entry of entriesIn(current)) entries.add(entry);
  }
  for (const site of part.sites.filter(lands)) {
    const { proposed } = site;
    const { keys, outline } = proposed.version;
    const written = writtenBy(proposed);
    const repeated = written.filter((unit) => gained.has(keys[unit]));
    if (repeated.length === 0) continue;
    const size = (units: number[]): number => lengthOf(units.map((unit) => outline.items[unit] ?? ''));
    const isNear = isAddition(site) && repeated.every((unit) => gained.get(keys[unit]) === blocks.get(site));
    const rest = isNear && site.outcome === 'proposed' ? without(proposed, entries) : [proposed];
    if (isNear && repeated.length === written.length) site.outcome = 'current';
    else if (!rest.some((passage) => keysOf(passage).some((key) => gained.has(key))))
      Object.assign(site, { outcome: 'both', both: rest });
    else if (!isAddition(site) || 2 * size(repeated) >= size(written)) site.outcome = 'refused';
  }
}
