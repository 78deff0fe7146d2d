import { timingSafeEqual } from 'node:crypto';
import { ReadableStream as NodeStream } from 'node:stream/web';
import type { HttpBindings } from '@hono/node-server';
import { Hono, type Context as HttpContext, type MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import { routePath } from 'hono/route';
import { CoslateError, ERRORS, quote, retryAfterMsOf } from '../../shared/base/errors.js';
import { encodeJson, isShort } from '../../shared/base/large-json.js';
import { ADMIN, checkName } from '../../shared/base/names.js';
import type { Runtime } from '../../shared/base/runtime.js';
import { inSlices } from '../../shared/base/slices.js';
import type { Answer, Request } from '../../shared/protocol/messages.js';
import { reportable } from '../base/failure.js';
import { accountOf } from '../base/rates.js';
import { isJwt, sha256, workspaceOfToken } from '../base/tokens.js';
import { VERSION } from '../base/version.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { assertExact, assertParsable, SMALL_REQUEST, screen } from '../dispatch/screening.js';
import { authenticate, type Credential } from '../engine/admission/access.js';
import type { Registry } from '../engine/registry.js';
import type { Workspace } from '../engine/workspace.js';
import type { SnapshotHooks } from '../snapshots/capture.js';
import { FileRoutes } from './files.js';
import { type Body, headOf, parseBody, readBody, termsOf } from './http-request.js';
import type { McpEndpoint } from './mcp-http.js';
import { openApiDocument } from './openapi.js';
import type { OriginPolicy } from './origins.js';
import type { SignIn } from './sign-in.js';
import { isStream, receiveSnapshot, sendSnapshot } from './snapshot-stream.js';

const FILE = '/v1/workspaces/:workspace/file';
const MCP = '/mcp/:workspace?';

function problem(error: CoslateError, headers?: Record<string, string>): Response {
  const { code, message: detail, retryable, details } = error;
  const { status } = ERRORS[code];
  const body = { title: code, status, detail, code, retryable, details };
  return new Response(JSON.stringify(body), {
    status,
    headers: {
      'content-type': 'application/problem+json',
      ...(status === 401 && { 'www-authenticate': 'Bearer' }),
      ...(retryable && { 'retry-after': `${Math.ceil((retryAfterMsOf(error) ?? 1000) / 1000)}` }),
      ...headers,
    },
  });
}

/** `Response.json`, which writes a large value in slices. */
async function jsonResponse(runtime: Runtime, value: unknown): Promise<Response> {
  if (isShort(value)) return Response.json(value);
  const pieces = await inSlices(runtime, encodeJson(value));
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  // Node's stream is the global one, whose DOM type lacks `from`.
  const body = NodeStream.from(pieces) as ReadableStream<Uint8Array>;
  return new Response(body, { headers: { 'content-type': 'application/json', 'content-length': `${length}` } });
}

const onlyByPost = ({ req }: HttpContext): Response =>
  problem(new CoslateError('wrong_method', `${quote(req.path)} takes POST, not ${req.method}.`), { allow: 'POST' });

/** The signal is made only when it is asked for, which few requests need. */
const hungUp =
  ({ req }: HttpContext) =>
  (): boolean =>
    req.raw.signal.aborted;

/** Node's own request and response, which its adapter passes along. */
const nodeOf = (http: HttpContext): HttpBindings => http.env;

function secretIn({ req }: HttpContext): string {
  const secret = /^Bearer +(.+)$/i.exec(req.header('authorization') ?? '')?.[1];
  if (secret) return secret;
  throw new CoslateError('unauthorized', 'Send a token or the admin key, as "Authorization: Bearer <secret>".');
}

/** Refuses foreign hosts and origins before anything else is looked at, and gives listed origins CORS. */
function guard(policy: OriginPolicy): MiddlewareHandler {
  const share = cors({
    origin: (origin) => origin,
    allowMethods: ['GET', 'POST', 'PUT'],
    exposeHeaders: ['etag', 'retry-after', 'www-authenticate'],
    maxAge: 600,
  });
  return (http, next) => {
    const origin = http.req.header('origin');
    policy.admitRequest(http.req.header('host'), origin);
    return origin !== undefined && policy.lists(origin) ? share(http, next) : next();
  };
}

/** Serves the table of operations under `/v1`, MCP, and what an operator needs. */
export function createHttpApp(
  registry: Registry,
  dispatcher: Dispatcher,
  adminKey: string,
  policy: OriginPolicy,
  signIn: SignIn,
  features: readonly SnapshotHooks[],
): Hono {
  const { environment } = registry;
  const { operations } = dispatcher;
  const { limits, logger, runtime, metrics, rates } = environment;
  const adminHash = Buffer.from(sha256(adminKey));
  const files = new FileRoutes(registry, dispatcher);
  let document: string | undefined;
  let mcp: Promise<McpEndpoint> | undefined;

  const respond = (answer: Answer): Response | Promise<Response> =>
    answer.error ? problem(CoslateError.from(answer.error)) : jsonResponse(runtime, answer.output);

  /** A member's token or JWT, which is yet to be checked, or undefined for the admin key. */
  function tokenIn(http: HttpContext): string | undefined {
    const secret = secretIn(http);
    if (timingSafeEqual(Buffer.from(sha256(secret)), adminHash)) return undefined;
    if (isJwt(secret) ? signIn.takesJwts : workspaceOfToken(secret)) return secret;
    throw new CoslateError('unauthorized', "That is neither this server's admin key nor a token.");
  }

  async function credentialIn(http: HttpContext): Promise<Credential> {
    const token = tokenIn(http);
    return token ? signIn.credentialFor(token, checkName(http.req.param('workspace') ?? '', 'workspace')) : ADMIN;
  }

  function assertAdmin(http: HttpContext): void {
    if (tokenIn(http)) throw new CoslateError('forbidden', "This needs the admin key, not a member's token.");
  }

  function mcpMetadata({ req }: HttpContext): ReturnType<SignIn['mcpMetadata']> {
    const workspace = req.param('workspace');
    return signIn.mcpMetadata(req.header('host'), workspace && checkName(workspace, 'workspace'));
  }

  /**
   * A body is read only for a member who is known and within its rates. `execute` checks the token again, at the
   * request's own place in the log.
   */
  async function readFromMember(
    http: HttpContext,
    name: string,
    credential: Credential,
  ): Promise<{ body: Body; workspace: Workspace }> {
    const known = await registry.get(name);
    const caller = await known.read(() => authenticate(known.contents.directory, credential, runtime.now()));
    const account = accountOf(known, caller.name);
    rates?.admit(account);
    const body = await readBody(http.req, environment, 'frameBytes', (bytes) => rates?.spend(account, 0, 0, bytes));
    return { body, workspace: known.open ? known : await registry.get(name) };
  }

  async function readFromAdmin({ req }: HttpContext): Promise<Request> {
    const head = headOf(req);
    const { json, shape } = await readBody(req, environment, 'adminBodyBytes');
    assertParsable(shape, { ...limits, requestValues: Infinity });
    assertExact(shape);
    return { ...head, input: await parseBody(runtime, json) };
  }

  async function answerMember(http: HttpContext, name: string, credential: Credential): Promise<Answer> {
    const { body, workspace } = await readFromMember(http, name, credential);
    const { json, shape } = body;
    const head = headOf(http.req);
    if (json.length > SMALL_REQUEST) {
      await workspace.read(() =>
        screen(operations, workspace, credential, { ...head, json, input: shape.root }, shape),
      );
    } else {
      assertParsable(shape, limits);
      assertExact(shape);
    }
    const request = { ...head, input: await parseBody(runtime, json) };
    return dispatcher.answer(workspace, credential, request, hungUp(http));
  }

  async function answerMcp(http: HttpContext): Promise<Response> {
    const token = tokenIn(http);
    if (!token)
      throw new CoslateError('forbidden', 'MCP acts as a member. Use a token from "coslate token", not the admin key.');
    const workspace = http.req.param('workspace') ?? workspaceOfToken(token);
    if (!workspace) throw new CoslateError('unauthorized', 'Name the workspace in the address: /mcp/<workspace>.');
    const credential = await signIn.credentialFor(token, workspace, 'mcp');
    const read = await readFromMember(http, workspace, credential);
    mcp ??= import('./mcp-http.js').then(({ createMcpEndpoint }) => createMcpEndpoint(registry, dispatcher));
    return (await mcp)(http.req.raw, { ...read, token, credential, terms: termsOf(http.req) });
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
      document ??= JSON.stringify(openApiDocument(operations, VERSION));
      return http.body(document, 200, { 'content-type': 'application/json' });
    })
    .get(`/.well-known/oauth-protected-resource${MCP}`, (http) => {
      const metadata = mcpMetadata(http);
      return metadata ? http.json(metadata.body) : http.notFound();
    })
    .post(MCP, (http) => {
      const metadata = mcpMetadata(http);
      return answerMcp(http).catch((error) => {
        if (!(metadata && error instanceof CoslateError && error.code === 'unauthorized')) throw error;
        const fault = http.req.header('authorization') ? 'error="invalid_token", ' : '';
        return problem(error, { 'www-authenticate': `Bearer ${fault}resource_metadata="${metadata.url}"` });
      });
    })
    .post('/v1/:operation', async (http) => {
      const name = http.req.param('operation');
      await signIn.check(tokenIn(http));
      if (operations.has(name))
        throw new CoslateError('not_found', `${name} acts in a workspace. POST it to /v1/workspaces/<name>/${name}.`);
      assertAdmin(http);
      if (name === 'workspace.load' && isStream(http.req, 'content-type')) return receiveSnapshot(registry, http.req);
      return respond(await dispatcher.executeOnRegistry(registry, await readFromAdmin(http)));
    })
    .put(FILE, async (http) => respond(await files.upload(http.req, await credentialIn(http), nodeOf(http).incoming)))
    .get(FILE, async (http) => files.download(http.req, await credentialIn(http), nodeOf(http).outgoing))
    .all(FILE, ({ req }) =>
      problem(new CoslateError('wrong_method', `A file takes PUT or GET, not ${req.method}.`), { allow: 'GET, PUT' }),
    )
    .post('/v1/workspaces/:workspace/:operation', async (http) => {
      const credential = await credentialIn(http);
      const name = checkName(http.req.param('workspace'), 'workspace');
      if (credential !== ADMIN) return respond(await answerMember(http, name, credential));
      const request = await readFromAdmin(http);
      if (request.name === 'workspace.snapshot' && isStream(http.req, 'accept'))
        return sendSnapshot(registry, dispatcher, features, name, request);
      return respond(await dispatcher.answer(await registry.get(name), credential, request, hungUp(http)));
    })
    .all(MCP, onlyByPost)
    .all('/v1/:operation', onlyByPost)
    .all('/v1/workspaces/:workspace/:operation', onlyByPost)
    .notFound(() =>
      problem(new CoslateError('not_found', 'There is nothing here. /openapi.json lists the operations under /v1.')),
    )
    .onError((error) => problem(reportable(error, logger)));
}
