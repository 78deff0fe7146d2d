import { type Outline, TOP } from './outline.js';
import { parentIdOf, type Version } from './versions.js';

/** A unit of a merged text: the one of a version that it is, and where it starts now. */
export interface Placed {
  readonly version: Version;
  readonly unit: number;
  readonly offset: number;
}

/** A unit that stands inside `found`, where its writer saw it inside the unit with the id `expected`. */
export interface Stray<T extends Placed> {
  readonly placed: T;
  readonly expected: number;
  readonly found: T | undefined;
}

/**
 * Reads a merged text as its readers will, and gives the units that are not inside what their writers saw around them.
 * This holds the guarantee that a change stays where it was made, whatever the alignment got wrong. `allows` can accept
 * another parent for a heading, since a section may move.
 */
export function straysIn<T extends Placed>(
  merged: Outline,
  units: readonly T[],
  allows: (heading: number, parent: number) => boolean = () => false,
): Stray<T>[] {
  const strays: Stray<T>[] = [];
  /** By unit of `merged`. */
  const origins = new Map<number, T>();
  for (const placed of units) {
    const { version, unit, offset } = placed;
    const at = merged.unitAt(offset);
    if (!origins.has(at)) origins.set(at, placed);
    const kind = version.outline.kinds[unit];
    if (kind === 'blank') continue;
    const found = origins.get(merged.parentOf(at));
    const parent = found?.version.ids[found.unit] ?? TOP;
    const expected = parentIdOf(version, unit);
    const solid = [kind, merged.kinds[at]].some((one) => one === 'heading' || one === 'code');
    const intact = !solid || (merged.kinds[at] === kind && merged.startOf(at) === offset);
    const inPlace = kind === 'heading' ? allows(version.ids[unit] ?? TOP, parent) : parent === expected;
    if (!intact || !inPlace) strays.push({ placed, expected, found });
  }
  return strays;
}
