// The same parser in one file, which Node loads in a quarter of the time that the main entry's 19 files take.
import MarkdownIt, { type Token } from 'markdown-it/browser';
import { frontMatterOf } from '../../merge/front-matter.js';
import { retitled } from './retitling.js';

/** A heading that starts a section. It covers whole lines, without the last line break. */
export interface FoundHeading {
  start: number;
  end: number;
  level: number;
  title: string;
}

/** It takes linear time on any text, as a parser in the server's loop must. micromark does not, on nested lists. */
const parser = new MarkdownIt('commonmark', { maxNesting: 100 });
parser.validateLink = () => true;
parser.normalizeLinkText = (text) => text;

/** The blocks of a text, with their inline content unparsed. `env` receives its link definitions. */
function blocksOf(text: string, env = {}): Token[] {
  const tokens: Token[] = [];
  parser.block.parse(
    text.replace(/^\ufeff/, '').replace(/\r\n?/g, (end) => (end === '\r' ? ' ' : '\n')),
    parser,
    env,
    tokens,
  );
  return tokens;
}

/** The headings of a text, except those in front matter, code, quotations and lists. */
export function headingsOf(text: string): FoundHeading[] {
  const matter = frontMatterOf(text).length;
  const starts = [matter];
  for (let at = text.indexOf('\n', matter); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  const env = {};
  return blocksOf(text.slice(matter), env).flatMap(({ type, level, tag, map }, index, tokens) => {
    if (type !== 'heading_open' || level > 0 || !map) return [];
    const [start = 0, next = text.length + 1] = map.map((line) => starts[line]);
    const content = parser.parseInline(tokens[index + 1]?.content ?? '', env)[0]?.children ?? [];
    return { start, end: next - 1, level: Number(tag.slice(1)), title: titleOf(content) };
  });
}

/** Tags that decorate a heading. Any other, as in `Array<string>`, is part of its title. */
const DECORATION = /^<(?:!--|\/?(?:a|b|i|p|br|em|img|div|sub|sup|kbd|code|span|small|strong|source|picture)[\s/>])/i;

/** A heading as a reader sees it. Images count only where there is nothing else, which leaves out badges. */
function titleOf(tokens: readonly Token[]): string {
  let words = '';
  let images = '';
  for (const { type, content, children } of tokens) {
    if (type === 'image') images += ` ${titleOf(children ?? [])}`;
    else if (type === 'softbreak' || type === 'hardbreak') words += ' ';
    else if (!(type === 'html_inline' && DECORATION.test(content))) words += content;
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

const read = (source: string): string => (DECORATION.test(source) ? '' : parser.utils.unescapeAll(source));

/** A heading in the style of another, whose links, code and emphasis it keeps as far as its title allows. */
export function headingLike(model: { source: string; title: string }, level: number, title: string): string {
  const lines = model.source.split('\n').map((line) => line.trim());
  const marks = '#'.repeat(level);
  const worded = (source: string): string => {
    if (title === model.title) return source;
    const isMarked = source !== model.title && source !== escaped(model.title);
    return (isMarked && title && retitled(source, model.title, title, { escaped, read })) || escaped(title);
  };
  if (lines.length > 1) {
    const text = worded(lines.slice(0, -1).join(' '));
    return level > 2 ? `${marks} ${text}` : `${text}\n${(level === 1 ? '=' : '-').repeat(Math.max(3, text.length))}`;
  }
  const rest = model.source.trim().replace(/^#+/, '');
  const open = rest.replace(/[ \t]#+$/, '');
  const text = worded(open.trim());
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
  const last = blocksOf(probe).at(-1);
  if (last?.type === 'fence') return last.markup;
  if (last?.type !== 'html_block') return undefined;
  const source = last.content.trimStart();
  return HTML_ENDINGS.find(([opening]) => source.startsWith(opening))?.[1] ?? `</${/\w+/.exec(source)?.[0]}>`;
}
