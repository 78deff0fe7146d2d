import { crc32 } from 'node:zlib';
import { firstWhere } from '../../shared/base/arrays.js';
import { solidBlocksOf } from '../../shared/merge/blocks.js';
import type { TextFormat } from '../../shared/merge/format.js';
import type { SearchHit } from '../../shared/protocol/operations/search.js';
import { isHighSurrogate } from '../../shared/yjs/characters.js';

/** About what a small embedding model reads at once. */
const PASSAGE_LENGTH = 1000;
/** How far apart the cuts between the lines of a long block are, on average. */
const MEAN_CUT_DISTANCE = 400;
const HEADING_LENGTH = 200;

/** `paragraphs` cuts at each empty line and nowhere else, unless a paragraph is too long. */
export type Cutting = TextFormat | 'paragraphs';

/** Where one block ends and the next begins. */
const BLOCK_ENDS: Record<Cutting, RegExp> = {
  paragraphs: /\n{2,}/g,
  // A heading begins a block, and stays with what follows it.
  prose: /\n(?=#{1,6} |[ \t]{0,64}\n)(?<!^#{1,6} .{0,200}\n{1,3})/gm,
  // A declaration at the top level stays with its comment and its body.
  code: /\n[ \t]{0,64}\n(?=[^\s)\]}])/g,
};

interface Cut {
  readonly start: number;
  readonly end: number;
}

/**
 * The ends of a block's parts. A long one is cut after lines that are chosen by their own content. If they were chosen
 * by length, an edit near the top of a long list would move every cut below it.
 */
function* partEnds(text: string, start: number, end: number): Generator<number> {
  const block = end - start > PASSAGE_LENGTH ? text.slice(start, end) : '';
  for (let from = 0, to = block.indexOf('\n'); to >= 0; from = to + 1, to = block.indexOf('\n', from)) {
    const line = block.slice(from, to);
    if (crc32(line) % MEAN_CUT_DISTANCE < line.length) yield start + to;
  }
  yield end;
}

function* endsIn(text: string, cutting: Cutting | undefined): Generator<number> {
  let start = 0;
  const isByLines = cutting === 'prose' || cutting === 'code';
  for (const { index } of cutting ? text.matchAll(BLOCK_ENDS[cutting]) : []) {
    yield* isByLines ? partEnds(text, start, index) : [index];
    start = index;
  }
  yield* isByLines ? partEnds(text, start, text.length) : [text.length];
}

/** Where to end a passage that starts at `start`: after a paragraph, a sentence or a word, if one ends in reach. */
function cutAfter(text: string, start: number, end: number, cutting: Cutting | undefined): number {
  if (end - start <= PASSAGE_LENGTH) return end;
  const window = text.slice(start, start + PASSAGE_LENGTH);
  const sentence = cutting === 'code' ? /^.*\n/s : /^.*(?:[.!?]\s|[。！？\n])/s;
  for (const boundary of [/^.*\n\s*\n/s, sentence, /^.*\s/s]) {
    const length = boundary.exec(window)?.[0].length ?? 0;
    if (length > PASSAGE_LENGTH / 4) return start + length;
  }
  return start + PASSAGE_LENGTH - (isHighSurrogate(window.charCodeAt(PASSAGE_LENGTH - 1)) ? 1 : 0);
}

/** The places of a text's passages, in order. One that is only a part of the text has no white space around it. */
export function* cutsOf(text: string, cutting: Cutting | undefined): Generator<Cut> {
  let start = 0;
  for (const limit of endsIn(text, cutting)) {
    while (start < limit) {
      const end = cutAfter(text, start, limit, cutting);
      const rest = text.slice(start, end).trimStart();
      const from = end - rest.length;
      if (rest) yield end - start === text.length ? { start, end } : { start: from, end: from + rest.trimEnd().length };
      start = end;
    }
  }
}

export type Place = Pick<SearchHit, 'start' | 'end' | 'line' | 'heading'>;

/** Gives the heading over a passage. Of several with which it begins, that is the last. */
function headingsIn(text: string): (cut: Cut) => string | undefined {
  const headings = solidBlocksOf(text).filter(({ kind }) => kind === 'heading');
  return ({ start, end }) => {
    let at = firstWhere(headings, (heading) => heading.start > start) - 1;
    for (let next = headings[at + 1]; next && next.start < end; next = headings[++at + 1])
      if (text.slice(Math.max(start, headings[at]?.end ?? 0), next.start).trim()) break;
    const heading = headings[at];
    const [line] = heading ? text.slice(heading.start, heading.end).split('\n', 1) : [];
    return line
      ?.slice(0, HEADING_LENGTH)
      .toWellFormed()
      .replace(/^[\s#=*_]+|(?:\s#+|\*\*:?|__:?)$|<\/?h\d[^>]*>/gi, '')
      .trim();
  };
}

/** Where some passages are in a text, or null for one that it no longer holds. */
export function placesIn(text: string, cutting: Cutting | undefined, passages: readonly string[]): (Place | null)[] {
  // The same words may also stand inside an earlier passage, so the text is cut again rather than searched.
  const starts = new Map<string, number>();
  const wanted = new Set(passages);
  for (const { start, end } of cutsOf(text, cutting)) {
    const passage = text.slice(start, end);
    if (wanted.delete(passage)) starts.set(passage, start);
    if (wanted.size === 0) break;
  }
  const lineEnds: number[] = [];
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) lineEnds.push(at);
  const headingOver = cutting === 'code' ? undefined : headingsIn(text);
  return passages.map((passage) => {
    const start = starts.get(passage);
    if (start === undefined) return null;
    const end = start + passage.length;
    const heading = headingOver?.({ start, end });
    return { start, end, line: 1 + firstWhere(lineEnds, (at) => at >= start), ...(heading && { heading }) };
  });
}
