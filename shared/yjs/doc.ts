import type { Awareness } from 'y-protocols/awareness';
import * as Y from 'yjs';
import { keepItemsShort } from './chunks.js';

/** Given no guid, Yjs would draw one from the system's randomness, which is most of the cost of a new document. */
export function createDoc(guid = 'coslate'): Y.Doc {
  const doc = new Y.Doc({ guid });
  // Yjs answers a remote rich-text change by deleting redundant format marks. Here that would be a write that
  // nobody made, and a viewer's would be refused.
  doc.on('afterTransaction', (transaction) => {
    transaction._needFormattingCleanup = false;
    keepItemsShort(transaction);
  });
  return doc;
}

/** Yjs emits six events in each transaction, and its own `emit` makes a map and an array even for one that nobody hears. */
export function emitCheaply(this: Y.Doc, name: string, values: readonly unknown[]): void {
  const listeners = this._observers.get(name);
  if (listeners) for (const listener of [...listeners]) listener(...values);
}

/** Stops the timer with which an Awareness renews its own state and drops those of silent clients. */
export const stopAwarenessTimer = (awareness: Awareness): void => clearInterval(awareness._checkInterval);
