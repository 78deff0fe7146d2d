import { type Command, Option } from 'commander';
import { quote } from '../../shared/protocol/errors.js';
import { type ClientFlags, clientCommand, openAdmin, openWorkspace } from './client.js';
import { confirm, YES } from './confirm.js';
import { formatTime, printRows } from './output.js';

export function addWorkspaceCommands(program: Command): void {
  const workspaces = program.command('workspaces').description('List, configure and delete workspaces.');

  clientCommand(workspaces, 'list', 'List the workspaces.', { json: true }).action(async (flags: ClientFlags) =>
    printRows(await (await openAdmin(flags)).listWorkspaces(), flags, {
      NAME: ({ name }) => name,
      REVISION: ({ revision }) => revision,
      CREATED: ({ createdAt }) => formatTime(createdAt),
      UPDATED: ({ updatedAt }) => formatTime(updatedAt),
    }),
  );

  clientCommand(workspaces, 'configure <workspace>', "Change a workspace's settings.")
    .addOption(
      new Option('--human-approval <state>', 'whether only a human may approve a section')
        .choices(['on', 'off'])
        .makeOptionMandatory(),
    )
    .action(async (name: string, flags: ClientFlags & { humanApproval: string }) =>
      (await openWorkspace(name, flags)).configure({ humanApproval: flags.humanApproval === 'on' }),
    );

  clientCommand(workspaces, 'delete <workspace>', 'Delete a workspace with all its history.')
    .option(...YES)
    .action(async (name: string, flags: ClientFlags & { yes?: boolean }) => {
      const admin = await openAdmin(flags);
      if (!flags.yes) await confirm(`Delete ${quote(name, 128)} with all its history?`);
      await admin.deleteWorkspace(name);
    });
}
