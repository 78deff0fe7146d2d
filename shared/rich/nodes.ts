import * as Y from 'yjs';
import type { CharacterId } from '../yjs/character-ids.js';
import { childOf, elementsOf, type Formats, NO_FORMATS, withMark } from '../yjs/type-content.js';
import { enclosingItem, firstItem, type Type } from '../yjs/types.js';

// A ProseMirror document in Yjs: each node is a Y.XmlElement, and each stretch of text a Y.XmlText with marks as formats.

/** What each node and mark that Markdown can show is called in Tiptap, and in ProseMirror's own schemas. */
export const NAMES = {
  paragraph: ['paragraph', 'paragraph'],
  heading: ['heading', 'heading'],
  quote: ['blockquote', 'blockquote'],
  fence: ['codeBlock', 'code_block'],
  rule: ['horizontalRule', 'horizontal_rule'],
  bullets: ['bulletList', 'bullet_list'],
  numbers: ['orderedList', 'ordered_list'],
  item: ['listItem', 'list_item'],
  tasks: ['taskList', 'task_list'],
  task: ['taskItem', 'task_item'],
  table: ['table', 'table'],
  row: ['tableRow', 'table_row'],
  cell: ['tableCell', 'table_cell'],
  header: ['tableHeader', 'table_header'],
  image: ['image', 'image'],
  break: ['hardBreak', 'hard_break'],
  link: ['link', 'link'],
  bold: ['bold', 'strong'],
  italic: ['italic', 'em'],
  strike: ['strike', 'strikethrough'],
  code: ['code', 'code'],
} as const;

/** The name that each family's binding gives a fragment by default. */
export const DEFAULT_NAMES = ['default', 'prosemirror'];

export type Kind = keyof typeof NAMES;
export const MARKS = ['link', 'bold', 'italic', 'strike', 'code'] as const;
export type Mark = (typeof MARKS)[number];

// The entries are those of `NAMES`.
const KINDS = new Map<string, Kind>(
  Object.entries(NAMES).flatMap(([kind, names]) => names.map((name) => [name, kind as Kind] as const)),
);

/** A mark that may overlap itself has a hash after its name. */
export const kindNamed = (name: string): Kind | undefined => KINDS.get(name.replace(/--[\w+/=]{8}$/, ''));

export const nameOf = (node: object): string => (node instanceof Y.XmlElement ? node.nodeName : '');
export const kindOf = (node: object): Kind | undefined => KINDS.get(nameOf(node));
export const isText = (node: object): boolean => node instanceof Y.XmlText;
export const childrenOf = (node: Type): Type[] => elementsOf(node).flatMap((item) => childOf(item) ?? []);

/** An attribute as a string. Any Yjs client may write one, so what is no plain value counts as empty. */
export function attribute(node: object, key: string): string {
  return plain(node instanceof Y.XmlElement ? node.getAttribute(key) : undefined);
}

export const plain = (value: unknown): string => (typeof value === 'object' ? '' : String(value ?? ''));

/** Characters with one set of formats and ids that count up, or a node inside a line, which has no `text`. */
export interface Span extends CharacterId {
  readonly text: string;
  readonly formats: Formats;
  /** The Y.XmlText that holds the characters, or the node. */
  readonly holder: Type;
  /** Where the characters begin in their Y.XmlText. */
  readonly index: number;
}

export function nodeSpan(holder: Type): Span {
  const { client = 0, clock = 0 } = enclosingItem(holder)?.id ?? {};
  return { text: '', formats: NO_FORMATS, holder, index: 0, client, clock };
}

/** The content of a node that holds text. */
export function spansOf(node: Type): Span[] {
  const spans: Span[] = [];
  for (const holder of isText(node) ? [node] : childrenOf(node)) {
    if (!isText(holder)) {
      spans.push(nodeSpan(holder));
      continue;
    }
    let [formats, index] = [NO_FORMATS, 0];
    for (let item = firstItem(holder); item; item = item.right) {
      const { content, id } = item;
      if (item.deleted) continue;
      if (content instanceof Y.ContentFormat) formats = withMark(formats, content);
      if (content instanceof Y.ContentString)
        spans.push({ text: content.str, formats, holder, index, client: id.client, clock: id.clock });
      if (item.countable) index += item.length;
    }
  }
  return spans;
}

/** An empty paragraph, which Markdown cannot show. */
export const isBlank = (node: Type): boolean =>
  (isText(node) || kindOf(node) === 'paragraph') &&
  spansOf(node).every(({ text, holder }) => isText(holder) && !text.trim());

/** Nodes are not read below this depth, since any client can nest them deeper than calls can go. */
export const MAX_DEPTH = 64;

/** All the characters in a node. */
export const wordsIn = (node: Type, depth = 0): string =>
  depth > MAX_DEPTH
    ? ''
    : spansOf(node)
        .map(({ text, holder }) => text || wordsIn(holder, depth + 1))
        .join('');

/** The attributes that Markdown shows of a node, as numbers, strings and booleans. */
export function shownAttributes(node: Type): { level?: number; start?: number; language?: string; checked?: boolean } {
  const kind = kindOf(node);
  const number = (text: string, least: number, most: number): number =>
    Math.min(most, Math.max(least, Number.parseInt(text || '1', 10) || 0));
  if (kind === 'heading') return { level: number(attribute(node, 'level'), 1, 6) };
  if (kind === 'numbers') return { start: number(attribute(node, 'start') || attribute(node, 'order'), 0, 1e8) };
  if (kind === 'fence')
    return { language: (attribute(node, 'language') || attribute(node, 'params')).replace(/[\s`].*/s, '') };
  return kind === 'task' ? { checked: attribute(node, 'checked') === 'true' } : {};
}
