import { timingSafeEqual } from 'node:crypto';
import { Hono, type Context as HttpContext, type MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import { routePath } from 'hono/route';
import { CoslateError, ERRORS, quote } from '../../shared/protocol/errors.js';
import type { Answer } from '../../shared/protocol/messages.js';
import { ADMIN, checkName } from '../../shared/protocol/names.js';
import { OPERATIONS } from '../../shared/protocol/operations/table.js';
import { reportable } from '../failure.js';
import { answerRequest, executeOnRegistry } from '../operations/execute.js';
import { VERSION } from '../version.js';
import { authenticate, type Credential, credentialOf } from '../workspace/access.js';
import type { Registry } from '../workspace/registry.js';
import { sha256, workspaceOfToken } from '../workspace/tokens.js';
import type { Workspace } from '../workspace/workspace.js';
import { readJson, readRequest, termsOf } from './http-request.js';
import type { McpEndpoint } from './mcp-http.js';
import { openApiDocument } from './openapi.js';
import type { OriginPolicy } from './origins.js';

function problem(error: CoslateError, headers?: Record<string, string>): Response {
  const { status } = ERRORS[error.code];
  const body = {
    title: error.code,
    status,
    detail: error.message,
    code: error.code,
    retryable: error.retryable,
    details: error.details,
  };
  return new Response(JSON.stringify(body), {
    status,
    headers: {
      'content-type': 'application/problem+json',
      ...(status === 401 && { 'www-authenticate': 'Bearer' }),
      ...(error.retryable && { 'retry-after': '1' }),
      ...headers,
    },
  });
}

const respond = (answer: Answer): Response =>
  answer.error ? problem(CoslateError.from(answer.error)) : Response.json(answer.output);

const onlyBy =
  (allow: string) =>
  ({ req }: HttpContext): Response =>
    problem(new CoslateError('wrong_method', `${quote(req.path)} takes ${allow}, not ${req.method}.`), { allow });

function secretIn({ req }: HttpContext): string {
  const secret = /^Bearer +(.+)$/i.exec(req.header('authorization') ?? '')?.[1];
  if (secret) return secret;
  throw new CoslateError('unauthorized', 'Send a token or the admin key, as "Authorization: Bearer <secret>".');
}

/** Refuses foreign hosts and origins before anything else is looked at, and gives listed origins CORS. */
function guard(policy: OriginPolicy): MiddlewareHandler {
  const share = cors({
    origin: (origin) => origin,
    allowMethods: ['GET', 'POST'],
    exposeHeaders: ['retry-after', 'www-authenticate'],
    maxAge: 600,
  });
  return (http, next) => {
    const origin = http.req.header('origin');
    policy.admitRequest(http.req.header('host'), origin);
    return origin !== undefined && policy.lists(origin) ? share(http, next) : next();
  };
}

/** Serves the table of operations under `/v1`, MCP, and what an operator needs. */
export function createHttpApp(registry: Registry, adminKey: string, policy: OriginPolicy): Hono {
  const { limits, logger, runtime, metrics } = registry.environment;
  const adminHash = Buffer.from(sha256(adminKey));
  let document: string | undefined;
  let mcp: Promise<McpEndpoint> | undefined;

  function credentialIn(http: HttpContext): Credential {
    const secret = secretIn(http);
    if (timingSafeEqual(Buffer.from(sha256(secret)), adminHash)) return ADMIN;
    if (workspaceOfToken(secret)) return credentialOf(secret);
    throw new CoslateError('unauthorized', "That is neither this server's admin key nor a token.");
  }

  function assertAdmin(http: HttpContext): void {
    if (credentialIn(http) !== ADMIN)
      throw new CoslateError('forbidden', "This needs the admin key, not a member's token.");
  }

  /** A body is read only for a caller who is known. `execute` checks again, at the request's own place in the log. */
  async function assertKnown(name: string, credential: Credential): Promise<Workspace | undefined> {
    if (credential === ADMIN) return undefined;
    const workspace = await registry.get(name);
    await workspace.read(() => authenticate(workspace.contents.directory, credential, runtime.now()));
    return workspace;
  }

  return new Hono()
    .use(async (http, next) => {
      const start = runtime.now();
      await next();
      metrics?.answered(routePath(http), http.res.status, runtime.now() - start);
    })
    .use(guard(policy))
    .get('/healthz', (http) => http.json({ status: 'ok' }))
    .get('/readyz', async (http) => {
      await registry.assertReady();
      return http.json({ status: 'ready' });
    })
    .get('/metrics', (http) => {
      assertAdmin(http);
      return metrics?.scrape(registry.size) ?? http.notFound();
    })
    .get('/openapi.json', (http) => {
      document ??= JSON.stringify(openApiDocument(VERSION));
      return http.body(document, 200, { 'content-type': 'application/json' });
    })
    .post('/mcp', async (http) => {
      const [credential, token] = [credentialIn(http), secretIn(http)];
      const workspace = workspaceOfToken(token);
      if (credential === ADMIN || !workspace)
        throw new CoslateError(
          'forbidden',
          'MCP acts as a member. Use a token from "coslate token", not the admin key.',
        );
      await assertKnown(workspace, credential);
      const body = await readJson(http.req, limits, 'frameBytes');
      mcp ??= import('./mcp-http.js').then(({ createMcpEndpoint }) => createMcpEndpoint(registry));
      return (await mcp)(http.req.raw, { body, workspace, token, terms: termsOf(http.req) });
    })
    .post('/v1/:operation', async (http) => {
      const name = http.req.param('operation');
      credentialIn(http);
      if (Object.hasOwn(OPERATIONS, name))
        throw new CoslateError('not_found', `${name} acts in a workspace. POST it to /v1/workspaces/<name>/${name}.`);
      assertAdmin(http);
      return respond(await executeOnRegistry(registry, await readRequest(http.req, limits, 'adminBodyBytes')));
    })
    .post('/v1/workspaces/:workspace/:operation', async (http) => {
      const credential = credentialIn(http);
      const name = checkName(http.req.param('workspace'), 'workspace');
      const known = await assertKnown(name, credential);
      const request = await readRequest(http.req, limits, credential === ADMIN ? 'adminBodyBytes' : 'frameBytes');
      return respond(await answerRequest(known?.open ? known : await registry.get(name), credential, request));
    })
    .all('/mcp', onlyBy('POST'))
    .all('/v1/:operation', onlyBy('POST'))
    .all('/v1/workspaces/:workspace/:operation', onlyBy('POST'))
    .notFound(() =>
      problem(new CoslateError('not_found', 'There is nothing here. /openapi.json lists the operations under /v1.')),
    )
    .onError((error) => problem(reportable(error, logger)));
}
