import { timingSafeEqual } from 'node:crypto';
import { Hono, type Context as HttpContext } from 'hono';
import { conditionInHeader } from '../../shared/protocol/condition.js';
import { CoslateError, ERRORS, messageOf } from '../../shared/protocol/errors.js';
import { type Answer, type Request, requestSchema } from '../../shared/protocol/messages.js';
import { ADMIN, checkName } from '../../shared/protocol/names.js';
import { reportable } from '../failure.js';
import { answerRequest, executeOnRegistry } from '../operations/execute.js';
import { VERSION } from '../version.js';
import { authenticate, type Credential, credentialOf } from '../workspace/access.js';
import type { Registry } from '../workspace/registry.js';
import { sha256, workspaceOfToken } from '../workspace/tokens.js';
import { openApiDocument } from './openapi.js';

function problem(error: CoslateError): Response {
  const { status } = ERRORS[error.code];
  const body = {
    title: error.code,
    status,
    detail: error.message,
    code: error.code,
    retryable: error.retryable,
    details: error.details,
  };
  const challenge = status === 401 ? { 'www-authenticate': 'Bearer' } : undefined;
  return new Response(JSON.stringify(body), {
    status,
    headers: { 'content-type': 'application/problem+json', ...challenge },
  });
}

const respond = (answer: Answer): Response =>
  answer.error ? problem(CoslateError.from(answer.error)) : Response.json(answer.output);

async function readBody({ req }: HttpContext, maxBytes: number, limitName: string): Promise<unknown> {
  const tooLarge = new CoslateError('too_large', `The request is larger than ${maxBytes} bytes (${limitName}).`);
  if (Number(req.header('content-length')) > maxBytes) throw tooLarge;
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
  if (size > maxBytes) throw tooLarge;
  if (size === 0) return {};
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw new CoslateError('malformed', `The request body is not JSON in UTF-8: ${messageOf(error)}.`);
  }
}

/** Serves the table of operations: `POST /v1/<operation>` and `POST /v1/workspaces/<workspace>/<operation>`. */
export function createHttpApp(registry: Registry, adminKey: string): Hono {
  const { limits, logger, runtime } = registry.environment;
  const adminHash = Buffer.from(sha256(adminKey));

  function credentialIn({ req }: HttpContext): Credential {
    const secret = /^Bearer +(.+)$/i.exec(req.header('authorization') ?? '')?.[1];
    if (!secret)
      throw new CoslateError('unauthorized', 'Send a token or the admin key, as "Authorization: Bearer <secret>".');
    if (timingSafeEqual(Buffer.from(sha256(secret)), adminHash)) return ADMIN;
    if (workspaceOfToken(secret)) return credentialOf(secret);
    throw new CoslateError('unauthorized', "That is neither this server's admin key nor a token.");
  }

  async function requestIn(http: HttpContext, credential: Credential): Promise<Request> {
    const limit = credential === ADMIN ? 'adminBodyBytes' : 'frameBytes';
    const input = await readBody(http, limits[limit], limit);
    const claim = http.req.header('coslate-claim');
    if (claim !== undefined && !/^[1-9]\d{0,14}$/.test(claim))
      throw new CoslateError('invalid_input', 'The Coslate-Claim header must be the fencing number of a claim.');
    const request = requestSchema.safeParse({
      name: http.req.param('operation'),
      id: http.req.header('idempotency-key'),
      input,
      claim: claim && Number(claim),
      ifUnchanged: conditionInHeader(http.req.header('coslate-if-unchanged')),
    });
    if (request.success) return request.data;
    throw new CoslateError('invalid_input', 'The Idempotency-Key must have 1 to 255 characters.');
  }

  let document: string | undefined;

  return new Hono()
    .get('/openapi.json', (http) => {
      document ??= JSON.stringify(openApiDocument(VERSION));
      return http.body(document, 200, { 'content-type': 'application/json' });
    })
    .post('/v1/:operation', async (http) => {
      const credential = credentialIn(http);
      if (credential !== ADMIN) throw new CoslateError('forbidden', "This needs the admin key, not a member's token.");
      return respond(await executeOnRegistry(registry, await requestIn(http, credential)));
    })
    .post('/v1/workspaces/:workspace/:operation', async (http) => {
      const credential = credentialIn(http);
      const name = checkName(http.req.param('workspace'), 'workspace');
      // A body is read only for a caller who is known. `execute` checks again, at the request's own place in the log.
      if (credential !== ADMIN) {
        const workspace = await registry.get(name);
        await workspace.run(() => authenticate(workspace.contents.directory, credential, runtime.now()));
      }
      const request = await requestIn(http, credential);
      const workspace = await registry.get(name);
      return respond(await answerRequest(workspace, credential, request));
    })
    .notFound(() =>
      problem(new CoslateError('not_found', 'There is nothing here. Operations are served by POST under /v1.')),
    )
    .onError((error) => problem(reportable(error, logger)));
}
