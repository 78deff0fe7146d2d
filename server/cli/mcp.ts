import type { Command } from 'commander';
import { CoslateError } from '../../shared/base/errors.js';
import { findAddress } from './address.js';
import { DEFAULT_DATA, parsePath, wholeNumber } from './arguments.js';
import { memberToken } from './member-token.js';
import { note } from './output.js';

interface McpFlags {
  readonly data: string;
  readonly replyBytes?: number;
}

async function serveMcp({ data, replyBytes }: McpFlags): Promise<void> {
  const { token, workspace } = await memberToken(process.env.COSLATE_WORKSPACE);
  const [{ serveStdio }, { createMcpServer }, { Toolbox }, { httpCall }] = await Promise.all([
    import('@modelcontextprotocol/server/stdio'),
    import('../transport/mcp.js'),
    import('../../shared/tools/toolbox.js'),
    import('../../client/http.js'),
  ]);
  // The address is looked up for each call, since a host keeps this process while the server comes and goes.
  const toolbox = new Toolbox(
    async (...request) => httpCall({ url: process.env.COSLATE_URL || findAddress(data), workspace, token })(...request),
    replyBytes,
  );
  await toolbox.call('member.self', {}).catch((error) => {
    if (!(error instanceof CoslateError && error.retryable)) throw error;
    note(`${error.message} The tools will work once it is there.`);
  });
  serveStdio(() => createMcpServer(toolbox), { onerror: ({ message }) => note(message) });
}

export function addMcpCommand(program: Command): void {
  program
    .command('mcp')
    .description('Serve MCP on stdio, as the member whose token is in COSLATE_TOKEN.')
    .option('--data <folder>', "where to find the server's address", parsePath, DEFAULT_DATA)
    .option('--reply-bytes <count>', "the budget of a tool's reply (default: 16000)", wholeNumber(4000))
    .action(serveMcp);
}
