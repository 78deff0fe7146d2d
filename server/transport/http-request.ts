import type { HonoRequest } from 'hono';
import { conditionInHeader } from '../../shared/protocol/condition.js';
import { CoslateError, messageOf, quote } from '../../shared/protocol/errors.js';
import type { Limits } from '../../shared/protocol/limits.js';
import { type Request, requestSchema } from '../../shared/protocol/messages.js';
import { assertShallow } from '../workspace/nesting.js';

type BodyLimit = 'frameBytes' | 'adminBodyBytes';

/** An empty body is `{}`, whatever its type. */
export async function readJson(req: HonoRequest, limits: Limits, limit: BodyLimit): Promise<unknown> {
  const maxBytes = limits[limit];
  const tooLarge = (): CoslateError =>
    new CoslateError('too_large', `The request is larger than ${maxBytes} bytes (${limit}). Send it in parts.`);
  if (Number(req.header('content-length')) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of req.raw.body ?? []) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new CoslateError('malformed', `The request body was cut short: ${messageOf(error)}. Send it again.`);
  }
  if (size > maxBytes) throw tooLarge();
  if (size === 0) return {};
  assertPlainJson(req);
  try {
    const json = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
    assertShallow(json, 'The request', limits);
    return JSON.parse(json);
  } catch (error) {
    if (error instanceof CoslateError) throw error;
    throw new CoslateError('malformed', `The request body is not JSON in UTF-8: ${messageOf(error).toWellFormed()}.`);
  }
}

function assertPlainJson(req: HonoRequest): void {
  const [type = '', encoding = 'identity'] = [req.header('content-type'), req.header('content-encoding')];
  const charset = /;\s*charset="?([^";\s]*)/i.exec(type)?.[1] ?? 'utf-8';
  if (!/^application\/json\s*(;|$)/i.test(type) || !/^utf-?8$/i.test(charset)) {
    throw new CoslateError(
      'unsupported_type',
      `The body's content type is ${type ? quote(type) : 'missing'}. Send UTF-8 with "Content-Type: application/json".`,
    );
  }
  if (encoding.toLowerCase() !== 'identity')
    throw new CoslateError('unsupported_type', `The body is encoded as ${quote(encoding)}. Send it uncompressed.`);
}

/** The operation that an HTTP request asks for. */
export async function readRequest(req: HonoRequest, limits: Limits, limit: BodyLimit): Promise<Request> {
  const [parameter] = Object.keys(req.query());
  // Ignoring `?partition=private/me` would put a private write in `shared`.
  if (parameter !== undefined)
    throw new CoslateError('invalid_input', `Put ${quote(parameter)} in the JSON body. The URL takes no parameters.`);
  const input = await readJson(req, limits, limit);
  return { name: req.param('operation') ?? '', input, ...termsOf(req) };
}

const termsSchema = requestSchema.omit({ name: true, input: true });

/** What makes a request take effect once, or only while a claim or a reading holds. */
export type Terms = Omit<Request, 'name' | 'input'>;

export function termsOf(req: HonoRequest): Terms {
  const claim = req.header('coslate-claim');
  if (claim !== undefined && !/^[1-9]\d{0,14}$/.test(claim))
    throw new CoslateError('invalid_input', 'The Coslate-Claim header must be the fencing number of a claim.');
  const terms = termsSchema.safeParse({
    id: req.header('idempotency-key'),
    claim: claim && Number(claim),
    ifUnchanged: conditionInHeader(req.header('coslate-if-unchanged')),
  });
  if (terms.success) return terms.data;
  throw new CoslateError('invalid_input', 'The Idempotency-Key must have 1 to 255 characters.');
}
