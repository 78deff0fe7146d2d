import { ReadableStream } from 'node:stream/web';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { CoslateError } from '../../shared/base/errors.js';
import { type JsonSpan, nameAt } from '../../shared/base/json-text.js';
import { privatePartition } from '../../shared/base/names.js';
import { conditionOf } from '../../shared/protocol/given-condition.js';
import type { Call, OperationTable, Result } from '../../shared/protocol/operations/table.js';
import { fenceOf } from '../../shared/state/holdings.js';
import { fenced } from '../../shared/tools/tool.js';
import { RefusingToolbox, Toolbox, targetOf } from '../../shared/tools/toolbox.js';
import { reportable } from '../base/failure.js';
import { sha256 } from '../base/tokens.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { assertExact, assertMayUse, assertParsable, assertValuesFit, SMALL_REQUEST } from '../dispatch/screening.js';
import { authenticate, type Credential } from '../engine/admission/access.js';
import { assertShallow } from '../engine/admission/nesting.js';
import type { Registry } from '../engine/registry.js';
import type { Workspace } from '../engine/workspace.js';
import { readBlob } from '../storage/records.js';
import { type Body, parseBody, type Terms } from './http-request.js';
import { createMcpServer } from './mcp.js';

/** Answers one MCP request of a member whose token has been checked. The body has been read already. */
export type McpEndpoint = (
  request: Request,
  read: { body: Body; workspace: Workspace; token: string; credential: Credential; terms: Terms },
) => Promise<Response>;

/**
 * Puts a request's terms on the writes of its tool. The same arguments give the same writes in the same order, so their
 * number tells them apart in a retry too. Reads go as they are: one that was refused would hide that a write had landed.
 */
function onTerms(operations: OperationTable, call: Call, { id, claim, ifUnchanged }: Terms): Call {
  let writes = 0;
  return (name, input, options) => {
    if (operations.get(name)?.effect === 'read') return call(name, input, options);
    const key = id && `mcp/${sha256(id)}/${writes++}`;
    return call(name, input, { id: key, ifUnchanged, ...fenced(claim), ...options });
  };
}

/** Throws what a tool's call would be refused with anyway, without parsing its arguments. */
async function screenCall(
  workspace: Workspace,
  credential: Credential,
  { json, shape }: Body,
  params: JsonSpan,
): Promise<void> {
  const { contents, environment } = workspace;
  const given = params.children?.get('arguments');
  if (json.length > SMALL_REQUEST) {
    const target = targetOf(
      nameAt(json, params.children?.get('name')),
      nameAt(json, given?.children?.get('partition')),
    );
    await workspace.read(() => {
      const caller = authenticate(contents.directory, credential, environment.runtime.now());
      const partition = target === 'private' ? privatePartition(caller.name) : target;
      // Whether a tool only suggests can depend on its arguments, so a commenter is left to the operation.
      assertMayUse(contents.directory, caller, partition, { effect: 'write', annotates: true });
    });
  }
  assertParsable(shape, environment.limits);
  assertValuesFit(json, given, environment.limits);
  assertExact(shape);
}

/**
 * Parses a request. A tool's call that is refused beforehand loses its arguments and goes on, so that the model gets
 * the refusal as that tool's reply.
 */
async function parseRequest(
  workspace: Workspace,
  credential: Credential,
  body: Body,
): Promise<{ parsedBody: unknown; refusal?: CoslateError }> {
  const { json, shape } = body;
  const params = shape.root?.children?.get('params');
  const given = params?.children?.get('arguments');
  try {
    if (params && given) await screenCall(workspace, credential, body, params);
    else assertParsable(shape, workspace.environment.limits);
    if (json[shape.root?.start ?? 0] === '[') assertExact(shape);
  } catch (refusal) {
    const rest = given && `${json.slice(0, given.start)}{}${json.slice(given.end)}`;
    const forModel = refusal instanceof CoslateError && !refusal.retryable && refusal.code !== 'unauthorized';
    if (!forModel || !rest || rest.length > SMALL_REQUEST) throw refusal;
    assertShallow(rest, 'The request', workspace.environment.limits);
    return { parsedBody: await parseBody(workspace.environment.runtime, rest), refusal };
  }
  return { parsedBody: await parseBody(workspace.environment.runtime, json) };
}

/** Streamable HTTP with no sessions: each request stands alone, so a restart or another node changes nothing. */
export function createMcpEndpoint(registry: Registry, dispatcher: Dispatcher): McpEndpoint {
  const { logger } = registry.environment;

  const callAs =
    (workspace: string, credential: Credential): Call =>
    async (name, input, options = {}) => {
      const { id, claim, ifUnchanged, signal } = options;
      const request = { id, name, input, claim: fenceOf(claim), ifUnchanged: conditionOf(ifUnchanged) };
      const fail = (error: unknown) => Promise.reject(reportable(error, logger));
      const loaded = await registry.get(workspace).catch(fail);
      const answer = await dispatcher.answer(loaded, credential, request, () => signal?.aborted === true).catch(fail);
      if (answer.error) throw CoslateError.from(answer.error);
      if (options.transfer) {
        // The tools transfer only by downloading a binary file, which is answered with its bytes.
        const { hash, bytes: size } = answer.output as Result<'document.download'>;
        return ReadableStream.from(
          readBlob((await registry.store.open(workspace)) ?? loaded.log, { hash, size }),
        ) as never;
      }
      // The answer is that of the operation with this name.
      return answer.output as never;
    };

  // Requests in progress under one token share a toolbox, which keeps them in the order of their arrival.
  const inUse = new Map<string, { toolbox: Toolbox; requests: number }>();
  const handler = createMcpHandler(
    ({ authInfo }) => {
      const serve = authInfo?.extra?.serve;
      if (typeof serve === 'function') return serve();
      throw new CoslateError('internal', 'An MCP request came without its member.');
    },
    { onerror: (err) => logger.debug({ reason: err.name }, 'MCP request refused') },
  );

  return async (request, { body, workspace: loaded, token, credential, terms }) => {
    const { name: workspace } = loaded;
    const { parsedBody, refusal } = await parseRequest(loaded, credential, body);
    if (terms.id !== undefined && Array.isArray(parsedBody))
      throw new CoslateError('invalid_input', 'An Idempotency-Key is for one call. Send each in a request of its own.');
    const budget = new URL(request.url).searchParams.get('replyBytes');
    const key = `${budget} ${workspace} ${token}`;
    const replyBytes = budget === null ? undefined : Number(budget);
    const use = inUse.get(key) ?? { toolbox: new Toolbox(callAs(workspace, credential), replyBytes), requests: 0 };
    inUse.set(key, use);
    use.requests++;
    const done = (): void => void (--use.requests === 0 && inUse.delete(key));
    const serve = () =>
      createMcpServer(
        refusal ? new RefusingToolbox(use.toolbox.call, refusal) : use.toolbox,
        onTerms(dispatcher.operations, use.toolbox.call, terms),
      );
    const authInfo = { token, clientId: workspace, scopes: [], extra: { serve } };
    try {
      const response = await handler.fetch(request, { authInfo, parsedBody });
      if (!response.body) {
        done();
        return response;
      }
      // An answer that is a stream begins before its tool has finished.
      const { readable, writable } = new TransformStream();
      response.body.pipeTo(writable).then(done, done);
      return new Response(readable, response);
    } catch (error) {
      done();
      throw error;
    }
  };
}
