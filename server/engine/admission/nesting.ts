import { CoslateError } from '../../../shared/base/errors.js';
import { endOfString } from '../../../shared/base/json-text.js';
import type { Limits } from '../../../shared/base/limits.js';

/** Levels that a request, an awareness state or a stored form may wrap around a value. */
export const ENVELOPE_DEPTH = 8;

export const tooDeep = (what: string, { valueDepth }: Limits): CoslateError =>
  new CoslateError('too_large', `${what} is nested more than ${valueDepth} levels deep (valueDepth). Flatten it.`);

/**
 * Throws if JSON text nests deeper than any value in its envelope may. It does not parse: `JSON.parse` takes any
 * depth, at a cost in memory, and then `JSON.stringify` overflows the stack of whoever passes the result on.
 */
export function assertShallow(json: string, what: string, limits: Limits): void {
  for (let at = 0, depth = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') at = endOfString(json, at);
    else if (character === ']' || character === '}') depth--;
    else if ((character === '[' || character === '{') && ++depth > limits.valueDepth + ENVELOPE_DEPTH)
      throw tooDeep(what, limits);
  }
}
