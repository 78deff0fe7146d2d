import { align } from './align.js';
import { diffText, type TextEdit } from './diff.js';
import { isFinished, type Segments, sentencesOf, standsAlone, startsLine } from './segments.js';
import { breaksIn, type Change, changesOf, isRemoval } from './sentence-changes.js';

/** Whole sentences as they were read, as they stay, and as the rewrite wanted them. Empty where a text has none. */
export interface TextConflict {
  base: string;
  current: string;
  proposed: string;
}

/** Some sentences of one text. */
interface Passage {
  text: Segments;
  start: number;
  end: number;
}

/** A stretch of the base that one side or both changed. Sites never overlap, so each is decided by itself. */
interface Site {
  base: Passage;
  current: Passage & { changes: Change[] };
  proposed: Passage & { changes: Change[] };
  /** `carried` is a refusal that follows from another site's. */
  outcome: 'current' | 'proposed' | 'both' | 'refused' | 'carried';
}

/**
 * Merges a rewrite of `base` into what the text has become since. The edits apply to `current`. Every sentence that
 * `current` added or changed stays, and every one that `proposed` added, changed or removed lands or is in a conflict.
 */
export function mergeText(
  base: string,
  current: string,
  proposed: string,
): { edits: TextEdit[]; conflicts: TextConflict[] } {
  if (proposed === base || proposed === current) return { edits: [], conflicts: [] };
  if (current === base) return { edits: diffText(current, proposed), conflicts: [] };

  const texts = { base: sentencesOf(base), current: sentencesOf(current), proposed: sentencesOf(proposed) };
  const sites = sitesOf(texts.base, texts.current, texts.proposed);
  const siteOf = new Map<Change, Site>();
  for (const site of sites) {
    for (const change of [...site.current.changes, ...site.proposed.changes]) siteOf.set(change, site);
  }
  sites.forEach((site, i) => {
    site.outcome = withoutRepeats(site, decide(site, siteOf), [sites[i - 1], sites[i + 1]]);
  });
  const refused = sites.filter((site) => site.outcome === 'refused');
  for (const site of refused) {
    for (const change of site.proposed.changes.flatMap(({ carries }) => carries)) {
      const other = siteOf.get(change);
      if (other?.outcome !== 'proposed' && other?.outcome !== 'both') continue;
      other.outcome = 'carried';
      refused.push(other);
    }
  }

  const edge = (gap: (text: Segments) => string) =>
    gap(texts.current) === gap(texts.base) ? gap(texts.proposed) : gap(texts.current);
  const head = edge((text) => (text.items.length > 0 ? text.gap(0) : ''));
  const tail = edge((text) => text.gap(text.items.length));
  const merged = head + assemble(texts.base, sites) + tail;
  const untouched = sites.length > 0 && refused.length === sites.length;
  return { edits: untouched ? [] : diffText(current, merged), conflicts: conflictsOf(sites) };
}

function sitesOf(base: Segments, current: Segments, proposed: Segments): Site[] {
  const all = [
    ...changesOf(base, current).map((change) => ({ change, side: 'current' as const })),
    ...changesOf(base, proposed).map((change) => ({ change, side: 'proposed' as const })),
  ].sort((a, b) => a.change.from - b.change.from || a.change.to - b.change.to);
  const sites: Site[] = [];
  const shift = { current: 0, proposed: 0 };
  for (const { change, side } of all) {
    let site = sites.at(-1);
    if (!site || (change.from >= site.base.end && change.to > site.base.start)) {
      site = {
        base: { text: base, start: change.from, end: change.to },
        current: { text: current, start: change.from + shift.current, end: 0, changes: [] },
        proposed: { text: proposed, start: change.from + shift.proposed, end: 0, changes: [] },
        outcome: 'current',
      };
      sites.push(site);
    }
    site[side].changes.push(change);
    shift[side] = change.end - change.to;
    site.base.end = Math.max(site.base.end, change.to);
    site.current.end = site.base.end + shift.current;
    site.proposed.end = site.base.end + shift.proposed;
  }
  return sites;
}

function decide({ base, current, proposed }: Site, siteOf: ReadonlyMap<Change, Site>): Site['outcome'] {
  if (proposed.changes.length === 0) return 'current';
  if (current.changes.length === 0) return 'proposed';

  const destinations = ({ changes }: Site['current']) =>
    changes.flatMap(({ movedTo }) => movedTo.map((target) => siteOf.get(target)?.base.start)).join();
  if (destinations(current) !== destinations(proposed)) return 'refused';
  if (textOf(current) !== '' && textOf(current) === textOf(proposed)) return 'current';
  if ([...current.changes, ...proposed.changes].every(isRemoval)) return 'both';
  if (includes(current, proposed)) return 'current';
  if (includes(proposed, current)) return 'proposed';
  // Two additions to a text can stand together. Two first drafts are rival versions of the whole.
  return base.start === base.end && base.text.items.length > 0 ? 'both' : 'refused';
}

/** Whether `whole` has every sentence that `part` wrote, in order, and `part` did nothing else. */
function includes(whole: Passage, part: Site['current']): boolean {
  if (part.changes.some(({ from, to, start, end }) => end - start < Math.max(1, to - from))) return false;
  const wanted = writtenBy(part);
  let found = 0;
  for (const sentence of itemsOf(whole)) if (sentence === wanted[found]) found++;
  return found === wanted.length;
}

/** Keeps a sentence that both sides wrote from landing twice when they are seen to have put it in adjacent sites. */
function withoutRepeats(site: Site, outcome: Site['outcome'], neighbours: (Site | undefined)[]): Site['outcome'] {
  if (outcome !== 'proposed' && outcome !== 'both') return outcome;
  const present = new Set<string>();
  for (const other of neighbours) {
    if (!other || (other.base.end !== site.base.start && other.base.start !== site.base.end)) continue;
    const agreed = new Set(itemsOf(other.proposed));
    for (const sentence of writtenBy(other.current)) if (!agreed.has(sentence)) present.add(sentence);
  }
  const written = writtenBy(site.proposed);
  if (!written.some((sentence) => present.has(sentence) && standsAlone(sentence))) return outcome;
  return site.base.start === site.base.end && written.every((sentence) => present.has(sentence))
    ? 'current'
    : 'refused';
}

/** The merged sentences, without the white space at the ends of the text. */
function assemble(base: Segments, sites: readonly Site[]): string {
  const parts: string[] = [];
  let last = '';
  // The gap that the text so far would like after it.
  let wanted: string | undefined;
  const write = (passage: Passage, original: string | undefined) => {
    const { text, start, end } = passage;
    const offered = innerGap(text, start);
    const first = start < end ? text.items[start] : undefined;
    if (first === undefined) {
      wanted = mergeGaps(original, wanted, offered);
      return;
    }
    if (last !== '') {
      const gaps = [mergeGaps(original, wanted, offered), offered, wanted];
      // Neighbours that one writer put together need no check.
      const gap = wanted === offered ? wanted : gaps.find((each) => each !== undefined && separates(last, each, first));
      parts.push(gap ?? (separates(last, ' ', first) ? ' ' : '\n'));
    }
    parts.push(textOf(passage));
    last = text.items[end - 1] ?? '';
    wanted = innerGap(text, end);
  };
  let position = 0;
  const keepUpTo = (end: number) => {
    if (position < end) write({ text: base, start: position, end }, innerGap(base, position));
  };
  for (const site of sites) {
    keepUpTo(site.base.start);
    for (const passage of passagesOf(site)) write(passage, innerGap(base, site.base.start));
    position = site.base.end;
  }
  keepUpTo(base.items.length);
  return parts.join('');
}

function passagesOf({ base, current, proposed, outcome }: Site): Passage[] {
  if (outcome === 'proposed') return [proposed];
  if (outcome !== 'both') return [current];
  if (base.start < base.end) return [{ ...current, end: current.start }];

  // Lines of code never count as shared: two new functions each need their closing brace.
  const keys = (passage: Passage, mark: string) =>
    itemsOf(passage).map((sentence) => (standsAlone(sentence) ? sentence : `\n${mark}`));
  const passages: Passage[] = [];
  const part = ({ text, start }: Passage, from: number, to: number) => ({ text, start: start + from, end: start + to });
  let done = 0;
  for (const block of align(keys(current, 'current'), keys(proposed, 'proposed'))) {
    if (done < block.from) passages.push(part(current, done, block.from));
    passages.push(...inOrder(part(current, block.from, block.to), part(proposed, block.start, block.end)));
    done = block.to;
  }
  if (current.start + done < current.end) passages.push(part(current, done, current.end - current.start));
  return passages.length > 0 ? passages : [current, proposed];
}

/** What continues a paragraph goes before what starts one, and a sentence still being typed stays last on its line. */
function inOrder(current: Passage, proposed: Passage): Passage[] {
  const distance = ({ text, start, end }: Passage) =>
    start > 0 ? breaksIn(text.gap(start)) : -breaksIn(text.gap(end));
  const typing = distance(current) === 0 && current.start > 0 && !isFinished(textOf(current));
  return typing || distance(proposed) < distance(current) ? [proposed, current] : [current, proposed];
}

function innerGap(text: Segments, index: number): string | undefined {
  return index > 0 && index < text.items.length ? text.gap(index) : undefined;
}

/** A changed gap wins over an unchanged one, and of two changed ones the wider break wins. */
function mergeGaps(original: string | undefined, a: string | undefined, b: string | undefined): string | undefined {
  if (a === undefined || b === undefined) return a ?? b;
  if (a === original || b === original) return a === original ? b : a;
  return breaksIn(b) > breaksIn(a) ? b : a;
}

function separates(left: string, gap: string, right: string): boolean {
  if (breaksIn(gap) > 0) return true;
  return isFinished(left) && !startsLine(right) && (gap !== '' || /[。！？]/.test(left.slice(-3)));
}

function conflictsOf(sites: readonly Site[]): TextConflict[] {
  const runs: { first: Site; last: Site }[] = [];
  for (const site of sites) {
    if (site.outcome !== 'refused' && site.outcome !== 'carried') continue;
    const run = runs.at(-1);
    const touches = run?.last.base.end === site.base.start && run.last.proposed.end === site.proposed.start;
    if (touches && (site.outcome === 'carried' || run.last.outcome === 'carried')) run.last = site;
    else runs.push({ first: site, last: site });
  }
  return runs.map(({ first, last }) => {
    const span = (side: 'base' | 'current' | 'proposed') => first[side].text.slice(first[side].start, last[side].end);
    const moved = first.current.changes[0]?.movedTo[0];
    return {
      base: span('base'),
      current: span('current') || (moved ? first.current.text.slice(moved.start, moved.end) : ''),
      proposed: span('proposed'),
    };
  });
}

function textOf({ text, start, end }: Passage): string {
  return text.slice(start, end);
}

function itemsOf({ text, start, end }: Passage): string[] {
  return text.items.slice(start, end);
}

function writtenBy({ text, changes }: Site['current']): string[] {
  return changes.flatMap(({ start, end }) => text.items.slice(start, end));
}
