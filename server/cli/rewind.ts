import type { AdminWorkspace } from '../../client/admin.js';
import { quote } from '../../shared/base/errors.js';
import { addressOf, rootName } from '../../shared/base/roots.js';
import type { Point } from '../../shared/protocol/operations/history.js';
import type { Output } from '../../shared/protocol/operations/table.js';
import { POINT_HELP, parsePoint } from './arguments.js';
import { type CliCommand, type ClientFlags, clientCommand, jsonCommand, openAdmin } from './client.js';
import { confirm, counted, formatTime, note, print, printJson, printRows, YES } from './output.js';

type PartitionFlags = ClientFlags & { readonly partition: string; readonly tasks?: boolean };

type Asking = { readonly yes?: boolean };

const TASKS = ['--tasks', 'take tasks back too, so that finished work may run again'] as const;

function report(result: Output<'history.restore'>, { json }: ClientFlags): void {
  const { changed, machines, approvals = [], versions = [], tasks, revision } = result;
  const records = new Set([...approvals, ...versions]).size;
  const what = `${counted(changed.length, 'name')} and ${counted(machines.length, 'machine')}`;
  const also = records > 0 ? ` The approvals or versions of ${counted(records, 'text')} changed.` : '';
  if (json) printJson(result);
  else if (changed.length + machines.length + records === 0 && !tasks) print('Nothing differed.');
  else print(`Changed ${tasks ? 'the board of tasks, ' : ''}${what} at revision ${revision}.${also}`);
}

/** A revert leaves another member's approval standing, even over a draft that it has emptied. */
async function warnOfApproved(
  workspace: AdminWorkspace,
  { changed, revision }: Output<'history.revert'>,
): Promise<void> {
  if (!changed.some((root) => addressOf(root).kind === 'text')) return;
  const { article } = await workspace.at(revision, { partitions: ['shared', 'ledger'] });
  const ids = article.sections
    .filter(({ approval, draft }) => approval?.changed && changed.includes(rootName('text', draft.name)))
    .map(({ id }) => id);
  if (ids.length > 0)
    note(`These sections are still complete, but have changed since their approval. Reopen them: ${ids.join(', ')}.`);
}

export function addRewindCommands(program: CliCommand): void {
  clientCommand(program, 'checkpoint <workspace> <name>', 'Name the present revision, and print it.').inWorkspace(
    async (workspace, name: string) => print(`${(await workspace.checkpoint(name)).revision}`),
  );
  const checkpoints = program.command('checkpoints').description('List and delete checkpoints.');
  jsonCommand(checkpoints, 'list <workspace>', 'List the checkpoints.').inWorkspace(
    async (workspace, flags: ClientFlags) =>
      printRows(await workspace.checkpoints(), flags, {
        NAME: ({ name }) => name,
        REVISION: ({ revision }) => revision,
        MADE: ({ time }) => formatTime(time),
        BY: ({ author }) => author,
      }),
  );
  clientCommand(checkpoints, 'delete <workspace> <name>', 'Delete a checkpoint.').inWorkspace(
    (workspace, name: string) => workspace.deleteCheckpoint(name),
  );

  jsonCommand(program, 'restore <workspace>', 'Bring content back to a point, as a new commit.')
    .argument('<point>', 'where to go back to', parsePoint)
    .option('--partition <name>', 'the partition to restore', 'shared')
    .option(...TASKS)
    .addHelpText('after', POINT_HELP)
    .inWorkspace(async (workspace, to: Point, flags: PartitionFlags) =>
      report(await workspace.restore(to, { partition: flags.partition, tasks: flags.tasks }), flags),
    );

  jsonCommand(program, 'revert <workspace> <member>', "Undo one member's changes, and keep everyone else's.")
    .requiredOption('--since <point>', 'undo its changes after this', parsePoint)
    .option('--partition <name>', 'where to undo them', 'shared')
    .option(...TASKS)
    .addHelpText('after', POINT_HELP)
    .inWorkspace(async (workspace, member: string, flags: PartitionFlags & { since: Point }) => {
      const result = await workspace.revert(member, flags.since, { partition: flags.partition, tasks: flags.tasks });
      report(result, flags);
      if (flags.partition === 'shared') await warnOfApproved(workspace, result);
    });

  jsonCommand(program, 'fork <workspace> <new-workspace>', "Copy a workspace, and print its members' new tokens.")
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
    .inWorkspace(async (workspace, flags: ClientFlags & Asking & { before: Point }) => {
      await confirm(`Drop the earlier history of ${quote(workspace.name, 128)} for good?`, flags);
      const earliest = await workspace.prune(flags.before);
      print(earliest === 0 ? 'No history is that old.' : `History now begins at revision ${earliest}.`);
    });

  const purge = "Erase a partition's history and all that was deleted from it.";
  clientCommand(program, 'purge <workspace> <partition>', purge)
    .option('--old-paths', 'also erase the first paths of renamed documents, which get new ids')
    .option(...YES)
    .inWorkspace(async (workspace, partition: string, flags: ClientFlags & Asking & { oldPaths?: boolean }) => {
      await confirm(`Erase the history of ${quote(partition, 140)} for good, in checkpoints too?`, flags);
      const { purged, revision } = await workspace.purge(partition, { oldPaths: flags.oldPaths });
      print(`Purged ${purged.join(' and ')} at revision ${revision}.`);
    });
}
