import type { Range } from '../yjs/character-ids.js';
import type { Type } from '../yjs/types.js';
import type { RichText } from './fragments.js';
import { kindOf } from './nodes.js';
import { NODE } from './parse.js';
import { runsIn } from './places.js';
import type { Block } from './print.js';

// Markdown shows only a label of some nodes. So before it is parsed, a stand-in takes the place of each.

/** Markdown with stand-ins, and the nodes that they stand for, in order. */
export interface Marked {
  readonly markdown: string;
  readonly nodes: readonly Type[];
}

type Label = Range & { readonly node: Type };

const labelsIn = (rich: RichText, range: Range): Label[] =>
  [...runsIn(rich, range)].flatMap(({ node, from, to }) => (node ? { node, from, to } : []));

function withStandIns(text: string, { from, to }: Range, labels: readonly Label[]): Marked {
  const parts = labels.map((label, nth) => text.slice(labels[nth - 1]?.to ?? from, label.from) + NODE);
  return {
    markdown: parts.join('') + text.slice(labels.at(-1)?.to ?? from, to),
    nodes: labels.map(({ node }) => node),
  };
}

export const marked = (rich: RichText, range: Range): Marked => withStandIns(rich.text, range, labelsIn(rich, range));

export const concatenated = (...parts: readonly Marked[]): Marked => ({
  markdown: parts.map(({ markdown }) => markdown).join(''),
  nodes: parts.flatMap(({ nodes }) => nodes),
});

/** Top-level blocks that may have been moved, by their first lines. */
export type Movable = ReadonlyMap<string, readonly Block[]>;

export const firstLineOf = (text: string, from = 0): string => {
  const end = text.indexOf('\n', from);
  return text.slice(from, end < 0 ? undefined : end);
};

function blocksIn(markdown: string, movable: Movable): Label[] {
  const found: Label[] = [];
  for (const { index: from } of markdown.matchAll(/(?<=^|\n\n)[^\n]/g)) {
    const isHere = ({ text }: Block): boolean =>
      markdown.startsWith(text, from) &&
      /^(?:\n\n(?! )|\n?$)/.test(markdown.slice(from + text.length, from + text.length + 3));
    const block = from >= (found.at(-1)?.to ?? 0) && movable.get(firstLineOf(markdown, from))?.find(isHere);
    if (block) found.push({ node: block.top, from, to: from + block.text.length });
  }
  return found;
}

const FENCE = /^[ >]*(`{3,})[^`\n]*\n(?:[\s\S]*?^[ >]*\1|[\s\S]*)/gm;

function isEscaped(markdown: string, index: number): boolean {
  let start = index;
  while (markdown[start - 1] === '\\') start--;
  return (index - start) % 2 === 1;
}

/** New Markdown for a range. A node of that range whose label it repeats stays, and a block that it repeats is copied. */
export function markedAnew(rich: RichText, range: Range, markdown: string, movable?: Movable): Marked {
  const taken = new Uint8Array(markdown.length);
  // In a code block, a label is only text.
  for (const { index, 0: fence } of markdown.matchAll(FENCE)) taken.fill(1, index + 1, index + fence.length);
  const found = movable?.size ? blocksIn(markdown, movable).filter(({ from }) => !taken[from]) : [];
  for (const { from, to } of found) taken.fill(1, from, to);
  const searched = new Map<string, number>();
  // The longer of two labels may begin with the shorter.
  for (const { node, from, to } of labelsIn(rich, range).sort((a, b) => b.to - b.from - (a.to - a.from))) {
    const label = rich.text.slice(from, to);
    // A line break is read from its Markdown, which only fails at a paragraph's end.
    const fits = (at: number): boolean =>
      !isEscaped(markdown, at) &&
      !taken.subarray(at, at + label.length).includes(1) &&
      (kindOf(node) !== 'break' || (markdown[at + label.length] ?? '\n') === '\n');
    let at = markdown.indexOf(label, searched.get(label));
    while (at >= 0 && !fits(at)) at = markdown.indexOf(label, at + 1);
    searched.set(label, at < 0 ? markdown.length : at + label.length);
    if (at < 0) continue;
    found.push({ node, from: at, to: at + label.length });
    taken.fill(1, at, at + label.length);
  }
  return withStandIns(
    markdown,
    { from: 0, to: markdown.length },
    found.sort((a, b) => a.from - b.from),
  );
}
