import { firstWhere } from '../base/arrays.js';
import type { TextEdit } from '../merge/diff.js';
import type { Range } from '../yjs/character-ids.js';
import type { RichText } from './fragments.js';
import { kindOf } from './nodes.js';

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

/** The characters and nodes without syntax, and where each run of them begins. A line feed stands between two blocks. */
function wordsOf({ blocks }: RichText): { words: string; runs: (Range & { at: number })[] } {
  const runs: (Range & { at: number })[] = [];
  let words = '';
  for (const { block, from: start } of blocks) {
    let [leaf, isNew] = [0, true];
    for (const { from, to, node } of block.runs) {
      for (; (block.leaves[leaf]?.to ?? Infinity) <= from; leaf++) isNew = true;
      if (isNew && words) words += '\n';
      isNew = false;
      runs.push({ from: start + from, to: start + to, at: words.length });
      words += node && kindOf(node) === 'break' ? ' '.repeat(to - from) : block.text.slice(from, to);
    }
  }
  return { words, runs };
}

/** The first two places where a quotation stands as plain words, whatever marks and white space are among them. */
export function findWords(rich: RichText, quotation: string): Range[] {
  const { words, runs } = wordsOf(rich);
  const squeezed = (text: string): string => text.replace(/\s{2,}|[^\S ]/g, ' ');
  const [all, sought] = [squeezed(words), squeezed(quotation)];
  const unsqueezed = (index: number): number => {
    let at = index;
    for (const { 0: space, index: start } of words.matchAll(/\s{2,}/g)) {
      if (start >= at) break;
      at += space.length - 1;
    }
    return at;
  };
  const inMarkdown = (at: number, isEnd: boolean): number => {
    const run = runs[firstWhere(runs, (one) => (isEnd ? one.at >= at : one.at > at)) - 1];
    return run ? Math.min(run.to, run.from + at - run.at) : 0;
  };
  const first = sought.trim() ? all.indexOf(sought) : -1;
  return (first < 0 ? [] : [first, all.indexOf(sought, first + 1)])
    .filter((index) => index >= 0)
    .map((index) => ({
      from: inMarkdown(unsqueezed(index), false),
      to: inMarkdown(unsqueezed(index + sought.length), true),
    }));
}
