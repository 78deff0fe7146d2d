import { setIfUndefined } from 'lib0/map';
import * as Y from 'yjs';
import { atOnce, type Work } from '../base/slices.js';
import { applyAll, applyWhole, LARGE_BYTES } from './apply.js';
import type { Ranges } from './chains.js';
import { joinDeletions } from './encode-update.js';

/**
 * Applies a large update to a copy of a document in slices, and gives what one transaction would tell its observers.
 * The content that it deletes is kept, so that it can still be read.
 */
function* replayLarge(doc: Y.Doc, update: Uint8Array): Work<Y.Transaction> {
  const whole = new Y.Transaction(doc, null, false);
  const deletions: Ranges[] = [];
  const gather = ({ changed, deleteSet }: Y.Transaction): void => {
    deletions.push(deleteSet);
    for (const [type, slots] of changed) {
      const all = setIfUndefined(whole.changed, type, () => new Set<string | null>());
      for (const slot of slots) all.add(slot);
    }
  };
  const { gc } = doc;
  doc.gc = false;
  doc.on('afterTransaction', gather);
  yield* applyAll(doc, [update]);
  doc.off('afterTransaction', gather);
  doc.gc = gc;
  whole.deleteSet = yield* joinDeletions(deletions);
  whole.afterState = Y.decodeStateVector(Y.encodeStateVector(doc));
  return whole;
}

/** Applies an update of any size to a copy. `observe` gets its one transaction while what it deleted can be read. */
export function* replay(
  doc: Y.Doc,
  update: Uint8Array,
  when: 'beforeObserverCalls' | 'afterTransaction',
  observe: (transaction: Y.Transaction) => Work,
): Work {
  if (update.length > LARGE_BYTES) return yield* observe(yield* replayLarge(doc, update));
  doc.once(when, (transaction) => atOnce(observe(transaction)));
  applyWhole(doc, update);
}

/** The ids of the items that a transaction added. */
export function addedBy({ beforeState, afterState }: Y.Transaction): Ranges {
  const added = Y.createDeleteSet();
  for (const [client, end] of afterState) {
    const clock = beforeState.get(client) ?? 0;
    if (end > clock) added.clients.set(client, [{ clock, len: end - clock }]);
  }
  return added;
}
