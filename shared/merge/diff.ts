import { align, eachKept } from './align.js';
import { type Segments, sentencesOf, wordsOf } from './segments.js';

/** One replacement in a text. */
export interface TextEdit {
  /** Where it starts in the old text, in UTF-16 units. */
  index: number;
  /** How many units it removes there. */
  remove: number;
  /** What it puts in their place. */
  insert: string;
}

/**
 * The edits that turn `before` into `after`: ascending, apart from each other, and all indexed into `before`.
 * They replace whole words and never split a character.
 */
export function diffText(before: string, after: string): TextEdit[] {
  const edits: TextEdit[] = [];
  if (before === after) return edits;
  eachDifference(sentencesOf(before), sentencesOf(after), (offset, oldPassage, newPassage) => {
    eachDifference(wordsOf(oldPassage), wordsOf(newPassage), (index, old, now) => {
      const shortest = Math.min(old.length, now.length);
      let head = 0;
      let tail = 0;
      while (head < shortest && isSameSpace(old[head], now[head])) head++;
      while (head + tail < shortest && isSameSpace(old.at(-1 - tail), now.at(-1 - tail))) tail++;
      edits.push({
        index: offset + index + head,
        remove: old.length - head - tail,
        insert: now.slice(head, now.length - tail),
      });
    });
  });
  return edits;
}

/** Visits each stretch between two kept items whose text differs. */
function eachDifference(a: Segments, b: Segments, visit: (index: number, old: string, now: string) => void): void {
  let from = 0;
  let start = 0;
  const compareUpTo = (to: number, end: number) => {
    const old = a.text.slice(a.gapOf(from), a.startOf(to));
    const now = b.text.slice(b.gapOf(start), b.startOf(end));
    if (old !== now) visit(a.gapOf(from), old, now);
    from = to + 1;
    start = end + 1;
  };
  eachKept(align(a.items, b.items), a.items.length, compareUpTo);
  compareUpTo(a.items.length, b.items.length);
}

function isSameSpace(a: string | undefined, b: string | undefined): boolean {
  return a === b && (a === ' ' || a === '\t');
}
