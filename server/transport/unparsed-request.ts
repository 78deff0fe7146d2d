import { CoslateError } from '../../shared/base/errors.js';
import { countValues, nameAt, outline } from '../../shared/base/json-text.js';
import { INPUT_LIMITS, type Limits } from '../../shared/base/limits.js';
import { inSlices } from '../../shared/base/slices.js';
import { type Answer, parseRequestMessage, type Request } from '../../shared/protocol/messages.js';
import type { OperationTable } from '../../shared/protocol/operations/table.js';
import { ENVELOPE_KEYS, SMALL_REQUEST, screen } from '../dispatch/screening.js';
import type { Credential } from '../engine/admission/access.js';
import type { Workspace } from '../engine/workspace.js';

/** Outside a string, quotes are not escaped, so this is found only where it is a key and its value. */
const REQUEST = /"type"\s*:\s*"request"/;
/** Any number that parsing could change has one of these. */
const SUSPECT_NUMBER = /(?<![.\d])\d{16}|\d\.\d{16,}[eE]|[eE]-\d{3}/;

/** Of the requests in one frame, this much is parsed as it arrives. The rest waits for its place in the loop. */
const PARSED_AT_ONCE = 16 * SMALL_REQUEST;
/** An awareness entry is four JSON values, and so at most is a partition in a `hello`. A message has a few more. */
const VALUES_PER_ENTRY = 4;

/**
 * Gives the test of one frame's messages, which says whether one is a request that must be screened before it is parsed.
 * It throws if the other messages hold more values than those of any replica do.
 */
export function screeningFor(frame: Uint8Array, { teams }: Limits): (json: string) => boolean {
  const most = VALUES_PER_ENTRY * (2 * INPUT_LIMITS.frameMessages + teams);
  let [parsed, values] = [0, 0];
  return (json) => {
    const suspect = json.length > SMALL_REQUEST || parsed > PARSED_AT_ONCE || SUSPECT_NUMBER.test(json);
    if (suspect && REQUEST.test(json)) return true;
    parsed += json.length;
    if (frame.length > most && !REQUEST.test(json)) values += countValues(json, most - values);
    if (values > most) throw new Error(`its messages hold over ${most} JSON values, beside requests (frameMessages)`);
    return false;
  };
}

/** Screens such a message in the workspace's loop, and gives the request or its refusal. */
export async function screenRequest(
  operations: OperationTable,
  workspace: Workspace,
  credential: Credential,
  json: string,
): Promise<{ readonly seq: number } & ({ readonly request: Request } | { readonly refusal: Answer })> {
  const { runtime } = workspace.environment;
  const shape = await inSlices(runtime, outline(json, ENVELOPE_KEYS));
  const [seqAt, fields] = [shape.root?.children?.get('seq'), shape.root?.children?.get('request')?.children];
  const seq = seqAt && Number(json.slice(seqAt.start, seqAt.end));
  if (seq === undefined || !Number.isSafeInteger(seq))
    throw new CoslateError('malformed', 'Cannot read the frame: a request has no seq.');
  const [name, id] = [nameAt(json, fields?.get('name')), nameAt(json, fields?.get('id'))];
  try {
    await screen(operations, workspace, credential, { json, name, id, input: fields?.get('input') }, shape);
  } catch (error) {
    if (!(error instanceof CoslateError) || error.retryable) throw error;
    return { seq, refusal: { error: error.toJSON() } };
  }
  return inSlices(runtime, parseRequestMessage(json));
}
