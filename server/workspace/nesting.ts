import { CoslateError } from '../../shared/protocol/errors.js';
import type { Limits } from '../../shared/protocol/limits.js';

/** Levels that a request, an awareness state or a stored form may wrap around a value. */
export const ENVELOPE_DEPTH = 8;

/** The index of the quote that closes the string opened at `start`, or the text's length. */
function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return json.length;
}

/**
 * Throws if JSON text nests deeper than any value in its envelope may. It does not parse: `JSON.parse` takes any
 * depth, at a cost in memory, and then `JSON.stringify` overflows the stack of whoever passes the result on.
 */
export function assertShallow(json: string, what: string, { valueDepth }: Limits): void {
  for (let at = 0, depth = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') at = endOfString(json, at);
    else if (character === ']' || character === '}') depth--;
    else if ((character === '[' || character === '{') && ++depth > valueDepth + ENVELOPE_DEPTH)
      throw new CoslateError(
        'too_large',
        `${what} is nested more than ${valueDepth} levels deep (valueDepth). Flatten it.`,
      );
  }
}
