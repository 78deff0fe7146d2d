import MarkdownIt, { type Token } from 'markdown-it/browser';
import { CoslateError } from '../base/errors.js';
import { type Kind, MAX_DEPTH, type Mark } from './nodes.js';

export type Attributes = Record<string, string | number | boolean>;
export type Marks = { [M in Mark]?: Attributes };

/** Characters with their marks, or a new node inside a line. */
export interface Piece {
  text: string;
  marks: Marks;
  node?: { kind: 'break' | 'image'; attributes: Attributes };
}

export interface Parsed {
  kind: Kind;
  attributes: Attributes;
  children: Parsed[];
  /** Only a node that holds text has these. */
  pieces?: Piece[];
  /** Whether its text has a delimiter without a partner, which was taken as characters. */
  stray?: boolean;
}

/** Stands for a node inside a line. Unicode sets it aside for a program's own use. */
export const NODE = '\uFDD0';

export const refusal = (reason: string): CoslateError =>
  new CoslateError('invalid_input', `Nothing was changed, because this is rich text and ${reason}`);

const DELIMITER = /\*+|_+|~{2,}|<br ?\/?>/y;
const WORD = /[\p{L}\p{N}]/u;

/**
 * An editor can put a mark on any characters, but CommonMark cannot read `**a:**b` or overlapping marks. So a run of
 * delimiters here only switches marks on or off.
 */
function createParser(): InstanceType<typeof MarkdownIt> {
  const parser = new MarkdownIt('commonmark', { html: false, maxNesting: 2 * MAX_DEPTH });
  parser.enable('table').disable(['code', 'reference', 'emphasis']);
  parser.normalizeLink = (url) => url;
  parser.normalizeLinkText = (text) => text;
  parser.inline.ruler.before('link', 'delimiter', (state, silent) => {
    DELIMITER.lastIndex = state.pos;
    const run = DELIMITER.exec(state.src)?.[0];
    if (!run || silent) return false;
    const [before, after] = [state.src[state.pos - 1] ?? ' ', state.src[state.pos + run.length] ?? ' '];
    const touches = (inner: string, outer: string): boolean =>
      /\S/.test(inner) && !(run[0] === '_' && WORD.test(outer));
    const token = state.push(run[0] === '<' ? 'hardbreak' : 'delimiter', '', 0);
    token.content = run;
    token.info = (touches(after, before) ? '(' : '') + (touches(before, after) ? ')' : '');
    state.pos += run.length;
    return true;
  });
  return parser;
}

/** What a run of each length switches. Four and five stars close two marks and open one of them again. */
const SWITCHES: readonly (readonly Mark[])[] = [[], ['italic'], ['bold'], ['bold', 'italic'], ['bold'], ['italic']];

const switchesOf = ({ content }: Token): readonly Mark[] =>
  content[0] !== '~' ? (SWITCHES[content.length] ?? []) : content.length === 2 ? ['strike'] : [];

function piecesOf(tokens: readonly Token[]): { pieces: Piece[]; stray: boolean } {
  const paired = new Map<Token, Mark[]>();
  const open = new Map<string, Token>();
  for (const token of tokens.filter(({ type }) => type === 'delimiter')) {
    for (const mark of switchesOf(token)) {
      const key = token.content[0] + mark;
      const opener = open.get(key);
      if (opener && token.info.includes(')')) {
        for (const end of [opener, token]) paired.set(end, [...(paired.get(end) ?? []), mark]);
        open.delete(key);
      } else if (token.info.includes('(')) open.set(key, token);
    }
  }
  const pieces: Piece[] = [];
  let [marks, stray]: [Marks, boolean] = [{}, false];
  const switchTo = (mark: Mark, value: Attributes | undefined): void => {
    const { [mark]: _, ...others } = marks;
    marks = value ? { ...others, [mark]: value } : others;
  };
  for (const token of tokens) {
    const { type, content } = token;
    const attributes: Attributes = Object.fromEntries(token.attrs ?? []);
    if (type === 'link_open' || type === 'link_close') switchTo('link', type === 'link_open' ? attributes : undefined);
    else if (type === 'code_inline') pieces.push({ text: content, marks: { ...marks, code: {} } });
    else if (type === 'hardbreak') pieces.push({ text: NODE, marks: {}, node: { kind: 'break', attributes } });
    else if (type === 'image')
      pieces.push({ text: NODE, marks: {}, node: { kind: 'image', attributes: { ...attributes, alt: content } } });
    else if (paired.has(token))
      for (const mark of paired.get(token) ?? []) switchTo(mark, marks[mark] ? undefined : {});
    else {
      stray ||= type === 'delimiter' && token.info !== '' && content[0] !== '_';
      pieces.push({ text: type === 'softbreak' ? ' ' : content, marks });
    }
  }
  return { pieces, stray };
}

let parser: ReturnType<typeof createParser> | undefined;

/** The content of one paragraph, with the white space at its ends. */
export function parseLine(markdown: string): { pieces: Piece[]; stray: boolean } {
  parser ??= createParser();
  return piecesOf(parser.parseInline(markdown, {})[0]?.children ?? []);
}

const KINDS: Readonly<Record<string, Kind>> = {
  paragraph_open: 'paragraph',
  heading_open: 'heading',
  blockquote_open: 'quote',
  bullet_list_open: 'bullets',
  ordered_list_open: 'numbers',
  list_item_open: 'item',
  table_open: 'table',
  tr_open: 'row',
  th_open: 'header',
  td_open: 'cell',
  fence: 'fence',
  hr: 'rule',
};

const paragraph = (content = {}): Parsed => ({
  kind: 'paragraph',
  attributes: {},
  children: [],
  pieces: [],
  ...content,
});

const BOX = /^\[([ xX])\](?: |$)/;

/** Gives a finished node the shape that editors' schemas demand. `boxes` are the items that begin with a check box. */
function finish(node: Parsed, boxes: ReadonlyMap<Parsed, string>): void {
  const { kind, children } = node;
  if (kind === 'item' ? children[0]?.kind !== 'paragraph' : kind === 'quote' && children.length === 0)
    children.unshift(paragraph());
  const isTasks = kind === 'bullets' && children.every((item) => boxes.has(item));
  if (isTasks) node.kind = 'tasks';
  for (const item of children) {
    const [box, first] = [boxes.get(item), item.children[0]?.pieces?.[0]];
    if (!isTasks || !box || !first) continue;
    Object.assign(item, { kind: 'task', attributes: { checked: box !== ' ' } });
    first.text = first.text.replace(BOX, '');
  }
}

/** Markdown as nodes. HTML in it is text. */
export function parseBlocks(markdown: string): Parsed[] {
  parser ??= createParser();
  const root = paragraph();
  const path = [root];
  const boxes = new Map<Parsed, string>();
  for (const token of parser.parse(markdown, {})) {
    const { type, content } = token;
    const [kind, parent = root, item] = [KINDS[type], path.at(-1), path.at(-2)];
    if (path.length > MAX_DEPTH) throw refusal('the Markdown is nested too deeply. Flatten it.');
    if (type === 'inline') {
      const line = piecesOf(token.children ?? []);
      if (parent.kind === 'cell' || parent.kind === 'header') parent.children.push(paragraph(line));
      else Object.assign(parent, line);
      const box = parent.kind === 'paragraph' && item?.children[0] === parent && BOX.exec(content)?.[1];
      if (item && box) boxes.set(item, box);
    } else if (kind) {
      const node: Parsed = { kind, attributes: {}, children: [] };
      if (kind === 'heading') node.attributes = { level: Number(token.tag[1]) };
      if (kind === 'numbers') node.attributes = { start: Number(token.attrGet('start') ?? 1) };
      if (kind === 'fence') {
        node.attributes = { language: token.info.trim().replace(/\s.*/, '') };
        node.pieces = [{ text: content.replace(/\n$/, ''), marks: {} }];
      }
      parent.children.push(node);
      if (token.nesting > 0) path.push(node);
    } else if (KINDS[type.replace('_close', '_open')]) finish(path.pop() ?? root, boxes);
  }
  return root.children;
}
