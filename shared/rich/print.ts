import type { Work } from '../base/slices.js';
import type { Range } from '../yjs/character-ids.js';
import type { Type } from '../yjs/types.js';
import { longestTicks, Output, printInline, type Setting } from './inline.js';
import {
  childrenOf,
  isBlank,
  isText,
  kindOf,
  MAX_DEPTH,
  nodeSpan,
  shownAttributes,
  spansOf,
  wordsIn,
} from './nodes.js';

/** A node that holds text, and where its content stands in the Markdown. */
export interface Leaf extends Range {
  readonly node: Type;
  readonly setting: Setting | 'code';
  readonly indent: string;
}

/** The Markdown of one top-level node. Its indexes count from its own start. */
export class Block extends Output {
  readonly leaves: Leaf[] = [];
  /** If it is a list, its items. */
  readonly items: (Range & { readonly node: Type })[] = [];

  constructor(readonly top: Type) {
    super();
  }
}

function printLeaf(out: Block, node: Type, setting: Leaf['setting']): void {
  const from = out.text.length;
  if (setting !== 'code') printInline(out, spansOf(node), setting);
  else {
    for (const span of spansOf(node)) {
      if (!span.text) out.node(span);
      for (const { 0: line, index } of span.text.matchAll(out.indent ? /[^\n]*\n?/g : /.+/gs)) {
        out.characters(span, index, line);
        if (line.endsWith('\n')) out.write(out.indent);
      }
    }
  }
  out.leaves.push({ from, to: out.text.length, node, setting, indent: out.indent });
}

/** Writes nodes behind a marker. In a list item, a list that may interrupt a paragraph follows it directly. */
function* printNested(out: Block, parent: Type, depth: number, marker = '', indent = ''): Work {
  const outer = out.indent;
  out.write(marker);
  out.indent += indent;
  const isItem = indent.startsWith(' ');
  const nodes = childrenOf(parent).filter((node, nth) => (isItem && nth === 0) || !isBlank(node));
  for (const [nth, node] of nodes.entries()) {
    const isList = ['bullets', 'tasks'].includes(kindOf(node) ?? '') || shownAttributes(node).start === 1;
    if (nth > 0) out.newLine(!(isItem && isList));
    yield* printNode(out, node, depth + 1);
  }
  out.indent = outer;
}

/** A cell is one line, whatever it holds. */
function printCell(out: Block, cell: Type, depth: number): void {
  for (const [nth, node] of (depth > MAX_DEPTH ? [] : childrenOf(cell)).entries()) {
    if (nth > 0) out.write('<br>');
    if (holdsText(node)) printLeaf(out, node, 'cell');
    else if (childrenOf(node).length > 0) printCell(out, node, depth + 1);
    else out.node(nodeSpan(node), true);
  }
}

function* printTable(out: Block, table: Type, depth: number): Work {
  const rows = childrenOf(table).map(childrenOf);
  const width = rows.reduce((most, { length }) => Math.max(most, length), 1);
  for (const [nth, cells] of rows.entries()) {
    if (nth > 0) out.newLine();
    for (const cell of cells) {
      out.write('| ');
      printCell(out, cell, depth);
      out.write(' ');
    }
    // A later row may be shorter than the head.
    out.write(nth > 0 ? '|' : `${'|  '.repeat(width - cells.length)}|\n${out.indent}${'| --- '.repeat(width)}|`);
    yield;
  }
}

const holdsText = (node: Type): boolean =>
  isText(node) || kindOf(node) === 'paragraph' || childrenOf(node).some(isText);

function* printNode(out: Block, node: Type, depth: number): Work {
  const kind = kindOf(node);
  const { level = 1, start, language } = shownAttributes(node);
  if (depth > MAX_DEPTH) out.write('…');
  else if (kind === 'heading') {
    out.write(`${'#'.repeat(level)} `);
    printLeaf(out, node, 'heading');
  } else if (kind === 'fence') {
    const fence = '`'.repeat(Math.max(3, longestTicks(wordsIn(node)) + 1));
    out.write(`${fence}${language}\n${out.indent}`);
    printLeaf(out, node, 'code');
    out.write(`\n${out.indent}${fence}`);
  } else if (holdsText(node)) printLeaf(out, node, 'block');
  else if (kind === 'rule') out.write('---');
  else if (kind === 'quote') yield* printNested(out, node, depth, '> ', '> ');
  else if (kind === 'table') yield* printTable(out, node, depth);
  else if (kind === 'bullets' || kind === 'numbers' || kind === 'tasks') {
    for (const [nth, item] of childrenOf(node).entries()) {
      if (nth > 0) out.newLine();
      const marker = start === undefined ? '- ' : `${start + nth}. `;
      const { checked } = shownAttributes(item);
      const box = checked === undefined ? '' : checked ? '[x] ' : '[ ] ';
      const from = out.text.length;
      yield* printNested(out, item, depth, marker + box, ' '.repeat(marker.length));
      if (depth === 0) out.items.push({ from, to: out.text.length, node: item });
    }
  } else if (childrenOf(node).length > 0) yield* printNested(out, node, depth);
  else out.node(nodeSpan(node));
  yield;
}

/** A top-level node as Markdown. An unknown node shows its text, and an empty paragraph nothing. */
export function* printBlock(node: Type): Work<Block> {
  const out = new Block(node);
  if (!isBlank(node)) yield* printNode(out, node, 0);
  return out;
}
