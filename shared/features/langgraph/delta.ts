import { fromBase64, toBase64 } from 'lib0/buffer';
import { firstWhere } from '../../base/arrays.js';
import { mapping, type Work } from '../../base/slices.js';

/** A stretch of the base. */
export type Copy = readonly [start: number, length: number];

/** Some bytes, as new bytes and stretches of a base, in their order. */
export type Delta = readonly (Uint8Array | Copy)[];

/** A delta in JSON, where new bytes are base64. */
type SentDelta = readonly (string | Copy)[];

/** Bytes with the native search and comparison of Node's `Buffer`. */
interface Searchable extends Uint8Array {
  indexOf(sought: Uint8Array | number, from?: number): number;
  compare(other: Uint8Array, otherStart: number, otherEnd: number, start: number, end: number): number;
  subarray(start?: number, end?: number): Searchable;
}

/** The shortest stretch that is looked for in the base. */
const PROBE = 96;
/** After this many searches of the whole base have failed, only the next `NEAR` bytes of it are searched. */
const MISSES = 48;
const NEAR = 16 * 1024;
/** Saving one byte is worth searching so many. */
const GAIN = 32;

const isNew = (part: Delta[number]): part is Uint8Array => part instanceof Uint8Array;
const lengthOf = (part: Delta[number]): number => (isNew(part) ? part.length : part[1]);

export const sizeOf = (delta: Delta): number => delta.reduce((sum, part) => sum + lengthOf(part), 0);

export const newBytesIn = (delta: Delta): number => sizeOf(delta.filter(isNew));

/** How much of its base a delta needs. */
export const reachOf = (delta: Delta): number =>
  delta.reduce((most, part) => (isNew(part) ? most : Math.max(most, part[0] + part[1])), 0);

/** How far from `at` and `from` the two agree. */
function agreeing(bytes: Searchable, at: number, base: Searchable, from: number): number {
  const most = Math.min(bytes.length - at, base.length - from);
  let length = 0;
  for (let step = 2 ** 16; step >= 1; step /= 4) {
    while (
      length + step <= most &&
      bytes.compare(base, from + length, from + length + step, at + length, at + length + step) === 0
    )
      length += step;
  }
  return length;
}

/**
 * Finds what `bytes` shares with `base`, whatever their format. It probes ever more thinly while it finds nothing, and
 * widens each find both ways, so a long value with a small change costs a few native searches and comparisons.
 */
export function* diff(base: Searchable, bytes: Searchable): Work<Delta> {
  const delta: Delta[number][] = [];
  let [done, reached, misses] = [0, 0, 0];
  for (let at = 0; at + PROBE <= bytes.length; yield) {
    const probe = bytes.subarray(at, at + PROBE);
    let from = base.subarray(0, reached + NEAR).indexOf(probe, reached);
    // The first probe after a find covers the change itself, and a short rest cannot repay a long search.
    const worthIt = at > done && (bytes.length - done) * GAIN > base.length;
    if (from < 0 && worthIt && misses < MISSES) {
      from = base.indexOf(probe);
      if (from < 0) misses++;
    }
    if (from < 0) {
      at += Math.max(PROBE, (at - done) >> 1);
      continue;
    }
    const end = at + agreeing(bytes, at, base, from);
    for (; at > done && from > 0 && bytes[at - 1] === base[from - 1]; at--) from--;
    if (at > done) delta.push(bytes.subarray(done, at));
    delta.push([from, end - at]);
    reached = from + end - at;
    at = done = end;
  }
  if (done < bytes.length) delta.push(bytes.subarray(done));
  return delta;
}

/** One delta that does what `earlier` and then `later` do. */
function* join(earlier: Delta, later: Delta): Work<Delta> {
  const ends: number[] = [];
  for (const part of earlier) ends.push((ends.at(-1) ?? 0) + lengthOf(part));
  const joined: Delta[number][] = [];
  for (const part of later) {
    if (isNew(part)) {
      joined.push(part);
      continue;
    }
    const [start, end] = [part[0], part[0] + part[1]];
    let index = firstWhere(ends, (partEnd) => partEnd > start);
    for (let source = earlier[index]; source && (ends[index - 1] ?? 0) < end; source = earlier[++index]) {
      const offset = ends[index - 1] ?? 0;
      const [from, to] = [Math.max(0, start - offset), Math.min(lengthOf(source), end - offset)];
      joined.push(isNew(source) ? source.subarray(from, to) : [source[0] + from, to - from]);
    }
    yield;
  }
  return joined;
}

/** One delta that does what all do in turn. Joining halves keeps a chain of n appends from costing n². */
export function* compose(chain: readonly Delta[]): Work<Delta> {
  if (chain.length <= 1) return chain[0] ?? [];
  const middle = chain.length >>> 1;
  return yield* join(yield* compose(chain.slice(0, middle)), yield* compose(chain.slice(middle)));
}

export function apply(delta: Delta, base: Uint8Array = new Uint8Array()): Uint8Array {
  const bytes = new Uint8Array(sizeOf(delta));
  let at = 0;
  for (const part of delta) {
    bytes.set(isNew(part) ? part : base.subarray(part[0], part[0] + part[1]), at);
    at += lengthOf(part);
  }
  return bytes;
}

/** New bytes that follow one another become one string. */
export function toSent(delta: Delta): Work<SentDelta> {
  const runs: (Uint8Array[] | { copy: Copy })[] = [];
  for (const part of delta) {
    const last = runs.at(-1);
    if (isNew(part) && Array.isArray(last)) last.push(part);
    else runs.push(isNew(part) ? [part] : { copy: part });
  }
  return mapping(runs, (run) => (Array.isArray(run) ? toBase64(apply(run)) : run.copy));
}

export const fromSent = (sent: SentDelta): Work<Delta> =>
  mapping(sent, (part) => (typeof part === 'string' ? fromBase64(part) : part));
