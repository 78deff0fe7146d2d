import { BIT2 as COUNTABLE } from 'lib0/binary';
import { setIfUndefined } from 'lib0/map';
import * as Y from 'yjs';
import { firstWhere } from '../base/arrays.js';
import { splitAt } from './chains.js';
import { charactersOf, visibleText } from './characters.js';
import { rollBackDerived } from './derived.js';
import { structsIn } from './structs.js';
import { connect, forgetIndexes, parentOf } from './types.js';

type Content = Y.Item['content'];

/** An item as it was when it was deleted. */
export interface Deletion {
  readonly id: Y.ID;
  readonly content: Content;
}

/** What a commit did. `clocks` has pairs of a client id and its clock before. */
export interface Changes {
  readonly clocks: readonly number[];
  readonly deletions: readonly Deletion[];
  /** It deleted a nested type. Yjs then keeps nothing of what was inside, not even where it stood. */
  readonly nested: boolean;
}

/** Part of an item. It has `content` if it was there at the moment and has been deleted since. */
export interface Piece {
  readonly clock: number;
  readonly length: number;
  readonly content?: Content;
}

/** Yjs writes this for both halves of a surrogate pair that an edit splits, and then the pair is gone for good. */
const SPLIT_PAIR = '\uFFFD';

const endOf = ({ id, content }: Deletion): number => id.clock + content.getLength();

function slice(content: Content, from: number, to: number): Content {
  if (content instanceof Y.ContentString) return new Y.ContentString(content.str.slice(from, to));
  if (content instanceof Y.ContentAny) return new Y.ContentAny(content.arr.slice(from, to));
  if (content instanceof Y.ContentJSON) return new Y.ContentJSON(content.arr.slice(from, to));
  return content.copy();
}

/** A document as it was before some commits, seen through the present one. */
export class Moment {
  readonly doc: Y.Doc;
  /** For each client id that has gained items since, its clock at the moment. */
  readonly clocks = new Map<number, number>();
  /** By client id, in the order of clocks. */
  readonly deletions = new Map<number, Deletion[]>();
  readonly #nested: boolean;

  /** `since` go from the oldest, and end with the last change to `doc`. */
  constructor(doc: Y.Doc, since: readonly Changes[]) {
    this.doc = doc;
    this.#nested = since.some(({ nested }) => nested);
    for (const { clocks, deletions } of since) {
      for (let at = 0; at < clocks.length; at += 2)
        setIfUndefined(this.clocks, clocks[at] ?? 0, () => clocks[at + 1] ?? 0);
      for (const deletion of deletions)
        setIfUndefined(this.deletions, deletion.id.client, (): Deletion[] => []).push(deletion);
    }
    for (const deletions of this.deletions.values()) deletions.sort((a, b) => a.id.clock - b.id.clock);
  }

  /** Whether all that has been deleted since is known exactly, with its place. */
  get complete(): boolean {
    const isWhole = ({ content }: Deletion): boolean =>
      !(content instanceof Y.ContentString && content.str.includes(SPLIT_PAIR));
    return !this.#nested && [...this.deletions.values()].every((deletions) => deletions.every(isWhole));
  }

  clockOf(client: number): number {
    return this.clocks.get(client) ?? Y.getState(this.doc.store, client);
  }

  /** The part of an item that had been written at the moment, divided by what has been deleted since. */
  pieces({ id, length, deleted }: Y.Item): Piece[] {
    const end = Math.min(id.clock + length, this.clocks.get(id.client) ?? Infinity);
    const deletions = (deleted && this.deletions.get(id.client)) || [];
    const pieces: Piece[] = [];
    let { clock } = id;
    for (let nth = firstWhere(deletions, (deletion) => endOf(deletion) > id.clock); clock < end; ) {
      const next = deletions[nth];
      const start = next?.id.clock ?? Infinity;
      const stop = Math.min(end, next && start <= clock ? endOf(next) : start);
      if (next && start <= clock) {
        pieces.push({ clock, length: stop - clock, content: slice(next.content, clock - start, stop - start) });
        nth++;
      } else pieces.push({ clock, length: stop - clock });
      clock = stop;
    }
    return pieces;
  }

  /** What the text with a root read, unless that can no longer be told. */
  text(root: string): string | undefined {
    let text = '';
    let changed = false;
    for (let item = this.doc.share.get(root)?._start; item; item = item.right) {
      const written = (this.clocks.get(item.id.client) ?? Infinity) - item.id.clock;
      changed ||= written < item.length;
      if (!item.deleted) text += visibleText(item).slice(0, Math.max(written, 0));
      else if (this.deletions.has(item.id.client)) {
        for (const { content } of this.pieces(item)) {
          if (!content?.isCountable()) continue;
          text += charactersOf(content);
          changed = true;
        }
      }
    }
    return changed && text.includes(SPLIT_PAIR) ? undefined : text;
  }

  /**
   * Makes the document itself what it was, and tells the observers of each type that this changes. Nothing that has
   * been written since may have left the document. If too little is known, it changes nothing and gives false.
   */
  restore(): boolean {
    const { doc } = this;
    const isBetweenHalves = (struct: Y.Item | Y.GC): boolean =>
      !(struct instanceof Y.Item) || (struct.left !== null && visibleText(struct.left).endsWith(SPLIT_PAIR));
    if (
      !this.complete ||
      [...this.clocks].some(([client, clock]) => [...structsIn(doc, client, clock)].some(isBetweenHalves))
    )
      return false;
    // Yjs cannot end a transaction in which clocks went back, so this comes before it.
    const removed = [...this.clocks].flatMap(([client, clock]) => truncate(doc, client, clock));
    doc.transact((transaction) => {
      const revived = [...this.deletions.values()].flat().flatMap((deletion) => revive(transaction, deletion));
      for (const item of [...removed, ...revived])
        setIfUndefined(transaction.changed, parentOf(item), () => new Set()).add(item.parentSub);
      for (const type of transaction.changed.keys()) {
        forgetIndexes(type);
        rollBackDerived(type);
      }
      // Yjs joins these to their neighbours again, where the undone writes had split them.
      for (const item of [...removed.map(({ right }) => right), ...revived])
        if (item && item.id.clock < this.clockOf(item.id.client)) transaction._mergeStructs.push(item);
    });
    return true;
  }
}

/** Takes a client's items from a clock on out of the document, and gives them. */
function truncate(doc: Y.Doc, client: number, clock: number): Y.Item[] {
  const { clients } = doc.store;
  const structs = clients.get(client) ?? [];
  splitAt(doc, client, clock);
  const items = structs.splice(Y.findIndexSS(structs, clock)).filter((struct) => struct instanceof Y.Item);
  if (structs.length === 0) clients.delete(client);
  for (const item of items) {
    const { left, right, parentSub } = item;
    const type = parentOf(item);
    connect(type, left, right, parentSub);
    if (parentSub === null && item.countable && !item.deleted) type._length -= item.length;
  }
  return items;
}

/** Gives the deleted items their content back, as far as they are still in the document. */
function revive(transaction: Y.Transaction, deletion: Deletion): Y.Item[] {
  const { doc } = transaction;
  const { client, clock } = deletion.id;
  const end = Math.min(endOf(deletion), Y.getState(doc.store, client));
  if (end <= clock) return [];
  Y.getItemCleanStart(transaction, deletion.id);
  Y.getItemCleanEnd(transaction, doc.store, Y.createID(client, end - 1));
  const items = [...structsIn(doc, client, clock, end)].filter((struct) => struct instanceof Y.Item);
  for (const item of items) {
    const from = item.id.clock - clock;
    item.content =
      item.length === deletion.content.getLength()
        ? deletion.content
        : slice(deletion.content, from, from + item.length);
    item.deleted = false;
    item.info = item.content.isCountable() ? item.info | COUNTABLE : item.info & ~COUNTABLE;
    if (item.parentSub !== null) parentOf(item)._map.set(item.parentSub, item);
    else if (item.countable) parentOf(item)._length += item.length;
  }
  return items;
}
