import * as Y from 'yjs';
import type { Work } from '../base/slices.js';
import { type Chain, chainsOf, itemsIn, link, type Ranges, STRIDE, splitAt, typesOf } from './chains.js';
import { forgetDerived } from './derived.js';
import { forgetIndexes, parentOf } from './types.js';

// A tombstone is a deleted item that stays in its chain, since a concurrent write may name it as a neighbour. Collecting
// takes it out and leaves a GC struct in its place, and those merge into ranges. Every other item keeps its id, so
// whatever names content by id, such as an anchor, an author or a version, holds.

/** A chain that has lost items. */
export interface Shortened {
  readonly chain: Chain;
  readonly before: readonly Y.Item[];
  readonly after: readonly Y.Item[];
}

/** What a deleted type holds goes when the type does, since an editor's undo brings the two back together. */
function isCollected(item: Y.Item, ranges: Ranges): boolean {
  let outermost = item;
  for (let holder = parentOf(item)._item; holder?.deleted; holder = parentOf(holder)._item) outermost = holder;
  return Y.isDeleted(ranges, outermost.id);
}

/** Takes the items in some ranges out of their chains. What the document shows is the same at every step. */
export function* unlink(doc: Y.Doc, ranges: Ranges, shortened: (one: Shortened) => void): Work {
  for (const [client, list] of ranges.clients) {
    for (const [place, { clock, len }] of list.entries()) {
      splitAt(doc, client, clock);
      splitAt(doc, client, clock + len);
      if (place % STRIDE === 0) yield;
    }
  }
  const types = yield* typesOf(doc);
  let steps = 0;
  for (const chain of chainsOf(types)) {
    const before = yield* itemsIn(chain);
    const after: Y.Item[] = [];
    for (const item of before) {
      if (!isCollected(item, ranges)) after.push(item);
      if (++steps % STRIDE === 0) yield;
    }
    if (after.length === before.length) continue;
    yield* link(chain, after);
    forgetIndexes(chain.type);
    shortened({ chain, before, after });
  }
  for (const type of types) {
    forgetDerived(type);
    if (++steps % STRIDE === 0) yield;
  }
}

/** Collects the items in some ranges, which must all be deleted. The origins of the others may then need mending. */
export function* collect(doc: Y.Doc, ranges: Ranges, shortened: (one: Shortened) => void = () => {}): Work {
  yield* unlink(doc, ranges, shortened);
  let steps = 0;
  for (const [client, structs] of doc.store.clients) {
    const kept: (Y.Item | Y.GC)[] = [];
    let range: Y.GC | undefined;
    for (const struct of structs) {
      if (struct instanceof Y.Item && !isCollected(struct, ranges)) {
        kept.push(struct);
        range = undefined;
      } else if (range) range.length += struct.length;
      else {
        range = new Y.GC(struct.id, struct.length);
        kept.push(range);
      }
      if (++steps % STRIDE === 0) yield;
    }
    doc.store.clients.set(client, kept);
  }
}
