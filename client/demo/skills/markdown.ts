import { stripVTControlCharacters } from 'node:util';
import type { Nodes, RootContent } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import type { Source } from './skills.js';
import { words } from './words.js';

export type BlockKind = 'heading' | 'paragraph' | 'list' | 'table' | 'quote' | 'code' | 'other';

/** A top-level block of a source. `raw` is as written, while `markdown` depends on nothing else in its file. */
export type Block = { kind: BlockKind; depth: number; raw: string; markdown: string; plain: string; linkShare: number };

const ABSOLUTE_URL = /^(https?:|mailto:)/i;
const HTML_TAG = /^<(!--|\/?(a|b|i|u|p|br|em|img|kbd|sub|sup|code|span|div|small|strong|details|summary)\b)/i;

export function span(node: Nodes): [start: number, end: number] {
  return [node.position?.start.offset ?? 0, node.position?.end.offset ?? 0];
}

/** CommonMark has no tables, so one arrives as a paragraph whose second line is a rule. */
export function kindOf(node: RootContent, raw: string): BlockKind {
  if (node.type === 'paragraph') return /^.*\|.*\n[ |:]*-[ |:-]*(\n|$)/.test(raw) ? 'table' : 'paragraph';
  if (node.type === 'blockquote') return 'quote';
  return node.type === 'heading' || node.type === 'list' || node.type === 'code' ? node.type : 'other';
}

export function readBlocks(source: Source): Block[] {
  // Text that was pasted from a terminal has colour codes, and text from a web page has no-break spaces.
  const unix = stripVTControlCharacters(source.text)
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replace(/(?<=^ *(#{1,6}|[-*+>]|\d+\.))\u00a0/gm, ' ');
  const text = /\.te?xt$/i.test(source.path) ? fromPlainText(unix) : unix.replace(/^---\n\w[\s\S]*?\n---\n/, '');
  const nodes = fromMarkdown(text).children;
  const urls = new Map(nodes.flatMap((node) => (node.type === 'definition' ? [[node.identifier, node.url]] : [])));
  return nodes.map((node) => {
    const raw = text.slice(...span(node));
    const kind = kindOf(node, raw);
    const plain = plainText(node).replace(/\s+/g, ' ').trim();
    let markdown = portable(node, text, urls).trim();
    if (kind === 'paragraph') markdown = markdown.replace(/\\?[ \t]*\n\s*/g, ' ');
    if (kind === 'table')
      markdown = markdown.replace(/ {2,}(?=\|)|(?<=\|) {2,}/g, ' ').replace(/-{4,}(?=:? ?\|)/g, '---');
    const linkShare = words(linkText(node)).length / Math.max(1, words(plain).length);
    return { kind, depth: node.type === 'heading' ? node.depth : 0, raw, markdown, plain, linkShare };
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

function plainText(node: Nodes): string {
  if (node.type === 'html') return '';
  if (node.type === 'break') return ' ';
  if ('value' in node) return node.value;
  if (!('children' in node)) return '';
  const isContainer = ['root', 'list', 'listItem', 'blockquote'].includes(node.type);
  return node.children.map(plainText).join(isContainer ? ' ' : '');
}

function linkText(node: Nodes): string {
  if (node.type === 'link' || node.type === 'linkReference') return plainText(node);
  return 'children' in node ? node.children.map(linkText).join(' ') : '';
}

/** The node as written, with references resolved, and without images, HTML and links that only work in its folder. */
function portable(node: Nodes, text: string, urls: ReadonlyMap<string, string>): string {
  const [start, end] = span(node);
  const raw = text.slice(start, end);
  if (node.type === 'image' || node.type === 'imageReference') return '';
  if (node.type === 'html') return HTML_TAG.test(raw) ? (/^<br/i.test(raw) ? ' ' : '') : raw.replaceAll('<', '\\<');
  if (node.type === 'text') return raw.replace(/\[\^[^\]]+\]:?| ?⇗/g, '');
  if (node.type === 'code' && node.position?.start.column === 1) {
    const fence = '`'.repeat(Math.max(3, ...(node.value.match(/`+/g) ?? []).map((run) => run.length + 1)));
    return `${fence}${node.lang ?? ''}\n${node.value.trimEnd()}\n${fence}`;
  }
  if (node.type === 'link' || node.type === 'linkReference') {
    const url = node.type === 'link' ? node.url : (urls.get(node.identifier) ?? '');
    const label = node.children.map((child) => portable(child, text, urls)).join('');
    if (label === '' || !ABSOLUTE_URL.test(url)) return label;
    return `[${label}](${url.replaceAll(' ', '%20').replaceAll('(', '%28').replaceAll(')', '%29')})`;
  }
  if (!('children' in node)) return raw;
  let result = '';
  let cursor = start;
  for (const child of node.children) {
    const [from, to] = span(child);
    result += text.slice(cursor, from) + portable(child, text, urls);
    cursor = to;
  }
  return result + text.slice(cursor, end);
}
