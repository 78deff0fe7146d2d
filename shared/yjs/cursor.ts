import * as Y from 'yjs';
import type { Work } from '../base/slices.js';
import { insertItem } from './insert.js';
import { forgetIndexes, type Type } from './types.js';

/** Gives the open transaction, which may be another after each yield. */
export interface Writer {
  readonly transaction: Y.Transaction;
}

const ITEMS_PER_STEP = 64;

/**
 * Edits a sequence from left to right in one pass, where Yjs would look for each index anew. It holds its
 * place as an id, since Yjs joins items between transactions.
 */
export class Cursor {
  readonly #writer: Writer;
  readonly #root: Type | Y.Text;
  #left: Y.ID | undefined;

  /** It begins at the start, or at the `place` of an earlier cursor. */
  constructor(writer: Writer, root: Type | Y.Text, place?: Y.ID) {
    this.#left = place;
    this.#writer = writer;
    this.#root = root;
    // The indexes that Yjs remembers are about to be out of date.
    forgetIndexes(root);
  }

  get place(): Y.ID | undefined {
    return this.#left;
  }

  /** Passes over characters or values. */
  keep(count: number): Work {
    return this.#pass(count, false);
  }

  remove(count: number): Work {
    return this.#pass(count, true);
  }

  /** Like Yjs, it inserts after any tombstones, unless told otherwise. */
  insert(content: Y.Item['content'], side: 'before' | 'after' = 'after'): Y.Item {
    let left = this.#item();
    if (side === 'after')
      for (let next = left ? left.right : this.#root._start; next?.deleted; next = next.right) left = next;
    const item = insertItem(this.#writer.transaction, this.#root, null, left, content);
    this.#left = item.lastId;
    return item;
  }

  /** Passes over tombstones and format marks up to the next character or value, and gives the marks. */
  crossGap(): Y.Item[] {
    const marks: Y.Item[] = [];
    for (let item = this.#next(); item && (item.deleted || !item.countable); item = item.right) {
      if (!item.deleted) marks.push(item);
      this.#left = item.lastId;
    }
    return marks;
  }

  /** Passes over the next item, or over its first part if it is longer than `most`, and gives what it passed. */
  step(most: number): Y.Item {
    const item = this.#next();
    if (!item) throw new Error('The cursor is at the end of its sequence.');
    if (item.length > most)
      Y.getItemCleanStart(this.#writer.transaction, Y.createID(item.id.client, item.id.clock + most));
    this.#left = item.lastId;
    return item;
  }

  #next(): Y.Item | null {
    const left = this.#item();
    return left ? left.right : this.#root._start;
  }

  #item(): Y.Item | null {
    const { transaction } = this.#writer;
    return this.#left ? Y.getItemCleanEnd(transaction, transaction.doc.store, this.#left) : null;
  }

  *#pass(count: number, remove: boolean): Work {
    for (let rest = count; rest > 0; yield) {
      const { transaction } = this.#writer;
      let item = this.#next();
      if (!item) return;
      for (let steps = 0; item && rest > 0 && steps < ITEMS_PER_STEP; steps++, item = item.right) {
        if (!item.deleted && item.countable) {
          if (item.length > rest) Y.getItemCleanStart(transaction, Y.createID(item.id.client, item.id.clock + rest));
          rest -= item.length;
          if (remove) item.delete(transaction);
        }
        this.#left = item.lastId;
      }
    }
  }
}
