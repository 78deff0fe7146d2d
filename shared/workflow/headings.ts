import type { Heading, PhrasingContent } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { frontMatterOf } from './front-matter.js';

/** A heading that starts a section. It covers whole lines, without the last line break. */
export interface FoundHeading {
  start: number;
  end: number;
  level: number;
  title: string;
}

/** The headings of a text, except those in front matter, code, quotations and lists. */
export function headingsOf(text: string): FoundHeading[] {
  const matter = frontMatterOf(text).length;
  // The parser leaves a leading byte-order mark out of its offsets.
  const skipped = matter + (text[matter] === '\ufeff' ? 1 : 0);
  const lineEnd = (offset: number) => {
    const end = text.indexOf('\n', offset);
    return end < 0 ? text.length : end;
  };
  const headings: FoundHeading[] = [];
  let definitionsEnd = matter;
  for (const node of fromMarkdown(text.slice(matter)).children) {
    const end = skipped + (node.position?.end.offset ?? 0);
    // An underlined heading's position takes in the link definitions just above it.
    if (node.type === 'definition') definitionsEnd = lineEnd(end) + 1;
    if (node.type !== 'heading') continue;
    const lineStart = text.lastIndexOf('\n', skipped + (node.position?.start.offset ?? 0)) + 1;
    const start = Math.max(lineStart, definitionsEnd);
    headings.push({ start, end: lineEnd(end), level: node.depth, title: titleOf(node) });
  }
  return headings;
}

/** Tags that decorate a heading. Any other, as in `Array<string>`, is part of its title. */
const DECORATION = /^<(?:!--|\/?(?:a|b|i|p|br|em|img|div|sub|sup|kbd|code|span|small|strong|source|picture)[\s/>])/i;

/** A heading as a reader sees it. Images count only where there is nothing else, which leaves out badges. */
function titleOf(heading: Heading): string {
  let words = '';
  let images = '';
  const pending: PhrasingContent[] = heading.children.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    if ('children' in node) for (const child of node.children.toReversed()) pending.push(child);
    else if ('alt' in node) images += ` ${node.alt ?? ''}`;
    else if (node.type === 'break') words += ' ';
    else if ('value' in node && !(node.type === 'html' && DECORATION.test(node.value))) words += node.value;
  }
  return oneLine(words) || oneLine(images);
}

export function oneLine(title: string): string {
  return title
    .replace(/[\n\r\u2028\u2029]+/g, ' ')
    .replaceAll('\0', '\ufffd')
    .trim();
}

/** A heading whose title reads as plain text, whatever signs it holds. */
export function plainHeading(title: string, level: number): string {
  return `${'#'.repeat(level)} ${escaped(title)}`.trimEnd();
}

/** A heading in the style of `model`. Without a title it keeps the model's, links and emphasis included. */
export function headingLike(model: string, level: number, title: string | undefined): string {
  const lines = model.split('\n').map((line) => line.trim());
  const marks = '#'.repeat(level);
  if (lines.length > 1) {
    const text = title === undefined ? lines.slice(0, -1).join(' ') : escaped(title);
    return level > 2 ? `${marks} ${text}` : `${text}\n${(level === 1 ? '=' : '-').repeat(Math.max(3, text.length))}`;
  }
  const rest = model.trim().replace(/^#+/, '');
  const open = rest.replace(/[ \t]#+$/, '');
  const text = title === undefined ? open.trim() : escaped(title);
  return [marks, text, text && open !== rest ? marks : ''].filter(Boolean).join(' ');
}

function escaped(title: string): string {
  return title.replace(
    /[\\`*[\]]|<(?=\S)|&(?=#?\w{1,32};)|~(?=~)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=^|[ \t])#(?=#*$)/gu,
    '\\$&',
  );
}

const HTML_ENDINGS = [
  ['<!--', '-->'],
  ['<![CDATA[', ']]>'],
  ['<?', '?>'],
  ['<!', '>'],
] as const;

/** The line that ends a code fence or HTML block which `markdown` leaves open and which would swallow a heading. */
export function closingLineOf(markdown: string): string | undefined {
  const probe = `\n${markdown}\n\n#`;
  const last = fromMarkdown(probe).children.at(-1);
  const source = probe.slice(last?.position?.start.offset).trimStart();
  if (last?.type === 'code') return /^(?:`+|~+)/.exec(source)?.[0];
  if (last?.type !== 'html') return undefined;
  return HTML_ENDINGS.find(([opening]) => source.startsWith(opening))?.[1] ?? `</${/\w+/.exec(source)?.[0]}>`;
}
