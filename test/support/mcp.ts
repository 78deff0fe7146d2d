import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished } from 'vitest';
import { scratchFolder, type World } from './world.js';

/** `npm test` builds it first. */
const MAIN = fileURLToPath(new URL('../../dist/server/cli/main.js', import.meta.url));

export type Transport = 'http' | 'stdio';

/** The official client, connected as a member. */
export async function mcpAs(
  world: Pick<World, 'url' | 'tokens'>,
  member: string,
  over: Transport = 'http',
  options?: ConstructorParameters<typeof Client>[1],
) {
  const token = world.tokens[member] ?? '';
  const client = new Client({ name: 'test', version: '1' }, options);
  await client.connect(
    over === 'http'
      ? new StreamableHTTPClientTransport(new URL(`${world.url}/mcp`), {
          requestInit: { headers: { authorization: `Bearer ${token}` } },
        })
      : new StdioClientTransport({
          command: process.execPath,
          args: [MAIN, 'mcp'],
          cwd: scratchFolder(),
          env: { COSLATE_URL: world.url, COSLATE_TOKEN: token },
        }),
  );
  onTestFinished(() => client.close());

  /** Gives the reply, whether it is an error or not. */
  async function attempt(name: string, input: Record<string, unknown> = {}) {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: input });
    const reply = JSON.parse(content[0]?.type === 'text' ? content[0].text : '');
    expect(structuredContent).toEqual(reply);
    expect(isError).toBe('error' in reply);
    return reply;
  }

  /** Gives the reply of a call that must succeed. */
  async function use(name: string, input: Record<string, unknown> = {}) {
    const reply = await attempt(name, input);
    expect(reply.error).toBeUndefined();
    expect(reply.revision).toBeGreaterThan(0);
    return reply;
  }

  return { client, attempt, use };
}
