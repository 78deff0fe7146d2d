import { type BlockKind, spansOf } from './markdown.js';
import type { Snippet } from './skills.js';
import { sentences, words } from './words.js';

/** A sentence, list item or table row. `start` and `end` are offsets in the draft as it was parsed. */
export type Piece = { text: string; start: number; end: number };

/** A block of a draft. A table's header is its `head`, which goes only when its last row does. */
export type Part = { kind: BlockKind | 'citation'; head: string; pieces: Piece[]; start: number; end: number };

export const CITATION_NEEDED = '*[citation needed]*';
export const NOTHING_FOUND = '*The sources say nothing about this.*';
const CITATION = /^\*Source: `.+`\*$/;

export function citation(source: string): string {
  return `*Source: \`${source}\`*`;
}

/** The passages whole, with a citation after each run that comes from one place. */
export function compose(snippets: readonly Snippet[]): string {
  if (snippets.length === 0) return NOTHING_FOUND;
  return snippets
    .flatMap(({ source, content }, i) => (snippets[i + 1]?.source === source ? content : [content, citation(source)]))
    .join('\n\n');
}

export function parseDraft(draft: string): Part[] {
  return spansOf(draft).map(({ start, end, items, ...span }) => {
    const raw = draft.slice(start, end);
    const kind = CITATION.test(raw) ? 'citation' : span.kind;
    let head = '';
    let texts = [raw];
    if (kind === 'paragraph') texts = sentences(raw);
    if (kind === 'table') {
      const lines = raw.split(/(?<=\n)/);
      head = lines.slice(0, 2).join('');
      texts = lines.slice(2);
    }
    if (kind === 'list') texts = items.map((from, i) => draft.slice(from, items[i + 1] ?? end));
    let cursor = start + head.length;
    const pieces = texts.map((text) => {
      cursor += text.length;
      return { text, start: cursor - text.length, end: cursor };
    });
    return { kind, head, pieces, start, end };
  });
}

export function textOf(part: Part): string {
  return part.pieces.length === 0 ? '' : (part.head + part.pieces.map((piece) => piece.text).join('')).trimEnd();
}

/** Leaves out emptied parts, and citations with nothing left to cite. */
export function renderDraft(parts: readonly Part[]): string {
  const filled = parts.filter((part) => textOf(part) !== '');
  return filled
    .filter((part, i) => part.kind !== 'citation' || (i > 0 && filled[i - 1]?.kind !== 'citation'))
    .map(textOf)
    .join('\n\n');
}

export function wordCount(part: Part): number {
  return words(textOf(part)).length;
}
