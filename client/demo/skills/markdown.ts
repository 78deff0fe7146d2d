import { stripVTControlCharacters } from 'node:util';
import MarkdownIt, { type Token } from 'markdown-it/browser';
import type { Source } from './skills.js';
import { words } from './words.js';

export type BlockKind = 'heading' | 'paragraph' | 'list' | 'table' | 'quote' | 'code' | 'other';

/** A top-level block of a source. `raw` is as written, while `markdown` depends on nothing else in its file. */
export type Block = { kind: BlockKind; depth: number; raw: string; markdown: string; plain: string; linkShare: number };

/** Where a top-level block stands in its text. `items` has the offset of each item of a list. */
type Span = { kind: BlockKind; start: number; end: number; items: number[]; tokens: [Token, ...Token[]] };

const ABSOLUTE_URL = /^(https?:|mailto:)/i;
const HTML_TAG = /^\s*<(!--|\/?(a|b|i|u|p|br|em|img|kbd|sub|sup|code|span|div|small|strong|details|summary)\b)/i;
/** CommonMark has no tables, so one arrives as a paragraph whose second line is a rule. */
const TABLE = /^.*\|.*\n[ |:]*-[ |:-]*(\n|$)/;
const KINDS: Record<string, BlockKind> = { p: 'paragraph', ul: 'list', ol: 'list', blockquote: 'quote', code: 'code' };

// Without these rules, the tokens keep line breaks, escapes and link definitions as they were written.
const parser = new MarkdownIt('commonmark').disable(['newline', 'text_join', 'strip_references']);
parser.normalizeLink = (url) => url.replaceAll(' ', '%20').replaceAll('(', '%28').replaceAll(')', '%29');

export function spansOf(text: string): Span[] {
  const lines = [0, ...[...text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length)];
  const spans: Span[] = [];
  for (const token of parser.parse(text, {})) {
    const [start = 0, next] = token.map?.map((line) => lines[line]) ?? [];
    if (token.level > 0 || token.nesting < 0) {
      spans.at(-1)?.tokens.push(token);
      if (token.level === 1 && token.type === 'list_item_open') spans.at(-1)?.items.push(start);
      continue;
    }
    const raw = text.slice(start, next).trimEnd();
    const kind = token.type === 'heading_open' ? 'heading' : (KINDS[token.tag] ?? 'other');
    const isTable = kind === 'paragraph' && TABLE.test(raw);
    spans.push({ kind: isTable ? 'table' : kind, start, end: start + raw.length, items: [], tokens: [token] });
  }
  return spans;
}

export function readBlocks(source: Source): Block[] {
  // Text that was pasted from a terminal has colour codes, and text from a web page has no-break spaces.
  const unix = stripVTControlCharacters(source.text)
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replace(/(?<=^ *(#{1,6}|[-*+>]|\d+\.))\u00a0/gm, ' ');
  const text = /\.te?xt$/i.test(source.path) ? fromPlainText(unix) : unix.replace(/^---\n\w[\s\S]*?\n---\n/, '');
  const lines = text.split('\n');
  return spansOf(text).map(({ kind, start, end, tokens }) => {
    const plain = tokens.map(plainText).join(' ').replace(/\s+/g, ' ').trim();
    let markdown = kind === 'code' ? fenced(tokens[0]) : portableBlock(tokens, lines);
    if (kind === 'paragraph') markdown = markdown.replace(/\\?[ \t]*\n\s*/g, ' ');
    if (kind === 'table')
      markdown = markdown.replace(/ {2,}(?=\|)|(?<=\|) {2,}/g, ' ').replace(/-{4,}(?=:? ?\|)/g, '---');
    const linkShare = words(tokens.map(linkText).join(' ')).length / Math.max(1, words(plain).length);
    const depth = kind === 'heading' ? Number(tokens[0].tag.slice(1)) : 0;
    return { kind, depth, raw: text.slice(start, end), markdown, plain, linkShare };
  });
}

/** In plain text an indent is not code, and a short line that stands alone without punctuation is a heading. */
function fromPlainText(text: string): string {
  return text
    .replace(/^[ \t]+/gm, '')
    .split(/\n{2,}/)
    .map((block) => (/^[\p{L}\p{N}][^\n]{1,58}[\p{L}\p{N}]$/u.test(block.trim()) ? `## ${block.trim()}` : block))
    .join('\n\n');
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
function portableBlock(tokens: Span['tokens'], all: readonly string[]): string {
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
