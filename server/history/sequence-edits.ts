import * as Y from 'yjs';
import { mapping, type Work } from '../../shared/base/slices.js';
import { addedBy } from '../../shared/yjs/replay.js';

export interface Edit {
  /** In the content as it was before the transaction. */
  readonly index: number;
  readonly before: Y.Item[];
  readonly after: Y.Item[];
}

/** A stretch of a sequence's items, which reaches to the next one's first. */
interface Block {
  /** Null at the start of the sequence. */
  readonly first: Y.Item | null;
  /** What it shows. */
  length: number;
}

const BLOCK_ITEMS = 64;

/** The items that a transaction added or deleted, by the sequence that they are in. */
export function* touchedItems(transaction: Y.Transaction): Work<Map<unknown, Y.Item[]>> {
  const items = new Map<unknown, Y.Item[]>();
  for (const ranges of [addedBy(transaction), transaction.deleteSet]) {
    Y.iterateDeletedStructs(transaction, ranges, (struct) => {
      if (!(struct instanceof Y.Item) || struct.parentSub !== null) return;
      if (!items.get(struct.parent)?.push(struct)) items.set(struct.parent, [struct]);
    });
    yield;
  }
  return items;
}

/**
 * Says what each transaction did to one text or list. An edit's index is the length of all that comes before it, so the
 * sequence is divided into blocks of known length, and only those that a transaction touched are walked. It must be
 * told of every transaction that changes the sequence, and the document must be a copy that nothing else uses.
 */
export class SequenceEdits {
  readonly #start: Block = { first: null, length: 0 };
  readonly #blocks = [this.#start];
  readonly #byFirst = new Map<Y.Item, Block>();

  /** Ask before Yjs collects the deleted content. `touched` are the sequence's own among `touchedItems`. */
  *of(start: Y.Item | null, touched: readonly Y.Item[], { beforeState }: Y.Transaction): Work<Edit[]> {
    const changed = new Set<Y.Item>();
    yield* mapping(touched, (item) => changed.add(item));
    const stale = yield* this.#blocksOf(touched);
    const edits: Edit[] = [];
    let index = 0;
    /** Where the last edit ends. */
    let end = -1;
    for (let nth = 0; nth < this.#blocks.length && stale.size > 0; nth++) {
      let block = this.#blocks[nth] ?? this.#start;
      if (!stale.delete(block)) {
        index += block.length;
        continue;
      }
      const stop = this.#blocks[nth + 1]?.first;
      block.length = 0;
      for (let item = block.first ?? start, count = 0; item && item !== stop; item = item.right) {
        if (++count > BLOCK_ITEMS && runsOn(item, stop)) {
          block = this.#begin(++nth, item);
          count = 1;
          yield;
        }
        if (!item.countable) continue;
        if (!item.deleted) block.length += item.length;
        if (!changed.has(item)) {
          if (!item.deleted) index += item.length;
          continue;
        }
        const added = item.id.clock >= (beforeState.get(item.id.client) ?? 0);
        if (added && item.deleted) continue;
        if (index !== end) edits.push({ index, before: [], after: [] });
        edits.at(-1)?.[added ? 'after' : 'before'].push(item);
        if (!added) index += item.length;
        end = index;
      }
    }
    return edits;
  }

  *#blocksOf(items: readonly Y.Item[]): Work<Set<Block>> {
    const blocks = new Set<Block>();
    const passed = new Set<Y.Item>();
    for (const touched of items) {
      let item: Y.Item | null = touched;
      while (item && !this.#byFirst.has(item) && !passed.has(item)) {
        passed.add(item);
        item = item.left;
      }
      const block = item ? this.#byFirst.get(item) : this.#start;
      if (block) blocks.add(block);
      yield;
    }
    return blocks;
  }

  #begin(nth: number, first: Y.Item): Block {
    // Yjs never merges an item that has this set into its neighbour, which would take it out of the sequence.
    first.redone = first.id;
    const block = { first, length: 0 };
    this.#blocks.splice(nth, 0, block);
    this.#byFirst.set(first, block);
    return block;
  }
}

/** Whether half a block is left. Splitting off less would make a block of each edit at one place. */
function runsOn(from: Y.Item, stop: Y.Item | null | undefined): boolean {
  let count = 0;
  for (let item: Y.Item | null = from; item && item !== stop; item = item.right)
    if (++count > BLOCK_ITEMS / 2) return true;
  return false;
}
