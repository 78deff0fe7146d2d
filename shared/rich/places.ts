import * as Y from 'yjs';
import { firstWhere } from '../base/arrays.js';
import { type CharacterId, partsWithin, type Range } from '../yjs/character-ids.js';
import { itemAt } from '../yjs/structs.js';
import { childOf } from '../yjs/type-content.js';
import { enclosingItem, parentOf, type Type } from '../yjs/types.js';
import type { Placed, RichText } from './fragments.js';
import type { Shown } from './inline.js';
import type { Block } from './print.js';

// Between indexes of the Markdown and the characters of the fragment.

/** The runs within a range, cut to it. A node is never cut. */
export function* runsIn({ blocks }: RichText, range: Range): Generator<Shown> {
  for (const [, { block, from: start }] of partsWithin(blocks, range))
    for (const [part, run] of partsWithin(block.runs, { from: range.from - start, to: range.to - start })) {
      const { from, to } = run.node ? run : part;
      yield { ...run, from: start + from, to: start + to, clock: run.clock + from - run.from };
    }
}

/** The last character or node that begins before an index, or the first that ends after it. */
export function shownBeside({ blocks }: RichText, index: number, side: 'before' | 'after'): Shown | undefined {
  const back = side === 'before';
  const nearest = (ranges: readonly Range[], at: number): number =>
    back ? firstWhere(ranges, ({ from }) => from >= at) - 1 : firstWhere(ranges, ({ to }) => to > at);
  for (let nth = nearest(blocks, index), placed = blocks[nth]; placed; placed = blocks[back ? --nth : ++nth]) {
    const at = index - placed.from;
    const run = placed.block.runs[nearest(placed.block.runs, at)];
    if (!run) continue;
    const from = run.node ? run.from : back ? Math.min(at, run.to) - 1 : Math.max(at, run.from);
    const to = run.node ? run.to : from + 1;
    return { ...run, from: placed.from + from, to: placed.from + to, clock: run.clock + from - run.from };
  }
  return undefined;
}

const placings = new WeakMap<RichText, Map<Type, Placed>>();

function blockOf(rich: RichText, item: Y.Item): Placed | undefined {
  const byNode = placings.get(rich) ?? new Map(rich.blocks.map((placed) => [placed.block.top, placed]));
  placings.set(rich, byNode);
  let top = item;
  for (let up = enclosingItem(parentOf(top)); up; up = enclosingItem(parentOf(top))) top = up;
  const node = childOf(top);
  return node && byNode.get(node);
}

const runsById = new WeakMap<Block, readonly Shown[]>();
const byId = (a: CharacterId, b: CharacterId): number => a.client - b.client || a.clock - b.clock;

function runWith(block: Block, id: CharacterId): Shown | undefined {
  const runs = runsById.get(block) ?? block.runs.toSorted(byId);
  runsById.set(block, runs);
  const run = runs[firstWhere(runs, (one) => byId(one, id) > 0) - 1];
  return run?.client === id.client && id.clock < run.clock + (run.node ? 1 : run.to - run.from) ? run : undefined;
}

/** Where a character or a node is shown. A deleted one has the empty range at which it would be, if that is known. */
export function placeOf(rich: RichText, id: CharacterId): Range | undefined {
  const { doc } = rich.root;
  const own = doc ? itemAt(doc, Y.createID(id.client, id.clock)) : undefined;
  const placed = own && blockOf(rich, own);
  if (!own || !placed) return undefined;
  const find = ({ client, clock }: CharacterId): Range | undefined => {
    const run = runWith(placed.block, { client, clock });
    const from = run && placed.from + run.from + clock - run.clock;
    return run && from !== undefined ? { from, to: run.node ? placed.from + run.to : from + 1 } : undefined;
  };
  if (!own.deleted) return find(id);
  const isThere = (item: Y.Item): boolean => !item.deleted && item.countable;
  let [left, right] = [own.left, own.right];
  while (left && !isThere(left)) left = left.left;
  while (right && !isThere(right)) right = right.right;
  const index = (left && find(left.lastId)?.to) ?? (right && find(right.id)?.from) ?? undefined;
  return index === undefined ? undefined : { from: index, to: index };
}
