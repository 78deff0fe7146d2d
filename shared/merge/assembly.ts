import type { Range } from '../yjs/character-ids.js';
import { isEntry } from './additions.js';
import type { Placed } from './placement.js';
import { changedOne, eachSide, type Section } from './sections.js';
import { breaksIn, isFinished, startsLine } from './segments.js';
import { isRefused, type Part, type Site } from './sites.js';
import { type Passage, type Sides, textOf, type Version } from './versions.js';

/** Writes out merged prose as its sites are decided, and notes where everything went. */
export class Assembly {
  text = '';
  readonly units: (Placed & { readonly site: Site | undefined })[] = [];
  readonly spans = new Map<Site | Section, Range>();
  #last: Passage | undefined;
  /** The white space that the text so far would like after it. */
  #wanted: string | undefined;

  constructor(versions: Sides<Version>, parts: readonly Part[]) {
    const all = parts.flatMap((part) => part.sites);
    // A rewrite of which nothing lands does not change the white space at the text's ends either.
    const proposed = all.length > 0 && all.every(isRefused) ? versions.base : versions.proposed;
    const edge = (gap: (version: Version) => string): string =>
      changedOne({ base: gap(versions.base), current: gap(versions.current), proposed: gap(proposed) }) ?? '';
    this.text = edge(({ outline }) => (outline.items.length > 0 ? outline.gap(0) : ''));
    let sectionStart = 0;
    for (const { base, section, first, sites } of parts) {
      if (first) sectionStart = this.units.length;
      let done = base.start;
      const keepUpTo = (end: number): void => {
        if (done < end) this.#write({ ...base, start: done, end }, section, innerGap(base.version, done));
      };
      for (const site of sites) {
        keepUpTo(site.base.start);
        const start = this.units.length;
        const original = innerGap(base.version, site.base.start);
        const { outcome, both, current, proposed } = site;
        if (outcome !== 'both') this.#write(outcome === 'proposed' ? proposed : current, section, original, site);
        else if (typeof both === 'string') this.#write(current, section, original, site, both);
        else
          for (const passage of both?.length ? both : [{ ...current, end: current.start }])
            this.#write(passage, section, original, site);
        this.spans.set(site, this.#spanFrom(start));
        done = site.base.end;
      }
      keepUpTo(base.end);
      this.spans.set(section, this.#spanFrom(sectionStart));
    }
    this.text += edge(({ outline }) => outline.gap(outline.items.length));
  }

  #spanFrom(unit: number): Range {
    return { from: this.units[unit]?.offset ?? this.text.length, to: this.text.length };
  }

  #write(passage: Passage, section: Section, original: string | undefined, site?: Site, text = textOf(passage)): void {
    const { version, start, end } = passage;
    const { outline } = version;
    const offered = innerGap(version, start);
    if (start >= end) {
      this.#wanted = mergeGaps(original, this.#wanted, offered);
      return;
    }
    if (this.#last)
      this.text += outline.levels.has(start)
        ? gapBefore(section, this.#last, passage)
        : ((site && this.units.at(-1)?.site === site ? gapInNewList(this.#last, passage) : undefined) ??
          this.#gap(this.#last, passage, original, offered));
    const shift = this.text.length - outline.startOf(start);
    for (let unit = start; unit < end; unit++)
      this.units.push({ version, unit, offset: shift + outline.startOf(unit), site });
    this.text += text;
    this.#last = passage;
    this.#wanted = innerGap(version, end);
  }

  #gap(last: Passage, next: Passage, original: string | undefined, offered: string | undefined): string {
    const wanted = this.#wanted;
    // Neighbours that one writer put together need no check.
    if (wanted !== undefined && wanted === offered && (breaksIn(wanted) > 0 || !isEntry(last.version, last.end - 1))) {
      if (breaksIn(wanted) > 0 || follows(last, next)) return wanted;
    }
    const [left, right] = [last.version.outline, next.version.outline];
    const kinds = [left.kinds[last.end - 1], right.kinds[next.start]];
    // An empty line would end a table, and loosen a list.
    const tight = kinds[0] === kinds[1] && isEntry(next.version, next.start) && offered === '\n' ? offered : undefined;
    const ownLines = kinds.some((kind) => kind !== 'text' && kind !== 'item');
    const separates = (gap: string | undefined): boolean =>
      gap !== undefined &&
      (breaksIn(gap) > 0 ||
        (!ownLines && separatesInLine(left.items[last.end - 1] ?? '', gap, right.items[next.start] ?? '')));
    return [tight, mergeGaps(original, wanted, offered), offered, wanted, ' '].find(separates) ?? '\n';
  }
}

/** The item at the top of a list that a unit is, or is in. */
function itemAround({ outline }: Version, unit: number): number | undefined {
  let item: number | undefined;
  for (let at = unit; at >= 0; at = outline.parentOf(at)) if (outline.kinds[at] === 'item') item = at;
  return item;
}

/**
 * Where both sides began a list at one place, the white space between the two. The empty line before each belongs to
 * what is above the list, so the joined list is loose only if a writer's own items are.
 */
function gapInNewList(last: Passage, next: Passage): string | undefined {
  const [left, right] = [last.version.outline, next.version.outline];
  const item = itemAround(last.version, last.end - 1);
  if (item === undefined || right.kinds[next.start] !== 'item' || last.version === next.version) return undefined;
  const markerOf = (text = ''): string | undefined => /^\s*\d*(\S)/.exec(text)?.[1];
  if (itemAround(next.version, next.start - 1) !== undefined) return undefined;
  if (markerOf(left.items[item]) !== markerOf(right.items[next.start])) return undefined;
  if (itemAround(last.version, item - 1) !== undefined) return left.gap(item);
  const second = right.endOf(next.start);
  return right.kinds[second] === 'item' ? right.gap(second) : right.gap(next.start).replace(/^\s*?(\r?\n)\s*$/, '$1');
}

/** Whether some writer had these two units side by side. */
function follows(last: Passage, next: Passage): boolean {
  const [left, right] = [last.version.outline.items, next.version.outline.items];
  return left[last.end] === right[next.start] || right[next.start - 1] === left[last.end - 1];
}

/** The white space before a unit, unless it is at an end of its text or section. */
function innerGap({ outline }: Version, unit: number): string | undefined {
  return unit > 0 && unit < outline.items.length && !outline.levels.has(unit) ? outline.gap(unit) : undefined;
}

/** The white space before a heading. One that was first in a text takes what came after its section. */
function gapBefore({ passages }: Section, last: Passage, heading: Passage): string {
  const gaps = eachSide(passages, ({ version: { outline }, start, end }) =>
    start > 0 ? outline.gap(start) : end < outline.items.length ? outline.gap(end) : undefined,
  );
  const gap = changedOne(gaps) ?? '\n\n';
  // Only a heading that begins with its marks can follow a paragraph directly.
  return breaksIn(gap) > 1 || /^ *[#<=]/.test(textOf(heading)) || follows(last, heading) ? gap : '\n\n';
}

/** A changed gap wins over an unchanged one, and of two changed ones the wider break wins. */
function mergeGaps(original: string | undefined, a: string | undefined, b: string | undefined): string | undefined {
  if (a === undefined || b === undefined) return a ?? b;
  if (a === original || b === original) return a === original ? b : a;
  return breaksIn(b) > breaksIn(a) ? b : a;
}

function separatesInLine(left: string, gap: string, right: string): boolean {
  return isFinished(left) && !startsLine(right) && (gap !== '' || /[。！？]/.test(left.slice(-3)));
}
