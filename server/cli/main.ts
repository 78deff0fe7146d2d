#!/usr/bin/env node
import { VERSION } from '../base/version.js';
import { addAccessCommands } from './access.js';
import { addArticleCommands } from './article.js';
import { CliCommand } from './client.js';
import { addDemoCommand } from './demo.js';
import { addDocumentCommands } from './documents.js';
import { addHistoryCommands } from './history.js';
import { addInspectCommands } from './inspect.js';
import { addMcpCommand } from './mcp.js';
import { addNoteCommands } from './notes.js';
import { fail, oneLine } from './output.js';
import { addRewindCommands } from './rewind.js';
import { addServeCommand } from './serve.js';
import { addSnapshotCommands } from './snapshot.js';
import { addStoredDataCommands } from './stored-data.js';
import { addSyncCommand } from './sync.js';
import { addTaskCommands } from './tasks.js';
import { addWebhookCommands } from './webhooks.js';
import { addWorkspaceCommands } from './workspaces.js';

// Command files load the server, Yjs and zod only inside their actions, so that each command pays for what it uses.

const program = new CliCommand('coslate')
  .description('Shared memory for teams of LLM agents and people.')
  .version(VERSION)
  .configureOutput({ outputError: (message, write) => write(`${oneLine(message)}\n`) })
  .addHelpText(
    'after',
    `
Environment:
  COSLATE_URL        the server's address (default: the one recorded in the data folder)
  COSLATE_ADMIN_KEY  the admin key (default: the one in the data folder)
  COSLATE_TOKEN      for "mcp" and "sync": a member's token or JWT;
                     with it, "documents", "tasks", "notes" and "search" act as that member
  COSLATE_WORKSPACE  for "mcp": the workspace, if the token is a JWT that names none

Example:
  coslate serve &
  coslate import guide README.md
  coslate token guide writer`,
  );

addDemoCommand(program);
addServeCommand(program);
addMcpCommand(program);
addSyncCommand(program);
addStoredDataCommands(program);
addArticleCommands(program);
addDocumentCommands(program);
addTaskCommands(program);
addNoteCommands(program);
addInspectCommands(program);
addHistoryCommands(program);
addRewindCommands(program);
addSnapshotCommands(program);
addWorkspaceCommands(program);
addAccessCommands(program);
addWebhookCommands(program);

// A reader such as `head` may leave early, which is no failure, and must not end a server.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    if (stream === process.stdout) fail(error);
    else process.exitCode = 1;
  });
}

await program.parseAsync().catch(fail);
