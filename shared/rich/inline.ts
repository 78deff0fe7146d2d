import type { Range, Run } from '../yjs/character-ids.js';
import type { Formats } from '../yjs/type-content.js';
import type { Type } from '../yjs/types.js';
import { attribute, kindNamed, kindOf, MARKS, nameOf, plain, type Span, wordsIn } from './nodes.js';

/** Markdown that stands for characters of the fragment, one for one, or all of which stands for one `node`. */
export type Shown = Run & { readonly node?: Type };

/** The Markdown of one top-level node as it is written. Whatever is in no run is syntax. */
export class Output {
  text = '';
  /** What each further line begins with. */
  indent = '';
  readonly runs: Shown[] = [];
  /** The two delimiters of each mark. */
  readonly pairs: (readonly [Range, Range])[] = [];

  write(text: string): Range {
    const from = this.text.length;
    this.text += text;
    return { from, to: this.text.length };
  }

  newLine(blank = false): void {
    this.write(`${blank ? `\n${this.indent.trimEnd()}` : ''}\n${this.indent}`);
  }

  /** Writes a part of a span. */
  characters({ client, clock }: Span, offset: number, text: string): void {
    const { from, to } = this.write(text);
    if (text) this.runs.push({ from, to, client, clock: clock + offset });
  }

  node({ holder: node, client, clock }: Span, inOneLine = false): void {
    const text = kindOf(node) !== 'break' ? labelOf(node) : inOneLine ? '<br>' : `\\\n${this.indent}`;
    const { from, to } = this.write(text);
    this.runs.push({ from, to, client, clock, node });
  }
}

const oneLine = (text: string): string => text.replace(/[\n\r]/g, ' ');

function target(address: string, title: string): string {
  // An embedded picture would fill a prompt.
  const url = oneLine(address).replace(/^(data:[^,]{0,60},).*/s, '$1…');
  const quoted = title && ` "${oneLine(title).replace(/["\\]/g, '\\$&')}"`;
  return `](${/[\s()<>\\]/.test(url) ? `<${url.replace(/[<>\\]/g, '\\$&')}>` : url}${quoted})`;
}

function labelOf(node: Type): string {
  const first = (...keys: string[]): string => oneLine(keys.map((key) => attribute(node, key)).find(Boolean) ?? '');
  if (kindOf(node) === 'image')
    return `![${first('alt').replace(/[[\]\\]/g, '\\$&')}${target(first('src'), first('title'))}`;
  if (/mention/i.test(nameOf(node))) return (first('mentionSuggestionChar') || '@') + first('label', 'name', 'id');
  return oneLine(wordsIn(node)) || first('label', 'text', 'latex') || `[${oneLine(nameOf(node))}]`;
}

const CODE = '`';
const DELIMITERS = { bold: '**', italic: '*', strike: '~~', code: CODE };

/** The marks that Markdown shows, each as the text that closes it. Code comes last. */
function closersOf(formats: Formats): string[] {
  if (formats.size === 0) return [];
  const values = new Map([...formats].map(([key, value]) => [kindNamed(key), Object(value)]));
  return MARKS.filter((mark) => values.has(mark)).map((mark) =>
    mark === 'link' ? target(plain(values.get(mark).href), plain(values.get(mark).title)) : DELIMITERS[mark],
  );
}

const isLink = (closer: string): boolean => closer.startsWith(']');

/** Neighbouring spans that look the same, or one node. */
interface Segment {
  readonly spans: Span[];
  readonly closers: readonly string[];
  text: string;
}

function segmentsOf(spans: readonly Span[]): Segment[] {
  const segments: Segment[] = [];
  for (const span of spans) {
    const [last, closers] = [segments.at(-1), closersOf(span.formats)];
    if (last?.text && span.text && last.closers.join() === closers.join()) {
      last.spans.push(span);
      last.text += oneLine(span.text);
    } else segments.push({ spans: [span], closers, text: oneLine(span.text) });
  }
  return segments;
}

/** Only what would be read as syntax is escaped, so that most prose reads as it was typed. */
const SYNTAX =
  /\\(?![\p{L}\p{N}])|`|(?<! )\*|\*(?! )|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|~(?=~|$)|(?<=~|^)~|\](?=\()|<(?=br\b|[^\s<>]{1,99}[:@])|&(?=#?\w{1,32};)/gu;
/** It ends before the character that would begin a block. */
const BLOCK_START = /^ *(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+*](?: |$)|-[- ]*$|\[[ xX]\] ))/;

/** Where a line of text stands. A cell and a heading cannot go on in another line. */
export type Setting = 'block' | 'heading' | 'cell';

export const longestTicks = (text: string): number =>
  (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);

/** How far ahead it looks for the mark that lasts longest, which is opened first. */
const LOOKAHEAD = 16;

/** Writes text with its marks. White space at the edge of a mark stands outside the delimiters, as Markdown demands. */
export function printInline(out: Output, spans: readonly Span[], setting: Setting): void {
  const segments = segmentsOf(spans);
  const open: { closer: string; opening: Range }[] = [];
  const closeAllBut = (kept: readonly string[]): void => {
    const first = open.findIndex(({ closer }) => !kept.includes(closer));
    for (const { closer, opening } of first < 0 ? [] : open.splice(first).reverse())
      out.pairs.push([opening, out.write(closer)]);
  };
  const isSpace = ({ text, closers }: Segment): boolean => text !== '' && !text.trim() && !closers.includes(CODE);
  let startsLine = setting === 'block';
  for (const [nth, segment] of segments.entries()) {
    const { text, closers, spans: parts } = segment;
    const ahead = segments.slice(nth + 1, nth + LOOKAHEAD);
    const isCode = closers.includes(CODE);
    const escaped = new Set(isCode ? [] : Array.from(text.matchAll(SYNTAX), ({ index }) => index));
    const also = (pattern: RegExp): void => {
      for (const { index } of text.matchAll(pattern)) escaped.add(index);
    };
    if (!isCode && closers.some(isLink)) also(/[[\]]/g);
    else if (!isCode && ahead[0]?.closers.some(isLink)) also(/!$/g);
    if (setting === 'cell') also(/\|/g);
    if (startsLine && closers.length === 0) escaped.add(BLOCK_START.exec(text)?.[0].length ?? -1);
    let [part, start, done] = [0, 0, 0];
    const writeTo = (end: number): void => {
      for (let span = parts[part]; span && done < end; span = parts[part]) {
        const limit = Math.min(end, start + span.text.length);
        let stop = escaped.size > 0 ? done + 1 : limit;
        while (stop < limit && !escaped.has(stop)) stop++;
        if (escaped.has(done)) out.write('\\');
        out.characters(span, done - start, text.slice(done, stop));
        done = stop;
        if (done === start + span.text.length) [part, start] = [part + 1, done];
      }
    };
    if (!text) for (const span of parts) out.node(span, setting !== 'block');
    else if (!isSpace(segment)) {
      if (!isCode) writeTo(text.length - text.trimStart().length);
      const life = (closer: string): number => [...ahead, undefined].findIndex((one) => !one?.closers.includes(closer));
      const fresh = closers.filter((closer) => closer !== CODE && !open.some((one) => one.closer === closer));
      for (const closer of fresh.sort((a, b) => life(b) - life(a)))
        open.push({ closer, opening: out.write(isLink(closer) ? '[' : closer) });
      const ticks = isCode ? CODE.repeat(longestTicks(text) + 1) : '';
      const pad = isCode && (/^`|`$/.test(text) || /^ .* $/.test(text)) ? ' ' : '';
      const opening = out.write(ticks + pad);
      writeTo(isCode ? text.length : text.trimEnd().length);
      if (isCode) out.pairs.push([opening, out.write(pad + ticks)]);
      const next = ahead.findIndex((one) => !isSpace(one));
      closeAllBut(
        closers.filter((one) => next >= 0 && ahead.slice(0, next + 1).every((to) => to.closers.includes(one))),
      );
    }
    writeTo(text.length);
    startsLine = setting === 'block' && parts.some(({ holder }) => kindOf(holder) === 'break');
  }
}
