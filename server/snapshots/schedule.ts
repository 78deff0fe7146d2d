import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { CoslateError, messageOf, quote } from '../../shared/protocol/errors.js';
import { MAX_DELAY_MS } from '../../shared/protocol/runtime.js';
import { readManifest, removeSnapshotFolder, writeSnapshotFolder } from '../storage/snapshot/folder.js';
import { withManifest } from '../storage/snapshot/manifest.js';
import type { Log, WorkspaceRow } from '../storage/store.js';
import { DIRECTORY } from '../workspace/directory.js';
import type { Registry } from '../workspace/registry.js';
import { capture } from './capture.js';
import { keptRows } from './directory.js';

export interface SnapshotSchedule {
  /** Snapshots go into `<folder>/<workspace>/<time>-r<revision>`. */
  readonly folder: string;
  /** By default 5 minutes. */
  readonly everyMs?: number | undefined;
  /** How many to keep of each workspace. By default 5. */
  readonly keep?: number | undefined;
}

const COMMITS_PER_READ = 256;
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
async function changedSince(log: Log, revision: number): Promise<boolean> {
  const head = log.workspace.head.revision;
  for (let after = revision; after < head; after += COMMITS_PER_READ) {
    const upTo = Math.min(after + COMMITS_PER_READ, head);
    const commits = await log.commits(after, upTo);
    // Pruned commits may have held anything.
    if (commits.length < upTo - after) return true;
    const entries = commits.flatMap((commit) => commit.entries);
    if (entries.some(({ stream, bytes }) => stream !== DIRECTORY || keptRows(bytes, true).length > 0)) return true;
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

/** Snapshots changed workspaces from now on. The function that it gives makes one last round and stops. */
export function scheduleSnapshots(registry: Registry, schedule: SnapshotSchedule): () => Promise<void> {
  const { everyMs = 5 * 60_000, keep = 5 } = schedule;
  const { runtime, logger } = registry.environment;
  /** By epoch: the revision up to which the newest snapshot is known to hold everything. */
  let covered = new Map<string, number>();

  async function cover({ name, epoch, head }: WorkspaceRow): Promise<number | undefined> {
    if (covered.get(epoch) === head.revision) return head.revision;
    const parent = join(schedule.folder, name);
    const older = await ownSnapshots(parent, epoch);
    const since = older[0] && (covered.get(epoch) ?? older[0].revision);
    const log = await registry.store.open(name);
    if (log?.workspace.epoch !== epoch) return undefined;
    if (since !== undefined && !(await changedSince(log, since))) return log.workspace.head.revision;

    const workspace = await registry.get(name);
    if (workspace.epoch !== epoch) return undefined;
    const { files, about } = await workspace.read(() => capture(workspace, true));
    const { revision } = about;
    const folder = join(parent, folderName(runtime.now(), revision));
    await writeSnapshotFolder(folder, withManifest({ ...about, history: false, scheduled: true }, files));
    for (const old of older.slice(keep - 1)) {
      if (!(await removeSnapshotFolder(old.folder))) logger.warn(old, 'kept an old snapshot that has been altered');
    }
    logger.info({ workspace: name, revision, folder }, 'wrote a snapshot');
    return revision;
  }

  async function round(): Promise<void> {
    const next = new Map<string, number>();
    for (const row of await registry.store.list()) {
      const revision = await cover(row).catch((err) => {
        logger.error({ err, workspace: row.name }, 'could not write a snapshot');
      });
      if (revision !== undefined) next.set(row.epoch, revision);
    }
    covered = next;
  }

  const safeRound = (): Promise<void> => round().catch((err) => logger.error({ err }, 'could not write snapshots'));
  let running = Promise.resolve();
  let cancel: () => void;
  const wait = (): void => {
    cancel = runtime.after(everyMs, () => {
      running = safeRound().then(wait);
    });
  };
  wait();
  return async () => {
    await running;
    cancel();
    await safeRound();
  };
}
