import { Option } from 'commander';
import { quote } from '../../shared/base/errors.js';
import { wholeNumber } from './arguments.js';
import { type CliCommand, type ClientFlags, clientCommand, jsonCommand, openAdmin } from './client.js';
import { confirm, formatTime, note, printRows, YES } from './output.js';

export function addWorkspaceCommands(program: CliCommand): void {
  const workspaces = program.command('workspaces').description('List, configure and delete workspaces.');

  jsonCommand(workspaces, 'list', 'List the workspaces by name.')
    .option('--prefix <text>', 'only names that begin with this')
    .option('--after <workspace>', 'only names that come after this one')
    .option('--limit <count>', 'the most to list (default: all)', wholeNumber(1))
    .action(async (flags: ClientFlags & { prefix?: string; after?: string; limit?: number }) => {
      const { prefix, after, limit = Infinity } = flags;
      const found = await (await openAdmin(flags)).listWorkspaces({ prefix, after, limit: limit + 1 });
      printRows(found.slice(0, limit), flags, {
        NAME: ({ name }) => name,
        REVISION: ({ revision }) => revision,
        CREATED: ({ createdAt }) => formatTime(createdAt),
        UPDATED: ({ updatedAt }) => formatTime(updatedAt),
      });
      if (found.length > limit) note(`There are more. To go on, add: --after ${found[limit - 1]?.name}`);
    });

  clientCommand(workspaces, 'configure <workspace>', "Change a workspace's settings.")
    .addOption(
      new Option('--human-approval <state>', 'whether only a human may approve a section')
        .choices(['on', 'off'])
        .makeOptionMandatory(),
    )
    .inWorkspace((workspace, flags: ClientFlags & { humanApproval: string }) =>
      workspace.configure({ humanApproval: flags.humanApproval === 'on' }),
    );

  clientCommand(workspaces, 'delete <workspace>', 'Delete a workspace with all its history.')
    .option(...YES)
    .action(async (name: string, flags: ClientFlags & { yes?: boolean }) => {
      const admin = await openAdmin(flags);
      await confirm(`Delete ${quote(name, 128)} with all its history?`, flags);
      await admin.deleteWorkspace(name);
    });
}
