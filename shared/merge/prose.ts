import { indexesIn } from '../base/arrays.js';
import { Assembly } from './assembly.js';
import { conflictsOf } from './conflicts.js';
import { Decisions } from './decisions.js';
import { frontMatterOf } from './front-matter.js';
import { type Outcome, refusedWhole } from './outcome.js';
import { type Outline, TOP } from './outline.js';
import { straysIn } from './placement.js';
import { proseOutline } from './prose-outline.js';
import { type Arrangement, arrange } from './sections.js';
import { partsOf, type Site } from './sites.js';
import { parentIdOf, type Sides, sidesOf, type Version } from './versions.js';

/** How often changes that would stray are taken back before the whole rewrite is. */
const MAX_ROUNDS = 6;

/** Merges by sections, then blocks, then sentences. What conflicts stays as it is, and the rest lands. */
export function mergeProse(base: string, current: string, proposed: string): Outcome {
  const [was, mine, theirs] = [proseOutline(base), proseOutline(current), proseOutline(proposed)];
  const titles = new Set([mine, theirs].flatMap((side) => loneTitle(side, was) ?? loneTitle(was, side) ?? []));
  const untitled = (outline: Outline): Outline =>
    titles.has(outline.titles[firstHeadingOf(outline)] ?? '\n') ? proseOutline(outline.text, true) : outline;
  const versions = sidesOf(untitled(was), untitled(mine), untitled(theirs));
  const read = (text: string): Outline => untitled(proseOutline(text));
  for (const moving of [true, false]) {
    const arrangement = arrange(versions, moving);
    const outcome = arrangement && mergeAs(arrangement, versions, read);
    if (outcome) return outcome;
  }
  return refusedWhole(base, current, proposed);
}

const firstHeadingOf = ({ levels }: Outline): number => levels.keys().next().value ?? -1;

/** The heading above all of a text, if another version has none. It names the text, so adding or removing it moves nothing. */
function loneTitle(titled: Outline, other: Outline): string | undefined {
  const at = firstHeadingOf(titled);
  const [level = 0, title] = [titled.levels.get(at), titled.titles[at]];
  const first = frontMatterOf(titled.text) ? 1 : 0;
  if (at !== first || titled.endOf(at) < titled.items.length) return undefined;
  if ([...other.levels].some(([unit, depth]) => depth <= level || other.titles[unit] === title)) return undefined;
  // A heading that only changed its level and wording is no such title.
  const kept = new Set(other.childrenOf(TOP).map((unit) => other.items[unit]));
  return titled.childrenOf(at).some((unit) => kept.has(titled.items[unit])) ? title : undefined;
}

/** Gives nothing if no refusal of single changes keeps all the others where they were made. */
function mergeAs(arrangement: Arrangement, versions: Sides<Version>, read: typeof proseOutline): Outcome | undefined {
  const parts = partsOf(versions, arrangement.sections);
  const sites = parts.flatMap((part) => part.sites);
  const decisions = new Decisions(parts);
  const sections = new Map(arrangement.sections.map((section) => [section.id, section]));
  const allows = (heading: number, parent: number): boolean => {
    const section = sections.get(heading);
    const present = section?.passages.current;
    return parent === section?.parent || (!!present && parent === parentIdOf(present.version, present.start));
  };
  /** By id, the site at which a unit of the present text may be removed. */
  const homes = new Map<number | undefined, Site>();
  for (const site of sites)
    for (const unit of indexesIn(site.current.start, site.current.end)) homes.set(versions.current.ids[unit], site);

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const assembly = new Assembly(versions, parts);
    const strays = straysIn(read(assembly.text), assembly.units, allows);
    if (strays.length === 0) return { text: assembly.text, conflicts: conflictsOf(sites, arrangement, assembly) };
    const standing = new Set(assembly.units.map(({ version, unit }) => version.ids[unit]));
    const causes = strays.map(({ placed, expected, found }) => {
      if (placed.version === versions.proposed) return placed.site;
      return standing.has(expected) || !homes.has(expected) ? found?.site : homes.get(expected);
    });
    const suspects = strays.flatMap(({ placed, expected, found }) => [placed.site, found?.site, homes.get(expected)]);
    if (!decisions.refuse(causes) && !decisions.refuse(suspects)) return undefined;
  }
  return undefined;
}
