import { countsOf, groupBy } from '../base/arrays.js';
import { align, eachKept } from './align.js';
import { type Outline, TOP } from './outline.js';
import { cellsOf } from './prose-outline.js';
import { termsOf } from './segments.js';
import { likeliest, type Trace, tracesOf } from './traces.js';

/** The share of its own content by which something is known under a new title, or in a new place. */
const KNOWN_SHARE = 0.6;
/** The share that is enough if it also kept its place and much of its title. */
const IN_PLACE_SHARE = 0.2;
/** With this share of its content under another title and none under its own, nobody can say which it has become. */
const DISPUTED_SHARE = 0.8;
/** Titles are compared each with each only in a stretch of this many pairs. */
const MAX_PAIRS = 64;

type Key = (outline: Outline, unit: number) => string;

const titleKey: Key = (outline, unit) => `${outline.kinds[unit]} ${outline.titles[unit]}`;
const bodyOf: Key = (outline, unit) => outline.slice(unit + 1, outline.endOf(unit)).trim();
const wholeKey: Key = (outline, unit) => `${titleKey(outline, unit)}\n${bodyOf(outline, unit)}`;

/** Whether at least half of the shorter list is in the other. */
function overlap(a: readonly string[], b: readonly string[]): boolean {
  const others = new Set(b);
  return a.length > 0 && b.length > 0 && 2 * a.filter((one) => others.has(one)).length >= Math.min(a.length, b.length);
}

/**
 * For each unit of `side` that is one of `base`, perhaps renamed, that unit. Only a heading can change its parent and
 * stay itself. Where the evidence is unclear there is no counterpart, so that the doubt ends in a conflict.
 */
export function counterpartsIn(base: Outline, side: Outline): Map<number, number> {
  return new Matcher(base, side).run();
}

class Matcher {
  readonly #inBase = new Map<number, number>();
  readonly #inSide = new Map<number, number>();
  /** Those whose title and content point different ways. */
  readonly #disputed = { base: new Set<number>(), side: new Set<number>() };
  /** The headings whose title stands once in each text. */
  readonly #namesakes: Map<number, number>;
  readonly #hasNamesake: Set<number>;
  readonly #pending: [old: number, now: number][] = [];
  #traces: Map<number, Trace> | undefined;

  constructor(
    private readonly base: Outline,
    private readonly side: Outline,
  ) {
    this.#namesakes = this.#uniquePairs([...base.levels.keys()], [...side.levels.keys()], titleKey);
    this.#hasNamesake = new Set(this.#namesakes.values());
  }

  run(): Map<number, number> {
    const { base, side } = this;
    this.#pair(TOP, TOP);
    this.#descend();
    const free = (): [number[], number[]] => this.#free([...base.levels.keys()], [...side.levels.keys()]);
    const twins = this.#uniquePairs(...free(), wholeKey);
    const known = this.#knownByContent(...free());
    for (const old of base.levels.keys()) {
      if (this.#inSide.has(old)) continue;
      const now = known.get(old) ?? this.#movedTo(old, twins.get(old));
      if (now === undefined || this.#free([old], [now]).flat().length < 2) continue;
      this.#pair(old, now);
      this.#descend();
    }
    return this.#inBase;
  }

  /** Where a heading went, if its content is like that of others. */
  #movedTo(old: number, twin: number | undefined): number | undefined {
    const now = this.#namesakes.get(old) ?? twin;
    if (now === undefined) return undefined;
    const [from, to] = [this.#inSide.has(this.base.parentOf(old)), this.#inBase.has(this.side.parentOf(now))];
    if (!this.#namesakes.has(old)) return from && to ? now : undefined;
    // A heading above it that came or went leaves it where it was.
    return from !== to || this.#similarBodies(old, now) ? now : undefined;
  }

  #descend(): void {
    for (let next = this.#pending.pop(); next; next = this.#pending.pop()) {
      const [olds, nows] = [this.base.childrenOf(next[0]), this.side.childrenOf(next[1])];
      if (olds.length === 0 || nows.length === 0) continue;
      for (const [old, now] of this.#uniquePairs(olds, nows, titleKey)) {
        if (this.#isDisputed(old, now)) {
          this.#disputed.base.add(old);
          this.#disputed.side.add(now);
        } else this.#pair(old, now);
      }
      for (const [old, now] of this.#uniquePairs(...this.#free(olds, nows), wholeKey)) this.#pair(old, now);
      for (const [old, now] of this.#knownByContent(...this.#free(olds, nows))) this.#pair(old, now);
      this.#matchInPlace(olds, nows);
    }
  }

  #isDisputed(old: number, now: number): boolean {
    if (this.base.childrenOf(old).length === 0 || this.#similarBodies(old, now)) return false;
    const trace = this.#traceOf(old);
    const { unit, share } = likeliest(trace);
    return share >= DISPUTED_SHARE && !trace?.found.has(now) && !(unit > now && unit < this.side.endOf(now));
  }

  #knownByContent(olds: readonly number[], nows: readonly number[]): Map<number, number> {
    const candidates = new Set(nows.filter((now) => this.side.childrenOf(now).length > 0));
    const claims = new Map<number, number[]>();
    for (const old of candidates.size > 0 ? olds : []) {
      if (this.base.childrenOf(old).length === 0) continue;
      const { unit, share } = likeliest(this.#traceOf(old));
      if (share < KNOWN_SHARE || !candidates.has(unit) || !this.#alike(old, unit)) continue;
      if (!claims.get(unit)?.push(old)) claims.set(unit, [old]);
    }
    return new Map([...claims].flatMap(([now, [old, rival]]) => (old === undefined || rival ? [] : [[old, now]])));
  }

  /** Pairs what is left by its place between what has been paired. */
  #matchInPlace(olds: readonly number[], nows: readonly number[]): void {
    const { base, side } = this;
    const stretches = (key: Key, pairs: (old: number, now: number) => boolean): [number[], number[]][] => {
      if (this.#free(olds, nows).some((units) => units.length === 0)) return [];
      const blocks = align(
        olds.map((old) => (this.#inSide.has(old) ? `${old}` : key(base, old))),
        nows.map((now) => `${this.#inBase.get(now) ?? key(side, now)}`),
      );
      eachKept(blocks, olds.length, (i, j) => {
        const [[old], [now]] = this.#free(olds.slice(i, i + 1), nows.slice(j, j + 1));
        if (old !== undefined && now !== undefined && pairs(old, now)) this.#pair(old, now);
      });
      return blocks.map(({ from, to, start, end }) => this.#free(olds.slice(from, to), nows.slice(start, end)));
    };
    stretches(wholeKey, () => true);
    const rest = stretches(titleKey, (old, now) => this.#keepsContent(old, now));
    // What each new unit is like, so that one which merely took the place of a renamed and moved one is not taken for it.
    const traitsOf = (outline: Outline, unit: number): string[] => [
      `\n${bodyOf(outline, unit)}`,
      ...new Set(termsOf(outline.titles[unit] ?? '')),
    ];
    const countTraits = (units: readonly number[]) =>
      countsOf(units.flatMap((now) => (side.childrenOf(now).length > 0 ? traitsOf(side, now) : [])));
    const everywhere = countTraits(rest.flatMap(([, found]) => found));
    for (const [lost, found] of rest) {
      if (lost.length * found.length > MAX_PAIRS) continue;
      const here = countTraits(found);
      const mayBeElsewhere = (old: number): boolean =>
        base.childrenOf(old).length > 0 &&
        !this.#traceOf(old) &&
        traitsOf(base, old).some((trait) => (everywhere.get(trait) ?? 0) > (here.get(trait) ?? 0));
      if (found.length > 0 && !lost.some(mayBeElsewhere)) this.#matchRenamed(lost, found);
    }
  }

  #matchRenamed(lost: readonly number[], found: readonly number[]): void {
    const { base, side } = this;
    const encloses = (outline: Outline, unit: number) =>
      outline.kinds[unit] !== 'text' || outline.childrenOf(unit).length > 0;
    const olds = lost.filter((old) => encloses(base, old) && !this.#namesakes.has(old));
    const nows = found.filter((now) => encloses(side, now) && !this.#hasNamesake.has(now));
    const pairs = olds.flatMap((old) =>
      nows.flatMap((now) => {
        const body = bodyOf(base, old);
        const sole = olds.length === 1 && nows.length === 1 && (body !== '' || base.levels.has(old));
        const renamed =
          (sole && body === bodyOf(side, now)) ||
          (overlap(termsOf(base.titles[old] ?? ''), termsOf(side.titles[now] ?? '')) && this.#keepsContent(old, now));
        return renamed && this.#alike(old, now) ? { old, now } : [];
      }),
    );
    for (const { old, now } of pairs) {
      if (pairs.filter((other) => other.old === old || other.now === now).length === 1) this.#pair(old, now);
    }
  }

  #keepsContent(old: number, now: number): boolean {
    if (this.base.childrenOf(old).length === 0) return true;
    const trace = this.#traceOf(old);
    return trace ? (trace.found.get(now) ?? 0) >= IN_PLACE_SHARE * trace.total : this.#similarBodies(old, now);
  }

  #similarBodies(old: number, now: number): boolean {
    const titlesUnder = (of: Outline, unit: number): string[] => of.childrenOf(unit).map((one) => of.titles[one] ?? '');
    const [a, b] = [titlesUnder(this.base, old), titlesUnder(this.side, now)];
    return a.length + b.length === 0 || overlap(a, b);
  }

  /** A row fits a table only while its columns are as many, and in the same order. */
  #alike(old: number, now: number): boolean {
    const kind = this.base.kinds[old];
    if (kind !== this.side.kinds[now]) return false;
    if (kind !== 'table') return true;
    const [a = [], b = []] = [this.base.items[old], this.side.items[now]].map((row = '') =>
      cellsOf(row).map((cell) => cell.trim()),
    );
    const kept = new Set(b);
    return a.length === b.length && a.every((cell, column) => cell === b[column] || !kept.has(cell));
  }

  #traceOf(old: number): Trace | undefined {
    this.#traces ??= tracesOf(this.base, this.side);
    return this.#traces.get(old);
  }

  /** The units whose key stands once on each side. */
  #uniquePairs(olds: readonly number[], nows: readonly number[], key: Key): Map<number, number> {
    const pairs = new Map<number, number>();
    if (olds.length === 0 || nows.length === 0) return pairs;
    const groups = groupBy(nows, (now) => key(this.side, now));
    for (const [name, [old, second]] of groupBy(olds, (unit) => key(this.base, unit))) {
      const [now, other] = groups.get(name) ?? [];
      if (old !== undefined && now !== undefined && second === undefined && other === undefined) pairs.set(old, now);
    }
    return pairs;
  }

  #free(olds: readonly number[], nows: readonly number[]): [number[], number[]] {
    return [
      olds.filter((old) => !this.#inSide.has(old) && !this.#disputed.base.has(old)),
      nows.filter((now) => !this.#inBase.has(now) && !this.#disputed.side.has(now)),
    ];
  }

  #pair(old: number, now: number): void {
    if (this.#inSide.has(old) || this.#inBase.has(now)) return;
    this.#inSide.set(old, now);
    this.#inBase.set(now, old);
    this.#pending.push([old, now]);
  }
}
