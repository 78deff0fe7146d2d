import { firstWhere } from '../base/arrays.js';

/** Items `from` to `to` of the old sequence became items `start` to `end` of the new one. Ends are exclusive. */
export interface Block {
  from: number;
  to: number;
  start: number;
  end: number;
}

/** Edits that one search looks ahead. With the depth below, it bounds the work per item whatever the input. */
const SEARCH_EDITS = 48;
const ANCHOR_DEPTH = 4;

/** The blocks in which two sequences differ, ascending, with equal items between them. Takes O(n log n). */
export function align(before: readonly string[], after: readonly string[]): Block[] {
  const ids = new Map<string, number>();
  const idOf = (item: string): number => numberIn(ids, item);
  return new Aligner(before.map(idOf), after.map(idOf), ids.size).run();
}

/** `align` for parts of two sequences, which begin at these indexes. */
export const alignAt = (old: number, before: readonly string[], now: number, after: readonly string[]): Block[] =>
  align(before, after).map((b) => ({ from: old + b.from, to: old + b.to, start: now + b.start, end: now + b.end }));

/** The number of an item among those seen so far. A new one gets the next. */
export function numberIn(numbers: Map<string, number>, item: string): number {
  const number = numbers.get(item) ?? numbers.size;
  numbers.set(item, number);
  return number;
}

/** Calls `visit` with the two indexes of every item that `blocks` leave in place. */
export function eachKept(blocks: readonly Block[], length: number, visit: (old: number, now: number) => void): void {
  let old = 0;
  let now = 0;
  for (const block of blocks) {
    while (old < block.from) visit(old++, now++);
    old = block.to;
    now = block.end;
  }
  while (old < length) visit(old++, now++);
}

const ABSENT = -1;
const REPEATED = -2;

class Aligner {
  /** Where each item is in the block being anchored. All `ABSENT` between uses. */
  private readonly placeInA: Int32Array;
  private readonly placeInB: Int32Array;

  constructor(
    private readonly a: readonly number[],
    private readonly b: readonly number[],
    kinds: number,
  ) {
    this.placeInA = new Int32Array(kinds).fill(ABSENT);
    this.placeInB = new Int32Array(kinds).fill(ABSENT);
  }

  run(): Block[] {
    const whole = this.trim({ from: 0, to: this.a.length, start: 0, end: this.b.length });
    const anchored: Block[] = [];
    this.divide(whole, ANCHOR_DEPTH, anchored);
    // One rare item that moved across many common ones is a poor anchor, which a plain search shows.
    const searched: Block[] = [];
    const better = sizeOf(anchored) > 4 && isEmpty(this.search(whole, searched)) && sizeOf(searched) < sizeOf(anchored);
    return this.slide(better ? searched : anchored);
  }

  private trim({ from, to, start, end }: Block): Block {
    for (; from < to && start < end && this.a[from] === this.b[start]; from++) start++;
    for (; from < to && start < end && this.a[to - 1] === this.b[end - 1]; to--) end--;
    return { from, to, start, end };
  }

  private divide(untrimmed: Block, depth: number, out: Block[]): void {
    let rest = this.trim(untrimmed);
    const anchors = rest.from === rest.to || rest.start === rest.end ? undefined : this.anchors(rest);
    if (anchors === undefined) {
      append(out, rest);
    } else if (anchors.length === 0 || depth === 0) {
      while (!isEmpty(rest)) rest = this.search(rest, out);
    } else {
      for (const { old, now } of anchors) {
        this.divide({ from: rest.from, to: old, start: rest.start, end: now }, depth - 1, out);
        rest.from = old + 1;
        rest.start = now + 1;
      }
      this.divide(rest, depth - 1, out);
    }
  }

  /** The longest ordered chain of items that occur once on each side; undefined when the sides share no item. */
  private anchors({ from, to, start, end }: Block): Anchor[] | undefined {
    const left = this.a.slice(from, to);
    const right = this.b.slice(start, end);
    const { placeInA, placeInB } = this;
    left.forEach((id, i) => {
      placeInA[id] = placeInA[id] === ABSENT ? from + i : REPEATED;
    });
    right.forEach((id, i) => {
      placeInB[id] = placeInB[id] === ABSENT ? start + i : REPEATED;
    });
    const piles: Anchor[] = [];
    let shared = false;
    for (const id of left) {
      const old = placeInA[id] ?? ABSENT;
      const now = placeInB[id] ?? ABSENT;
      shared ||= now !== ABSENT;
      if (old < 0 || now < 0) continue;
      const low = firstWhere(piles, (pile) => pile.now >= now);
      piles[low] = { old, now, previous: low > 0 ? piles[low - 1] : undefined };
    }
    for (const id of left) placeInA[id] = ABSENT;
    for (const id of right) placeInB[id] = ABSENT;
    const chain: Anchor[] = [];
    for (let anchor = piles.at(-1); anchor; anchor = anchor.previous) chain.push(anchor);
    return shared ? chain.reverse() : undefined;
  }

  /**
   * Follows the path that gets furthest in `SEARCH_EDITS` edits, and returns what remains. A substitution counts as
   * one edit, so a changed item among identical ones is seen as changed in place.
   */
  private search({ from, to, start, end }: Block, out: Block[]): Block {
    const advance = (old: number, now: number, previous: Step | undefined): Step => {
      let run = 0;
      while (old + run < to && now + run < end && this.a[old + run] === this.b[now + run]) run++;
      return { old: old + run, now: now + run, run, previous };
    };
    let best = advance(from, start, undefined);
    let front: (Step | undefined)[] = [best];
    for (let edits = 1; edits <= SEARCH_EDITS && (best.old < to || best.now < end); edits++) {
      const next: (Step | undefined)[] = [];
      for (let i = 0; i <= 2 * edits; i++) {
        const shift = start - from + edits - i;
        const substituted = i > 0 ? front[i - 1] : undefined;
        const removed = i > 1 ? front[i - 2] : undefined;
        const inserted = front[i];
        let previous: Step | undefined;
        let old = -1;
        if (substituted && substituted.old < to && substituted.now < end) {
          previous = substituted;
          old = substituted.old + 1;
        }
        if (removed && removed.old < to && removed.old + 1 > old) {
          previous = removed;
          old = removed.old + 1;
        }
        if (inserted && inserted.now < end && inserted.old > old) {
          previous = inserted;
          old = inserted.old;
        }
        const step = previous && advance(old, old + shift, previous);
        if (step && step.old + step.now > best.old + best.now) best = step;
        next.push(step);
      }
      front = next;
    }
    const path: Block[] = [];
    for (let step = best; step.previous; step = step.previous) {
      const { old, now } = step.previous;
      path.push({ from: old, to: step.old - step.run, start: now, end: step.now - step.run });
    }
    for (const block of path.reverse()) append(out, block);
    return { from: best.old, to, start: best.now, end };
  }

  /** Puts an insertion or removal that fits several places in the last, so that two writers' equal edits coincide. */
  private slide(blocks: Block[]): Block[] {
    const out: Block[] = [];
    blocks.forEach((block, i) => {
      const limit = blocks[i + 1]?.from ?? this.a.length;
      const isOneSided = block.from === block.to || block.start === block.end;
      while (isOneSided && block.to < limit && this.a[block.from] === this.b[block.start]) {
        block.from++;
        block.to++;
        block.start++;
        block.end++;
      }
      append(out, block);
    });
    return out;
  }
}

interface Anchor {
  old: number;
  now: number;
  previous: Anchor | undefined;
}

/** Where a path stands after one more edit and the `run` of equal items that follows it. */
interface Step {
  old: number;
  now: number;
  run: number;
  previous: Step | undefined;
}

export function isEmpty(block: Block): boolean {
  return block.from === block.to && block.start === block.end;
}

function sizeOf(blocks: readonly Block[]): number {
  return blocks.reduce((sum, { from, to, start, end }) => sum + to - from + end - start, 0);
}

function append(blocks: Block[], block: Block): void {
  if (isEmpty(block)) return;
  const last = blocks.at(-1);
  if (last?.to === block.from) {
    last.to = block.to;
    last.end = block.end;
  } else {
    blocks.push(block);
  }
}
