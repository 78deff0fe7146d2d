import type { Command } from 'commander';
import type { AdminWorkspace } from '../../client/replica/admin.js';
import { quote } from '../../shared/protocol/errors.js';
import type { Point } from '../../shared/protocol/operations/history.js';
import type { Output } from '../../shared/protocol/operations/table.js';
import { type ClientFlags, clientCommand, openAdmin, openWorkspace } from './client.js';
import { confirm, YES } from './confirm.js';
import { counted, formatTime, note, print, printJson, printRows } from './output.js';
import { POINT_HELP, parsePoint } from './point.js';

type PartitionFlags = ClientFlags & { readonly partition: string };
type Asking = { readonly yes?: boolean };

function report(result: Output<'history.restore'>, { json }: ClientFlags): void {
  const { changed, machines, revision } = result;
  if (json) printJson(result);
  else if (changed.length + machines.length === 0) print('Nothing differed.');
  else
    print(
      `Changed ${counted(changed.length, 'name')} and ${counted(machines.length, 'machine')} at revision ${revision}.`,
    );
}

/** A revert leaves another member's approval standing, even over a draft that it has emptied. */
async function warnOfApproved(
  workspace: AdminWorkspace,
  { changed, revision }: Output<'history.revert'>,
): Promise<void> {
  if (!changed.some((root) => root.startsWith('text:'))) return;
  const { article } = await workspace.at(revision, { partitions: ['shared', 'ledger'] });
  const ids = article.sections
    .filter(({ status, draft }) => status === 'complete' && changed.includes(`text:${draft.name}`))
    .map(({ id }) => id);
  if (ids.length > 0)
    note(`These sections are still complete, but their drafts changed. Reopen them: ${ids.join(', ')}.`);
}

function addCheckpointCommands(program: Command): void {
  clientCommand(program, 'checkpoint <workspace> <name>', 'Name the present revision, and print it.').action(
    async (workspace: string, name: string, flags: ClientFlags) =>
      print(`${(await (await openWorkspace(workspace, flags)).checkpoint(name)).revision}`),
  );
  const checkpoints = program.command('checkpoints').description('List and delete checkpoints.');
  clientCommand(checkpoints, 'list <workspace>', 'List the checkpoints.', { json: true }).action(
    async (workspace: string, flags: ClientFlags) =>
      printRows(await (await openWorkspace(workspace, flags)).checkpoints(), flags, {
        NAME: ({ name }) => name,
        REVISION: ({ revision }) => revision,
        MADE: ({ time }) => formatTime(time),
        BY: ({ author }) => author,
      }),
  );
  clientCommand(checkpoints, 'delete <workspace> <name>', 'Delete a checkpoint.').action(
    async (workspace: string, name: string, flags: ClientFlags) =>
      (await openWorkspace(workspace, flags)).deleteCheckpoint(name),
  );
}

export function addRewindCommands(program: Command): void {
  addCheckpointCommands(program);

  clientCommand(program, 'restore <workspace>', 'Bring content back to a point, as a new commit.', { json: true })
    .argument('<point>', 'where to go back to', parsePoint)
    .option('--partition <name>', 'the partition to restore', 'shared')
    .addHelpText('after', POINT_HELP)
    .action(async (name: string, to: Point, flags: PartitionFlags) =>
      report(await (await openWorkspace(name, flags)).restore(to, { partition: flags.partition }), flags),
    );

  clientCommand(program, 'revert <workspace> <member>', "Undo one member's changes, and keep everyone else's.", {
    json: true,
  })
    .requiredOption('--since <point>', 'undo its changes after this', parsePoint)
    .option('--partition <name>', 'where to undo them', 'shared')
    .addHelpText('after', POINT_HELP)
    .action(async (name: string, member: string, flags: PartitionFlags & { since: Point }) => {
      const workspace = await openWorkspace(name, flags);
      const result = await workspace.revert(member, flags.since, { partition: flags.partition });
      report(result, flags);
      if (flags.partition === 'shared') await warnOfApproved(workspace, result);
    });

  clientCommand(program, 'fork <workspace> <new-workspace>', "Copy a workspace, and print its members' new tokens.", {
    json: true,
  })
    .option('--at <point>', 'as it was then (default: now)', parsePoint)
    .option('--no-private', 'start private and team partitions empty')
    .addHelpText('after', POINT_HELP)
    .action(async (from: string, name: string, flags: ClientFlags & { at?: Point; private: boolean }) => {
      const forked = await (await openAdmin(flags)).forkWorkspace(from, name, { at: flags.at, private: flags.private });
      if (flags.json) return printJson(forked);
      note(`Made "${name}" from revision ${forked.at.revision} of "${from}".`);
      printRows(Object.entries(forked.tokens), {}, { MEMBER: ([member]) => member, TOKEN: ([, token]) => token });
    });

  clientCommand(program, 'prune <workspace>', 'Drop old history for good. Checkpoints stay.')
    .requiredOption('--before <point>', 'the first point to keep, such as 30d', parsePoint)
    .option(...YES)
    .addHelpText('after', POINT_HELP)
    .action(async (name: string, flags: ClientFlags & Asking & { before: Point }) => {
      const workspace = await openWorkspace(name, flags);
      if (!flags.yes) await confirm(`Drop the earlier history of ${quote(name, 128)} for good?`);
      const earliest = await workspace.prune(flags.before);
      print(earliest === 0 ? 'No history is that old.' : `History now begins at revision ${earliest}.`);
    });

  clientCommand(
    program,
    'purge <workspace> <partition>',
    "Erase a partition's history and all that was deleted from it.",
  )
    .option(...YES)
    .action(async (name: string, partition: string, flags: ClientFlags & Asking) => {
      const workspace = await openWorkspace(name, flags);
      if (!flags.yes) await confirm(`Erase the history of ${quote(partition, 140)} for good, in checkpoints too?`);
      const { purged, revision } = await workspace.purge(partition);
      print(`Purged ${purged.join(' and ')} at revision ${revision}.`);
    });
}
