import { stripVTControlCharacters } from 'node:util';
import MarkdownIt, { type Token } from 'markdown-it/browser';
import { words } from './words.js';

type BlockKind = 'heading' | 'paragraph' | 'list' | 'table' | 'quote' | 'code' | 'other';

/** A top-level block of a source. `raw` is as written, while `markdown` depends on nothing else in its file. */
export type Block = {
  kind: BlockKind;
  depth: number;
  line: number;
  raw: string;
  markdown: string;
  plain: string;
  linkShare: number;
};

type Tokens = [Token, ...Token[]];

const ABSOLUTE_URL = /^(https?:|mailto:)/i;
const HTML_TAG = /^\s*<(!--|\/?(a|b|i|u|p|br|em|img|kbd|sub|sup|code|span|div|small|strong|details|summary)\b)/i;
/** CommonMark has no tables, so one arrives as a paragraph whose second line is a rule. */
const TABLE = /^.*\|.*\n[ |:]*-[ |:-]*(\n|$)/;
const FRONT_MATTER = /^--- *\n\w[\s\S]*?\n--- *\n/;
const KINDS: Record<string, BlockKind> = { p: 'paragraph', ul: 'list', ol: 'list', blockquote: 'quote', code: 'code' };

// Without these rules, the tokens keep line breaks, escapes and link definitions as they were written.
const parser = new MarkdownIt('commonmark').disable(['newline', 'text_join', 'strip_references']);
parser.normalizeLink = (url) => url.replaceAll(' ', '%20').replaceAll('(', '%28').replaceAll(')', '%29');

/** No step adds or removes a line, so a block's `line` is the one that search gives for the same words. */
export function readBlocks(path: string, written: string): Block[] {
  // Text that was pasted from a terminal has colour codes, and text from a web page has no-break spaces.
  const clean = stripVTControlCharacters(written).replace(/(?<=^ *(#{1,6}|[-*+>]|\d+\.))\u00a0/gm, ' ');
  const text = /\.te?xt$/i.test(path) ? fromPlainText(clean) : clean.replace(FRONT_MATTER, titleOnly);
  const lines = text.split('\n');
  const blocks: Tokens[] = [];
  for (const token of parser.parse(text, {})) {
    if (token.level > 0 || token.nesting < 0) blocks.at(-1)?.push(token);
    else blocks.push([token]);
  }
  return blocks.map((tokens) => {
    const [{ type, tag, map }] = tokens;
    const raw = lines.slice(...(map ?? [])).join('\n');
    const kind =
      type === 'heading_open' ? 'heading' : tag === 'p' && TABLE.test(raw) ? 'table' : (KINDS[tag] ?? 'other');
    const plain = tokens.map(plainText).join(' ').replace(/\s+/g, ' ').trim();
    let markdown = kind === 'code' ? fenced(tokens[0]) : portableBlock(tokens, lines);
    if (kind === 'paragraph') markdown = markdown.replace(/\\?[ \t]*\n\s*/g, ' ');
    if (kind === 'table')
      markdown = markdown.replace(/ {2,}(?=\|)|(?<=\|) {2,}/g, ' ').replace(/-{4,}(?=:? ?\|)/g, '---');
    const linkShare = words(tokens.map(linkText).join(' ')).length / Math.max(1, words(plain).length);
    const depth = kind === 'heading' ? Number(tag.slice(1)) : 0;
    return { kind, depth, line: (map?.[0] ?? 0) + 1, raw, markdown, plain, linkShare };
  });
}

function titleOnly(frontMatter: string): string {
  const title = /^title: *["']?(.+?)["']? *$/m.exec(frontMatter)?.[1];
  return (title ? `# ${title}` : '') + frontMatter.replace(/.+/g, '');
}

/** In plain text an indent is not code, and a short line that stands alone without punctuation is a heading. */
function fromPlainText(text: string): string {
  return text
    .replace(/^[ \t]+|[ \t]+$/gm, '')
    .replace(/(?<=^\n?|\n\n)[\p{L}\p{N}].{1,58}[\p{L}\p{N}](?=\n\n)/gu, '## $&');
}

function plainText({ type, content, children }: Token): string {
  if (type === 'image' || type.startsWith('html')) return '';
  return type === 'hardbreak' ? ' ' : (children?.map(plainText).join('') ?? content);
}

function linkText({ children }: Token): string {
  let [depth, text] = [0, ''];
  for (const token of children ?? []) {
    if (token.tag === 'a') depth += token.nesting;
    text += depth > 0 ? plainText(token) : ' ';
  }
  return text;
}

function fenced({ content, info }: Token): string {
  const fence = '`'.repeat(Math.max(3, ...(content.match(/`+/g) ?? []).map((run) => run.length + 1)));
  return `${fence}${info.trim().split(/\s/)[0]}\n${content.trimEnd()}\n${fence}`;
}

/** The block's lines with their words made portable. The marks of lists and quotations before them stay. */
function portableBlock(tokens: Tokens, all: readonly string[]): string {
  const [first = 0, last] = tokens[0].map ?? [];
  const lines = all.slice(first, last);
  for (const token of tokens.filter(({ type }) => type === 'inline' || type === 'html_block')) {
    const changed = portable(token.children ?? [token]).split('\n');
    for (const [i, written] of token.content.replace(/\n$/, '').split('\n').entries()) {
      const at = (token.map?.[0] ?? 0) - first + i;
      const line = lines[at]?.replace(written.trim(), () => changed[i]?.trimStart() ?? '') ?? '';
      lines[at] = i < changed.length ? line : '\0';
    }
  }
  const kept = lines.filter((line) => line !== '\0');
  return kept.join('\n').trim();
}

/** Inline tokens as written, with references resolved, and without images, HTML and links that only work in a folder. */
function portable(tokens: readonly Token[]): string {
  const parts: string[] = [];
  for (const [i, { type, content, markup }] of tokens.entries()) {
    if (type === 'link_close') {
      const opened = tokens.findLastIndex((token, at) => at < i && token.type === 'link_open');
      const [label, url] = [parts.slice(opened).join(''), `${tokens[opened]?.attrGet('href')}`];
      parts.fill('', opened).push(label !== '' && ABSOLUTE_URL.test(url) ? `[${label}](${url})` : label);
    } else if (type.startsWith('html')) {
      parts.push(HTML_TAG.test(content) ? (/^<br/i.test(content) ? ' ' : '') : content.replaceAll('<', '\\<'));
    } else if (type === 'code_inline')
      parts.push(`${markup}${content.replace(/^(`.*|.*`| .*\S.* )$/, ' $& ')}${markup}`);
    else if (type === 'text') parts.push(content.replace(/\[\^[^\]]+\]:?| ?⇗/g, ''));
    else parts.push(type === 'hardbreak' ? '\\\n' : type === 'link_open' ? '' : markup);
  }
  return parts.join('');
}
