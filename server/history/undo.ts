import * as Y from 'yjs';
import { addressOf } from '../../shared/history/roots.js';
import { parseStored } from '../../shared/state/json.js';
import { applyWhole } from '../workspace/document.js';

type Ranges = ReturnType<typeof Y.createDeleteSet>;

function add({ clients }: Ranges, client: number, clock: number, len: number): void {
  const ranges = clients.get(client) ?? [];
  const last = ranges.at(-1);
  if (last && last.clock + last.len === clock) last.len += len;
  else ranges.push({ clock, len });
  clients.set(client, ranges);
}

/**
 * Replays a partition's updates on a copy that collects no garbage, and then shows it as if some had never been made.
 * Characters keep their ids, so what others wrote stays where they put it, even inside a passage that is undone.
 */
export class Undo {
  readonly #doc: Y.Doc;
  readonly #added = Y.createDeleteSet();
  readonly #deleted = Y.createDeleteSet();

  constructor(doc: Y.Doc) {
    this.#doc = doc;
    doc.gc = false;
  }

  apply(update: Uint8Array, undone: boolean): void {
    if (undone) {
      this.#doc.once('afterTransaction', ({ beforeState, afterState, deleteSet }) => {
        for (const [client, end] of afterState) {
          const start = beforeState.get(client) ?? 0;
          if (end > start) add(this.#added, client, start, end - start);
        }
        for (const [client, ranges] of deleteSet.clients)
          for (const { clock, len } of ranges) add(this.#deleted, client, clock, len);
      });
    }
    applyWhole(this.#doc, update);
  }

  /** Catches up with the present, and gives the copy. It is fit only for walking its items, never for editing. */
  finish(present: Y.Doc): Y.Doc {
    const doc = this.#doc;
    applyWhole(doc, Y.encodeStateAsUpdate(present, Y.encodeStateVector(doc)));
    const entries: Y.Item[] = [];
    doc.transact((transaction) => {
      const each = (ranges: Ranges, visit: (item: Y.Item) => void): void =>
        Y.iterateDeletedStructs(transaction, ranges, (struct) => struct instanceof Y.Item && visit(struct));
      each(this.#deleted, (item) => {
        // An item that arrived already deleted has no content to bring back.
        item.deleted = item.content instanceof Y.ContentDeleted;
      });
      each(this.#added, (item) => {
        // An entry that another has since overwritten or deleted stays as they left it.
        if (item.parentSub !== null && item.right === null && !item.deleted) entries.push(item);
        item.deleted = true;
      });
      for (const entry of entries) {
        let earlier = entry.left;
        while (earlier?.deleted) earlier = earlier.left;
        if (earlier && entry.parentSub !== null && entry.parent instanceof Y.AbstractType)
          entry.parent._map.set(entry.parentSub, earlier);
      }
    });
    for (const root of [...doc.share.keys()]) if (addressOf(root).kind === 'counter') dropResetTallies(doc.get(root));
    return doc;
  }
}

/** A tally that is now older than what another member's reset took away would count below nothing. */
function dropResetTallies({ _map: slots }: { _map: Map<string, Y.Item> }): void {
  const stored = (item: Y.Item | undefined): unknown =>
    item && !item.deleted ? parseStored(item.content.getContent().at(-1)) : undefined;
  const countOf = (tally: unknown): number => (Array.isArray(tally) ? Number(tally[0]) : 0);
  for (const [slot, reset] of slots) {
    for (const [client, seen] of slot.startsWith('reset:') ? Object.entries(stored(reset) ?? {}) : []) {
      const tally = slots.get(client);
      if (tally && countOf(stored(tally)) < countOf(seen)) tally.deleted = true;
    }
  }
}
