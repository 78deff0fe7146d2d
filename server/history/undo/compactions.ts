import * as Y from 'yjs';
import { addressOf } from '../../../shared/base/roots.js';
import type { Work } from '../../../shared/base/slices.js';
import { keyInSlot } from '../../../shared/state/register.js';
import { type Chain, splitAt } from '../../../shared/yjs/chains.js';
import { type Shortened, unlink } from '../../../shared/yjs/collect.js';
import { applyDeletions } from '../../../shared/yjs/compaction.js';
import { itemAt } from '../../../shared/yjs/structs.js';
import { connect, entryItems, firstItem, parentOf } from '../../../shared/yjs/types.js';

/** Items that were taken out of a chain in one piece. They are named by ids, since Yjs splits and merges items. */
interface Gap {
  readonly chain: Chain;
  readonly after: Y.ID | undefined;
  readonly first: Y.ID;
}

/** A live entry that a compaction dropped, such as the record of a deletion, and the state vector of that moment. */
interface Dropped {
  readonly id: Y.ID;
  readonly clocks: ReadonlyMap<number, number>;
}

/**
 * Replays compactions on the copy in which a revert is worked out. What they collect is set aside, so that later writes
 * land as they did, and is put back at the end, since the revert may need it.
 */
export class CompactionUndo {
  readonly #doc: Y.Doc;
  readonly #gaps: Gap[] = [];
  readonly #dropped: Dropped[] = [];

  constructor(doc: Y.Doc) {
    this.#doc = doc;
  }

  *apply(update: Uint8Array): Work {
    const doc = this.#doc;
    const clocks = Y.decodeStateVector(Y.encodeStateVector(doc));
    const note = ({ deleteSet }: Y.Transaction): void => {
      for (const [client, ranges] of deleteSet.clients) {
        for (const { clock, len } of ranges)
          for (let at = clock; at < clock + len; at++) this.#dropped.push({ id: Y.createID(client, at), clocks });
      }
    };
    doc.on('afterTransaction', note);
    const ranges = yield* applyDeletions(doc, update);
    doc.off('afterTransaction', note);
    yield* unlink(doc, ranges, (shortened) => this.#setAside(shortened));
  }

  /** Makes the copy as if nothing had been compacted. */
  putBack(): void {
    const doc = this.#doc;
    /** By a key's last entry, its first. */
    const firsts = new Map<Y.Item, Y.Item>();
    for (const { chain, after, first: id } of this.#gaps.toReversed()) {
      const { type, key } = chain;
      if (after) splitAt(doc, after.client, after.clock + 1);
      const [left = null, first] = [itemAt(doc, after ?? null), itemAt(doc, id)];
      if (!first) continue;
      let last = first;
      while (last.right) last = last.right;
      const head = key === null ? undefined : entryItems(type).get(key);
      let right = left ? left.right : key === null ? firstItem(type) : ((head && firsts.get(head)) ?? head ?? null);
      while (!left && right?.left) right = right.left;
      connect(type, left, first, key);
      connect(type, last, right, key);
      if (!left && key !== null) firsts.set(head ?? last, first);
    }
    for (const { id } of this.#dropped) {
      splitAt(doc, id.client, id.clock);
      const item = itemAt(doc, id);
      if (item?.right === null && item.length === 1) item.deleted = false;
    }
  }

  /**
   * Call it once the changes are undone. A write to a value whose deletion was dropped counts from 1 again, and would
   * lose to an older one that has come back.
   */
  finish(): void {
    const doc = this.#doc;
    const names = new Map([...doc.share].map(([name, root]) => [root, name]));
    const registers = new Map<unknown, Map<string, Y.Item[]>>();
    for (const { id, clocks } of this.#dropped) {
      const record = itemAt(doc, id);
      const map = record && parentOf(record);
      const { kind } = addressOf((map && names.get(map)) ?? '');
      if (!map || (kind !== 'value' && kind !== 'map')) continue;
      const keyOf = (slot: string | null): string => (kind === 'map' ? keyInSlot(slot ?? '') : '');
      const byKey = registers.get(map) ?? new Map<string, Y.Item[]>();
      for (const [slot, item] of registers.has(map) ? [] : entryItems(map))
        if (!item.deleted && !byKey.get(keyOf(slot))?.push(item)) byKey.set(keyOf(slot), [item]);
      registers.set(map, byKey);
      const live = byKey.get(keyOf(record.parentSub)) ?? [];
      const older = live.filter(({ lastId }) => lastId.clock < (clocks.get(lastId.client) ?? 0));
      if (older.length < live.length) for (const item of older) item.deleted = true;
    }
  }

  #setAside({ chain, before, after }: Shortened): void {
    let kept = 0;
    for (const [place, item] of before.entries()) {
      if (item === after[kept]) {
        kept++;
        continue;
      }
      if (before[place - 1] === after[kept - 1]) {
        item.left = null;
        this.#gaps.push({ chain, after: after[kept - 1]?.lastId, first: item.id });
      }
      if (before[place + 1] === after[kept]) item.right = null;
    }
  }
}
