import * as Y from 'yjs';
import type { Work } from '../base/slices.js';
import { STRIDE } from './chains.js';
import { parentOf } from './types.js';

// An encoded item says where it stands by its origins: its two neighbours at the time when it was inserted. Once
// those are collected it needs others. Any that could have been its neighbours will do, in a history in which the items
// were inserted one by one. The ranks are that history's order.

type Ranking = (item: Y.Item) => number;

/** Numbers the items so that each comes after its client's earlier ones, its origins and its parent. */
export function* rankItems({ store }: Y.Doc): Work<Ranking> {
  const clients = new Map(
    [...store.clients].map(([client, structs]) => [
      client,
      { structs, ranks: new Uint32Array(structs.length), next: 0 },
    ]),
  );
  let rank = 0;
  for (const first of clients.values()) {
    /** Each is ranked up to and including a clock, which the one below it waits for. */
    const stack = [{ client: first, upTo: Infinity }];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const { client, upTo } = top;
      const struct = client.structs[client.next];
      if (!struct || struct.id.clock > upTo) {
        stack.pop();
        continue;
      }
      const needs = struct instanceof Y.Item ? [struct.origin, struct.rightOrigin, parentOf(struct)._item?.id] : [];
      const waits = needs.some((id) => {
        const other = id && clients.get(id.client);
        if (!other || other === client || (other.structs[other.next]?.id.clock ?? Infinity) > id.clock) return false;
        if (stack.push({ client: other, upTo: id.clock }) > clients.size)
          throw new RangeError('The items of the document depend on each other.');
        return true;
      });
      if (waits) continue;
      client.ranks[client.next++] = ++rank;
      if (rank % STRIDE === 0) yield;
    }
  }
  return ({ id }) => {
    const client = clients.get(id.client);
    return client?.ranks[Y.findIndexSS(client.structs, id.clock)] ?? 0;
  };
}

/** Gives each of a chain's items, as its origins, the nearest one of a lower rank on each side. */
export function* assignOrigins(items: readonly Y.Item[], rankOf: Ranking): Work {
  /** The items that have yet to meet a lower rank on their right. */
  const open: { item: Y.Item; rank: number }[] = [];
  for (const [place, item] of items.entries()) {
    const rank = rankOf(item);
    for (let top = open.at(-1); top && top.rank > rank; top = open.at(-1)) {
      top.item.rightOrigin = item.id;
      open.pop();
    }
    item.origin = open.at(-1)?.item.lastId ?? null;
    item.rightOrigin = null;
    open.push({ item, rank });
    if (place % STRIDE === STRIDE - 1) yield;
  }
}
