import type { Command } from 'commander';
import type { AdminWorkspace, SnapshotOptions } from '../../client/index.js';
import { parsePath } from './arguments.js';
import { type ClientFlags, clientCommand, openAdmin, openWorkspace } from './client.js';
import { print, printJson } from './output.js';

const folders = (): Promise<typeof import('../storage/snapshot/folder.js')> => import('../storage/snapshot/folder.js');

/** Writes a workspace's snapshot into a new folder, and gives the revision that it holds. */
export async function writeSnapshot(
  workspace: AdminWorkspace,
  folder: string,
  options: SnapshotOptions = {},
): Promise<number> {
  const { assertVacant, writeSnapshotFolder } = await folders();
  const { verifySnapshot } = await import('../storage/snapshot/manifest.js');
  await assertVacant(folder);
  const snapshot = await workspace.snapshot(options);
  await writeSnapshotFolder(folder, verifySnapshot(snapshot.files).files);
  return snapshot.revision;
}

export function addSnapshotCommands(program: Command): void {
  const write = 'Write a whole workspace, at one revision and without tokens, into a new folder.';
  clientCommand(program, 'snapshot <workspace>', write, { json: true })
    .argument('<folder>', 'a new or empty folder', parsePath)
    .option('--no-private', 'leave out private and team partitions')
    .option('--history', 'add the log, with all that was ever written and deleted')
    .action(async (name: string, folder: string, flags: ClientFlags & { private: boolean; history?: boolean }) => {
      const options = { private: flags.private, history: flags.history };
      const revision = await writeSnapshot(await openWorkspace(name, flags), folder, options);
      if (flags.json) printJson({ workspace: name, revision, folder });
      else print(`Wrote "${name}" at revision ${revision} to ${folder}`);
    });

  const load = 'Check a snapshot and make a workspace of it. Never overwrites one.';
  clientCommand(program, 'load', load, { json: true })
    .argument('<folder>', 'a snapshot', parsePath)
    .option('--as <workspace>', 'a name other than the one that it had')
    .action(async (folder: string, flags: ClientFlags & { as?: string }) => {
      const files = await (await folders()).readSnapshotFolder(folder);
      const { name, epoch, revision } = await (await openAdmin(flags)).loadWorkspace({ files }, { as: flags.as });
      if (flags.json) printJson({ workspace: name, epoch, revision });
      else print(`Loaded "${name}". Its members need new tokens: coslate token ${name} <member>`);
    });
}
