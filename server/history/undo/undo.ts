import * as Y from 'yjs';
import { parseStored } from '../../../shared/base/json.js';
import { addressOf } from '../../../shared/base/roots.js';
import type { Work } from '../../../shared/base/slices.js';
import { moveRecordIn } from '../../../shared/state/moves.js';
import type { Ranges } from '../../../shared/yjs/chains.js';
import { isCompaction } from '../../../shared/yjs/compaction.js';
import { addRange, encodeUpdate } from '../../../shared/yjs/encode-update.js';
import { addedBy, replay } from '../../../shared/yjs/replay.js';
import { childOf } from '../../../shared/yjs/type-content.js';
import { enclosingItem, entryItems, firstItem, isPlainRoot, showEntry, type Type } from '../../../shared/yjs/types.js';
import { CompactionUndo } from './compactions.js';
import { FormatUndo } from './formats.js';
import { LineUndo } from './lines.js';
import { MoveUndo } from './moves.js';

/** Visits the items in some ranges, and splits those that lie across an end of one. */
function* visitItems(transaction: Y.Transaction, { clients }: Ranges, visit: (item: Y.Item) => void): Work {
  for (const [client, ranges] of clients) {
    for (const range of ranges) {
      const structs: (Y.Item | Y.GC)[] = [];
      Y.iterateDeletedStructs(transaction, { clients: new Map([[client, [range]]]) }, (struct) => structs.push(struct));
      for (const struct of structs) {
        if (struct instanceof Y.Item) visit(struct);
        yield;
      }
    }
  }
}

/** Format marks apply to what follows them, so the items of a text that has any cannot be put in another order. */
const isPlainText = (type: Y.Item['parent']): boolean => type instanceof Y.AbstractType && isPlainRoot(type);

/**
 * Replays a partition's updates on a copy that collects no garbage, and then shows it as if some had never been made.
 * Characters keep their ids, so what others wrote stays where they put it, even inside a passage that is undone. A
 * nested type that holds something of theirs stays too.
 */
export class Undo {
  readonly #compactions: CompactionUndo;
  readonly #doc: Y.Doc;
  readonly #added = Y.createDeleteSet();
  readonly #deleted = Y.createDeleteSet();
  readonly #firstAttributes = Y.createDeleteSet();
  /** The nested types whose deletion is undone. */
  readonly #returning = new Set<unknown>();
  readonly #formats = new FormatUndo();
  readonly #moves = new MoveUndo();
  readonly #lines = new LineUndo();
  #updates = 0;

  constructor(doc: Y.Doc) {
    this.#doc = doc;
    this.#compactions = new CompactionUndo(doc);
    doc.gc = false;
  }

  /** A record of moves is believed only in an update that the server made, which is what `decided` says. */
  *apply(update: Uint8Array, undone: boolean, decided: boolean): Work {
    if (isCompaction(update)) return yield* this.#compactions.apply(update);
    this.#updates++;
    yield* replay(this.#doc, update, 'afterTransaction', (whole) => this.#note(whole, update, undone, decided));
  }

  /** Catches up with the present, and gives the copy. It is fit only for walking its items, never for editing. */
  *finish(present: Y.Doc, pathOf: (name: string) => string): Work<Y.Doc> {
    const doc = this.#doc;
    const known = Y.decodeStateVector(Y.encodeStateVector(doc));
    yield* this.apply(yield* encodeUpdate(present, known), false, false);
    this.#compactions.putBack();
    yield* this.#lines.read(doc, pathOf);
    const { added, deleted } = this.#moves.correct(this.#added, this.#deleted);
    yield;
    // It is never ended, so Yjs joins no items, and they can be held from one slice to the next.
    const transaction = new Y.Transaction(doc, null, false);
    yield* visitItems(transaction, deleted, (item) => {
      // An item that arrived already deleted has no content to bring back.
      item.deleted = item.content instanceof Y.ContentDeleted;
    });
    const removed = new Set<Y.Item>();
    yield* visitItems(transaction, added, (item) => {
      // What another has since overwritten or deleted stays as they left it.
      if (!item.deleted && (item.parentSub !== null || childOf(item))) removed.add(item);
      item.deleted = true;
    });
    const attributes = new Set<Y.Item>();
    yield* visitItems(transaction, this.#firstAttributes, (item) => attributes.add(item));
    yield* keepOthersContent(removed, attributes);
    yield;
    this.#moves.join(transaction, deleted);
    yield* this.#lines.finish(transaction);
    yield;
    this.#formats.finish();
    this.#compactions.finish();
    for (const root of [...doc.share.keys()]) if (addressOf(root).kind === 'counter') dropResetTallies(doc.get(root));
    return doc;
  }

  *#note(transaction: Y.Transaction, update: Uint8Array, undone: boolean, decided: boolean): Work {
    const { beforeState, deleteSet } = transaction;
    const isNew = ({ id }: Y.Item): boolean => id.clock >= (beforeState.get(id.client) ?? 0);
    const { timeline } = this.#lines;
    timeline.note(transaction, undone);
    const written = addedBy(transaction);
    yield* visitItems(transaction, written, (item) => {
      const { parent, parentSub, id, length } = item;
      // A record stays even if its move is undone, since anchors find the copies through it.
      const record = decided && isPlainText(parent) ? moveRecordIn(item) : undefined;
      timeline.noteItem(item);
      if (record) timeline.noteMoves(record);
      if (record) return this.#moves.note(transaction, written, record, undone);
      if (item.content instanceof Y.ContentFormat) this.#formats.note(item, 'written', this.#updates, undone);
      // The attributes that an element was made with say what it is, so they stay if it does.
      const element = parent instanceof Y.XmlElement && enclosingItem(parent);
      const isPartOfElement = parentSub !== null && !childOf(item) && element && isNew(element);
      if (undone) addRange(isPartOfElement ? this.#firstAttributes : this.#added, id.client, id.clock, length);
    });
    let asked: Ranges | undefined;
    // Yjs deletes on arrival what is written into a deleted type. That is the doing of whoever deleted the type.
    const fellWithParent = (item: Y.Item): boolean => {
      const holder = isNew(item) && item.parent instanceof Y.AbstractType ? enclosingItem(item.parent) : null;
      if (!holder?.deleted) return false;
      asked ??= Y.decodeUpdate(update).ds;
      return !Y.isDeleted(asked, item.id) && (this.#returning.has(item.parent) || fellWithParent(holder));
    };
    yield* visitItems(transaction, deleteSet, (item) => {
      timeline.noteItem(item);
      const returns = undone || (this.#returning.size > 0 && fellWithParent(item));
      if (item.content instanceof Y.ContentFormat && returns === undone)
        this.#formats.note(item, 'deleted', this.#updates, undone);
      if (!returns) return;
      addRange(this.#deleted, item.id.client, item.id.clock, item.length);
      if (childOf(item)) this.#returning.add(childOf(item));
    });
  }
}

/**
 * Takes the entries and nested types that were just marked as deleted. Each type that holds more than its first
 * attributes comes back, and each key gets the value that it had before.
 */
function* keepOthersContent(removed: ReadonlySet<Y.Item>, firstAttributes: ReadonlySet<Y.Item>): Work {
  const undecided = new Set(removed);
  const shows = (item: Y.Item): boolean => {
    const child = undecided.delete(item) && childOf(item);
    if (child) item.deleted = !holdsContent(child);
    return !item.deleted;
  };
  const entryOf = (last: Y.Item): Y.Item => {
    let entry: Y.Item | null = last;
    while (removed.has(last) && entry && !shows(entry)) entry = entry.left;
    return entry ?? last;
  };
  const holdsContent = (type: Type): boolean => {
    for (let item = firstItem(type); item; item = item.right) if (item.countable && shows(item)) return true;
    return [...entryItems(type).values()].map(entryOf).some((entry) => !entry.deleted && !firstAttributes.has(entry));
  };
  for (const item of removed) {
    yield;
    shows(item);
    if (item.parentSub !== null && item.right === null && item.parent instanceof Y.AbstractType)
      showEntry(item.parent, item.parentSub, entryOf(item));
  }
}

/** A tally that is now older than what another member's reset took away would count below nothing. */
function dropResetTallies(counter: Type): void {
  const slots = entryItems(counter);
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
