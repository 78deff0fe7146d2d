import { areRivals, joinAdditions } from './additions.js';
import { type Change, isRemoval, isRespacing } from './change.js';
import { rivalLabelsIn, rivalSeriesIn, strandedIn } from './misplaced.js';
import { dropRepeats } from './repeats.js';
import { isAddition, lands, type Part, type Side, type Site, writtenBy } from './sites.js';
import { keysOf, type Passage, textOf } from './versions.js';
import { mergeWithinUnit } from './within-unit.js';

/** Decides each site of a merge of prose, and keeps refusals together with what depends on them. */
export class Decisions {
  readonly #siteOf = new Map<Change, Site>();

  constructor(parts: readonly Part[]) {
    const sites = parts.flatMap((part) => part.sites);
    for (const site of sites) {
      for (const change of [...site.current.changes, ...site.proposed.changes]) this.#siteOf.set(change, site);
    }
    for (const site of sites) site.outcome = this.#decide(site);
    for (const part of parts) dropRepeats(part);
    this.#carry(sites.filter((site) => site.outcome === 'refused'));
    this.refuse([...rivalSeriesIn(parts), ...rivalLabelsIn(sites)]);
    this.refuse(sites.flatMap((site) => this.#doubledBy(site)));
    for (const part of parts) this.refuse([...strandedIn(part, 'current'), ...strandedIn(part, 'proposed')]);
  }

  /** Gives whether that took anything back. */
  refuse(sites: readonly (Site | undefined)[]): boolean {
    const refused = [...new Set(sites)].flatMap((site) => (site && lands(site) ? site : []));
    // The first of some neighbours stands for all, so that they make one conflict.
    for (const [nth, site] of refused.entries())
      site.outcome = refused[nth - 1]?.base.end === site.base.start ? 'carried' : 'refused';
    this.#carry(refused);
    return refused.length > 0;
  }

  #carry(sites: readonly Site[]): void {
    const refused = [...sites];
    for (const site of refused) {
      for (const change of site.proposed.changes.flatMap(({ carries }) => carries)) {
        const other = this.#siteOf.get(change);
        if (!other || !lands(other)) continue;
        other.outcome = 'carried';
        refused.push(other);
      }
    }
  }

  /** Where both sides moved a passage to one place but wrote it differently, keeping both would double it. */
  #doubledBy({ current, proposed }: Site): Site[] {
    const there = this.#destinations(proposed.changes);
    return [...this.#destinations(current.changes)].flatMap((site) =>
      site?.outcome === 'both' && there.has(site) ? site : [],
    );
  }

  #destinations(changes: readonly Change[]): Set<Site | undefined> {
    return new Set(changes.flatMap(({ movedTo }) => movedTo.map((target) => this.#siteOf.get(target))));
  }

  #decide(site: Site): Site['outcome'] {
    const { base, current, proposed } = site;
    const [mine = [], theirs = []] = [current, proposed].map(({ changes }) =>
      changes.filter((change) => !isRespacing(change)),
    );
    if (proposed.changes.length === 0) return 'current';
    if (current.changes.length === 0) return 'proposed';
    if (textOf(current) !== '' && textOf(current) === textOf(proposed)) return 'current';
    if (!isAddition(site) && theirs.length === 0) return 'current';
    if (!isAddition(site) && mine.length === 0) return 'proposed';

    const [here, there] = [this.#destinations(mine), this.#destinations(theirs)];
    if (here.size !== there.size || [...here].some((target) => !there.has(target))) return 'refused';
    if (!isAddition(site) && [...mine, ...theirs].every(isRemoval)) {
      site.both = [];
      return 'both';
    }
    // A heading that both added stands once, as it is written now.
    if (isAddition(site) && current.version.outline.levels.has(current.start)) return 'current';
    if (includes(current, proposed)) return 'current';
    if (includes(proposed, current)) return 'proposed';
    // Two additions to a text can stand together. Two first drafts are rival versions of the whole.
    if (!isAddition(site)) site.both = mergeWithinUnit(site);
    else if (base.version.keys.length > 0 && !areRivals(current, proposed)) {
      // What was written for this place stays with the text before it, ahead of what was only moved here.
      const [isMoved, isWantedMoved] = [mine, theirs].map((changes) => changes.some(({ receives }) => receives));
      site.both = isMoved && !isWantedMoved ? joinAdditions(proposed, current) : joinAdditions(current, proposed);
    }
    return site.both === undefined ? 'refused' : 'both';
  }
}

/** Whether `whole` has every sentence that `part` wrote, in order, and `part` did nothing else. */
function includes(whole: Passage, part: Site[Side]): boolean {
  if (part.changes.some(({ from, to, start, end }) => end - start < Math.max(1, to - from))) return false;
  const wanted = writtenBy(part).map((unit) => part.version.keys[unit]);
  let found = 0;
  for (const key of keysOf(whole)) if (key === wanted[found]) found++;
  return found === wanted.length;
}
