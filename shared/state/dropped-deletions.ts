import type * as Y from 'yjs';
import { candidatesOf, keyInSlot, overDeletion } from './register.js';
import type { Write } from './source.js';
import { registerAt } from './value.js';

/**
 * Finds the deletions that carried writes conflict with, though a compaction has dropped their records. A write that
 * replaced a value, and now meets a register with nothing in it, did not see that value's deletion.
 */
export class DroppedDeletions {
  readonly #target: Y.Doc;
  /** By root: the keys that were deleted, or `undefined` for a value. */
  readonly #keys = new Map<object, Set<string | undefined>>();

  constructor(target: Y.Doc) {
    this.#target = target;
  }

  /** Takes the writes of an update that is about to be carried. */
  note(writes: readonly Write[]): void {
    const met = new Set<string>();
    for (const write of writes) {
      // A later write in the same update replaced only what the update itself brings.
      const place = JSON.stringify([write.kind, write.name, write.key]);
      const isFirst = !met.has(place);
      met.add(place);
      const register = isFirst && write.replaces && registerAt(this.#target, write);
      if (!register || candidatesOf(register).length > 0) continue;
      this.#keys.set(register.map, (this.#keys.get(register.map) ?? new Set()).add(register.key));
      write.replaces = false;
    }
  }

  /** What a slot is to hold in place of `stored`. */
  mend(root: object, slot: string, stored: unknown): unknown {
    const isDeleted = this.#keys.get(root)?.has(slot.includes(':') ? keyInSlot(slot) : undefined);
    return isDeleted && typeof stored === 'string' ? overDeletion(stored) : stored;
  }
}
