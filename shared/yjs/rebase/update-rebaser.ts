import * as Y from 'yjs';
import { insertItem } from '../insert.js';
import { itemAt } from '../structs.js';
import { childOf } from '../type-content.js';
import { parentOf, type Type } from '../types.js';
import { EMPTY_UPDATE } from '../updates.js';
import { keptBefore, lastIn, mendAnchors, type Shortcuts } from './neighbours.js';

/** The chain that an item is in: its root's name or the id of its nested type, and its key in a map. */
export type Address = readonly [
  parent: string | { readonly client: number; readonly clock: number },
  key: string | null,
];

function addressOf(item: Y.Item): Address {
  const parent = parentOf(item);
  return [parent._item ? { ...parent._item.id } : Y.findRootTypeKey(parent), item.parentSub];
}

/** The address of each struct of an update that `doc` holds. An update names only the neighbours, which may not last. */
export function addressesIn(update: Uint8Array, doc: Y.Doc): (Address | null)[] {
  return Y.decodeUpdate(update).structs.map(({ id }) => {
    const item = itemAt(doc, id);
    return item ? addressOf(item) : null;
  });
}

/** Gives the value that a carried entry is to have, in place of the one that it was written with. */
type MendEntry = (type: Type, key: string, value: unknown) => unknown;

interface Rebasable {
  readonly bytes: Uint8Array;
  readonly addresses?: readonly (Address | null)[] | undefined;
}

class Unplaceable extends Error {}

/**
 * Makes writes from before a compaction again, on the compacted state. Each item keeps its id and its content, and goes
 * behind the nearest item on its left that is still there. So a write that the state already has counts once.
 */
export class UpdateRebaser {
  readonly #target: Y.Doc;
  readonly #mendEntry: MendEntry;
  readonly #shortcuts: Shortcuts = new Map();

  constructor(target: Y.Doc, mendEntry: MendEntry) {
    this.#target = target;
    this.#mendEntry = mendEntry;
  }

  /**
   * Applies an update to the target, and gives it as it is now to be sent. `source` is the copy that it was made on.
   * Without one, it is placed by `addresses` and whichever neighbour is left. Gives nothing if it cannot be placed.
   */
  rebase({ bytes: update, addresses = [] }: Rebasable, source?: Y.Doc): Uint8Array | undefined {
    const { structs, ds } = Y.decodeUpdate(update);
    let carried = EMPTY_UPDATE;
    const note = (bytes: Uint8Array): void => {
      carried = bytes;
    };
    this.#target.on('update', note);
    try {
      this.#target.transact((transaction) => {
        // An update with several client ids may hold an item before its parent.
        for (let waiting = [...structs.entries()]; waiting.length > 0; ) {
          const left = waiting.filter(([nth, struct]) => !this.#place(transaction, struct, source, addresses[nth]));
          if (left.length === waiting.length) throw new Unplaceable();
          waiting = left;
        }
        for (const [client, ranges] of ds.clients) {
          const last = ranges.at(-1);
          if (last && last.clock + last.len > Y.getState(this.#target.store, client)) throw new Unplaceable();
        }
        Y.iterateDeletedStructs(transaction, ds, (struct) => struct instanceof Y.Item && struct.delete(transaction));
        // What was deleted already stays in the update, since it may have moved, and the deletion must then follow it.
        const { clients } = transaction.deleteSet;
        for (const [client, ranges] of ds.clients) clients.set(client, [...(clients.get(client) ?? []), ...ranges]);
      });
      return carried;
    } catch (error) {
      if (error instanceof Unplaceable) return undefined;
      throw error;
    } finally {
      this.#target.off('update', note);
    }
  }

  /** Gives false if something that the struct needs is missing. */
  #place(
    transaction: Y.Transaction,
    struct: Y.Item | Y.GC | Y.Skip,
    source: Y.Doc | undefined,
    stored: Address | null | undefined,
  ): boolean {
    const { store } = this.#target;
    const { client } = struct.id;
    const clock = Y.getState(store, client);
    const offset = clock - struct.id.clock;
    if (struct instanceof Y.Skip || offset >= struct.length) return true;
    if (offset < 0) return false;
    const id = Y.createID(client, clock);
    const drop = (): true => {
      new Y.GC(id, struct.length - offset).integrate(transaction, 0);
      return true;
    };
    if (!(struct instanceof Y.Item)) return drop();

    const original = source && itemAt(source, id);
    // The source has it only as collected, so the nested type that it was written into is deleted.
    if (source && !original && clock < Y.getState(source.store, client)) return drop();
    const origin = offset > 0 ? Y.createID(client, clock - 1) : struct.origin;
    const neighbour = original ?? itemAt(this.#target, origin) ?? itemAt(this.#target, struct.rightOrigin);
    const named = typeof struct.parent === 'string' || struct.parent instanceof Y.ID ? struct.parent : undefined;
    const address = neighbour
      ? addressOf(neighbour)
      : named === undefined
        ? stored
        : ([named, struct.parentSub] as const);
    if (!address) return false;
    const [parent, key] = address;
    if (typeof parent !== 'string' && parent.clock >= Y.getState(store, parent.client)) return false;
    const type = this.#typeAt(parent);
    // An entry of a Y.Map that has already lost to another writer's stays lost. Any other becomes the key's value.
    const winner = original && key !== null ? parentOf(original)._map.get(key)?.lastId : undefined;
    if (!type || (winner && winner.clock < Y.getState(store, winner.client))) return drop();

    const left =
      key !== null
        ? (type._map.get(key) ?? null)
        : original
          ? keptBefore(transaction, original, clock, this.#shortcuts)
          : this.#leftBetween(transaction, type, origin, struct.rightOrigin);
    let content = offset > 0 ? struct.content.splice(offset) : struct.content;
    if (source && key === null && content instanceof Y.ContentAny)
      content = new Y.ContentAny(content.arr.map((value) => mendAnchors(transaction, source, value)));
    if (key !== null && content instanceof Y.ContentAny)
      content = new Y.ContentAny(content.arr.map((value) => this.#mendEntry(type, key, value)));
    insertItem(transaction, type, key, left, content, id);
    return true;
  }

  #typeAt(parent: Address[0]): Type | undefined {
    if (typeof parent === 'string') return this.#target.get(parent);
    return childOf(itemAt(this.#target, Y.createID(parent.client, parent.clock)));
  }

  #leftBetween(transaction: Y.Transaction, type: Type, left: Y.ID | null, right: Y.ID | null): Y.Item | null {
    if (!left) return null;
    if (itemAt(this.#target, left)) return Y.getItemCleanEnd(transaction, this.#target.store, left);
    if (right && itemAt(this.#target, right)) return Y.getItemCleanStart(transaction, right).left;
    return lastIn(type);
  }
}
