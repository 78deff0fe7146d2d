import * as Y from 'yjs';
import { checkpointsIn } from '../../shared/history/checkpoints.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import type { Limits } from '../../shared/protocol/limits.js';
import { LEDGER, privatePartition, SHARED } from '../../shared/protocol/names.js';
import { randomId } from '../../shared/protocol/runtime.js';
import { createDoc } from '../../shared/state/source.js';
import { voidClaims } from '../operations/claims.js';
import { Context } from '../operations/context.js';
import type { Environment } from '../runtime.js';
import {
  DIRECTORY_FILE,
  damagedSnapshot,
  fileIn,
  HISTORY_FILE,
  type Manifest,
  partitionFile,
  type SnapshotFiles,
  verifySnapshot,
} from '../storage/snapshot/manifest.js';
import type { CommitHeader, FullState, NewWorkspace } from '../storage/store.js';
import { ADMIN_CALLER } from '../workspace/access.js';
import { assertRoom, HEADROOM } from '../workspace/capacity.js';
import { Contents } from '../workspace/contents.js';
import { DIRECTORY, Directory, encodeRows } from '../workspace/directory.js';
import type { Document } from '../workspace/document.js';
import { inspect } from '../workspace/inspection.js';
import { isPublic, parseRows } from './directory.js';
import { asLog, emptyCommit, type History, parseHistory } from './history.js';

function statesIn(files: SnapshotFiles, { revision }: Manifest): FullState[] {
  const rows = encodeRows(parseRows(fileIn(files, DIRECTORY_FILE), DIRECTORY_FILE));
  const state = { stream: DIRECTORY, revision, debt: 0, bytes: rows };
  const partitions = [...new Directory({ state, entries: [] }).partitions.entries()];
  return [
    state,
    ...partitions.map(([stream]) => ({ ...state, stream, bytes: fileIn(files, partitionFile(stream, 'yjs')) })),
  ];
}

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
  for (const [name, { roster, generation }] of partitions) {
    const fits = name.startsWith('team/')
      ? roster?.every((member) => members.has(member))
      : roster === undefined && (isPublic(name) || own.includes(name));
    if (!fits || generation > manifest.revision) refuse(`has a row for ${name} that does not fit the others`);
  }
}

/** A snapshot's bytes are admitted like any update. */
function checkDocument(document: Document, limits: Limits): void {
  try {
    if (inspect(document.encode(), createDoc(), () => 0, limits) === 'gap') throw new Error('it has a gap');
    assertRoom(document, { bytes: 0, items: document.items() }, limits, HEADROOM);
  } catch (error) {
    if (error instanceof CoslateError && error.code === 'too_large') throw error;
    throw damagedSnapshot(`${quote(partitionFile(document.name, 'yjs'), 300)} is not a whole Yjs document`);
  }
}

async function checkHistory(history: History, head: CommitHeader, contents: Contents): Promise<void> {
  const replayed = await Contents.load(asLog(history), head);
  for (const [name] of contents.directory.partitions.entries()) {
    let same = false;
    try {
      same = Y.equalSnapshots(Y.snapshot(replayed.document(name).doc), Y.snapshot(contents.document(name).doc));
    } catch {
      // A log that cannot be replayed does not lead there either.
    }
    if (!same) throw damagedSnapshot(`${HISTORY_FILE} does not lead to the state of ${name}`);
  }
}

/** Supplies what the snapshot left out, and drops from the ledger what refers to things that it does not hold. */
function startAfresh(context: Context, manifest: Manifest): void {
  const { directory, workspace } = context;
  for (const [member] of directory.members.entries()) {
    const partition = privatePartition(member);
    if (!directory.partitions.get(partition)) workspace.contents.beginPartition(partition);
  }
  voidClaims(context);
  if (!manifest.history) checkpointsIn(context.ledger).clear();
}

/** Checks all of a snapshot, and gives what to store for it: a new epoch, whose log ends with the load. */
export async function loadSnapshot(
  given: SnapshotFiles,
  newName: string | undefined,
  environment: Environment,
): Promise<{ workspace: NewWorkspace; revision: number }> {
  const { runtime, limits } = environment;
  const { manifest, files } = verifySnapshot(given);
  const states = statesIn(files, manifest);
  const taken = emptyCommit(manifest.revision, Date.parse(manifest.takenAt));
  const history = manifest.history
    ? parseHistory(fileIn(files, HISTORY_FILE), manifest.revision, limits)
    : { start: taken.revision, commits: [taken], states: [] };
  const head = history.commits.at(-1) ?? taken;

  const contents = await Contents.load(asLog({ commits: [], states }), head);
  const { directory } = contents;
  checkDirectory(directory, manifest);
  for (const [name] of directory.partitions.entries()) checkDocument(contents.document(name), limits);
  if (manifest.history) await checkHistory(history, head, contents);

  const identity = { name: newName ?? manifest.workspace, epoch: randomId(runtime, 8) };
  startAfresh(new Context({ ...identity, contents, environment }, ADMIN_CALLER), manifest);
  const operation = 'workspace.load';
  const load = contents.seal(runtime, operation)?.commit ?? {
    ...emptyCommit(head.revision + 1, Math.max(runtime.now(), head.time)),
    id: randomId(runtime, 6),
    operation,
  };
  const workspace = {
    ...identity,
    start: history.start,
    createdAt: load.time,
    commits: [...history.commits, load],
    states: [...history.states, ...states],
  };
  return { workspace, revision: load.revision };
}
