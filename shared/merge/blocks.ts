import { frontMatterOf } from './front-matter.js';

/** Whole lines of prose that are never cut into sentences. `end` is before the white space that follows. */
export type SolidBlock = { readonly start: number; readonly end: number } & (
  | { readonly kind: 'code' | 'table' | 'row' }
  | { readonly kind: 'heading'; readonly level: number; readonly title: string }
);

// Repeats are bounded throughout, so that no input makes a pattern slow.
const FENCE = /^[ \t>]{0,64}(?:(?:[-*+]|\d{1,9}[.)])[ \t]{1,4})?(`{3,64}(?=[^`]*$)|~{3,64})/;
const CLOSING_FENCE = /^[ \t>]{0,64}(`{3,}|~{3,}|-{4,}|={4,})$/;
/** AsciiDoc fences a block with one of these under a line of attributes. */
const DELIMITER = /^(?:-{4,64}|={4,64})$/;
const ATTRIBUTES = /^\[(?:source|[A-Z]+\])/;
const MARKED_HEADING = /^\ufeff? {0,3}(#{1,6}(?=[ \t]|$)|={1,6}(?= \S))/;
const HTML_HEADING = /^ {0,3}<h([1-6])[\s>]/i;
/** A line that is bold from end to end serves as a heading in much that people and models write. */
const BOLD_LINE = /^(\*\*|__)[^*_]{1,100}(?<![.!])\1:?$/;
const UNDERLINE = /^ {0,3}(=+|-{2,}|~{4,}|\^{4,}|\+{4,})$/;
const NO_PARAGRAPH = /^(?: {4}|\t| {0,3}(?:[>|<]|(?:[-*+]|\d{1,9}[.)])[ \t]|[-=*_]{3,}$))/;
const ROW = /^[ \t>]{0,64}\|/;
const DELIMITER_ROW = /^(?=[^|]*\|)(?=[^-]*-)[ \t>|:-]+$/;

const COMMENT = '<!--';
const BOLD_LEVEL = 7;

/** A heading's words, so that a change of its level, case or style leaves it the same heading. */
function titleOf(heading: string): string {
  const plain = heading.replace(/<\/?h[1-6][^>]{0,200}>|(?<=^|\s)#{1,64}(?=\s|$)|[*_`=~^]|\{#[^}]{0,200}\}/gi, '');
  return plain.replace(/\s+/g, ' ').trim().toLowerCase();
}

/** Front matter, fenced blocks, comments, headings and tables' rows, in order. The headings of AsciiDoc and reStructuredText count. */
export function solidBlocksOf(text: string): SolidBlock[] {
  const blocks: SolidBlock[] = [];
  const matter = frontMatterOf(text);
  if (matter) blocks.push({ kind: 'code', start: 0, end: matter.trimEnd().length });
  const rawLines = text.slice(matter.length).split('\n');
  const lines = rawLines.map((raw) => raw.trimEnd());
  const starts = [matter.length];
  for (const raw of rawLines) starts.push((starts.at(-1) ?? 0) + raw.length + 1);
  const span = (first: number, last: number) => ({
    start: starts[first] ?? 0,
    end: (starts[last] ?? 0) + (lines[last]?.length ?? 0),
  });
  const heading = (first: number, last: number, level: number, words: readonly string[]): void =>
    void blocks.push({ kind: 'heading', ...span(first, last), level, title: titleOf(words.join(' ')) });

  const unclosed = new Set<string>();
  /** A fence that nothing closes is an ordinary line, since someone may be typing it. */
  const closingLine = (opening: number, fence: string): number | undefined => {
    for (let at = opening + 1; at < lines.length && !unclosed.has(fence); at++) {
      const line = lines[at] ?? '';
      if (fence === COMMENT ? line.includes('-->') : CLOSING_FENCE.exec(line)?.[1]?.startsWith(fence)) return at;
    }
    return void unclosed.add(fence);
  };

  /** The first line of the paragraph that an underline would make a heading. */
  let paragraph: number | undefined;
  let within: 'table' | 'other' | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? '';
    const first = paragraph;
    paragraph = undefined;
    if (line === '') {
      within = undefined;
      continue;
    }
    const delimited = DELIMITER.test(line) && ATTRIBUTES.test(lines[at - 1] ?? '') && closingLine(at, line);
    if (delimited) {
      blocks.push({ kind: 'code', ...span(at, delimited) });
      at = delimited;
      continue;
    }
    const underline = first === undefined ? undefined : UNDERLINE.exec(line)?.[1];
    const fence = FENCE.exec(line)?.[1];
    // Under a longer line, tildes open a fence.
    const isFence = fence && !(first === at - 1 && line.length >= (lines[first]?.length ?? 0));
    if (first !== undefined && underline && !isFence) {
      heading(first, at, { '=': 1, '-': 2, '~': 3 }[underline.charAt(0)] ?? 4, lines.slice(first, at));
      continue;
    }
    const opening = fence ?? (line.trimStart().startsWith(COMMENT) && !line.includes('-->') ? COMMENT : undefined);
    const closing = opening && closingLine(at, opening);
    const level = MARKED_HEADING.exec(line)?.[1]?.length ?? Number(HTML_HEADING.exec(line)?.[1]);
    const next = lines[at + 1] ?? '';
    if (closing) {
      blocks.push({ kind: 'code', ...span(at, closing) });
      at = closing;
      within = undefined;
    } else if (level || (first === undefined && !within && BOLD_LINE.test(line) && !UNDERLINE.test(next))) {
      heading(at, at, level || BOLD_LEVEL, [line]);
      within = undefined;
    } else if (within !== 'table' && line.includes('|') && DELIMITER_ROW.test(next)) {
      blocks.push({ kind: 'table', ...span(at, at) });
      within = 'table';
    } else if (ROW.test(line) || (within === 'table' && line.includes('|'))) {
      blocks.push({ kind: 'row', ...span(at, at) });
      within ??= 'other';
    } else if (within || NO_PARAGRAPH.test(line)) {
      within = UNDERLINE.test(line) ? undefined : 'other';
    } else {
      paragraph = first ?? at;
    }
  }
  return blocks;
}
