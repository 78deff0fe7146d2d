import { align } from '../../shared/merge/align.js';

/** Lines that a step replaced, from this line of the version before it. */
export type LineEdit = readonly [line: number, removed: readonly string[], added: readonly string[]];

/** How one version of a file became the next. */
export interface Step {
  /** When the next version took its place, in milliseconds since 1970. */
  readonly time: number;
  /** Whether a program saved it in this folder. Otherwise the sync wrote it, with others' changes. */
  readonly saved: boolean;
  readonly edits: readonly LineEdit[];
}

/** The texts that a file has had lately, any of which a program may still be working on. */
export interface Versions {
  readonly first: string;
  readonly steps: readonly Step[];
}

/** A version is forgotten this long after it was replaced. */
export const KEPT_MS = 24 * 3600_000;
const MAX_STEPS = 2000;
const MAX_CHARACTERS = 4_000_000;

export function editsBetween(before: string, after: string): LineEdit[] {
  const [old, now] = [before.split('\n'), after.split('\n')];
  return align(old, now).map(({ from, to, start, end }) => [from, old.slice(from, to), now.slice(start, end)]);
}

/** The text after the first `count` steps, which by default is the latest. */
export function textAfter({ first, steps }: Versions, count = steps.length): string {
  const lines = first.split('\n');
  for (const { edits } of steps.slice(0, count)) {
    for (const [line, removed, added] of edits.toReversed()) {
      const rest = lines.splice(line).slice(removed.length);
      for (const part of [added, rest]) for (const text of part) lines.push(text);
    }
  }
  return lines.join('\n');
}

/** Without the versions that were replaced before `time`. */
export function since(versions: Versions, time: number): Versions {
  const count = versions.steps.findLastIndex((step) => step.time < time) + 1;
  return count === 0 ? versions : { first: textAfter(versions, count), steps: versions.steps.slice(count) };
}

const sizeOf = ({ edits }: Step): number =>
  edits.reduce((sum, [, removed, added]) => sum + removed.join().length + added.join().length, 0);

/**
 * Keeps the versions within bounds, and gives the same object if they are. Too many steps are joined rather than
 * dropped: a save from a version that is missing must find an older base, as a newer one would make it delete.
 */
export function thinned(versions: Versions, now: number): Versions {
  const recent = since(versions, now - KEPT_MS);
  const { first, steps } = recent;
  const isLarge =
    steps.length > 8 && steps.reduce((sum, step) => sum + sizeOf(step), 0) > MAX_CHARACTERS + first.length * 4;
  if (steps.length <= MAX_STEPS && !isLarge) return recent;
  const joined = steps.slice(0, steps.length >> 1);
  const step = {
    time: joined.at(-1)?.time ?? now,
    saved: joined.every(({ saved }) => saved),
    edits: editsBetween(first, textAfter(recent, joined.length)),
  };
  return { first, steps: [step, ...steps.slice(joined.length)] };
}
