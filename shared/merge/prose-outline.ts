import { solidBlocksOf } from './blocks.js';
import { indentOf, type Kind, MAX_DEPTH, Outline, TOP } from './outline.js';
import { breaksIn, sentencesOf } from './segments.js';

const QUOTES = /^(?:[ \t]{0,64}> ?){1,16}/;
const ITEM = /^[ \t]{0,64}(?:[-*+•]|\d{1,9}[.)])(?:[ \t]|$)/;
const INNER_HEADING = /^[ \t]{0,64}#{1,6}[ \t]/;
const ENDS_IN_COLON = /[:：][*_]{0,2}$/;

/** A unit that may still enclose later ones. */
interface Open {
  readonly index: number;
  readonly kind: Kind;
  /** How many quotations it is in, and how far it is indented within the innermost. */
  readonly quotes: number;
  readonly indent: number;
  /** How far its line is indented. */
  readonly lead: number;
  /** A heading in a quotation has all that follows it there; a line that ends in a colon, the list that follows. */
  readonly heads: 'all' | 'list' | undefined;
}

function encloses(outer: Open, inner: Open, breaks: number): boolean {
  if (outer.heads === 'all') {
    return inner.quotes >= outer.quotes && breaks < 2 && !(inner.heads === 'all' && inner.quotes === outer.quotes);
  }
  if (outer.kind === 'table') return inner.kind === 'row' && breaks < 2;
  if (outer.quotes !== inner.quotes) return outer.kind === 'item' && outer.quotes === 0 && inner.lead > outer.lead;
  if (outer.heads === 'list' && inner.kind === 'item' && inner.indent === outer.indent) return true;
  return outer.kind !== 'code' && outer.kind !== 'row' && inner.indent > outer.indent;
}

/** With `untitled`, the first heading counts as a plain line, which encloses nothing. */
export function proseOutline(text: string, untitled = false): Outline {
  const outline = new Outline(text);
  const headings: { index: number; level: number }[] = [];
  let open: Open[] = [];
  let done = 0;

  const add = (start: number, end: number, solid?: Kind): void => {
    const unit = text.slice(start, end);
    const breaks = breaksIn(text.slice(done, start));
    done = end;
    const quoted = QUOTES.exec(unit)?.[0] ?? '';
    const inner = unit.slice(quoted.length);
    const last = open.at(-1);
    const midLine = last !== undefined && breaks === 0;
    const kind = solid ?? (!midLine && ITEM.test(inner) ? 'item' : 'text');
    const introduces = kind === 'text' && ENDS_IN_COLON.test(unit.slice(-3));
    const next: Open = {
      index: outline.items.length,
      kind,
      quotes: midLine ? last.quotes : quoted.split('>').length - 1,
      indent: midLine ? last.indent : indentOf(inner),
      lead: midLine ? last.lead : indentOf(unit),
      heads: quoted && INNER_HEADING.test(inner) ? 'all' : introduces ? 'list' : undefined,
    };
    // The rest of an item's first paragraph, and an empty line in a quotation, close nothing and open nothing.
    const carriesOn =
      (last?.kind === 'item' && kind === 'text' && (midLine || (breaks < 2 && encloses(last, next, breaks)))) ||
      (inner === '' && next.quotes === last?.quotes);
    for (let top = last; top && !carriesOn && !encloses(top, next, breaks); top = open.at(-1)) open.pop();
    const parent = (inner === '' ? open.findLast(({ heads }) => heads === 'all') : open.at(-1)) ?? headings.at(-1);
    const title = kind === 'item' ? inner.replace(ITEM, '').trim() : undefined;
    outline.addUnit(start, end, kind, parent?.index ?? TOP, title);
    if (!carriesOn && open.length < MAX_DEPTH) open.push(next);
  };
  const addSentencesUpTo = (limit: number): void => {
    const from = done;
    const sentences = sentencesOf(text.slice(from, limit));
    for (let nth = 0; nth < sentences.items.length; nth++)
      add(from + sentences.startOf(nth), from + sentences.gapOf(nth + 1));
  };

  let plain = untitled;
  for (const block of solidBlocksOf(text)) {
    addSentencesUpTo(block.start);
    if (block.kind !== 'heading') {
      add(block.start, block.end, block.kind);
      continue;
    }
    const { start, end, level, title } = block;
    while ((headings.at(-1)?.level ?? 0) >= level) headings.pop();
    const index = outline.addUnit(start, end, plain ? 'text' : 'heading', headings.at(-1)?.index ?? TOP, title);
    if (!plain) {
      outline.levels.set(index, level);
      headings.push({ index, level });
    }
    [plain, open, done] = [false, [], end];
  }
  addSentencesUpTo(text.length);
  return outline;
}

/** A table row's cells, with the white space around each. */
export const cellsOf = (row: string): string[] => row.split(/(?<!\\)\|/);
