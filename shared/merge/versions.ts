import { setIfUndefined } from 'lib0/map';
import { counterpartsIn } from './counterparts.js';
import { type Outline, TOP } from './outline.js';

/** One of the texts of a merge, with names for its units that hold across all of them. */
export interface Version {
  readonly outline: Outline;
  /** Equal for a unit and what it has become, and for what two sides added under one parent with one title. */
  readonly ids: readonly number[];
  /** Equal for units with the same text and the same parent. So equal lines under different headings differ. */
  readonly keys: readonly string[];
}

/** Some units of a version. */
export interface Passage {
  readonly version: Version;
  readonly start: number;
  readonly end: number;
}

export const SIDES = ['base', 'current', 'proposed'] as const;

/** `base` is the text as the rewrite read it, `current` the text as it is now, and `proposed` the rewrite. */
export interface Sides<T> {
  readonly base: T;
  readonly current: T;
  readonly proposed: T;
}

export const wholeOf = (version: Version): Passage => ({ version, start: 0, end: version.keys.length });

export const textOf = ({ version, start, end }: Passage): string => version.outline.slice(start, end);

export const keysOf = ({ version, start, end }: Passage): string[] => version.keys.slice(start, end);

export const parentIdOf = ({ outline, ids }: Pick<Version, 'outline' | 'ids'>, unit: number): number =>
  ids[outline.parentOf(unit)] ?? TOP;

function versionOf(outline: Outline, ids: readonly number[], base: Outline): Version {
  const keys = outline.items.map((item, unit) => {
    const kind = outline.kinds[unit];
    if (kind === 'blank') return ` ${item}`;
    // What encloses something is told from its equals, even under one parent.
    const id = ids[unit] ?? TOP;
    return `${kind === 'heading' || base.childrenOf(id).length > 0 ? `#${id}` : parentIdOf({ outline, ids }, unit)} ${item}`;
  });
  return { outline, ids, keys };
}

/** The base as a version, and a function that names the units of a text that was made from it. */
export function versionsFrom(base: Outline): { base: Version; derived(side: Outline): Version } {
  const added = new Map<string, number>();
  const derived = (side: Outline): Version => {
    const counterparts = counterpartsIn(base, side);
    const repeats = new Map<string, number>();
    const ids: number[] = [];
    const newId = (unit: number): number => {
      const name = `${ids[side.parentOf(unit)]} ${side.kinds[unit]} ${side.titles[unit]}`;
      const nth = repeats.get(name) ?? 0;
      repeats.set(name, nth + 1);
      return setIfUndefined(added, `${nth} ${name}`, () => base.items.length + added.size);
    };
    for (const unit of side.items.keys()) ids.push(counterparts.get(unit) ?? newId(unit));
    return versionOf(side, ids, base);
  };
  return { base: versionOf(base, [...base.items.keys()], base), derived };
}

export function sidesOf(original: Outline, current: Outline, proposed: Outline): Sides<Version> {
  const { base, derived } = versionsFrom(original);
  return { base, current: derived(current), proposed: derived(proposed) };
}
