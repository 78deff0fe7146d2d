import * as Y from 'yjs';
import { sameFormat } from '../../../shared/yjs/type-content.js';
import { connect, firstItem, type Type } from '../../../shared/yjs/types.js';

/** From this update of the replay on, a place in a text has this value for one format. */
interface Period {
  readonly from: number;
  readonly value: unknown;
}

/**
 * Undoes changes of format character by character. Flipping the marks would not do: an editor that extends another's
 * bold passage deletes one of its two marks and relies on the other, so the bold would then run to the end of the text.
 */
export class FormatUndo {
  readonly #written = new Map<Y.Item, number>();
  readonly #deleted = new Map<Y.Item, number>();
  readonly #undoneUpdates = new Set<number>();
  readonly #texts = new Set<Type>();

  /** Records that the nth update, counted from 1, wrote or deleted a mark. */
  note(mark: Y.Item, action: 'written' | 'deleted', nth: number, undone: boolean): void {
    (action === 'written' ? this.#written : this.#deleted).set(mark, nth);
    if (!undone) return;
    this.#undoneUpdates.add(nth);
    if (mark.parent instanceof Y.AbstractType) this.#texts.add(mark.parent);
  }

  /** Gives new marks to each text whose marks an undone update touched. They are in its list of items, not in the store. */
  finish(): void {
    for (const text of this.#texts) this.#markAgain(text);
  }

  #markAgain(text: Type): void {
    const periods = new Map<string, Period[]>();
    const marked = new Map<string, unknown>();
    const changed = new Set<string>();
    let left: Y.Item | null = null;
    const writeMarks = (id: Y.ID, right: Y.Item | null): void => {
      for (const key of changed) {
        const value = this.#lastKept(periods.get(key) ?? []);
        if (sameFormat(value, marked.get(key))) continue;
        marked.set(key, value);
        // Yjs's declaration leaves out null, which ends a format.
        const content = new Y.ContentFormat(key, value as object);
        const mark: Y.Item = new Y.Item(id, left, null, right, null, text, null, content);
        connect(text, left, mark);
        connect(text, mark, right);
        left = mark;
      }
      changed.clear();
    };
    let last: Y.Item | undefined;
    for (let item = firstItem(text); item; item = item.right) {
      if (item.content instanceof Y.ContentFormat) {
        const { key, value } = item.content;
        const [from, to] = [this.#written.get(item) ?? 0, this.#deleted.get(item) ?? Infinity];
        if (from < to) periods.set(key, overlay(periods.get(key) ?? [{ from: 0, value: null }], from, to, value));
        changed.add(key);
        item.deleted = true;
      } else if (!item.deleted) writeMarks(item.id, item);
      left = last = item;
    }
    if (last) writeMarks(last.id, null);
  }

  /** The value before the undone updates that changed it last. */
  #lastKept(periods: readonly Period[]): unknown {
    return periods.findLast(({ from }) => !this.#undoneUpdates.has(from))?.value ?? null;
  }
}

/** The periods of the place behind a mark, given those of the place before it. Neighbours have different values. */
function overlay(periods: readonly Period[], from: number, to: number, value: unknown): Period[] {
  const resumed = to === Infinity ? [] : [{ from: to, value: periods.findLast((one) => one.from <= to)?.value }];
  return [
    ...periods.filter((one) => one.from < from),
    { from, value },
    ...resumed,
    ...periods.filter((one) => one.from > to),
  ].filter((one, nth, all) => nth === 0 || !sameFormat(one.value, all[nth - 1]?.value));
}
