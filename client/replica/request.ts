import { CoslateError } from '../../shared/base/errors.js';
import { assertJson } from '../../shared/base/json.js';
import { INPUT_LIMITS } from '../../shared/base/limits.js';
import { assertSpelling } from '../../shared/base/options.js';
import { type Runtime, randomId } from '../../shared/base/runtime.js';
import { conditionOf } from '../../shared/protocol/given-condition.js';
import type { Request } from '../../shared/protocol/messages.js';
import type { CallOptions } from '../../shared/protocol/operations/table.js';
import { fenceOf } from '../../shared/state/holdings.js';

/** The server applies its own limit. This one only keeps a runaway value from overflowing the stack. */
export const MAX_DEPTH = 1000;

/** The options that hold a write back. A slip in one would let it through. */
const GUARDS = ['claim', 'ifUnchanged', 'ifLength', 'id'];

/** A request for the socket or HTTP. The input is checked here, since JSON text would turn a NaN into null unnoticed. */
export function requestOf(
  runtime: Runtime,
  name: string,
  input: unknown = {},
  options: CallOptions = {},
): Request & { readonly id: string } {
  assertSpelling(name.replace(/.*\//, ''), options, GUARDS);
  const { claim, ifUnchanged, id = randomId(runtime) } = options;
  const { requestIdLength } = INPUT_LIMITS;
  if (typeof id !== 'string' || id.length < 1 || id.length > requestIdLength || !id.isWellFormed()) {
    throw new CoslateError(
      'invalid_input',
      `An operation's id must be a string of 1 to ${requestIdLength} characters.`,
    );
  }
  assertJson(input, 'input', MAX_DEPTH);
  return { id, name, input, claim: fenceOf(claim), ifUnchanged: conditionOf(ifUnchanged) };
}
