import { LEDGER, privatePartition } from '../../shared/base/names.js';
import { randomId } from '../../shared/base/runtime.js';
import { checkpointsIn } from '../../shared/history/checkpoints.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import { voidClaims } from '../dispatch/claims.js';
import { Context } from '../dispatch/context.js';
import { ADMIN_CALLER } from '../engine/admission/access.js';
import { Contents } from '../engine/contents/contents.js';
import { DIRECTORY, Directory } from '../engine/contents/directory.js';
import { rebasingSessions } from '../engine/contents/generations.js';
import { storedBytes } from '../engine/contents/records.js';
import { nameTaken } from '../storage/errors.js';
import { asPuts, type Release } from '../storage/records.js';
import { DIRECTORY_FILE, HISTORY_FILE, partitionFile } from '../storage/snapshot/files.js';
import type { Manifest } from '../storage/snapshot/manifest.js';
import { fileIn, readWhole, type SnapshotSource } from '../storage/snapshot/source.js';
import { manifestIn, readText, verifySnapshot } from '../storage/snapshot/verify.js';
import type { Commit, CommitHeader, FullState, LogPart, Store, StoredAnswer, StoredStream } from '../storage/store.js';
import { checkContents } from './check.js';
import { encodingRows, parseRows } from './directory.js';
import { emptyCommit, readHistory, STEP } from './history.js';
import type { HistoryLine } from './history-line.js';
import type { SnapshotJob } from './job.js';
import { checkRecords, readRecords } from './records.js';

/** Supplies what the snapshot left out, and drops from the ledger what refers to things that it does not hold. */
function startAfresh(context: Context, manifest: Manifest, sizes: ReadonlyMap<string, number>): void {
  const { directory, workspace } = context;
  for (const [partition, size] of sizes) storedBytes(directory).set(partition, size);
  for (const [member] of directory.members.entries()) {
    const partition = privatePartition(member);
    if (!directory.partitions.get(partition)) workspace.contents.beginPartition(partition);
  }
  // No client has a copy of the new epoch, so the old client ids need not hold a compaction back.
  for (const [partition] of directory.partitions.entries()) {
    for (const [client, { retired }] of directory.authors(partition).entries())
      if (!retired) rebasingSessions(directory).set(client, 'loaded');
  }
  voidClaims(context);
  if (!manifest.history) checkpointsIn(context.ledger).clear();
}

/** A history's commits and states, with an empty commit for each one up to `head` that it left out. */
async function* rowsOf(lines: AsyncIterable<HistoryLine>, head: number): AsyncGenerator<Commit | FullState> {
  let [next, time]: [number, number | undefined] = [1, undefined];
  let start = 0;
  function* fillTo(last: number, firstTime: number): Generator<Commit> {
    for (next = Math.max(next, start); next <= last; next++) {
      time ??= firstTime;
      yield emptyCommit(next, time);
    }
  }
  for await (const line of lines) {
    if (line.type === 'start') start = line.revision;
    else if (line.type === 'state')
      yield { stream: line.stream, revision: line.revision, bytes: line.bytes, backlog: 0 };
    else {
      yield* fillTo(line.revision - 1, line.time);
      const { type: _, ...commit } = line;
      [next, time] = [commit.revision + 1, commit.time];
      yield commit;
    }
  }
  yield* fillTo(head, 0);
}

/** Gathers rows into parts that take a few milliseconds to store. */
async function* partsOf(rows: AsyncIterable<Commit | FullState>, job: SnapshotJob): AsyncGenerator<LogPart> {
  const [commits, states]: [Commit[], FullState[]] = [[], []];
  let size = 0;
  const part = (): LogPart => ({ commits: commits.splice(0), states: states.splice(0) });
  for await (const row of rows) {
    // A part's states are stored after its commits.
    if (size >= STEP.bytes || commits.length + states.length >= STEP.commits || ('id' in row && states.length > 0)) {
      yield part();
      await job.advance();
      size = 0;
    }
    if ('id' in row) commits.push(row);
    else states.push(row);
    for (const { bytes } of 'id' in row ? row.entries : [row]) size += bytes.length;
  }
  yield part();
  await job.advance();
}

/** The commit that ends a loaded workspace's log. Of the partitions, it needs only the ledger. */
async function loadCommit(
  identity: { name: string; epoch: string },
  head: CommitHeader,
  manifest: Manifest,
  sizes: ReadonlyMap<string, number>,
  stateOf: (stream: string) => Promise<FullState>,
  job: SnapshotJob,
): Promise<Commit> {
  const { environment } = job;
  const { runtime } = environment;
  const stream = async (name: string): Promise<StoredStream> => ({
    state: name === DIRECTORY || name === LEDGER ? await stateOf(name) : undefined,
    entries: [],
  });
  const contents = await Contents.load({ stream }, head);
  await job.run(contents.document(LEDGER).load());
  startAfresh(new Context({ ...identity, contents, environment }, ADMIN_CALLER), manifest, sizes);
  const operation = 'workspace.load';
  const commit = contents.seal(runtime, operation)?.commit;
  if (commit) return commit;
  const time = Math.max(runtime.now(), head.time);
  return { ...emptyCommit(head.revision + 1, time), id: randomId(runtime, 6), operation };
}

/**
 * Checks all of a snapshot, and then stores it as a new epoch whose log ends with the load. It holds a few partitions
 * in memory at a time, and a little of the history.
 */
export async function loadSnapshot(
  store: Store,
  source: SnapshotSource,
  newName: string | undefined,
  job: SnapshotJob,
  answerToStore: (output: Result<'workspace.load'>) => StoredAnswer | undefined,
): Promise<Result<'workspace.load'>> {
  const manifest = await manifestIn(source, job);
  const { revision } = manifest;
  const sizeOf = (paths: readonly string[]): number =>
    paths.reduce((sum, path) => sum + (source.get(path)?.size ?? 0), 0);
  job.begin('checksums', sizeOf(manifest.files.map(({ path }) => path)));
  const files = await verifySnapshot(source, manifest, job);
  const identity = { name: newName ?? manifest.workspace, epoch: randomId(job.environment.runtime, 8) };
  // A name that is taken is found before the long work. The store decides in the end.
  const [first] = await store.list({ prefix: identity.name, limit: 1 });
  if (first?.name.length === identity.name.length) throw nameTaken(first.name);

  const parsed = await job.run(parseRows(await readText(files, DIRECTORY_FILE), DIRECTORY_FILE));
  const rows = await job.run(encodingRows(parsed));
  const stateOf = async (stream: string): Promise<FullState> => {
    const bytes = stream === DIRECTORY ? rows : await readWhole(fileIn(files, partitionFile(stream, 'yjs')));
    return { stream, revision, backlog: 0, bytes };
  };
  const directory = new Directory({ state: await stateOf(DIRECTORY), entries: [] });
  const taken = emptyCommit(revision, Date.parse(manifest.takenAt));
  const bounds = await checkContents(files, manifest, directory, job);
  const { start, time } = bounds ?? { start: revision, time: taken.time };
  const partitions = [...directory.partitions.entries()].map(([name]) => name);
  const { sizes, blobs } = await checkRecords(files, manifest, new Set(partitions), job);
  const load = await loadCommit(identity, { ...taken, time }, manifest, sizes, stateOf, job);

  async function* earlier(): AsyncGenerator<Commit | FullState> {
    if (manifest.history) yield* rowsOf(readHistory(fileIn(files, HISTORY_FILE), revision, job), revision);
    else yield taken;
    yield await stateOf(DIRECTORY);
    for (const name of partitions) {
      const state = await stateOf(name);
      yield state;
      await job.advance(state.bytes.length);
    }
  }
  const stored = partitions.map((name) => partitionFile(name, 'yjs'));
  const blobBytes = blobs.reduce((sum, [{ size }]) => sum + size, 0);
  job.begin('storing', blobBytes + sizeOf(manifest.history ? [...stored, HISTORY_FILE] : stored));
  async function* parts(): AsyncGenerator<LogPart> {
    yield* partsOf(earlier(), job);
    for await (const records of asPuts(readRecords(files, job))) yield { commits: [], states: [], records };
  }
  const output = { ...identity, revision: load.revision };
  const holds: Release[] = [];
  try {
    for (const [blob, file] of blobs) {
      holds.push(await store.hold(blob, file.read()));
      await job.advance(blob.size);
    }
    await store.create(
      { ...identity, start, createdAt: load.time, earlier: parts(), commits: [load], states: [] },
      answerToStore(output),
    );
    return output;
  } finally {
    for (const release of holds) await release();
  }
}
