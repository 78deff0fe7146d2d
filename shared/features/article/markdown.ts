import { z } from 'zod';
import { frontMatterOf, titleIn, withTitle } from '../../merge/front-matter.js';
import { closingLineOf, type FoundHeading, headingLike, headingsOf, oneLine, plainHeading } from './headings.js';

const space = z.string().regex(/^[ \t\n]*$/);
const lineBreaks = space.startsWith('\n').endsWith('\n');

/** How a section was written in its file, where that is not how it would be printed anyway. */
export const layoutSchema = z.object({
  /** The heading's lines, with the title and level that they stand for. */
  heading: z.object({ source: z.string(), title: z.string(), level: z.number() }).optional(),
  /** The space above the heading. It holds only below the line whose checksum is `after`. */
  above: z.object({ space: lineBreaks, after: z.number() }).optional(),
  /** The space between the heading and the body. */
  below: lineBreaks.optional(),
  /** The space at the end of the file. */
  end: space.regex(/^(?:\n|$)/).optional(),
});

type SectionLayout = z.infer<typeof layoutSchema>;

export interface MarkdownSection {
  /** Plain text on one line, perhaps empty. */
  title: string;
  level: number;
  /** Without the blank lines around it. */
  body: string;
  layout?: SectionLayout | undefined;
}

export interface MarkdownDocument {
  /** Everything before the first heading, exactly: front matter and blank lines too. */
  preamble: string;
  sections: MarkdownSection[];
}

const BLANK_LINE = '\n\n';

/** Cuts an LF text at its headings. `printMarkdown` gives the same text back. */
export function parseMarkdown(text: string): MarkdownDocument & { title: string | undefined } {
  const headings = headingsOf(text);
  const preamble = text.slice(0, headings[0]?.start);
  let above = endsInBlankLine(preamble) ? BLANK_LINE : '\n';
  let previous = preamble.slice(0, -1);
  const sections = headings.map(({ start, end, level, title }, i): MarkdownSection => {
    const source = text.slice(start, end);
    const next = headings[i + 1];
    const { before, body, after } = trimBlankLines(text.slice(end, next?.start));
    const layout: SectionLayout = {};
    if (source !== plainHeading(title, level)) layout.heading = { source, title, level };
    if (above !== BLANK_LINE) layout.above = { space: above, after: lastLineChecksum(previous) };
    if (body !== '' && before !== BLANK_LINE) layout.below = before;
    if (!next && after !== '\n') layout.end = after;
    above = after;
    previous = body || source;
    return Object.keys(layout).length > 0 ? { title, level, body, layout } : { title, level, body };
  });
  const title = titleIn(frontMatterOf(text)) ?? headings.find((each) => each.level === 1 && each.title)?.title;
  return { preamble, sections, title };
}

/**
 * Prints every section under a heading that parses back to its title and level. A layout is followed only as far as
 * it allows that. Headings inside a body are printed as they are, and so parse back as further sections.
 */
export function printMarkdown(doc: MarkdownDocument): string {
  if (doc.sections.length === 0) return doc.preamble;
  let { preamble } = doc;
  let sections = doc.sections.map(
    ({ title, level, body, layout }): MarkdownSection => ({
      title: oneLine(title),
      level: Math.min(6, Math.max(1, Math.trunc(level) || 1)),
      body: trimBlankLines(body).body,
      layout: layoutSchema.safeParse(layout).data,
    }),
  );
  const asWritten = print(preamble, sections);
  if (misread(asWritten).size === 0) return asWritten.text;

  const matter = frontMatterOf(preamble);
  preamble = matter + closed(preamble.slice(matter.length));
  sections = sections.map((each, i) => (i < sections.length - 1 ? { ...each, body: closed(each.body) } : each));
  // Each round blames more: nothing, the layouts of the headings that were misread, then every layout.
  for (let round = 0; round < 2; round++) {
    const printed = print(preamble, sections);
    const wrong = misread(printed);
    if (wrong.size === 0) return printed.text;
    sections = sections.map((each, i) => (round > 0 || wrong.has(i) ? { ...each, layout: undefined } : each));
  }
  const { text } = print(preamble, sections);
  // A rule on the first line and another in a body would turn the sections between them into front matter.
  return frontMatterOf(text).length > preamble.length + 1 ? `\n${text}` : text;
}

/** A file under a title: in its front matter if that has one, and otherwise as a first heading, unless it has that. */
export function entitled({ preamble, sections }: MarkdownDocument, title: string): MarkdownDocument {
  const matter = frontMatterOf(preamble);
  const body = preamble.slice(matter.length);
  if (titleIn(matter) !== undefined) return { preamble: withTitle(matter, title) + body, sections };
  if (sections.some((section) => section.level === 1 && section.title === title)) return { preamble, sections };
  return { preamble: matter, sections: [{ title, level: 1, body }, ...sections] };
}

interface Printed {
  text: string;
  headings: FoundHeading[];
}

function print(preamble: string, sections: readonly MarkdownSection[]): Printed {
  const headings: FoundHeading[] = [];
  let previous = preamble.endsWith('\n') ? preamble.slice(0, -1) : preamble;
  let text = preamble === '' ? '' : previous;
  sections.forEach(({ title, level, body, layout }, i) => {
    if (i === 0 && endsInBlankLine(preamble)) text = preamble;
    else text += layout?.above?.after === lastLineChecksum(previous) ? layout.above.space : BLANK_LINE;
    const heading = headingOf(title, level, layout?.heading);
    headings.push({ start: text.length, end: text.length + heading.length, level, title });
    text += body === '' ? heading : heading + (layout?.below ?? BLANK_LINE) + body;
    previous = body || heading;
  });
  return { text: text + (sections.at(-1)?.layout?.end ?? '\n'), headings };
}

function headingOf(title: string, level: number, written: SectionLayout['heading']): string {
  if (!written) return plainHeading(title, level);
  return written.title === title && written.level === level ? written.source : headingLike(written, level, title);
}

/** The indexes of the sections whose headings a parser does not find as they were meant. */
function misread({ text, headings }: Printed): Set<number> {
  const found = new Map(headingsOf(text).map((heading) => [heading.start, heading]));
  const wrong = new Set<number>();
  headings.forEach(({ start, end, level, title }, i) => {
    const read = found.get(start);
    if (read?.end !== end || read.level !== level || read.title !== title) wrong.add(i);
  });
  return wrong;
}

function closed(markdown: string): string {
  const closing = closingLineOf(markdown);
  if (closing === undefined) return markdown;
  const { before, body } = trimBlankLines(markdown);
  return `${before}${body}\n${closing}`;
}

/** The first line keeps its indentation and the last its trailing spaces. With no body, all the space is `after`. */
function trimBlankLines(text: string): { before: string; body: string; after: string } {
  const first = text.search(/[^ \t\n]/);
  if (first < 0) return { before: '', body: '', after: text };
  let last = text.length - 1;
  while (' \t\n'.includes(text.charAt(last))) last--;
  const start = text.lastIndexOf('\n', first) + 1;
  const lineEnd = text.indexOf('\n', last);
  const end = lineEnd < 0 ? text.length : lineEnd;
  return { before: text.slice(0, start), body: text.slice(start, end), after: text.slice(end) };
}

function endsInBlankLine(preamble: string): boolean {
  return preamble === '' || /(?:^|\n)[ \t]*\n$/.test(preamble);
}

function lastLineChecksum(text: string): number {
  let sum = 0;
  for (let i = text.length - 1; i >= 0 && text[i] !== '\n'; i--) sum = (Math.imul(sum, 31) + text.charCodeAt(i)) >>> 0;
  return sum;
}
