import * as Y from 'yjs';
import type { Work } from '../../shared/base/slices.js';
import { isMoveRecord } from '../../shared/state/moves.js';
import type { Source } from '../../shared/state/source.js';
import { CHUNK_VALUES } from '../../shared/yjs/chunks.js';
import { Cursor } from '../../shared/yjs/cursor.js';
import { insertItem } from '../../shared/yjs/insert.js';
import { childOf, type Formats, NO_FORMATS, printUnits, sameFormat, withMark } from '../../shared/yjs/type-content.js';
import { entryItems, firstItem, type Type } from '../../shared/yjs/types.js';
import type { AttributedWriter } from './attributed-writer.js';
import { TypeDiff } from './type-diff.js';

/** Neighbouring content of the target that has one author and one set of formats, and can be written as one item. */
interface Piece {
  readonly author: string;
  readonly formats: Formats;
  /** The first of its items. */
  readonly item: Y.Item;
  /** Its text or values. A nested type, an embed and the like have neither, and take one index. */
  units: string | unknown[] | undefined;
}

/** The format marks between the last character or value that was passed and the next. */
interface Gap {
  /** The formats of what came before it. */
  readonly before: Formats;
  readonly marks: Y.Item[];
  hasRemoval: boolean;
}

/**
 * Gives a root of any class the content that it has in another document, and says whether that changed it. Only the
 * difference is written, at every depth, so cursors and edits that are on their way hold wherever the two agree.
 */
export function* overwrite(writer: AttributedWriter, target: Source, root: string, into = root): Work<boolean> {
  const overwriter = new Overwriter(writer, target);
  yield* overwriter.overwrite(writer.source.doc.get(into), target.doc.get(root));
  return overwriter.changed;
}

class Overwriter {
  changed = false;
  readonly #writer: AttributedWriter;
  readonly #target: Source;
  readonly #diff: TypeDiff;
  /** Nested types wait here for their turn, since they can be nested deeper than calls can. */
  readonly #waiting: [type: Type, wanted: Type][] = [];

  constructor(writer: AttributedWriter, target: Source) {
    this.#writer = writer;
    this.#target = target;
    this.#diff = new TypeDiff(writer.source, target);
  }

  *overwrite(root: Type, wanted: Type): Work {
    this.#waiting.push([root, wanted]);
    for (let next = this.#waiting.pop(); next; next = this.#waiting.pop()) yield* this.#overwriteLevel(...next);
  }

  *#overwriteLevel(type: Type, wanted: Type): Work {
    if (firstItem(type) || firstItem(wanted)) yield* this.#overwriteSequence(type, wanted);
    // A text's records of moves are about its own characters, so they are neither copied nor taken back.
    const isContent = (key: string): boolean => !(type instanceof Y.Text && isMoveRecord(key));
    for (const [key, item] of entryItems(type)) {
      if (isContent(key) && (entryItems(wanted).get(key)?.deleted ?? true)) this.#delete(item);
      yield;
    }
    for (const [key, item] of entryItems(wanted)) {
      if (isContent(key) && !item.deleted) this.#queueChild(this.#overwriteEntry(type, key, item), item);
      yield;
    }
  }

  /** The copy of a nested type is an empty one of its class, so a new one is filled in the same way as an old one. */
  #queueChild(item: Y.Item, wanted: Y.Item): void {
    const [child, target] = [childOf(item), childOf(wanted)];
    if (child && target) this.#waiting.push([child, target]);
  }

  #overwriteEntry(type: Type, key: string, wanted: Y.Item): Y.Item {
    const item = entryItems(type).get(key) ?? null;
    // An item can hold several values that its key had in turn.
    const printLast = (entry: Y.Item): string | undefined => printUnits(entry, entry.length - 1)[0];
    if (item && !item.deleted && printLast(item) === printLast(wanted)) return item;
    const content = wanted.length > 1 ? wanted.content.copy().splice(wanted.length - 1) : wanted.content.copy();
    this.#writeAs(this.#target.authorOf(wanted.id.client));
    return insertItem(this.#writer.transaction, type, key, item, content);
  }

  *#overwriteSequence(type: Type, wanted: Type): Work {
    const blocks = yield* this.#diff.blocks(type, wanted);
    const { pieces, lastFormats } = yield* piecesOf(wanted, this.#target);
    const cursor = new Cursor(this.#writer, type);
    let gap: Gap = { before: NO_FORMATS, marks: [], hasRemoval: false };
    let nth = 0;
    let index = 0;
    for (const piece of pieces) {
      const length = piece.units?.length ?? 1;
      for (let done = 0; done < length; yield) {
        const block = blocks[nth];
        if (block?.start === index) yield* this.#remove(cursor, gap, block.to - block.from);
        const inserting = block !== undefined && block.start <= index;
        const most = Math.min(length - done, ((inserting ? block.end : block?.start) ?? Infinity) - index);
        if (most > 0) {
          gap = this.#format(cursor, gap, piece.formats, piece.author);
          if (inserting) this.#writeAs(piece.author);
          const passed = inserting ? cursor.insert(contentOf(piece, done, most)) : cursor.step(most);
          done += passed.length;
          index += passed.length;
          this.#queueChild(passed, piece.item);
        }
        if (inserting && block.end === index) nth++;
      }
    }
    for (const { from, to } of blocks.slice(nth)) yield* this.#remove(cursor, gap, to - from);
    const last = pieces.at(-1);
    this.#format(cursor, gap, last ? lastFormats : NO_FORMATS, last?.author ?? '');
  }

  *#remove(cursor: Cursor, gap: Gap, count: number): Work {
    for (let rest = count; rest > 0; yield) {
      for (const mark of cursor.crossGap()) gap.marks.push(mark);
      const item = cursor.step(rest);
      rest -= item.length;
      this.#delete(item);
      gap.hasRemoval = true;
    }
  }

  /** Goes to the end of a gap, makes its marks give these formats to what comes next, and gives the gap after that. */
  #format(cursor: Cursor, { before, marks, hasRemoval }: Gap, wanted: Formats, author: string): Gap {
    const all = [...marks, ...cursor.crossGap()].flatMap((item) =>
      item.content instanceof Y.ContentFormat ? { item, key: item.content.key, value: item.content.value } : [],
    );
    const keys = before === wanted ? [] : [...before.keys(), ...wanted.keys()];
    for (const key of new Set([...keys, ...all.map((mark) => mark.key)])) {
      const value = wanted.get(key) ?? null;
      const own = all.filter((mark) => mark.key === key);
      const isRight = sameFormat(own.length > 0 ? own.at(-1)?.value : before.get(key), value);
      // A removal can leave marks that do nothing, which every stock client would then delete in a write of its own.
      if (isRight && !hasRemoval) continue;
      const isNeeded = !sameFormat(before.get(key), value);
      for (const { item } of isNeeded && isRight ? own.slice(0, -1) : own) this.#delete(item);
      if (!isNeeded || isRight) continue;
      this.#writeAs(author);
      // Yjs's declaration leaves out null, which ends a format.
      cursor.insert(new Y.ContentFormat(key, value as object));
    }
    return { before: wanted, marks: [], hasRemoval: false };
  }

  #writeAs(author: string): void {
    this.changed = true;
    this.#writer.as(author);
  }

  #delete(item: Y.Item): void {
    this.changed ||= !item.deleted;
    item.delete(this.#writer.transaction);
  }
}

function* piecesOf(type: Type, { authorOf }: Source): Work<{ pieces: Piece[]; lastFormats: Formats }> {
  const pieces: Piece[] = [];
  let formats = NO_FORMATS;
  for (let item = firstItem(type); item; item = item.right) {
    const { content } = item;
    if (item.deleted) continue;
    if (content instanceof Y.ContentFormat) {
      formats = withMark(formats, content);
      continue;
    }
    const author = authorOf(item.id.client);
    const last = pieces.at(-1);
    const open = last?.author === author && last.formats === formats ? last : undefined;
    if (content instanceof Y.ContentString) {
      if (typeof open?.units === 'string') open.units += content.str;
      else pieces.push({ author, formats, item, units: content.str });
    } else if (content instanceof Y.ContentAny || content instanceof Y.ContentJSON) {
      if (Array.isArray(open?.units) && open.units.length + item.length <= CHUNK_VALUES)
        open.units.push(...content.arr);
      else pieces.push({ author, formats, item, units: [...content.arr] });
    } else pieces.push({ author, formats, item, units: undefined });
    yield;
  }
  return { pieces, lastFormats: formats };
}

function contentOf({ item, units }: Piece, from: number, length: number): Y.Item['content'] {
  if (units === undefined) return item.content.copy();
  if (typeof units === 'string') return new Y.ContentString(units.slice(from, from + length));
  return new Y.ContentAny(units.slice(from, from + length));
}
