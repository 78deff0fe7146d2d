#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../version.js';
import { addAccessCommands } from './access.js';
import { addArticleCommands } from './article.js';
import { addCheckCommand } from './check.js';
import { addContextCommand } from './context.js';
import { addDemoCommand } from './demo.js';
import { addHistoryCommands } from './history.js';
import { addMcpCommand } from './mcp.js';
import { addMigrateCommand } from './migrate.js';
import { fail, oneLine } from './output.js';
import { addRecallCommand } from './recall.js';
import { addRewindCommands } from './rewind.js';
import { addServeCommand } from './serve.js';
import { addSnapshotCommands } from './snapshot.js';
import { addStatusCommand } from './status.js';
import { addWorkspaceCommands } from './workspaces.js';

// Command files load the server, Yjs and zod only inside their actions, so that each command pays for what it uses.

const program = new Command('coslate')
  .description('Shared memory for teams of LLM agents and people.')
  .version(VERSION)
  .configureOutput({ outputError: (message, write) => write(`${oneLine(message)}\n`) })
  .addHelpText(
    'after',
    `
Environment:
  COSLATE_URL        the server's address (default: the one recorded in the data folder)
  COSLATE_ADMIN_KEY  the admin key (default: the one in the data folder)
  COSLATE_TOKEN      for "mcp": a member's token

Example:
  coslate serve &
  coslate import guide README.md
  coslate token guide writer`,
  );

addDemoCommand(program);
addServeCommand(program);
addMcpCommand(program);
addMigrateCommand(program);
addCheckCommand(program);
addArticleCommands(program);
addRecallCommand(program);
addContextCommand(program);
addStatusCommand(program);
addHistoryCommands(program);
addRewindCommands(program);
addSnapshotCommands(program);
addWorkspaceCommands(program);
addAccessCommands(program);

// A reader such as `head` may leave early, which is no failure, and must not end a server.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    if (stream === process.stdout) fail(error);
    else process.exitCode = 1;
  });
}

await program.parseAsync().catch(fail);
