import type { HonoRequest } from 'hono';
import { CoslateError, messageOf, quote } from '../../shared/base/errors.js';
import { type JsonOutline, outline } from '../../shared/base/json-text.js';
import { readJson } from '../../shared/base/large-json.js';
import { meantBy } from '../../shared/base/options.js';
import type { Runtime } from '../../shared/base/runtime.js';
import { inSlices } from '../../shared/base/slices.js';
import { conditionInHeader } from '../../shared/protocol/condition.js';
import { type Request, requestSchema } from '../../shared/protocol/messages.js';
import type { Environment } from '../base/runtime.js';
import { ENVELOPE_KEYS } from '../dispatch/screening.js';

type BodyLimit = 'frameBytes' | 'adminBodyBytes';

/** A request's body, read but not parsed. */
export interface Body {
  readonly json: string;
  readonly shape: JsonOutline;
}

const notJson = (error: unknown): CoslateError =>
  new CoslateError('malformed', `The request body is not JSON in UTF-8: ${messageOf(error).toWellFormed()}.`);

export async function* bodyOf(chunks: AsyncIterable<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  try {
    yield* chunks ?? [];
  } catch (error) {
    throw new CoslateError('malformed', `The request body was cut short: ${messageOf(error)}. Send it again.`);
  }
}

/** An empty body is `{}`, whatever its type. `count` is told of the bytes as they arrive. */
export async function readBody(
  req: HonoRequest,
  { limits, runtime }: Environment,
  limit: BodyLimit,
  count?: (bytes: number) => void,
): Promise<Body> {
  const maxBytes = limits[limit];
  const tooLarge = (): CoslateError =>
    new CoslateError('too_large', `The request is larger than ${maxBytes} bytes (${limit}). Send it in parts.`);
  if (Number(req.header('content-length')) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of bodyOf(req.raw.body)) {
    size += chunk.length;
    count?.(chunk.length);
    if (size > maxBytes) break;
    chunks.push(chunk);
  }
  if (size > maxBytes) throw tooLarge();
  if (size > 0) assertPlainJson(req);
  let json: string;
  try {
    json = size === 0 ? '{}' : new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    throw notJson(error);
  }
  return { json, shape: await inSlices(runtime, outline(json, ENVELOPE_KEYS)) };
}

/** Check the body's depth first. */
export function parseBody(runtime: Runtime, json: string): Promise<unknown> {
  return inSlices(runtime, readJson(json)).catch((error) => Promise.reject(notJson(error)));
}

function assertPlainJson(req: HonoRequest): void {
  const type = req.header('content-type') ?? '';
  const charset = /;\s*charset="?([^";\s]*)/i.exec(type)?.[1] ?? 'utf-8';
  if (!/^application\/json\s*(;|$)/i.test(type) || !/^utf-?8$/i.test(charset)) {
    throw new CoslateError(
      'unsupported_type',
      `The body's content type is ${type ? quote(type) : 'missing'}. Send UTF-8 with "Content-Type: application/json".`,
    );
  }
  assertUncompressed(req);
}

export function assertUncompressed(req: HonoRequest): void {
  const encoding = req.header('content-encoding') ?? 'identity';
  if (encoding.toLowerCase() !== 'identity')
    throw new CoslateError('unsupported_type', `The body is encoded as ${quote(encoding)}. Send it uncompressed.`);
}

/** What an HTTP request says outside its body. */
export function headOf(req: HonoRequest): Omit<Request, 'input'> {
  const [parameter] = Object.keys(req.query());
  // Ignoring `?partition=private/me` would put a private write in `shared`.
  if (parameter !== undefined)
    throw new CoslateError('invalid_input', `Put ${quote(parameter)} in the JSON body. The URL takes no parameters.`);
  return { name: req.param('operation') ?? '', ...termsOf(req) };
}

const termsSchema = requestSchema.omit({ name: true, input: true });

/** What makes a request take effect once, or only while a claim or a reading holds. */
export type Terms = Omit<Request, 'name' | 'input'>;

/** A slip in one of these would let a write through unguarded. */
const TERM_HEADERS = ['Coslate-Claim', 'Coslate-If-Unchanged'];

export function termsOf(req: HonoRequest): Terms {
  for (const header of Object.keys(req.header())) {
    const meant = /^(x-)?coslate/.test(header) ? meantBy(header, TERM_HEADERS) : undefined;
    if (meant && req.header(meant) === undefined)
      throw new CoslateError(
        'invalid_input',
        `There is no header ${quote(header)}, so nothing was done. Use ${meant}.`,
      );
  }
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
