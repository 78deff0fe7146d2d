import { createMcpHandler } from '@modelcontextprotocol/server';
import { CoslateError } from '../../shared/protocol/errors.js';
import { conditionOf } from '../../shared/protocol/given-condition.js';
import type { Call } from '../../shared/protocol/operations/table.js';
import { Toolbox } from '../../shared/tools/toolbox.js';
import { fenceOf } from '../../shared/workflow/claims.js';
import { reportable } from '../failure.js';
import { answerRequest } from '../operations/execute.js';
import { credentialOf } from '../workspace/access.js';
import type { Registry } from '../workspace/registry.js';
import { createMcpServer } from './mcp.js';

/** Answers one MCP request of a member whose token has been checked. The body has been read already. */
export type McpEndpoint = (request: Request, body: unknown, workspace: string, token: string) => Promise<Response>;

/** Streamable HTTP with no sessions: each request stands alone, so a restart or another node changes nothing. */
export function createMcpEndpoint(registry: Registry): McpEndpoint {
  const { logger } = registry.environment;

  const callAs =
    (workspace: string, token: string): Call =>
    async (name, input, options = {}) => {
      const request = { name, input, claim: fenceOf(options.claim), ifUnchanged: conditionOf(options.ifUnchanged) };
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
      const toolbox = authInfo?.extra?.toolbox;
      if (toolbox instanceof Toolbox) return createMcpServer(toolbox);
      throw new CoslateError('internal', 'An MCP request came without its member.');
    },
    { onerror: (err) => logger.debug({ reason: err.name }, 'MCP request refused') },
  );

  return async (request, parsedBody, workspace, token) => {
    const budget = new URL(request.url).searchParams.get('replyBytes');
    const key = `${budget} ${token}`;
    const replyBytes = budget === null ? undefined : Number(budget);
    const use = inUse.get(key) ?? { toolbox: new Toolbox(callAs(workspace, token), replyBytes), requests: 0 };
    inUse.set(key, use);
    use.requests++;
    const done = (): void => void (--use.requests === 0 && inUse.delete(key));
    const authInfo = { token, clientId: workspace, scopes: [], extra: { toolbox: use.toolbox } };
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
