import { firstWhere, groupBy } from '../base/arrays.js';
import { quote } from '../base/errors.js';
import { offThread, type Work } from '../base/slices.js';
import type { TextEdit } from '../merge/diff.js';
import { partsWithin, type Range } from '../yjs/character-ids.js';
import type { Type } from '../yjs/types.js';
import type { Placed, RichText } from './fragments.js';
import { childrenOf, isBlank, isText, kindOf, nameOf } from './nodes.js';
import { parseLine, refusal } from './parse.js';
import { runsIn } from './places.js';
import type { Leaf } from './print.js';
import type { RichEdit } from './quotations.js';
import { cutsMark, planBlocks, type Restructuring, restructure } from './restructure.js';
import { concatenated, firstLineOf, type Marked, type Movable, marked, markedAnew } from './stand-ins.js';
import { shownAs, textOf, type Unit, unitsOf, type Wanted, wantedOf, writtenOf } from './units.js';
import type { Vocabulary } from './vocabulary.js';
import { insertion, newNode, retext, type Step } from './writing.js';

// Turns edits of a fragment's Markdown into writes to the fragment.

type Splice = Range & { readonly insert: string; readonly plain: boolean; readonly quoted: boolean };

const overlaps = (a: Range, b: Range): boolean => a.from < b.to && b.from < a.to;

/** One splice for several, with the text between them. */
function joined(text: string, splices: readonly Splice[]): Splice {
  const between = (nth: number, to: number): string => text.slice(splices[nth - 1]?.to ?? to, to);
  const insert = splices.map(({ from, insert }, nth) => between(nth, from) + insert).join('');
  return {
    from: splices[0]?.from ?? 0,
    to: splices.at(-1)?.to ?? 0,
    insert,
    plain: splices.every(({ plain }) => plain),
    quoted: splices.every(({ quoted }) => quoted),
  };
}

/** How a splice stands to the delimiters of marks. It `cuts` a mark if it takes one of them and gives none back. */
function amongMarks(rich: RichText, splice: Splice): Record<'touches' | 'cuts' | 'inside', boolean> {
  const found = { touches: false, cuts: false, inside: false };
  for (const [, { block, from: start }] of partsWithin(rich.blocks, { from: splice.from - 1, to: splice.to + 1 })) {
    const range = { from: splice.from - start, to: splice.to - start };
    for (const ends of block.pairs) {
      const taken = ends.filter((end) => overlaps(end, range));
      const [end] = taken;
      found.touches ||= end !== undefined;
      found.inside ||= taken.length < 2 && overlaps({ from: ends[0].from, to: ends[1].to }, range);
      if (splice.quoted && end && taken.length === 1 && range.from <= end.from)
        found.cuts ||= splice.plain || !splice.insert.includes(block.text.charAt(end.from));
    }
  }
  return found;
}

const BLOCK_START = /^ {0,3}(?:#{1,6} |> |[-+*] |\d{1,9}[.)] |```|---+$|!\[[^\]]*\]\([^)]*\)$)/;

const MARKER_LENGTH = 14;

/** The node in whose text a splice stays, with its range in the whole Markdown. */
function leafOf({ block, from: start }: Placed, { from, to, insert, quoted }: Splice): Leaf | undefined {
  const own = block.leaves[firstWhere(block.leaves, (leaf) => leaf.to + start >= to)];
  const leaf = own && { ...own, from: own.from + start, to: own.to + start };
  if (!own || !leaf || from < leaf.from) return undefined;
  if (leaf.setting === 'code') return /^[ >]*```/m.test(insert) ? undefined : leaf;
  // A paragraph may begin like a list or a heading already.
  const isEscaped = quoted && /^\d*\\[-+*#>.)]/.test(block.text.slice(from - start, to - start));
  // In a whole new text, what begins a block may be partly old characters.
  const around = (): string =>
    block.text.slice(own.from, from - start) + insert + block.text.slice(to - start, to - start + MARKER_LENGTH);
  const beginning = quoted ? (from === leaf.from ? insert : '') : from - leaf.from < MARKER_LENGTH ? around() : '';
  const startsBlock = leaf.setting === 'block' && BLOCK_START.test(beginning) && !isEscaped;
  return startsBlock || /(?<!\\| {2})\n|\n\s*\n/.test(insert) ? undefined : leaf;
}

/** A node that is not known may allow no marks, and no nodes inside it. */
function assertKnown(leaf: Type, units: readonly Unit[], wanted: readonly Wanted[]): void {
  if (['paragraph', 'heading'].includes(kindOf(leaf) ?? '')) return;
  const marks = new Set(units.flatMap(({ formats }) => [...formats.keys()]));
  const what = isText(leaf) ? 'text outside a paragraph' : `"${nameOf(leaf)}" node`;
  if (
    wanted.some(({ node, formats }) => (node && 'kind' in node) || [...formats.keys()].some((key) => !marks.has(key)))
  )
    throw refusal(`its ${what} is not known to take marks or line breaks. Write plain words there.`);
}

function* editLeaf(rich: RichText, leaf: Leaf, splice: Splice, vocabulary: Vocabulary): Work<Step[]> {
  const isCode = leaf.setting === 'code';
  function* read({ markdown, nodes }: Marked) {
    const text = markdown.replaceAll(`\n${leaf.indent}`, '\n');
    const { pieces, stray } = isCode
      ? { pieces: [{ text, marks: {} }], stray: false }
      : yield* offThread(text.length, parseLine, text);
    return { written: writtenOf(pieces, nodes.values()), stray };
  }
  const countTo = (to: number): number =>
    [...runsIn(rich, { from: leaf.from, to })].reduce((sum, run) => sum + (run.node ? 1 : run.to - run.from), 0);
  const own = markedAnew(rich, splice, splice.insert);
  const { touches, cuts, inside } = amongMarks(rich, splice);
  const [start, end] = [countTo(splice.from), countTo(splice.to)];
  // Plain words cost no more than they replace, however long the paragraph or code block is.
  const isLocal = isCode || (!touches && own.nodes.length === 0 && !/[*_~`\]<\n]/.test(own.markdown));
  const skipped = isLocal ? Math.max(0, start - 1) : 0;
  const units = unitsOf(leaf.node, skipped, isLocal ? end + 1 : Infinity);
  const [from, to] = [start - skipped, end - skipped];
  const context = splice.from === leaf.from ? units[0] : inside ? units[from] : units[from - 1];
  const inCode = inside && !touches && (units[from] ?? context)?.formats.has('code');
  // Words that were quoted without their escapes are replaced by words without escapes.
  const isLiteral = splice.plain && /\\[*_`~[\]\\<&]/.test(rich.text.slice(splice.from, splice.to));
  const alone =
    isLiteral || (inCode && !own.markdown.includes('`'))
      ? { written: writtenOf([{ text: own.markdown, marks: {} }], own.nodes.values()), stray: false }
      : yield* read(own);
  const leavesMark = inside && (alone.stray || /\]\(|`/.test(own.markdown));
  let wanted: Wanted[];
  if (!splice.plain && !cuts && (touches || leavesMark || !(splice.quoted || isLocal))) {
    // The delimiters are edited, so the whole line is read as it was and as it is to be.
    const [head, tail] = [
      marked(rich, { from: leaf.from, to: splice.from }),
      marked(rich, { from: splice.to, to: leaf.to }),
    ];
    const [before, after] = [yield* read(marked(rich, leaf)), yield* read(concatenated(head, own, tail))];
    if (textOf(before.written) !== textOf(units).replace(/[\n\r]/g, ' '))
      throw refusal('Markdown cannot show the marks of that paragraph exactly. Quote plain words instead.');
    if (splice.quoted && after.stray && !alone.stray && inside) throw cutsMark();
    wanted = yield* wantedOf({ units, before: before.written, after: after.written }, vocabulary);
  } else {
    const replaced = units.slice(from, to);
    const kept = (some: readonly Unit[]): Wanted[] =>
      some.map((was) => ({ ...was, was, ...(!isText(was.holder) && { node: was.holder }) }));
    // Words that are put in next to a mark's delimiter, on its outside, do not take the mark.
    const outside = from === to && !inside && context ? { ...context, formats: shownAs(context.formats) } : context;
    const words = yield* wantedOf(
      { units: replaced, after: alone.written, context: from < to ? undefined : outside },
      vocabulary,
    );
    wanted = [...kept(units.slice(0, from)), ...words, ...kept(units.slice(to))];
  }
  assertKnown(leaf.node, units, wanted);
  return retext(leaf.node, units, wanted, vocabulary);
}

/** Neighbouring top-level blocks, by their places, and the splices in them. */
interface Group {
  readonly first: number;
  last: number;
  readonly splices: Splice[];
}

/** In a list, only the items that a splice touches are read, with their neighbours. */
function* editItems(
  rich: RichText,
  { block: { items, top }, from: start }: Placed,
  splice: Splice,
  about: Pick<Restructuring, 'keepsMarks' | 'insideMark'>,
  vocabulary: Vocabulary,
): Work<Step[] | undefined> {
  const first = Math.max(0, firstWhere(items, ({ to }) => start + to >= splice.from) - 1);
  const some = items.slice(first, firstWhere(items, ({ from }) => start + from > splice.to) + 1);
  if (some.length === items.length) return undefined;
  const range = { from: start + (some[0]?.from ?? 0), to: start + (some.at(-1)?.to ?? 0) };
  const markdown = rich.text.slice(range.from, splice.from) + splice.insert + rich.text.slice(splice.to, range.to);
  const [before, after] = [marked(rich, range), markedAnew(rich, range, markdown)];
  const nodes = some.map(({ node }) => node);
  return yield* restructure({ parent: top, nodes, left: items[first - 1]?.node, before, after, ...about }, vocabulary);
}

function* editBlocks(rich: RichText, group: Group, movable: Movable, vocabulary: Vocabulary): Work<Step[]> {
  const { root, text, blocks } = rich;
  const splice = joined(text, group.splices);
  const { cuts, inside } = amongMarks(rich, splice);
  if (cuts) throw cutsMark();
  const about = { keepsMarks: splice.plain, insideMark: inside && splice.quoted };
  let [first, last] = [group.first, group.last];
  const placed = first === last ? blocks[first] : undefined;
  const items = placed && (yield* editItems(rich, placed, splice, about, vocabulary));
  if (items) return items;
  const whole = { from: blocks[first]?.from ?? 0, to: blocks[last]?.to ?? 0 };
  let markdown = (text.slice(whole.from, splice.from) + splice.insert + text.slice(splice.to, whole.to)).replace(
    /^\n+/,
    '',
  );
  // Blocks that stay as they are need not be understood.
  for (let own = blocks[first]?.block.text; own && first <= last; own = blocks[++first]?.block.text) {
    if (!markdown.startsWith(own) || !/^(?:\n\n(?! )|\n*$)/.test(markdown.slice(own.length))) break;
    markdown = markdown.slice(own.length).replace(/^\n+/, '');
  }
  for (let own = blocks[last]?.block.text; own && first <= last; own = blocks[--last]?.block.text) {
    if (!`\n\n${markdown}`.endsWith(`\n\n${own}`)) break;
    markdown = markdown.slice(0, -own.length).replace(/\n\n$/, '');
  }
  const changed = blocks.slice(first, last + 1);
  const range = { from: changed[0]?.from ?? 0, to: changed.at(-1)?.to ?? 0 };
  const steps = yield* restructure(
    {
      parent: root,
      nodes: changed.map(({ block }) => block.top),
      left: blocks[first - 1]?.block.top,
      before: marked(rich, range),
      after: markedAnew(rich, range, markdown, movable),
      ...about,
    },
    vocabulary,
  );
  return steps ?? [];
}

/** Only an image can be written anew from its Markdown. */
function assertWholeNodes(rich: RichText, splice: Splice): void {
  for (const index of [splice.from, splice.to]) {
    const [run] = runsIn(rich, { from: index, to: index + 1 });
    if (!run?.node || run.from >= index || ['image', 'break'].includes(kindOf(run.node) ?? '')) continue;
    if (widened(rich, splice).insert.includes(rich.text.slice(run.from, run.to))) continue;
    throw refusal(
      `${quote(rich.text.slice(run.from, run.to))} is a "${nameOf(run.node)}" node, which is one piece. Keep or remove all of it.`,
    );
  }
}

/** Widens a splice that begins or ends inside a node to all of it. */
function widened(rich: RichText, splice: Splice): Splice {
  const cut = (index: number): Range | undefined =>
    [...runsIn(rich, { from: index, to: index + 1 })].find(({ node, from }) => node && from < index);
  const [from, to] = [cut(splice.from)?.from ?? splice.from, cut(splice.to)?.to ?? splice.to];
  const insert = rich.text.slice(from, splice.from) + splice.insert + rich.text.slice(splice.to, to);
  return { ...splice, from, to, insert };
}

/** An unknown node cannot be split, so blocks that are written at its ends are planned apart from the words in it. */
function* parted(rich: RichText, group: Group): Generator<Group> {
  const placed = group.first === group.last ? rich.blocks[group.first] : undefined;
  if (!placed || kindOf(placed.block.top) || placed.block.leaves.length === 0) return yield group;
  const splices = [...group.splices];
  const at = (index: number, insert: string): Group => ({
    ...group,
    splices: [{ from: index, to: index, insert, plain: false, quoted: false }],
  });
  const last = splices.at(-1);
  const end = last?.to === placed.to ? last.insert.indexOf('\n\n') : -1;
  // If its last word comes after the blank line, the edit is meant to split it.
  const word =
    last &&
    rich.text
      .slice(last.from, last.to)
      .match(/[\p{L}\p{N}]+/gu)
      ?.at(-1);
  const isAfter = last && end >= 0 && (end > 0 || last.from === last.to) && !(word && last.insert.includes(word, end));
  if (isAfter) splices.splice(-1, 1, ...(end > 0 ? [{ ...last, insert: last.insert.slice(0, end) }] : []));
  const [first] = splices;
  if (first?.to === placed.from && first.insert.endsWith('\n\n')) {
    splices.shift();
    yield at(placed.from, first.insert);
  }
  if (splices.length > 0) yield { ...group, splices };
  if (isAfter) yield at(placed.to, last.insert.slice(end));
}

/** Plans edits, which ascend. It throws if the fragment cannot take one of them. */
export function* planEdits(rich: RichText, edits: readonly RichEdit[], vocabulary: Vocabulary): Work<Step[]> {
  const { blocks, text } = rich;
  if (blocks.length === 0) return yield* planAppend(rich, edits.map(({ insert }) => insert).join(''), vocabulary);
  const groups: Group[] = [];
  for (const { index, remove, insert, plain = false, quoted = false } of edits) {
    const splice = { from: index, to: index + remove, insert, plain, quoted };
    if (edits.length === 1) assertWholeNodes(rich, splice);
    const first = firstWhere(blocks, ({ from }) => from > splice.from) - 1;
    const last = firstWhere(blocks, ({ to }) => to >= splice.to);
    const open = groups.at(-1);
    if (open && open.last >= first) Object.assign(open, { last }).splices.push(splice);
    else groups.push({ first, last, splices: [splice] });
    yield;
  }
  // A block that an edit takes whole may be written again by another.
  const gone = edits.flatMap(({ index, remove }) =>
    [...partsWithin(blocks, { from: index, to: index + remove })].flatMap(([part, { block }]) =>
      edits.length > 1 && part.to - part.from === block.text.length ? block : [],
    ),
  );
  const movable = groupBy(gone, ({ text }) => firstLineOf(text));
  const steps: Step[][] = [];
  for (const group of groups.flatMap((one) => [...parted(rich, one)])) {
    const placed = group.first === group.last ? blocks[group.first] : undefined;
    const byNode = groupBy(group.splices, (splice) => placed && leafOf(placed, splice)?.node);
    const inLeaves = [...byNode].flatMap(([node, splices]) => {
      const splice = joined(text, splices);
      const leaf = node && placed && leafOf(placed, splice);
      return leaf ? { leaf, splice } : [];
    });
    if (inLeaves.length < byNode.size) steps.push(yield* editBlocks(rich, group, movable, vocabulary));
    else
      for (const { leaf, splice } of inLeaves)
        steps.push(yield* editLeaf(rich, leaf, widened(rich, splice), vocabulary));
  }
  // An editor's document is never without a block.
  const leaveOne: Step = (transaction) =>
    childrenOf(rich.root).length > 0 ||
    insertion(rich.root, undefined, newNode('paragraph', {}, vocabulary))(transaction);
  return [...steps.reverse().flat(), leaveOne];
}

/** Plans new blocks after the last. Empty paragraphs at the end stay there, since someone may be about to type in one. */
export function* planAppend({ root }: RichText, markdown: string, vocabulary: Vocabulary): Work<Step[]> {
  const left = childrenOf(root).findLast((node) => !isBlank(node));
  return yield* planBlocks(root, left, markdown, vocabulary);
}

/** Joins the edits of a block if one has syntax in it, since half of a pair of delimiters means nothing by itself. */
export function joinedBySyntax(text: string, edits: readonly TextEdit[]): TextEdit[] {
  const blocks: Splice[][] = [];
  for (const { index: from, remove, insert } of edits) {
    const [block, splice] = [blocks.at(-1), { from, to: from + remove, insert, plain: false, quoted: false }];
    if (block && !text.slice(block.at(-1)?.to, from).includes('\n\n')) block.push(splice);
    else blocks.push([splice]);
  }
  const hasSyntax = ({ from, to, insert }: Splice): boolean => /[*_~`|[\]\n]/.test(text.slice(from, to) + insert);
  return blocks
    .flatMap((block) => (block.some(hasSyntax) ? joined(text, block) : block))
    .map(({ from, to, insert }) => ({ index: from, remove: to - from, insert }));
}
