import { setIfUndefined } from 'lib0/map';
import * as Y from 'yjs';
import type { Work } from '../../shared/base/slices.js';
import { type Block, numberIn } from '../../shared/merge/align.js';
import { alignLong } from '../../shared/merge/align-long.js';
import type { Source } from '../../shared/state/source.js';
import { isHighSurrogate } from '../../shared/yjs/characters.js';
import { nextClock, structAt } from '../../shared/yjs/structs.js';
import { childOf, classOf, elementsOf, liveItems, printUnits, printValue } from '../../shared/yjs/type-content.js';
import type { Type } from '../../shared/yjs/types.js';

/** Indexes `from` to `to` of an item, which has one author and is wholly present or wholly absent on the other side. */
interface Run {
  readonly item: Y.Item;
  readonly from: number;
  readonly to: number;
}

/** A word, a value or a nested type. */
interface Token {
  readonly key: string;
  readonly length: number;
  readonly child?: Type | undefined;
  readonly author: string;
}

const WORD = /[\p{L}\p{N}\p{M}]{1,64}|./gsu;
/** How many of a nested type's words say whether another is a changed copy of it. */
const SAMPLE_WORDS = 200;
/** How far past a token its changed copy is looked for. */
const LOOK_AHEAD = 8;

/** Compares the sequences of types in two documents, which may share items or not. */
export class TypeDiff {
  readonly #present: Source;
  readonly #target: Source;
  readonly #numberOfPrint = new Map<string, number>();
  readonly #numberOfType = new Map<Type, number>();

  constructor(present: Source, target: Source) {
    this.#present = present;
    this.#target = target;
  }

  /**
   * The indexes at which two types differ, formats aside. A nested type outside the blocks stands for the one opposite,
   * though their content may differ. Items that both documents have are matched first, so equal text is never taken for
   * them. What lies between is matched by author and content, which finds the copies that an earlier restore wrote.
   */
  *blocks(type: Type, wanted: Type): Work<Block[]> {
    const [have, want] = [elementsOf(type), elementsOf(wanted)];
    const lengthOf = (items: readonly Y.Item[]): number => items.reduce((sum, { length }) => sum + length, 0);
    if (have.length === 0 || want.length === 0) return [{ from: 0, to: lengthOf(have), start: 0, end: lengthOf(want) }];

    const [old, oldKeys] = runsOf(have, this.#target.doc);
    const [now, nowKeys] = runsOf(want, this.#present.doc);
    const [oldAt, nowAt] = [offsetsOf(old, ({ from, to }) => to - from), offsetsOf(now, ({ from, to }) => to - from)];
    const blocks: Block[] = [];
    for (const { from, to, start, end } of yield* alignLong(oldKeys, nowKeys)) {
      if (from === to || start === end) {
        blocks.push({ from: oldAt(from), to: oldAt(to), start: nowAt(start), end: nowAt(end) });
        continue;
      }
      const before = yield* this.#tokensOf(old.slice(from, to), this.#present);
      const after = yield* this.#tokensOf(now.slice(start, end), this.#target);
      const beforeAt = offsetsOf(before, ({ length }) => length, oldAt(from));
      const afterAt = offsetsOf(after, ({ length }) => length, nowAt(start));
      const keysOf = (tokens: readonly Token[]): string[] => tokens.map(({ author, key }) => `${author}\0${key}`);
      for (const block of yield* alignLong(keysOf(before), keysOf(after))) {
        for (const { from, to, start, end } of yield* aroundChangedCopies(block, before, after))
          blocks.push({ from: beforeAt(from), to: beforeAt(to), start: afterAt(start), end: afterAt(end) });
      }
    }
    return blocks;
  }

  *#tokensOf(runs: readonly Run[], { authorOf }: Source): Work<Token[]> {
    const tokens: Token[] = [];
    const pending = { text: '', author: '' };
    const flush = (): void => {
      for (const [word] of pending.text.matchAll(WORD))
        tokens.push({ key: `text ${word}`, length: word.length, author: pending.author });
      pending.text = '';
    };
    for (const { item, from, to } of runs) {
      const { content } = item;
      const author = authorOf(item.id.client);
      const child = childOf(item);
      if (author !== pending.author || !(content instanceof Y.ContentString)) flush();
      pending.author = author;
      if (content instanceof Y.ContentString) pending.text += content.str.slice(from, to);
      else if (child) tokens.push({ key: `type ${this.#numberOf(child)}`, length: 1, author, child });
      else for (const key of printUnits(item, from, to)) tokens.push({ key, length: 1, author });
      yield;
    }
    flush();
    return tokens;
  }

  /** Equal for two types that hold the same, formats aside, however their items happen to be split. */
  #numberOf(type: Type): number {
    const known = this.#numberOfType.get(type);
    if (known !== undefined) return known;
    let print = classOf(type);
    for (const item of liveItems(type)) {
      const child = childOf(item);
      if (item.parentSub !== null) print += `\0key ${printValue(item.parentSub)}`;
      if (item.content instanceof Y.ContentString) print += item.content.str;
      else if (child) print += `\0type ${this.#numberOf(child)}\0`;
      else if (item.countable) for (const unit of printUnits(item)) print += `\0${unit}\0`;
    }
    const number = numberIn(this.#numberOfPrint, print);
    this.#numberOfType.set(type, number);
    return number;
  }
}

/** The index at which each part begins, or for the count of parts, where the last one ends. */
function offsetsOf<T>(parts: readonly T[], lengthOf: (part: T) => number, first = 0): (nth: number) => number {
  let end = first;
  const ends = parts.map((part) => {
    end += lengthOf(part);
    return end;
  });
  return (nth) => ends[nth - 1] ?? first;
}

/**
 * Cuts items wherever the other document has cut them, and gives each run a key. The key holds the content as well as
 * the id, since ids are used again in a partition's next generation.
 */
function runsOf(items: readonly Y.Item[], doc: Y.Doc): [Run[], string[]] {
  const runs: Run[] = [];
  const keys: string[] = [];
  for (const item of items) {
    const { content, id, length } = item;
    const text = content instanceof Y.ContentString ? content.str : undefined;
    for (let from = 0, to = 0; from < length; from = to) {
      const clock = id.clock + from;
      const other = clock < nextClock(doc, id.client) ? structAt(doc, Y.createID(id.client, clock)) : item;
      to = Math.min(length, other.id.clock + other.length - id.clock);
      if (to < length && isHighSurrogate(text?.charCodeAt(to - 1) ?? 0)) to++;
      runs.push({ item, from, to });
      keys.push(`${id.client} ${clock} ${content.getRef()} ${text?.slice(from, to) ?? printUnits(item, from, to)}`);
    }
  }
  return [runs, keys];
}

/** Splits a block around the nested types that were changed, as opposed to replaced by others. */
function* aroundChangedCopies({ from, to, start, end }: Block, before: Token[], after: Token[]): Work<Block[]> {
  const samples = new Map<Type, Set<string>>();
  const sample = (type: Type): Set<string> => setIfUndefined(samples, type, () => sampleOf(type, new Set()));
  const isCopy = (old: Token | undefined, now: Token | undefined): boolean => {
    if (!old?.child || !now?.child || old.author !== now.author) return false;
    if (classOf(old.child) !== classOf(now.child)) return false;
    const [a, b] = [sample(old.child), sample(now.child)];
    return 2 * [...a].filter((word) => b.has(word)).length > Math.min(a.size, b.size);
  };
  const blocks: Block[] = [];
  let open = { from, start };
  for (let old = from; old < to; old++) {
    for (let now = open.start; now < Math.min(end, open.start + LOOK_AHEAD); now++) {
      if (!isCopy(before[old], after[now])) continue;
      blocks.push({ ...open, to: old, end: now });
      open = { from: old + 1, start: now + 1 };
      break;
    }
    yield;
  }
  return [...blocks, { ...open, to, end }];
}

/** Adds a type's first words and values to a set. */
function sampleOf(type: Type, words: Set<string>): Set<string> {
  let text = '';
  for (const item of liveItems(type)) {
    if (words.size >= SAMPLE_WORDS) break;
    const child = childOf(item);
    if (item.content instanceof Y.ContentString) text += item.content.str;
    else if (child) sampleOf(child, words);
    else if (item.countable)
      for (const unit of printUnits(item, 0, SAMPLE_WORDS)) words.add(`${item.parentSub} ${unit}`);
  }
  for (const word of text.split(/\s+/, SAMPLE_WORDS)) if (word) words.add(word);
  return words;
}
