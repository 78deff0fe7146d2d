import { CoslateError, quote } from '../../shared/base/errors.js';
import type { Limits } from '../../shared/base/limits.js';
import { LEDGER, privatePartition, SHARED } from '../../shared/base/names.js';
import type { Work } from '../../shared/base/slices.js';
import { createDoc } from '../../shared/yjs/doc.js';
import { EMPTY_UPDATE } from '../../shared/yjs/updates.js';
import { inspectInSlices } from '../engine/admission/inspection.js';
import { assertPartitionQuota, HEADROOM } from '../engine/admission/quota.js';
import { DIRECTORY, Directory } from '../engine/contents/directory.js';
import { Document } from '../engine/contents/document.js';
import { identitiesIn } from '../engine/contents/identities.js';
import { DIRECTORY_FILE, damagedSnapshot, HISTORY_FILE, partitionFile } from '../storage/snapshot/files.js';
import type { Manifest } from '../storage/snapshot/manifest.js';
import { fileIn, readWhole, type SnapshotSource } from '../storage/snapshot/source.js';
import { isPublic, parseRows } from './directory.js';
import { readHistory } from './history.js';
import type { HistoryLine } from './history-line.js';
import type { SnapshotJob } from './job.js';
import { assertLeadsTo, fingerprintOf } from './replay.js';

/** The history is read once for each group of partitions of about this size, so that only those are in memory. */
const GROUP_BYTES = 32 * 1024 * 1024;
/** An empty document takes memory too. */
const DOCUMENT_WEIGHT = 8 * 1024;

interface HistoryBounds {
  start: number;
  time: number;
}

const NOTHING = { state: undefined, entries: [] };

/** The rules that operations keep, and that the rest of the server counts on. */
function checkDirectory(directory: Directory, manifest: Manifest): void {
  const refuse = (cause: string): never => {
    throw damagedSnapshot(`${DIRECTORY_FILE} ${cause}`);
  };
  const members = new Map(directory.members.entries());
  const partitions = new Map(directory.partitions.entries());
  const own = [...members.keys()].map(privatePartition);
  for (const name of [SHARED, LEDGER, ...(manifest.private ? own : [])]) {
    if (!partitions.has(name)) refuse(`lacks the partition ${name}`);
  }
  for (const names of [[...members.keys()], [...partitions.keys()]]) {
    if (new Set(names.map((name) => name.toLowerCase())).size < names.length)
      refuse('has names that differ only by case');
  }
  for (const [, { member, removed }] of identitiesIn(directory).entries())
    if (!removed && !members.has(member)) refuse(`has a sign-in for ${member}, who is no member`);
  for (const [name, { roster, generation }] of partitions) {
    const fits = name.startsWith('team/')
      ? roster?.every((member) => members.has(member))
      : roster === undefined && (isPublic(name) || own.includes(name));
    if (!fits || generation > manifest.revision) refuse(`has a row for ${name} that does not fit the others`);
  }
}

/** A snapshot's bytes are admitted like any update. */
function* admit(name: string, bytes: Uint8Array, limits: Limits): Work<Document> {
  try {
    if ((yield* inspectInSlices(bytes, createDoc(), () => 0, limits)) === 'gap') throw new Error('it has a gap');
    const document = new Document(name, { state: { stream: name, revision: 0, backlog: 0, bytes }, entries: [] });
    yield* document.load();
    assertPartitionQuota(document, { bytes: 0, items: document.items() }, limits, HEADROOM);
    return document;
  } catch (error) {
    if (error instanceof CoslateError && error.code === 'too_large') throw error;
    throw damagedSnapshot(`${quote(partitionFile(name, 'yjs'), 300)} is not a whole Yjs document`);
  }
}

/** Passes a history's lines on and notes its `bounds`. It throws unless the history's directory has these partitions. */
async function* withDirectory(
  lines: AsyncIterable<HistoryLine>,
  partitions: readonly string[],
  bounds: HistoryBounds,
  job: SnapshotJob,
): AsyncGenerator<HistoryLine> {
  let [directory, since, number] = [new Directory(NOTHING), 0, 0];
  for await (const line of lines) {
    number++;
    if (line.type === 'start') bounds.start = line.revision;
    if (line.type === 'commit') bounds.time = line.time;
    for (const { stream, bytes } of line.type === 'commit' ? line.entries : line.type === 'state' ? [line] : []) {
      if (stream !== DIRECTORY) continue;
      await job.run(parseRows(bytes, `line ${number} of ${HISTORY_FILE}`));
      if (line.revision <= since) continue;
      if (line.type === 'state') [directory, since] = [new Directory(NOTHING), line.revision];
      directory.replay(bytes);
    }
    yield line;
  }
  const lacking = partitions.find((name) => !directory.partitions.get(name));
  if (lacking) throw damagedSnapshot(`${HISTORY_FILE} does not lead to the state of ${lacking}`);
}

/**
 * Checks that members and partitions agree, that each partition is sound, and that the history leads to them. If there
 * is one, it gives where it starts and the time of its last commit.
 */
export async function checkContents(
  files: SnapshotSource,
  manifest: Manifest,
  directory: Directory,
  job: SnapshotJob,
): Promise<HistoryBounds | undefined> {
  const { limits } = job.environment;
  checkDirectory(directory, manifest);
  const partitions = [...directory.partitions.entries()].map(([name]) => name);
  const fileFor = (name: string) => fileIn(files, partitionFile(name, 'yjs'));
  const groups: string[][] = [];
  let [total, room] = [0, 0];
  for (const name of partitions) {
    const { size } = fileFor(name);
    // It is refused before it is read.
    const growth = { bytes: size - EMPTY_UPDATE.length, items: 0 };
    assertPartitionQuota(new Document(name, NOTHING), growth, limits, HEADROOM);
    if (room <= size) {
      groups.push([]);
      room = GROUP_BYTES;
    }
    groups.at(-1)?.push(name);
    room -= size + DOCUMENT_WEIGHT;
    total += size;
  }

  const history = manifest.history ? fileIn(files, HISTORY_FILE) : undefined;
  const bounds = { start: 0, time: 0 };
  job.begin('checking', total + groups.length * (history?.size ?? 0));
  for (const group of groups) {
    const fingerprints = new Map<string, string>();
    for (const name of group) {
      const bytes = await readWhole(fileFor(name));
      const { doc } = await job.run(admit(name, bytes, limits));
      if (history) fingerprints.set(name, await job.run(fingerprintOf(doc)));
      await job.advance(bytes.length);
    }
    if (!history) continue;
    const lines = readHistory(history, manifest.revision, job);
    await assertLeadsTo(group === groups[0] ? withDirectory(lines, partitions, bounds, job) : lines, fingerprints, job);
  }
  return history && bounds;
}
