import { firstWhere } from '../base/arrays.js';
import type { Work } from '../base/slices.js';
import type { TextEdit } from '../merge/diff.js';
import type { Range } from '../yjs/character-ids.js';
import type { Placed, RichText } from './fragments.js';
import { kindOf } from './nodes.js';
import type { Block } from './print.js';

/** A range of a text. It is `plain` if it was named without the Markdown in it. */
export type Quoted = Range & { readonly plain?: boolean | undefined };

/**
 * One that is `quoted` was not worked out from a whole new text, so it may take half of a mark's delimiters by accident.
 * With `plain`, it says nothing about the marks in its range.
 */
export type RichEdit = TextEdit & Pick<Quoted, 'plain'> & { readonly quoted?: boolean };

export const editOf = ({ from, to, plain }: Quoted, insert: string): RichEdit => ({
  index: from,
  remove: to - from,
  insert,
  plain,
  quoted: true,
});

/** A block's characters and nodes without syntax, and where each run of them begins. A line feed ends a paragraph. */
function wordsOf(block: Block): { words: string; runs: (Range & { at: number })[] } {
  const runs: (Range & { at: number })[] = [];
  let [words, leaf] = ['', 0];
  for (const { from, to, node } of block.runs) {
    const before = leaf;
    while ((block.leaves[leaf]?.to ?? Infinity) <= from) leaf++;
    if (leaf > before) words += '\n';
    runs.push({ from, to, at: words.length });
    words += node && kindOf(node) === 'break' ? ' '.repeat(to - from) : block.text.slice(from, to);
  }
  return { words, runs };
}

const squeezed = (text: string): string => text.replace(/\s{2,}|[^\S ]/g, ' ');

/** Each block's words with single spaces, and none at its ends. */
const searched = new WeakMap<Block, string>();

/** Turns an index of those words into one of the block's Markdown. */
function inMarkdown(block: Block, index: number, isEnd: boolean): number {
  const { words, runs } = wordsOf(block);
  const lead = words.length - words.trimStart().length;
  let at = lead + index;
  for (const { 0: space, index: start } of words.slice(lead).matchAll(/\s{2,}/g)) {
    if (lead + start >= at) break;
    at += space.length - 1;
  }
  const run = runs[firstWhere(runs, (one) => (isEnd ? one.at >= at : one.at > at)) - 1];
  return run ? Math.min(run.to, run.from + at - run.at) : 0;
}

/** The first two places where a quotation stands as plain words, whatever marks and white space are among them. */
export function* findingWords({ blocks }: RichText, quotation: string): Work<Range[]> {
  const starts: { placed: Placed; at: number }[] = [];
  let all = '';
  for (const placed of blocks) {
    const known = searched.get(placed.block);
    const words = known ?? squeezed(wordsOf(placed.block).words).trim();
    if (known === undefined) searched.set(placed.block, words);
    if (words) {
      starts.push({ placed, at: all.length });
      all += `${words} `;
    }
    if (known === undefined || starts.length % 256 === 0) yield;
  }
  const place = (index: number, isEnd: boolean): number => {
    const start = starts[firstWhere(starts, ({ at }) => (isEnd ? at >= index : at > index)) - 1];
    return start ? start.placed.from + inMarkdown(start.placed.block, index - start.at, isEnd) : 0;
  };
  const sought = squeezed(quotation);
  const first = sought.trim() ? all.indexOf(sought) : -1;
  return (first < 0 ? [] : [first, all.indexOf(sought, first + 1)])
    .filter((index) => index >= 0)
    .map((index) => ({ from: place(index, false), to: place(index + sought.length, true) }));
}
