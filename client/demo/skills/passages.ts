import type { Block } from './markdown.js';
import { sentences, words } from './words.js';

/** The least that reads well alone: a paragraph with the list, table or example that it introduces. */
export type Passage = {
  markdown: string;
  /** The text without markup and examples. */
  prose: string;
  size: number;
  /** False for a bare list, table or example, which needs its heading to make sense. */
  narrative: boolean;
  /** Means little without the passage before it. */
  leans: boolean;
  examples: number;
};

const MAX_EXAMPLE_LINES = 24;
const LEANS_BACK =
  /^(this (will|would|allows|means|is)|these|that|those|it (is not|also)|they|however|but|also|then|so|otherwise|instead|alternatively|for (instance|example)|in (this|these|that)|just like|examples?:)(?!\w)/i;
const FILE_POINTER = /^(example|source) files?:/i;
const BOILERPLATE_TEXT = /^(copyright|©|read this in other|sections? \d|:::|\[!|import .* from |\{[{%])/i;
const APPEAL = /\b(sponsor|donat(e|ion))/i;

export const LEAD_IN = /[:：][*_]*\s*$/;

export function sizeOf(passages: readonly Passage[]): number {
  return passages.reduce((sum, passage) => sum + passage.size, 0);
}

export function toPassages(all: readonly Block[]): Passage[] {
  const blocks = all.filter((block) => !FILE_POINTER.test(block.plain));
  const groups: Block[][] = [];
  blocks.forEach((block, i) => {
    if (!isUsable(block)) return;
    const previous = blocks[i - 1];
    const group = groups.at(-1);
    if (previous && group?.at(-1) === previous && belongs(block, previous, group)) group.push(block);
    else if (block.kind !== 'code' || i === 0) groups.push([block]);
  });

  const kept = new Set<Block | undefined>([undefined]);
  return groups.flatMap((group) => {
    const prose = group.flatMap((block) => (block.kind === 'code' ? [] : block.plain)).join(' ');
    const size = words(prose).length;
    const examples = group.filter((block) => block.kind === 'code').length;
    const narrative = group[0]?.kind === 'paragraph';
    const leans = LEANS_BACK.test(prose);
    const isOrphan = leans && !kept.has(blocks[blocks.findIndex((block) => group.includes(block)) - 1]);
    const onlyAnnounces = group.length === 1 && LEAD_IN.test(prose) && sentences(prose).length === 1;
    const isNameList = group[0]?.kind === 'list' && size < group[0].markdown.split('\n').length * 3;
    if (isOrphan || onlyAnnounces || isNameList || (size < 5 && examples === 0)) return [];
    kept.add(group.at(-1));
    return [{ markdown: group.map((block) => block.markdown).join('\n\n'), prose, size, narrative, leans, examples }];
  });
}

function belongs(block: Block, previous: Block, group: readonly Block[]): boolean {
  if (block.kind === 'code') return previous.kind === 'paragraph' || (previous.kind === 'code' && group.length < 3);
  if (block.kind !== 'paragraph') return previous.kind === 'paragraph' && LEAD_IN.test(previous.markdown);
  const announcesOutput = LEAD_IN.test(block.plain) && words(block.plain).length <= 4;
  return previous.kind === 'code' && (announcesOutput || /^\p{Ll}+ /u.test(block.markdown));
}

function isUsable(block: Block): boolean {
  if (block.kind === 'other' || block.plain === '') return false;
  if (block.kind === 'code') return block.markdown.split('\n').length - 2 <= MAX_EXAMPLE_LINES;
  if (BOILERPLATE_TEXT.test(block.plain) || (block.linkShare > 0 && APPEAL.test(block.plain))) return false;
  if (block.kind === 'paragraph') {
    const onlyPoints = block.linkShare > 0 && /^(see|for (more|further))\b/i.test(block.plain);
    return block.linkShare < 0.6 && !(onlyPoints && sentences(block.plain).length === 1);
  }
  const lines = block.raw.split('\n').filter((line) => /^\s*([-*+|]|\d+\.) /.test(line));
  const linked = lines.filter((line) => /^\s*\S+ (see )?[*`]*\[/i.test(line));
  return block.linkShare < 0.4 && linked.length <= lines.length * 0.6;
}
