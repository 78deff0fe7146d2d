import * as Y from 'yjs';
import { atOnce, type Work } from '../base/slices.js';
import { applyCompaction, isCompaction } from './compaction.js';
import { PIECE_BYTES, splitUpdate } from './split-update.js';
import { hasPending, structsIn } from './structs.js';
import { transact } from './transact.js';

/** Updates of fewer bytes than this take a few milliseconds, and are not worth slicing. */
export const LARGE_BYTES = 4 * PIECE_BYTES;

/** Applies an update, and throws if Yjs parked any of it to wait for something missing. */
export function applyWhole(doc: Y.Doc, update: Uint8Array): void {
  if (isCompaction(update)) atOnce(applyCompaction(doc, update));
  else Y.applyUpdate(doc, update);
  if (hasPending(doc)) throw new Error('it depends on something that is missing');
}

/** Applies updates of any size and number, in transactions of a few milliseconds each. Those over `whole` bytes are cut up. */
export function* applyAll(doc: Y.Doc, updates: Iterable<Uint8Array>, whole = PIECE_BYTES): Work {
  const run: Uint8Array[] = [];
  let bytes = 0;
  const flush = (): void => {
    if (run.length === 0) return;
    transact(doc, () => {
      for (const update of run.splice(0)) applyWhole(doc, update);
    });
    bytes = 0;
  };
  for (const update of updates) {
    const large = update.length > whole || isCompaction(update);
    if (large || bytes + update.length > PIECE_BYTES) {
      flush();
      yield;
    }
    if (isCompaction(update)) yield* applyCompaction(doc, update);
    else if (large) yield* splitUpdate(update, doc, (piece) => applyWhole(doc, piece));
    else {
      run.push(update);
      bytes += update.length;
    }
  }
  flush();
}

/** Does what `Y.applyUpdate` would with an update of one item, if that is its client's next and lacks nothing. */
export function applyItem(item: Y.Item, transaction: Y.Transaction): boolean {
  const { store } = transaction.doc;
  if (item.id.clock !== Y.getState(store, item.id.client)) return false;
  transaction.local = false;
  if (item.getMissing(transaction, store) !== null) return false;
  item.integrate(transaction, 0);
  return true;
}

const isListItem = (struct: Y.Item | Y.GC): boolean =>
  struct instanceof Y.Item && struct.parentSub === null && struct.content instanceof Y.ContentAny;

/** Keeps Yjs from joining the items that a transaction added. Those of lists are left to it, to make their chunks. */
function leaveApart(transaction: Y.Transaction): void {
  const { doc, beforeState, afterState } = transaction;
  let adds = false;
  for (const [client, end] of afterState) {
    const start = beforeState.get(client) ?? 0;
    for (const struct of end > start ? structsIn(doc, client, start) : []) {
      if (isListItem(struct)) return;
      adds = true;
    }
  }
  if (!adds) return;
  // Yjs looks for items to join among the new ones and the deleted ones. Those that arrive deleted have no content to collect.
  transaction.afterState = beforeState;
  transaction.deleteSet.clients.clear();
}

/**
 * Runs work that applies a full state to a new Y.Doc in pieces. A state's items are joined as far as they can be. Yjs
 * would join one client's parts of a text after each piece, only to split them again when what lies between them
 * arrives. Each split moves all of that client's later items, so loading a much edited text would take quadratic time.
 */
export function* asFullState(doc: Y.Doc, applying: Work): Work {
  doc.on('afterTransaction', leaveApart);
  yield* applying;
  doc.off('afterTransaction', leaveApart);
}
