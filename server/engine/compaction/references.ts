import * as Y from 'yjs';
import { TextAnchors } from '../../../shared/annotations/anchors.js';
import { firstWhere } from '../../../shared/base/arrays.js';
import { parseStored } from '../../../shared/base/json.js';
import { anchorSchema } from '../../../shared/protocol/operations/annotations.js';
import { moveRecordIn, nextMove } from '../../../shared/state/moves.js';
import type { Ranges } from '../../../shared/yjs/chains.js';
import type { CharacterId } from '../../../shared/yjs/character-ids.js';
import { addRange } from '../../../shared/yjs/encode-update.js';
import { itemAt } from '../../../shared/yjs/structs.js';
import { entryItems, parentOf } from '../../../shared/yjs/types.js';

const isId = (value: object): value is Y.ID =>
  'client' in value &&
  'clock' in value &&
  [value.client, value.clock].every((n) => Number.isInteger(n) && Number(n) >= 0);

/**
 * The items that a document's values name by their ids, as anchors and Yjs's relative positions do, and all that it
 * takes to follow an anchor's passage to where it was moved.
 */
export class References {
  readonly #doc: Y.Doc;
  readonly #items = new Set<Y.Item | undefined>();
  /** By text: a reading of it, the numbers of the records of moves that are followed, and that of the last. */
  readonly #texts = new Map<Y.Text, { anchors?: TextAnchors; followed: Set<number>; last: number }>();

  constructor(doc: Y.Doc) {
    this.#doc = doc;
  }

  /** Takes note of the ids in a stored value, which may be JSON text. */
  read(value: unknown): void {
    if (typeof value === 'string' && value.includes('"clock')) this.read(parseStored(value));
    if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return;
    if (isId(value)) this.#items.add(itemAt(this.#doc, value));
    if ('first' in value) this.#follow(value);
    for (const part of Object.values(value)) this.read(part);
  }

  has(item: Y.Item): boolean {
    return this.#items.has(item);
  }

  /** Whether an item is a record of moves that nothing needs. Ask once every value has been read. */
  isIdleMove(item: Y.Item): boolean {
    const type = parentOf(item);
    const record = type instanceof Y.Text ? moveRecordIn(item) : undefined;
    const text = record && type instanceof Y.Text && this.#about(type);
    return !!record && !!text && record.number !== text.last && !text.followed.has(record.number);
  }

  #about(text: Y.Text): { anchors?: TextAnchors; followed: Set<number>; last: number } {
    const about = this.#texts.get(text) ?? { followed: new Set<number>(), last: nextMove(text) - 1 };
    this.#texts.set(text, about);
    return about;
  }

  #follow(value: object): void {
    const anchor = anchorSchema.safeParse(value).data;
    const first = anchor && itemAt(this.#doc, Y.createID(anchor.first.client, anchor.first.clock));
    const text = first && parentOf(first);
    if (!anchor || !(text instanceof Y.Text) || entryItems(text).size === 0) return;
    const about = this.#about(text);
    about.anchors ??= new TextAnchors(text);
    about.anchors.trace(anchor, (item, move) => {
      this.#items.add(item);
      if (move !== undefined) about.followed.add(move);
    });
  }
}

/** The characters that records of moves name, on either side. An offline comment or edit may have to follow any of them. */
export class MovedCharacters {
  readonly #named = Y.createDeleteSet();
  #sorted: Ranges | undefined;

  /** Takes note of an item, if it is a record of moves. */
  read(item: Y.Item): void {
    const add = ({ client, clock }: CharacterId, length: number): void => addRange(this.#named, client, clock, length);
    for (const { from, length, first, last } of moveRecordIn(item)?.passages.flat() ?? []) {
      add(from, length);
      add(first, last ? 1 : length);
      if (last) add(last, 1);
    }
  }

  /** Whether an item holds one. Ask once every item has been read. */
  has({ id, length }: Y.Item): boolean {
    this.#sorted ??= Y.mergeDeleteSets([this.#named]);
    const ranges = this.#sorted.clients.get(id.client) ?? [];
    const range = ranges[firstWhere(ranges, ({ clock, len }) => clock + len > id.clock)];
    return range !== undefined && range.clock < id.clock + length;
  }
}
