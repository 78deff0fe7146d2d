import { createMcpHandler } from '@modelcontextprotocol/server';
import { CoslateError } from '../../shared/protocol/errors.js';
import { conditionOf } from '../../shared/protocol/given-condition.js';
import { type Call, OPERATIONS } from '../../shared/protocol/operations/table.js';
import { fenced } from '../../shared/tools/tool.js';
import { Toolbox } from '../../shared/tools/toolbox.js';
import { fenceOf } from '../../shared/workflow/claims.js';
import { reportable } from '../failure.js';
import { answerRequest } from '../operations/execute.js';
import { credentialOf } from '../workspace/access.js';
import type { Registry } from '../workspace/registry.js';
import { sha256 } from '../workspace/tokens.js';
import type { Terms } from './http-request.js';
import { createMcpServer } from './mcp.js';

/** Answers one MCP request of a member whose token has been checked. The body has been read already. */
export type McpEndpoint = (
  request: Request,
  read: { body: unknown; workspace: string; token: string; terms: Terms },
) => Promise<Response>;

/**
 * Puts a request's terms on the writes of its tool. The same arguments give the same writes in the same order, so their
 * number tells them apart in a retry too. Reads go as they are: one that was refused would hide that a write had landed.
 */
function onTerms(call: Call, { id, claim, ifUnchanged }: Terms): Call {
  let writes = 0;
  return (name, input, options) =>
    OPERATIONS[name].effect === 'read'
      ? call(name, input, options)
      : call(name, input, {
          id: id && `mcp/${sha256(id)}/${writes++}`,
          ifUnchanged,
          ...fenced(claim),
          ...options,
        });
}

/** Streamable HTTP with no sessions: each request stands alone, so a restart or another node changes nothing. */
export function createMcpEndpoint(registry: Registry): McpEndpoint {
  const { logger } = registry.environment;

  const callAs =
    (workspace: string, token: string): Call =>
    async (name, input, options = {}) => {
      const { id, claim, ifUnchanged } = options;
      const request = { id, name, input, claim: fenceOf(claim), ifUnchanged: conditionOf(ifUnchanged) };
      const answer = await registry
        .get(workspace)
        .then((loaded) => answerRequest(loaded, credentialOf(token), request))
        .catch((error) => Promise.reject(reportable(error, logger)));
      if (answer.error) throw CoslateError.from(answer.error);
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

  return async (request, { body: parsedBody, workspace, token, terms }) => {
    if (terms.id !== undefined && Array.isArray(parsedBody))
      throw new CoslateError('invalid_input', 'An Idempotency-Key is for one call. Send each in a request of its own.');
    const budget = new URL(request.url).searchParams.get('replyBytes');
    const key = `${budget} ${token}`;
    const replyBytes = budget === null ? undefined : Number(budget);
    const use = inUse.get(key) ?? { toolbox: new Toolbox(callAs(workspace, token), replyBytes), requests: 0 };
    inUse.set(key, use);
    use.requests++;
    const done = (): void => void (--use.requests === 0 && inUse.delete(key));
    const serve = () => createMcpServer(use.toolbox, onTerms(use.toolbox.call, terms));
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
