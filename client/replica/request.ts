import { CoslateError } from '../../shared/protocol/errors.js';
import { conditionOf } from '../../shared/protocol/given-condition.js';
import { INPUT_LIMITS } from '../../shared/protocol/limits.js';
import type { Request } from '../../shared/protocol/messages.js';
import type { CallOptions } from '../../shared/protocol/operations/table.js';
import { type Runtime, randomId } from '../../shared/protocol/runtime.js';
import { assertJson } from '../../shared/state/json.js';
import { fenceOf } from '../../shared/workflow/claims.js';

/** The server applies its own limit. This one only keeps a runaway value from overflowing the stack. */
export const MAX_DEPTH = 1000;

/** A request for the socket or HTTP. The input is checked here, since JSON text would turn a NaN into null unnoticed. */
export function requestOf(
  runtime: Runtime,
  name: string,
  input: unknown = {},
  { claim, ifUnchanged, id = randomId(runtime) }: CallOptions = {},
): Request & { readonly id: string } {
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
