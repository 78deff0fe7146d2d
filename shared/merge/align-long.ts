import { mapping, offThread, type Work } from '../base/slices.js';
import { align, type Block, numberIn } from './align.js';

/** `align` on items that were numbered, which cross to another thread far faster than strings. */
export const alignNumbered = (before: Uint32Array, after: Uint32Array): Block[] =>
  align(Array.from(before, String), Array.from(after, String));

/** `align` for sequences of any length. */
export function* alignLong(before: readonly string[], after: readonly string[]): Work<Block[]> {
  const numbers = new Map<string, number>();
  const numberOf = (item: string): number => numberIn(numbers, item);
  const old = new Uint32Array(yield* mapping(before, numberOf));
  const now = new Uint32Array(yield* mapping(after, numberOf));
  return yield* offThread(4 * (old.length + now.length), alignNumbered, old, now);
}
