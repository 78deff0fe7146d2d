import * as Y from 'yjs';
import { breaksIn } from '../merge/segments.js';
import type { CharacterId } from '../yjs/character-ids.js';
import { visibleText } from '../yjs/characters.js';
import { insertItem } from '../yjs/insert.js';
import { itemAt, itemEndingAt, nextClock } from '../yjs/structs.js';
import { entryItems, forgetIndexes } from '../yjs/types.js';
import { Moves, nextMove } from './moves.js';

// A stream writes in front of a deleted marker character. Yjs inserts after deleted characters, so what others append
// lands after the marker, and cannot split the streamed text.

/** The most white space that a stream remembers, and so can write again after a move. */
export const MAX_STREAM_SPACE = 24;

/** Where a stream goes on. */
export interface StreamEnd {
  readonly last: CharacterId;
  /** The last character that is not white space, and the white space since, which a move does not take along. */
  readonly word: CharacterId;
  readonly space: string;
}

/** A character of unsaved text, and its copy at the place that its passage was moved to. */
export interface Carried {
  readonly from: CharacterId;
  readonly to: CharacterId;
}

/** The key in a transaction's `meta` under which a replica lists what it has `Carried`. */
export const CARRIED = 'carried';

const yId = ({ client, clock }: CharacterId): Y.ID => Y.createID(client, clock);
const isSame = (a: CharacterId, b: CharacterId): boolean => a.client === b.client && a.clock === b.clock;

/** Whether `following` begins with a stream's white space and could do without it, as when a mover copied it. */
export function hasSpare(following: string, space: string): boolean {
  const gap = following.slice(0, following.length - following.trimStart().length);
  const rest = gap.slice(space.length);
  return gap.startsWith(space) && (gap === following || (rest !== '' && breaksIn(rest) === breaksIn(gap)));
}

/** The visible characters after one, as many as it takes to judge the white space there. */
function charactersAfter(doc: Y.Doc, id: CharacterId): { character: string; id: CharacterId }[] {
  const found: { character: string; id: CharacterId }[] = [];
  const first = itemAt(doc, yId(id)) ?? null;
  for (let item = first; item; item = item.right) {
    const [text, { client, clock }] = [visibleText(item), item.id];
    for (let at = item === first ? id.clock - clock + 1 : 0; at < text.length; at++) {
      const character = text.charAt(at);
      if (found.push({ character, id: { client, clock: clock + at } }) > 2 * MAX_STREAM_SPACE || character.trim())
        return found;
    }
  }
  return found;
}

function endAt(doc: Y.Doc, last: CharacterId): StreamEnd {
  let space = '';
  const first = itemAt(doc, yId(last)) ?? null;
  for (let item = first; item && space.length <= MAX_STREAM_SPACE; item = item.left) {
    const { client, clock } = item.id;
    const text = visibleText(item).slice(0, item === first ? last.clock - clock + 1 : undefined);
    const { length } = text.trimEnd();
    space = text.slice(length) + space;
    if (length > 0 && space.length <= MAX_STREAM_SPACE)
      return { last, word: { client, clock: clock + length - 1 }, space };
  }
  return { last, word: last, space: '' };
}

/** Where a character stands after any moves, unless it was deleted. */
function follow(doc: Y.Doc, text: Y.Text, start: CharacterId): CharacterId | undefined {
  let moves: Moves | undefined;
  for (let id = start, since = 0; ; ) {
    const item = itemAt(doc, yId(id));
    if (item?.parent !== text || item.parentSub !== null) return undefined;
    if (!item.deleted) return id;
    moves ??= new Moves(text);
    const [moved] = moves.of(id.client, id.clock, id.clock + 1, since);
    if (!moved) return undefined;
    [id, since] = [moved.last, moved.move + 1];
  }
}

/** Where a stream goes on if a move has taken its last word away from its end, and the white space that it lacks there. */
function afterMove(doc: Y.Doc, text: Y.Text, end: StreamEnd): { after: CharacterId; space: string } | undefined {
  const { last, space } = end;
  const word = entryItems(text).size > 0 ? follow(doc, text, end.word) : undefined;
  if (!word || isSame(word, last)) return undefined;
  const following = charactersAfter(doc, word);
  const after = following[space.length - 1]?.id ?? word;
  if (isSame(after, last) || nextMove(text) === 0) return undefined;
  const isThere = hasSpare(following.map(({ character }) => character).join(''), space);
  return isThere ? { after, space: '' } : { after: word, space };
}

/** Starts a stream at the end of a text. */
export function startStream({ doc }: Y.Transaction, text: Y.Text, content: string): StreamEnd {
  text.insert(text.length, `${content} `);
  const last = Y.createID(doc.clientID, nextClock(doc, doc.clientID) - 2);
  text.delete(text.length - 1, 1);
  return endAt(doc, last);
}

/** Inserts directly after a stream, before any tombstone. If its passage has `moved`, the stream is closed anew there. */
export function continueStream(
  transaction: Y.Transaction,
  text: Y.Text,
  end: StreamEnd,
  content: string,
): StreamEnd & { readonly moved: boolean } {
  const { doc } = transaction;
  const moved = afterMove(doc, text, end);
  const left = itemEndingAt(transaction, yId(moved?.after ?? end.last));
  const inserted = new Y.ContentString(moved ? `${moved.space}${content} ` : content);
  const id = insertItem(transaction, text, null, left, inserted).lastId;
  if (moved) Y.getItemCleanStart(transaction, id).delete(transaction);
  // The indexes that Yjs remembers are now out of date.
  forgetIndexes(text);
  return { ...endAt(doc, { client: id.client, clock: id.clock - (moved ? 1 : 0) }), moved: moved !== undefined };
}

/** A stream's end after a transaction, which may have carried its last word to another place. */
export function endAfter({ meta }: Y.Transaction, end: StreamEnd): StreamEnd {
  const carried: readonly Carried[] = meta.get(CARRIED) ?? [];
  return { ...end, word: carried.find(({ from }) => isSame(from, end.word))?.to ?? end.word };
}
