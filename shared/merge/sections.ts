import { groupBy } from '../base/arrays.js';
import { align, eachKept } from './align.js';
import { TOP } from './outline.js';
import { type Passage, parentIdOf, SIDES, type Sides, type Version } from './versions.js';

/** A heading and the text up to the next one, in each version that has it. The text before the first has no heading. */
export interface Section {
  readonly id: number;
  readonly parent: number;
  readonly passages: Partial<Sides<Passage>>;
}

/** Where the sections of a merged text stand. */
export interface Arrangement {
  readonly sections: readonly Section[];
  /** The sections that the rewrite wanted elsewhere. */
  readonly unmoved: readonly Section[];
}

function passagesOf(version: Version): Map<number, Passage> {
  const starts = [...version.outline.levels.keys(), version.keys.length];
  const passages = new Map([[TOP, { version, start: 0, end: starts[0] ?? 0 }]]);
  for (const [nth, start] of starts.slice(0, -1).entries())
    passages.set(version.ids[start] ?? TOP, { version, start, end: starts[nth + 1] ?? start });
  return passages;
}

/** The value of the side that changed it, or the present one if both did. */
export function changedOne<T>({ base, current, proposed }: Partial<Sides<T | undefined>>): T | undefined {
  return current === undefined || current === base ? (proposed ?? current ?? base) : current;
}

/**
 * Orders the sections of all three versions, also those that a side removed. Without `moving`, those that are present
 * stay as they are. Gives nothing if the two sides have put sections inside each other.
 */
export function arrange(versions: Sides<Version>, moving: boolean): Arrangement | undefined {
  const [base, current, proposed] = SIDES.map((side) => passagesOf(versions[side]));
  const all = new Map<number, Section>();
  const unmoved = new Set<number>();
  for (const id of [base, current, proposed].flatMap((passages) => [...(passages?.keys() ?? [])])) {
    const passages = { base: base?.get(id), current: current?.get(id), proposed: proposed?.get(id) };
    const parents = eachSide(passages, ({ version, start }) => parentIdOf(version, start));
    const parent = id === TOP ? TOP : ((moving ? undefined : parents.current) ?? changedOne(parents) ?? TOP);
    if (id !== TOP && ![undefined, parents.base, parent].includes(parents.proposed)) unmoved.add(id);
    all.set(id, { id, parent, passages });
  }

  const [inBase, inCurrent, inProposed] = [base, current, proposed].map((passages) => {
    const staying = [...(passages ?? [])].flatMap(([id, { version, start }]) =>
      id !== TOP && all.get(id)?.parent === parentIdOf(version, start) ? id : [],
    );
    return groupBy(staying, (id) => all.get(id)?.parent);
  });
  const levelOf = (id: number): number =>
    changedOne(eachSide(all.get(id)?.passages ?? {}, ({ version, start }) => version.outline.levels.get(start))) ?? 0;

  const sections: Section[] = [];
  for (const pending = [TOP]; pending.length > 0; ) {
    const section = all.get(pending.pop() ?? TOP);
    if (!section) continue;
    sections.push(section);
    const [base = [], current = [], proposed = []] = [inBase, inCurrent, inProposed].map((of) => of?.get(section.id));
    const order = mergeOrder({ base, current, proposed }, moving, levelOf);
    for (const id of lostMoves(base, proposed, order)) unmoved.add(id);
    for (const id of order.reverse()) pending.push(id);
  }
  return sections.length < all.size ? undefined : { sections, unmoved: sections.filter(({ id }) => unmoved.has(id)) };
}

export function eachSide<T>(passages: Partial<Sides<Passage>>, read: (passage: Passage) => T): Sides<T | undefined> {
  const [base, current, proposed] = SIDES.map((side) => passages[side] && read(passages[side]));
  return { base, current, proposed };
}

/** Those of `side` that are not in the order of `base`. */
function displaced(base: readonly number[], side: readonly number[]): Set<number> {
  const moved = new Set(side);
  eachKept(align(base.map(String), side.map(String)), base.length, (old) => moved.delete(base[old] ?? TOP));
  return moved;
}

/** What a side added or moved goes after the nearest section before it that neither side moved. */
function mergeOrder(
  { base, current, proposed }: Sides<readonly number[]>,
  moving: boolean,
  levelOf: (id: number) => number,
): number[] {
  const present = new Set(current);
  const mine = displaced(base, current);
  const theirs = new Set([...displaced(base, proposed)].filter((id) => moving || !present.has(id)));
  const fixed = new Set(base.filter((id) => !mine.has(id) && !theirs.has(id)));
  const [inCurrent, inProposed] = [current, proposed].map((order) => {
    let anchor = TOP;
    const anchors = new Map<number, number>();
    for (const id of order) {
      if (fixed.has(id)) anchor = id;
      else anchors.set(id, anchor);
    }
    return anchors;
  });
  const anchorOf = (id: number): number | undefined => (mine.has(id) ? inCurrent : inProposed)?.get(id);
  const [here, there] = [inCurrent, inProposed].map((anchors) => {
    const chosen = [...(anchors?.keys() ?? [])].filter((id) => anchorOf(id) === anchors?.get(id));
    return groupBy(chosen, anchorOf);
  });
  return [TOP, ...fixed].flatMap((anchor) => {
    // A deeper heading after a shallower one would be inside it.
    const run = joinRuns(here?.get(anchor) ?? [], there?.get(anchor) ?? []).sort((a, b) => levelOf(b) - levelOf(a));
    return anchor === TOP ? run : [anchor, ...run];
  });
}

/** All of `first`, and each of the rest before the next one that they have in common. */
function joinRuns(first: readonly number[], second: readonly number[]): number[] {
  const before = new Map(first.map((id): [number, number[]] => [id, []]));
  let waiting: number[] = [];
  for (const id of second) {
    if (!before.has(id)) waiting.push(id);
    else {
      before.set(id, waiting);
      waiting = [];
    }
  }
  return [...first.flatMap((id) => [...(before.get(id) ?? []), id]), ...waiting];
}

/** The neighbours that the rewrite put in another order, if `order` does not have them so. */
function lostMoves(base: readonly number[], proposed: readonly number[], order: readonly number[]): number[] {
  const [was, is] = [base, order].map((ids) => new Map(ids.map((id, nth) => [id, nth])));
  const kept = proposed.filter((id) => was?.has(id));
  return kept.flatMap((id, nth) => {
    const next = kept[nth + 1] ?? id;
    const follows = (ranks: typeof was): boolean => (ranks?.get(id) ?? 0) > (ranks?.get(next) ?? 0);
    return follows(was) && follows(is) ? [id, next] : [];
  });
}
