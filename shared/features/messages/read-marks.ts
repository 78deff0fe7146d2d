import type * as Y from 'yjs';
import type { Json } from '../../base/json.js';
import type { Work } from '../../base/slices.js';
import { candidatesOf, keyInSlot } from '../../state/register.js';
import type { Derived } from '../../yjs/derived.js';
import { entryItems } from '../../yjs/types.js';
import type { Message } from './message.js';
import type { Copy, MessageIndex } from './message-index.js';

/** How far one partition's messages have been looked at, and those of them that were unread then, oldest first. */
interface Progress {
  readonly index: MessageIndex;
  readonly reorderings: number;
  upTo: number;
  readonly candidates: Set<Copy>;
}

const MOST_CLEARED = 1000;

/** One member's marks, and which of its messages have none. Each read message is passed over once. */
export class ReadMarks implements Derived {
  readonly #marks: Y.Map<unknown>;
  readonly #progress = new Map<string, Progress>();
  /** The ids whose mark may have been taken away since the last reading. */
  readonly #cleared = new Set<string>();
  readonly #lookedUp = new WeakSet<MessageIndex>();
  #clearedUpTo = 0;
  #sweepAt = 256;

  constructor(marks: Y.Map<unknown>) {
    this.#marks = marks;
    marks.observe(this.#follow);
  }

  detach(): void {
    this.#marks.unobserve(this.#follow);
  }

  markOf(id: string): Json | undefined {
    return candidatesOf({ map: this.#marks, key: id })[0]?.value;
  }

  /** The first look at a mark parses it, and later ones are quick. */
  *lookUpOnce(index: MessageIndex): Work {
    if (this.#lookedUp.has(index)) return;
    this.#lookedUp.add(index);
    for (const { message } of index.after(-1)) {
      this.markOf(message.id);
      yield;
    }
  }

  /** Whether it is time to look for the marks of deleted messages. It is whenever the marks have doubled. */
  sweepIsDue(): boolean {
    const slots = entryItems(this.#marks).size;
    if (slots < this.#sweepAt) return false;
    this.#sweepAt = 2 * slots;
    return true;
  }

  /** Lets go of the partitions that the member no longer reads, and starts over if the member has reset its context. */
  narrow(partitions: readonly string[], clearedUpTo: number): void {
    const kept = new Set(clearedUpTo === this.#clearedUpTo ? partitions : []);
    for (const partition of this.#progress.keys()) if (!kept.has(partition)) this.#progress.delete(partition);
    this.#clearedUpTo = clearedUpTo;
    this.#review();
  }

  /** The messages of one partition that are newer than the last reset, are for the member and have no mark, oldest first. */
  *in(partition: string, index: MessageIndex, isForMember: (message: Message) => boolean): Generator<Copy> {
    let progress = this.#progress.get(partition);
    if (progress?.index !== index || progress.reorderings !== index.reorderings) {
      progress = { index, reorderings: index.reorderings, upTo: this.#clearedUpTo, candidates: new Set() };
      this.#progress.set(partition, progress);
    }
    const { candidates } = progress;
    for (const copy of index.after(progress.upTo)) if (isForMember(copy.message)) candidates.add(copy);
    progress.upTo = Math.max(progress.upTo, index.newest);
    for (const copy of candidates) {
      if (copy.deleted || this.markOf(copy.message.id) !== undefined) candidates.delete(copy);
      else yield copy;
    }
  }

  readonly #follow = ({ keysChanged }: Y.YMapEvent<unknown>): void => {
    for (const slot of keysChanged) if (!this.#marks.has(slot)) this.#cleared.add(keyInSlot(slot ?? ''));
    if (this.#cleared.size > MOST_CLEARED) this.#review();
  };

  /** A restore can take a mark away, which makes a message unread again. Its partition is then read from the start. */
  #review(): void {
    for (const id of this.#cleared) {
      if (this.markOf(id) !== undefined) continue;
      for (const [partition, { index }] of this.#progress)
        if (index.withId(id).length > 0) this.#progress.delete(partition);
    }
    this.#cleared.clear();
  }
}
