import { type Checkpoint, checkpointsIn, noSuchCheckpoint } from '../../shared/history/checkpoints.js';
import { pastSource, purgedSince } from '../../shared/history/view.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import type { Point } from '../../shared/protocol/operations/history.js';
import { pause } from '../../shared/protocol/runtime.js';
import { type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import type { Context } from '../operations/context.js';
import { type Finish, Later } from '../operations/later.js';
import type { Environment } from '../runtime.js';
import type { Commit, CommitHeader, Log, StoredStream } from '../storage/store.js';
import { assertReadable, canRead } from '../workspace/access.js';
import { Contents } from '../workspace/contents.js';
import { DIRECTORY, type PartitionRecord } from '../workspace/directory.js';
import { decodeEntry } from '../workspace/entry.js';
import { purgeOf } from '../workspace/purges.js';
import type { Workspace } from '../workspace/workspace.js';

const COMMITS_PER_READ = 256;
/** How long replaying may keep other work waiting. */
const TURN_MS = 5;
const BEGINNING: CommitHeader = { revision: 0, id: '', time: 0 };

interface Readable extends PartitionRecord {
  /** The revision of its last purge, or 0. */
  readonly purged: number;
  readonly purgedBy: string;
}

/**
 * The log as one caller may read it: up to the head at its request, and only the partitions that it may read now.
 * An earlier generation of a partition has no rows left, so nothing here can reach one. Make it in the loop; its
 * methods touch only the store, so they run outside.
 */
export class Past {
  readonly head: CommitHeader;
  readonly partitions: ReadonlyMap<string, Readable>;
  readonly checkpoints: ReadonlyMap<string, Checkpoint>;
  readonly log: Log;
  readonly #environment: Environment;

  constructor({ workspace, directory, caller, ledger }: Context<Workspace>, only?: readonly string[]) {
    for (const name of only ?? []) assertReadable(directory, caller, name);
    this.head = workspace.contents.head;
    this.partitions = new Map(
      [...directory.partitions.entries()]
        .filter(([name]) => (only ? only.includes(name) : canRead(directory, caller, name)))
        .map(([name, record]) => {
          const { generation: purged = 0, by: purgedBy = '' } = purgeOf(directory, name) ?? {};
          return [name, { ...record, purged, purgedBy }];
        }),
    );
    this.checkpoints = new Map(Object.entries(checkpointsIn(ledger).toJSON()));
    this.log = workspace.log;
    this.#environment = workspace.environment;
  }

  /** The revision that a point stands for, which may have been pruned. */
  async revisionOf(point: Point): Promise<number> {
    if (typeof point === 'object') return this.#revisionAt(point.time);
    if (typeof point === 'string') {
      const checkpoint = this.checkpoints.get(point);
      if (!checkpoint) throw noSuchCheckpoint(point, [...this.checkpoints.keys()]);
      if ((await this.#header(checkpoint.revision))?.id === checkpoint.commit) return checkpoint.revision;
      throw new CoslateError(
        'not_found',
        `The checkpoint ${quote(point)} is older than the history that this workspace was loaded with. Choose another.`,
      );
    }
    if (point <= this.head.revision) return point;
    throw new CoslateError('invalid_input', `There is no revision ${point} yet: the latest is ${this.head.revision}.`);
  }

  /** The commit that a point stands for. Throws unless the workspace can be read as of it. */
  async resolve(point: Point): Promise<CommitHeader> {
    const revision = await this.revisionOf(point);
    const header = await this.#header(revision);
    if (header) return header;
    await this.assertWholeSince(revision);
    if (revision === 0) return BEGINNING;
    throw new CoslateError('damaged', `Revision ${revision} is missing from the log. Restore it from a backup.`);
  }

  /** Throws unless the log has every commit after a revision. */
  async assertWholeSince(revision: number): Promise<void> {
    const earliest = await this.log.start();
    if (revision >= earliest) return;
    throw new CoslateError(
      'not_found',
      `The history before revision ${earliest} was pruned. Choose that revision or a later one.`,
      { details: { earliest } },
    );
  }

  /** Throws if a purge has taken a partition's history at a revision. */
  assertNotPurged(partition: string, revision: number): void {
    const purged = this.partitions.get(partition)?.purged ?? 0;
    if (revision < purged) throw purgedSince(partition, purged);
  }

  /**
   * A copy of the workspace as of a commit. It has exactly the partitions that the caller may read now, with their
   * present rosters. One that began later is empty, and one that was purged later is left out.
   */
  async contents(at: CommitHeader, log: Pick<Log, 'stream'> = this.log): Promise<Contents> {
    const stream: Log['stream'] = async (name, revision) =>
      name === DIRECTORY || this.partitions.has(name) ? log.stream(name, revision) : { state: undefined, entries: [] };
    const contents = await Contents.load({ stream }, at);
    const records = contents.directory.partitions;
    for (const [name] of [...records.entries()]) {
      const now = this.partitions.get(name);
      if (!now || now.generation > at.revision) contents.erasePartition(name);
    }
    for (const [name, { purged, purgedBy: _, ...record }] of this.partitions) {
      if (purged > at.revision) continue;
      if (!records.get(name)) contents.beginPartition(name);
      records.set(name, record);
    }
    return contents;
  }

  /** The same partitions as the updates that are stored, since a reader that builds documents needs none built here. */
  async updates(
    at: CommitHeader,
  ): Promise<{ partition: string; authors: [number, string][]; updates: Uint8Array[] }[]> {
    const streams = new Map<string, StoredStream>();
    const { directory } = await this.contents(at, {
      stream: async (name, revision) => {
        const stored = await this.log.stream(name, revision);
        streams.set(name, stored);
        return stored;
      },
    });
    return [...directory.partitions.entries()].map(([partition]) => {
      const { state, entries = [] } = streams.get(partition) ?? {};
      const authors = [...directory.authors(partition).entries()].flatMap(([client, { member }]): [number, string][] =>
        member ? [[Number(client), member]] : [],
      );
      const updates = [...(state ? [state] : []), ...entries.flatMap(({ bytes }) => decodeEntry(bytes))];
      return { partition, authors, updates: updates.map(({ bytes }) => bytes) };
    });
  }

  /** One partition of what `contents` gave, for handles to read. */
  source(contents: Contents, name: string): Source {
    this.assertNotPurged(name, contents.head.revision);
    const authors = contents.directory.authors(name);
    const authorOf = (client: number): string => authors.get(`${client}`)?.member ?? UNKNOWN_AUTHOR;
    return pastSource(name, contents.document(name).doc, authorOf, this.#environment);
  }

  /** The commits after one revision and up to another, read a few at a time so that other work gets its turn. */
  async *commits(after: number, upTo: number): AsyncGenerator<Commit> {
    const { runtime } = this.#environment;
    const streams = [...this.partitions.keys()];
    let paused = runtime.now();
    for (let from = after; from < upTo; from += COMMITS_PER_READ) {
      for (const commit of await this.log.commits(from, Math.min(from + COMMITS_PER_READ, upTo), streams)) {
        yield commit;
        if (Math.abs(runtime.now() - paused) < TURN_MS) continue;
        await this.pause();
        paused = runtime.now();
      }
    }
  }

  /** Lets other work run. A store may answer without ever leaving the event loop's present turn. */
  pause(): Promise<void> {
    return pause(this.#environment.runtime);
  }

  async #header(revision: number): Promise<CommitHeader | undefined> {
    const [commit] = await this.log.commits(revision - 1, revision, []);
    return commit && { revision, id: commit.id, time: commit.time };
  }

  /** Times never run backwards along the log. A time before the log's start gives a revision that is pruned. */
  async #revisionAt(time: number): Promise<number> {
    const start = await this.log.start();
    let [low, high] = [Math.max(0, start - 1), this.head.revision];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (((await this.#header(middle))?.time ?? 0) <= time) low = middle;
      else high = middle - 1;
    }
    return low < start ? 0 : low;
  }
}

/** A workspace builds one copy of its past at a time, which bounds the memory that readers can make it use. */
const turns = new WeakMap<Workspace, Promise<unknown>>();

/**
 * Reads the past outside the loop, then finishes inside it. If the caller's partitions changed meanwhile, or the log
 * was pruned, what was read is thrown away and it starts again.
 */
export function withPast<T>(
  context: Context<Workspace>,
  only: readonly string[] | undefined,
  work: (past: Past) => Promise<Finish<T>>,
): Later<T> {
  const { workspace } = context;
  const past = new Past(context, only);
  const partitionsOf = (of: Past): string => JSON.stringify([...of.partitions]);
  const read = async (): Promise<Finish<T>> => {
    const start = await past.log.start();
    const finish = await work(past).catch((error) => () => Promise.reject(error));
    return async (now) => {
      if (partitionsOf(new Past(now, only)) !== partitionsOf(past) || (await past.log.start()) !== start)
        return withPast(now, only, work);
      return finish(now);
    };
  };
  return new Later(() => {
    const turn = (turns.get(workspace) ?? Promise.resolve()).then(read);
    turns.set(
      workspace,
      turn.then(
        () => {},
        () => {},
      ),
    );
    return turn;
  });
}

/** `withPast` for a read, whose answer is all that is left to give. */
export function readPast<T>(
  context: Context<Workspace>,
  only: readonly string[] | undefined,
  work: (past: Past) => Promise<T>,
): Later<T> {
  return withPast(context, only, async (past) => {
    const result = await work(past);
    return () => result;
  });
}
