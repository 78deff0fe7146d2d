import type * as Y from 'yjs';

// A register's slots are named `<client><ending>`: the ending is empty for a value, and `:<key>` for a map's key.

/** With no more client ids than this, trying each one is as quick as an index, and takes no memory. */
const FEW = 32;

/** Any Yjs type has slots, even a root that nobody has yet asked for as a Y.Map. */
type Slotted = Pick<Y.Map<unknown>, '_map' | 'doc'>;

function endingOf(slot: string): string {
  const colon = slot.indexOf(':');
  return colon < 0 ? '' : slot.slice(colon);
}

/**
 * Takes the place of the table in which a Y.Map keeps its slots, and also finds them by their ending. Yjs calls `set`
 * as it adds each item, so the index is right even in the middle of a transaction, when observers have heard nothing.
 */
class IndexedSlots extends Map<string, Y.Item> {
  /** Every slot with a live item, and those whose item was deleted since they were last looked up. */
  readonly #byEnding = new Map<string, string | Set<string>>();

  constructor(slots: ReadonlyMap<string, Y.Item>) {
    super();
    for (const [slot, item] of slots) this.set(slot, item);
  }

  override set(slot: string, item: Y.Item): this {
    if (!item.deleted) {
      const ending = endingOf(slot);
      const known = this.#byEnding.get(ending) ?? slot;
      if (typeof known !== 'string') known.add(slot);
      else this.#byEnding.set(ending, known === slot ? slot : new Set([known, slot]));
    }
    return super.set(slot, item);
  }

  live(ending: string): string[] {
    const known = this.#byEnding.get(ending) ?? [];
    const slots = (typeof known === 'string' ? [known] : [...known]).filter(
      (slot) => this.get(slot)?.deleted === false,
    );
    if (slots[0] === undefined) this.#byEnding.delete(ending);
    else this.#byEnding.set(ending, slots.length > 1 ? new Set(slots) : slots[0]);
    return slots;
  }
}

/** Includes every slot with this ending that is live and named after one of the document's client ids. */
function slotsToTry(map: Slotted, ending: string): Iterable<string> {
  if (map._map instanceof IndexedSlots) return map._map.live(ending);
  if (map._map.size <= FEW) return map._map.keys();
  const clients = map.doc?.store.clients ?? new Map();
  if (clients.size <= FEW) return [...clients.keys()].map((client) => `${client}${ending}`);
  map._map = new IndexedSlots(map._map);
  return slotsToTry(map, ending);
}

/** The live items of the slots with an ending. One counts only if its own client wrote it, so nobody can write as another. */
export function ownItems(map: Slotted, ending: string): Y.Item[] {
  const items: Y.Item[] = [];
  for (const slot of slotsToTry(map, ending)) {
    const item = map._map.get(slot);
    if (item && !item.deleted && slot === `${item.id.client}${ending}`) items.push(item);
  }
  return items;
}
