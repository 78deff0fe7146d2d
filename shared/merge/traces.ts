import { setIfUndefined } from 'lib0/map';
import { type Outline, TOP } from './outline.js';
import { termsOf } from './segments.js';

/** Where the content of a heading, list item or function is found in another version of the text. */
export interface Trace {
  /** How many pairs of words stood in it and nowhere else. What it shares with others cannot tell it from them. */
  total: number;
  /** How many of those each unit of the other version encloses. */
  readonly found: Map<number, number>;
}

const SEVERAL = -2;

/** For each pair of adjacent words, the unit that directly encloses it. */
function ownersIn(outline: Outline): Map<string, number> {
  const owners = new Map<string, number>();
  outline.items.forEach((item, index) => {
    const owner = outline.parentOf(index);
    const terms = termsOf(item);
    for (let at = 0; at < Math.max(terms.length - 1, Math.min(terms.length, 1)); at++) {
      const pair = `${terms[at]} ${terms[at + 1] ?? ''}`;
      owners.set(pair, (owners.get(pair) ?? owner) === owner ? owner : SEVERAL);
    }
  });
  return owners;
}

/** The unit that holds most of a trace, and its share. */
export function likeliest(trace: Trace | undefined): { unit: number; share: number } {
  let best = { unit: TOP, share: 0 };
  for (const [unit, count] of trace?.found ?? []) {
    const share = count / (trace?.total ?? 1);
    if (share > best.share) best = { unit, share };
  }
  return best;
}

/** By unit of `base`. What a unit's children enclose counts for it too. */
export function tracesOf(base: Outline, side: Outline): Map<number, Trace> {
  const traces = new Map<number, Trace>();
  const count = (unit: number, total: number, place: number | undefined, found: number): void => {
    const trace = setIfUndefined(traces, unit, (): Trace => ({ total: 0, found: new Map() }));
    trace.total += total;
    if (place !== undefined && found > 0) trace.found.set(place, (trace.found.get(place) ?? 0) + found);
  };
  const places = ownersIn(side);
  for (const [pair, owner] of ownersIn(base)) {
    if (owner !== SEVERAL && places.get(pair) !== SEVERAL) count(owner, 1, places.get(pair), 1);
  }
  for (let unit = base.items.length - 1; unit >= 0; unit--) {
    const trace = traces.get(unit);
    if (!trace) continue;
    const place = likeliest(trace).unit;
    count(base.parentOf(unit), trace.total, side.parentOf(place), trace.found.get(place) ?? 0);
  }
  return traces;
}
