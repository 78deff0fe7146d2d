import { type Block, readBlocks } from './markdown.js';
import { sentences, words } from './words.js';

/** The least that reads well alone: a paragraph with the list, table or example that it introduces. */
type Passage = { markdown: string; line: number; size: number };

/** What stands under one heading. `source` is how it is cited: `path#heading`, or `path` for a file's opening. */
export type Chapter = { source: string; path: string; headings: string[]; line: number; passages: Passage[] };

const HOUSEKEEPING =
  /^((table of )?contents|licen[cs]e|copyright|contribut\w+|acknowledg\w+|sponsors?|credits|authors?|maintainers|(the )?team|see also|change ?log)$/i;
const MAX_EXAMPLE_LINES = 40;
const LEANS_BACK =
  /^(this (will|would|allows|means|is)|these|that|those|it (is not|also)|they|however|but|also|then|so|otherwise|instead|alternatively|similarly|for (instance|example)|in (this|these|that)|just like|examples?:)(?!\w)/i;
const FILE_POINTER = /^(example|source) files?:/i;
const BOILERPLATE_TEXT =
  /^(copyright|©|read this in other|sections? \d|:::|(!!!|\?\?\?|===)\+? |\[!|import .* from |\{[{%])/i;
const POINTS_AWAY =
  /^\W*(see|for (more|further))\b|^\[[^\]]+\]\((?!http)\S+\)\s(says|shows|compares|lists|explains|describes)\b/i;
/** How mdBook and MkDocs take an example from another file. */
const INCLUDE = /^(\{\{#|--8<--)/;
const APPEAL = /\b(sponsor|donat(e|ion))/i;
const LEAD_IN = /[:：][*_]*\s*$/;

export const sizeOf = ({ passages }: Chapter): number => passages.reduce((sum, { size }) => sum + size, 0);

/** Every line of the text is in one chapter. A chapter with nothing worth quoting has no passages. */
export function readChapters(path: string, text: string): Chapter[] {
  const parts: { trail: Block[]; blocks: Block[] }[] = [{ trail: [], blocks: [] }];
  for (const block of readBlocks(path, text)) {
    const above = parts.at(-1)?.trail.filter(({ depth }) => depth < block.depth) ?? [];
    if (block.kind === 'heading') parts.push({ trail: [...above, block], blocks: [] });
    else parts.at(-1)?.blocks.push(block);
  }
  const seen = new Map<string, number>();
  return parts.map(({ trail, blocks }, i) => {
    const headings = trail.map(({ plain }) => titleOf(plain)).filter(Boolean);
    const slug =
      trail
        .at(-1)
        ?.plain.toLowerCase()
        .replace(/[^\p{L}\p{M}\p{N} _-]/gu, '')
        .replaceAll(' ', '-') ?? '';
    const repeats = seen.get(slug) ?? 0;
    seen.set(slug, repeats + 1);
    const isOpening = i === 0 || (i === 1 && trail[0]?.depth === 1);
    return {
      source: isOpening ? path : `${path}#${slug}${repeats ? `-${repeats}` : ''}`,
      path,
      headings: headings.length > 0 ? headings : [path.replace(/^.*\/|\.\w+$/g, '')],
      line: trail.at(-1)?.line ?? 0,
      passages: headings.some((heading) => HOUSEKEEPING.test(heading)) ? [] : toPassages(blocks),
    };
  });
}

/** A heading without its number and its emoji. */
function titleOf(heading: string): string {
  return heading
    .replace(/^\d+(\.\d+)*[.)] |(?<!\S):\w+:|:$|(?<=\p{L}{4})\.$|\p{Extended_Pictographic}|\u200d|\ufe0f/gu, '')
    .trim();
}

function toPassages(all: readonly Block[]): Passage[] {
  const blocks = all.filter((block) => !FILE_POINTER.test(block.plain));
  const groups: [Block, ...Block[]][] = [];
  blocks.forEach((block, i) => {
    if (!isUsable(block)) return;
    const previous = blocks[i - 1];
    const group = groups.at(-1);
    if (previous && group?.at(-1) === previous && belongs(block, previous, group)) group.push(block);
    else if (block.kind !== 'code' || i === 0) groups.push([block]);
  });

  const passages: Passage[] = [];
  let last: Block | undefined;
  for (const [first, ...rest] of groups) {
    const prose = [first, ...rest].flatMap((block) => (block.kind === 'code' ? [] : block.plain)).join(' ');
    const size = words(prose).length;
    let markdown = [first, ...rest].map((block) => block.markdown).join('\n\n');
    // A sentence that leads in to something which was left out goes too.
    if (rest.length === 0 && first.kind === 'paragraph' && LEAD_IN.test(prose))
      markdown = sentences(markdown).slice(0, -1).join('').trim();
    const isNameList = first.kind === 'list' && size < first.markdown.split('\n').length * 3;
    if (!markdown || isNameList || (size < 5 && !markdown.includes('```'))) continue;
    // What leans on the block before it is quoted with that block, or not at all.
    const before = LEANS_BACK.test(prose) ? blocks[blocks.indexOf(first) - 1] : undefined;
    if (before && before !== last) continue;
    const host = before && passages.pop();
    passages.push(
      host
        ? { ...host, markdown: `${host.markdown}\n\n${markdown}`, size: host.size + size }
        : { markdown, line: first.line, size },
    );
    last = rest.at(-1) ?? first;
  }
  return passages;
}

function belongs(block: Block, previous: Block, group: readonly Block[]): boolean {
  if (block.kind === 'code') return previous.kind === 'paragraph' || (previous.kind === 'code' && group.length < 3);
  if (block.kind !== 'paragraph') return previous.kind === 'paragraph' && LEAD_IN.test(previous.markdown);
  const announcesOutput = LEAD_IN.test(block.plain) && words(block.plain).length <= 4;
  return previous.kind === 'code' && (announcesOutput || /^\p{Ll}+ /u.test(block.markdown));
}

function isUsable(block: Block): boolean {
  if (block.kind === 'other' || block.plain === '') return false;
  if (block.kind === 'code')
    return block.markdown.split('\n').length - 2 <= MAX_EXAMPLE_LINES && !INCLUDE.test(block.plain);
  if (BOILERPLATE_TEXT.test(block.plain) || (block.linkShare > 0 && APPEAL.test(block.plain))) return false;
  if (block.kind === 'paragraph') {
    const onlyPoints = block.linkShare > 0 && POINTS_AWAY.test(block.raw);
    return block.linkShare < 0.6 && !(onlyPoints && sentences(block.plain).length === 1);
  }
  const lines = block.raw.split('\n').filter((line) => /^\s*([-*+|]|\d+\.) /.test(line));
  const linked = lines.filter((line) => /^\s*\S+ (see )?[*`]*\[|\| [*`]*\[[^\]]*\]\([^)]*\) +\|/i.test(line));
  const items = Math.max(1, lines.length - (block.kind === 'table' ? 2 : 0));
  return block.linkShare < 0.4 && linked.length <= items * 0.6;
}
