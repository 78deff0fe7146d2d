import * as Y from 'yjs';
import { TextAnchors } from '../../shared/annotations/anchors.js';
import type { TextEdit } from '../../shared/merge/diff.js';
import { Moves, moveRecordIn } from '../../shared/state/moves.js';
import { type Carried, hasSpare } from '../../shared/state/streams.js';
import { type CharacterId, CharacterIds } from '../../shared/yjs/character-ids.js';
import { entryItems, firstItem, isPlainRoot } from '../../shared/yjs/types.js';

// A write that moves a passage deletes it and inserts a copy. It has not seen a replica's unsaved edits, so they would
// stay among the deleted characters. When the replica hears of the move, it makes them again in the copy.

type Ids = CharacterId & { readonly length: number };

/** Unsaved text, between the saved characters that its writer saw. */
interface Insertion {
  readonly pieces: readonly Piece[];
  readonly previous: CharacterId | undefined;
  readonly next: Piece | undefined;
  /** The last character before it that is not white space, and the white space since. */
  readonly word: CharacterId | undefined;
  readonly space: string;
}

/** What a replica had not saved when some of a text was moved. It holds ids, since Yjs joins items. */
export interface LateEdits {
  readonly text: Y.Text;
  /** The number of the first record of moves that they had not seen. */
  readonly since: number;
  readonly insertions: readonly Insertion[];
  readonly deletions: readonly Ids[];
}

/** A piece of the text as the replica showed it before the move. */
interface Piece extends Ids {
  readonly text: string;
  readonly unsaved: boolean;
}

/** Call it as a transaction from the server ends, while the characters that it deleted still have their content. */
export function lateEditsIn(transaction: Y.Transaction, unsaved: () => readonly Uint8Array[]): LateEdits[] {
  const found: LateEdits[] = [];
  for (const [text, keys] of transaction.changed) {
    if (!(text instanceof Y.Text) || !isPlainRoot(text)) continue;
    let since = Infinity;
    for (const key of keys) {
      const item = key === null ? undefined : entryItems(text).get(key);
      since = Math.min(since, (item && moveRecordIn(item)?.number) ?? Infinity);
    }
    const updates = since < Infinity ? unsaved().map((update) => Y.decodeUpdate(update)) : [];
    if (updates.length === 0) continue;
    const own = transaction.doc.clientID;
    const first = updates.flatMap(({ structs }) => structs).find(({ id }) => id.client === own)?.id.clock ?? Infinity;
    const deletions = updates
      .flatMap(({ ds }) => [...ds.clients])
      .flatMap(([client, ranges]) => ranges.map(({ clock, len }) => ({ client, clock, length: len })));
    const insertions = insertionsIn(piecesOf(text, transaction, { client: own, clock: first }));
    found.push({ text, since, insertions, deletions });
  }
  return found;
}

function piecesOf(text: Y.Text, { beforeState, deleteSet }: Y.Transaction, firstUnsaved: CharacterId): Piece[] {
  const pieces: Piece[] = [];
  for (let item = firstItem(text); item; item = item.right) {
    const { id, content } = item;
    const { client, clock } = id;
    const shown = clock < (beforeState.get(client) ?? 0) && (!item.deleted || Y.isDeleted(deleteSet, id));
    if (!shown || !(content instanceof Y.ContentString)) continue;
    const saved = client === firstUnsaved.client && !item.deleted ? Math.max(0, firstUnsaved.clock - clock) : Infinity;
    const [head, tail] = [content.str.slice(0, saved), content.str.slice(saved)];
    if (head) pieces.push({ client, clock, length: head.length, text: head, unsaved: false });
    if (tail) pieces.push({ client, clock: clock + head.length, length: tail.length, text: tail, unsaved: true });
  }
  return pieces;
}

function insertionsIn(all: readonly Piece[]): Insertion[] {
  const insertions: Insertion[] = [];
  let before: Omit<Insertion, 'pieces' | 'next'> = { previous: undefined, word: undefined, space: '' };
  let pieces: Piece[] = [];
  for (const piece of all) {
    if (piece.unsaved) {
      pieces.push(piece);
      continue;
    }
    if (pieces.length > 0) insertions.push({ ...before, pieces, next: piece });
    pieces = [];
    const { client, clock, text } = piece;
    const { length } = text.trimEnd();
    before = {
      previous: { client, clock: clock + text.length - 1 },
      word: length > 0 ? { client, clock: clock + length - 1 } : before.word,
      space: (length > 0 ? '' : before.space) + text.slice(length),
    };
  }
  return pieces.length > 0 ? [...insertions, { ...before, pieces, next: undefined }] : insertions;
}

/** Text belongs to the words that it shares a line with, and whole lines to the words before them. */
function placeOf(
  { pieces, previous, next, word, space }: Insertion,
  passageOf: (id: CharacterId | undefined) => object | undefined,
): { text: string; beside: CharacterId | undefined; side: 'after' | 'before'; lead?: string } {
  const text = pieces.map((piece) => piece.text).join('');
  const isInside = passageOf(previous) !== undefined && passageOf(previous) === passageOf(next);
  if (isInside) return { text, beside: previous, side: 'after' };
  // A move leaves the white space at a passage's end behind.
  if (word && !space.includes('\n')) return { text, beside: word, side: 'after', lead: space };
  if (next && !next.text.startsWith('\n') && !/\n[ \t]*$/.test(text)) return { text, beside: next, side: 'before' };
  return { text: (space + text).trimEnd(), beside: word, side: 'after' };
}

/** Whether a move has come between an insertion and the word before it, which stayed and now ends at `index`. */
function isParted({ pieces: [first], word, space }: Insertion, ids: CharacterIds, index: number): boolean {
  const item = first && ids.itemOf(first);
  if (!item || !word || ids.itemOf(word)?.deleted !== false) return false;
  const between = ids.text.slice(index, ids.indexOf(item, first.clock));
  return between === '' ? space !== '' : /\n[ \t]*\S/.test(between);
}

/** An edit, and for an insertion, the character that the last of its words ends in at the old place. */
export type CarryingEdit = TextEdit & { readonly word?: Carried['from'] | undefined };

function lastWordOf({ pieces }: Insertion): CharacterId | undefined {
  const piece = pieces.findLast(({ text }) => text.trim());
  return piece && { client: piece.client, clock: piece.clock + piece.text.trimEnd().length - 1 };
}

/** The edits that carry them over to the passages' new places. They descend, so each index still holds in its turn. */
export function editsToCarry({ text, since, insertions, deletions }: LateEdits): CarryingEdit[] {
  const [ids, anchors, moves] = [new CharacterIds(text), new TextAnchors(text), new Moves(text)];
  const edits: CarryingEdit[] = [];
  const remove = ({ client, clock, length }: Ids): void => {
    for (let at = clock, item = ids.itemOf({ client, clock }); item && at < clock + length; ) {
      const end = Math.min(clock + length, item.id.clock + item.length);
      if (!item.deleted) edits.push({ index: ids.indexOf(item, at), remove: end - at, insert: '' });
      at = end;
      item = ids.itemOf({ client, clock: at });
    }
  };
  const passageOf = (id: CharacterId | undefined): object | undefined =>
    id && moves.of(id.client, id.clock, id.clock + 1, since)[0]?.passage;
  for (const insertion of insertions) {
    const { text: words, beside, side, lead } = placeOf(insertion, passageOf);
    if (!beside) continue;
    const index = anchors.beside({ quote: '', first: beside, last: beside, moves: since }, side);
    if (index === undefined) continue;
    if (!passageOf(beside) && !(side === 'after' && isParted(insertion, ids, index))) continue;
    const kept = lead && hasSpare(ids.text.slice(index), lead) ? lead.length : 0;
    edits.push({
      index: index + kept,
      remove: 0,
      insert: (lead ?? '').slice(kept) + words,
      word: lastWordOf(insertion),
    });
    insertion.pieces.forEach(remove);
  }
  const deleted = deletions.map((range) => ({ ...range, since }));
  for (const { client, clock, length, since: from } of deleted) {
    for (const { first, last, move, changed } of moves.of(client, clock, clock + length, from)) {
      // Words that the mover changed are the mover's, and stay.
      if (changed) continue;
      const copy = { ...first, length: last.clock - first.clock + 1, since: move + 1 };
      remove(copy);
      deleted.push(copy);
    }
  }
  return edits.sort((a, b) => a.index - b.index || a.remove - b.remove).reverse();
}
