import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CoslateError, messageOf, quote } from '../../shared/base/errors.js';
import { MAX_DELAY_MS } from '../../shared/base/runtime.js';
import { DIRECTORY } from '../engine/contents/directory.js';
import type { Registry } from '../engine/registry.js';
import { everyWorkspace } from '../storage/pages.js';
import { readManifest, removeSnapshotFolder, writeSnapshotFolder } from '../storage/snapshot/folder.js';
import type { Log, WorkspaceRow } from '../storage/store.js';
import { Capture, type SnapshotHooks } from './capture.js';
import { keptRows } from './directory.js';
import { SnapshotJob } from './job.js';

/** Where and how often a server takes snapshots of the workspaces that have changed. They include private partitions. */
export interface SnapshotSchedule {
  /** Snapshots go into `<folder>/<workspace>/<time>-r<revision>`. */
  readonly folder: string;
  /** The milliseconds between rounds of snapshots, from 1 ms to 24 days. By default 5 minutes. */
  readonly everyMs?: number | undefined;
  /** How many snapshots to keep of each workspace, at least 1. Older ones are deleted. By default 5. */
  readonly keep?: number | undefined;
}

const COMMITS_PER_READ = 256;
/** How long a server that is stopping goes on with snapshots, and how many it writes at once. */
const LAST_ROUND = { ms: 5000, width: 4 };
const ABANDONED_AFTER_MS = 3600 * 1000;
const FOLDER_NAME = /^\d{8}T\d{6}Z-r\d+$/;

const folderName = (time: number, revision: number): string =>
  `${new Date(time).toISOString().replace(/[-:]|\.\d+/g, '')}-r${revision}`;

/** Finds a schedule that cannot work when the server starts, rather than at the first snapshot. */
export async function prepareSchedule({ folder, everyMs = 1, keep = 1 }: SnapshotSchedule): Promise<void> {
  if (!(everyMs >= 1 && everyMs <= MAX_DELAY_MS)) {
    throw new CoslateError('invalid_input', 'The time between snapshots must be from 1 ms to 24 days.');
  }
  if (!(Number.isInteger(keep) && keep >= 1)) {
    throw new CoslateError('invalid_input', 'The number of snapshots to keep must be a whole number above 0.');
  }
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((cause) => {
    throw new CoslateError('storage_failed', `Cannot keep snapshots in ${quote(folder, 300)}: ${messageOf(cause)}.`);
  });
}

/** Connecting and making tokens are commits too, but change nothing that a snapshot holds. */
async function changedSince(log: Log, revision: number, job: SnapshotJob): Promise<boolean> {
  const head = log.workspace.head.revision;
  for (let after = revision; after < head; after += COMMITS_PER_READ) {
    const upTo = Math.min(after + COMMITS_PER_READ, head);
    const commits = await log.commits(after, upTo);
    // Pruned commits may have held anything.
    if (commits.length < upTo - after) return true;
    const entries = commits.flatMap((commit) => commit.entries);
    for (const { stream, bytes } of entries)
      if (stream !== DIRECTORY || (await job.run(keptRows(bytes, true))).length > 0) return true;
    await job.advance();
  }
  return revision > head;
}

/** This epoch's scheduled snapshots, newest first. Those of a deleted workspace of the same name are not among them. */
async function ownSnapshots(parent: string, epoch: string): Promise<{ folder: string; revision: number }[]> {
  const own = [];
  for (const entry of await readdir(parent, { withFileTypes: true }).catch(() => [])) {
    if (!entry.isDirectory() || !FOLDER_NAME.test(entry.name)) continue;
    const folder = join(parent, entry.name);
    const manifest = await readManifest(folder).catch(() => undefined);
    if (manifest?.scheduled && manifest.epoch === epoch) own.push({ folder, revision: manifest.revision });
  }
  // Names begin with the time. Revisions would mislead after a database was restored from a backup.
  return own.sort((a, b) => b.folder.localeCompare(a.folder, 'en', { numeric: true }));
}

/** Deletes the scheduled snapshots that a crash left half written. A recent one may be another server's, in progress. */
async function removeAbandoned(parent: string, now: number): Promise<void> {
  for (const name of await readdir(parent)) {
    const [, meant = ''] = /^\.(.*)\.partial-\w+$/.exec(name) ?? [];
    if (FOLDER_NAME.test(meant) && meant < folderName(now - ABANDONED_AFTER_MS, 0))
      await rm(join(parent, name), { recursive: true, force: true });
  }
}

/** Snapshots changed workspaces from now on. The function that it gives makes one short last round and stops. */
export function scheduleSnapshots(
  registry: Registry,
  schedule: SnapshotSchedule,
  features: readonly SnapshotHooks[],
): () => Promise<void> {
  const { everyMs = 5 * 60_000, keep = 5 } = schedule;
  const { runtime, logger } = registry.environment;
  /** By epoch: the revision up to which the newest snapshot is known to hold everything. */
  const covered = new Map<string, number>();

  async function cover({ name, epoch }: WorkspaceRow, signal: AbortSignal): Promise<number | undefined> {
    const parent = join(schedule.folder, name);
    const older = await ownSnapshots(parent, epoch);
    const since = older[0] && (covered.get(epoch) ?? older[0].revision);
    const log = await registry.store.open(name);
    if (log?.workspace.epoch !== epoch) return undefined;
    const { revision } = log.workspace.head;
    const job = new SnapshotJob(registry.environment, { signal });
    if (since !== undefined && !(await changedSince(log, since, job))) return revision;

    const capture = await Capture.read(log, { revision, private: true, history: false, scheduled: true }, job);
    const folder = join(parent, folderName(runtime.now(), revision));
    await writeSnapshotFolder(folder, capture.pieces(features));
    logger.info({ workspace: name, revision, folder }, 'wrote a snapshot');
    for (const old of older.slice(keep - 1)) {
      const removed = await removeSnapshotFolder(old.folder, job);
      if (!removed && !signal.aborted) logger.warn(old, 'kept an old snapshot that has been altered');
    }
    await removeAbandoned(parent, runtime.now());
    return revision;
  }

  /** Takes the latest changes first. Gives the number of workspaces that it did not get to. */
  async function round(signal: AbortSignal, width: number): Promise<number> {
    const waiting: WorkspaceRow[] = [];
    const deleted = new Set(covered.keys());
    for await (const row of everyWorkspace(registry.store, runtime)) {
      deleted.delete(row.epoch);
      if (covered.get(row.epoch) !== row.head.revision) waiting.push(row);
    }
    for (const epoch of deleted) covered.delete(epoch);
    waiting.sort((a, b) => a.head.time - b.head.time);
    const work = async (): Promise<void> => {
      for (let row = waiting.pop(); row; row = waiting.pop()) {
        try {
          signal.throwIfAborted();
          const revision = await cover(row, signal);
          if (revision !== undefined) covered.set(row.epoch, revision);
        } catch (err) {
          if (signal.aborted) return void waiting.push(row);
          logger.error({ err, workspace: row.name }, 'could not write a snapshot');
        }
      }
    };
    await Promise.all(Array.from({ length: width }, work));
    return waiting.length;
  }

  const failed = (err: unknown): void => logger.error({ err }, 'could not write snapshots');
  const stopping = new AbortController();
  let running = Promise.resolve();
  let cancel: () => void;
  const wait = (): void => {
    cancel = runtime.after(everyMs, () => {
      running = round(stopping.signal, 1).catch(failed).then(wait);
    });
  };
  wait();
  return async () => {
    stopping.abort();
    await running;
    cancel();
    const deadline = new AbortController();
    cancel = runtime.after(LAST_ROUND.ms, () => deadline.abort());
    const left = await round(deadline.signal, LAST_ROUND.width).catch(failed);
    cancel();
    if (left) logger.warn({ workspaces: left }, 'stopped before every snapshot was up to date; the next start goes on');
  };
}
