import * as Y from 'yjs';

// Yjs joins the values that one client pushed in a row into one item, and copies the whole array for each join or split.
// So a push or a removal takes time in proportion to the list, and many pushes in one transaction take memory as their
// square. Keeping each item short makes all of it linear. Chunks are ordinary items to every other reader.

/** The most values in one item. */
export const CHUNK_VALUES = 512;

const refuse = (): boolean => false;

/** Yjs joins only contents of one class, so this joins with neither neighbour. */
class Chunk extends Y.ContentAny {
  override mergeWith(): boolean {
    return false;
  }
}

const canGrow = (struct: Y.AbstractStruct | undefined): struct is Y.Item =>
  struct instanceof Y.Item && struct.content.constructor === Y.ContentAny;

function close(item: Y.Item): void {
  item.content = new Chunk(item.content.getContent());
}

/** Call it at the end of a transaction, before Yjs joins the items that were added. */
export function keepItemsShort(transaction: Y.Transaction): void {
  const { doc, beforeState, afterState } = transaction;
  for (const [client, end] of afterState) {
    const start = beforeState.get(client) ?? 0;
    const structs = end > start && doc.store.clients.get(client);
    if (!structs) continue;
    /** How many values Yjs would join, up to the last item seen. */
    let run = 0;
    for (let index = Math.max(0, Y.findIndexSS(structs, start) - 1); index < structs.length; index++) {
      const [last, item] = [structs[index - 1], structs[index]];
      // An early format that nothing writes any more. It is never joined.
      if (item instanceof Y.Item && item.content instanceof Y.ContentJSON) item.content.mergeWith = refuse;
      if (!canGrow(item)) continue;
      // Halving copies each value a few times, where cutting chunk after chunk would copy the rest each time.
      while (item.length > CHUNK_VALUES)
        Y.getItemCleanStart(transaction, Y.createID(client, item.id.clock + Math.ceil(item.length / 2)));
      const joins = canGrow(last) && last.right === item;
      run = joins ? run + item.length : item.length;
      if (!joins || run <= CHUNK_VALUES) continue;
      close(last);
      run = item.length;
    }
  }
}
