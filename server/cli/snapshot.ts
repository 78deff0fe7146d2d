import type { AdminWorkspace, SnapshotOptions } from '../../client/index.js';
import type { SnapshotProgress } from '../../shared/protocol/snapshot-stream.js';
import { parsePath } from './arguments.js';
import { type CliCommand, type ClientFlags, jsonCommand, openAdmin } from './client.js';
import { note, print, printJson } from './output.js';
import { STOP_SIGNALS } from './serve.js';

const folders = (): Promise<typeof import('../storage/snapshot/folder.js')> => import('../storage/snapshot/folder.js');

const STEPS: Record<SnapshotProgress['step'], string> = {
  partitions: 'Writing partitions',
  history: 'Writing the history',
  sending: 'Sending',
  checksums: 'Comparing checksums',
  checking: 'Checking the content',
  storing: 'Storing',
};
/** A smaller step is over before anyone could read about it. */
const WORTH_SHOWING = { commits: 5000, bytes: 1_000_000 };
const NOTE_EVERY_MS = 1000;

/** Notes each large step as it begins and ends, and once a second in between. */
function progressNotes(): (progress: SnapshotProgress) => void {
  let last = { step: '', done: 0, time: 0 };
  return ({ step, done, total }) => {
    const inCommits = step === 'history';
    if (total < WORTH_SHOWING[inCommits ? 'commits' : 'bytes']) return;
    const time = performance.now();
    if (step === last.step && (done === last.done || (done < total && time - last.time < NOTE_EVERY_MS))) return;
    last = { step, done, time };
    const whole = inCommits ? ` of ${total} commits` : step === 'checking' ? '' : ` of ${(total / 1e6).toFixed(1)} MB`;
    note(`${STEPS[step]}: ${Math.floor((100 * done) / total)}%${whole}`);
  };
}

/** Writes a workspace's snapshot into a new folder, and gives the revision that it holds. */
export async function writeSnapshot(
  workspace: AdminWorkspace,
  folder: string,
  options: SnapshotOptions = {},
): Promise<number> {
  const { assertVacant, writeSnapshotFolder } = await folders();
  const { verifying } = await import('../storage/snapshot/verify.js');
  await assertVacant(folder);
  return workspace.streamSnapshot((pieces) => writeSnapshotFolder(folder, verifying(pieces)), options);
}

/** Lets `work` clean up after itself before a signal ends the process. A second signal ends it at once. */
async function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stopping = new AbortController();
  let received: NodeJS.Signals | undefined;
  const stop = (signal: NodeJS.Signals): void => {
    received = signal;
    stopping.abort();
  };
  for (const signal of STOP_SIGNALS) process.once(signal, stop);
  try {
    return await work(stopping.signal);
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
    if (received) process.kill(process.pid, received);
  }
}

export function addSnapshotCommands(program: CliCommand): void {
  const write = 'Write a whole workspace, at one revision and without tokens, into a new folder.';
  jsonCommand(program, 'snapshot <workspace>', write)
    .argument('<folder>', 'a new or empty folder', parsePath)
    .option('--no-private', 'leave out private and team partitions')
    .option('--history', 'add the log, with all that was ever written and deleted')
    .inWorkspace(async (workspace, folder: string, flags: ClientFlags & { private: boolean; history?: boolean }) => {
      const options = { private: flags.private, history: flags.history, onProgress: progressNotes() };
      const revision = await interruptibly((signal) => writeSnapshot(workspace, folder, { ...options, signal }));
      if (flags.json) printJson({ workspace: workspace.name, revision, folder });
      else print(`Wrote "${workspace.name}" at revision ${revision} to ${folder}`);
    });

  const load = 'Check a snapshot and make a workspace of it. Never overwrites one.';
  jsonCommand(program, 'load', load)
    .argument('<folder>', 'a snapshot', parsePath)
    .option('--as <workspace>', 'a name other than the one that it had')
    .action(async (folder: string, flags: ClientFlags & { as?: string }) => {
      const { files } = await (await folders()).openSnapshotFolder(folder);
      const { piecesOf } = await import('../storage/snapshot/source.js');
      const snapshot = {
        pieces: () => piecesOf(files),
        size: [...files.values()].reduce((sum, { size }) => sum + size, 0),
      };
      const admin = await openAdmin(flags);
      const options = { as: flags.as, onProgress: progressNotes() };
      const { name, epoch, revision } = await admin.loadWorkspace(snapshot, options);
      if (flags.json) printJson({ workspace: name, epoch, revision });
      else print(`Loaded "${name}". Its members need new tokens: coslate token ${name} <member>`);
    });
}
