import type * as Y from 'yjs';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { LEDGER, SHARED } from '../../shared/base/names.js';
import { inSlices, Pace, type Work } from '../../shared/base/slices.js';
import { type Checkpoint, checkpointsIn, noSuchCheckpoint } from '../../shared/history/checkpoints.js';
import { pastSource, purgedSince } from '../../shared/history/view.js';
import type { Difference, Point } from '../../shared/protocol/operations/history.js';
import type { OwnedRoots, SubjectOf } from '../../shared/protocol/owned-roots.js';
import { type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import { isCompaction } from '../../shared/yjs/compaction.js';
import type { Moment } from '../../shared/yjs/moment.js';
import type { Environment } from '../base/runtime.js';
import type { Context } from '../dispatch/context.js';
import { type Continuation, Deferred } from '../dispatch/handler.js';
import { accessOf, assertReadable } from '../engine/admission/access.js';
import { Contents } from '../engine/contents/contents.js';
import { DIRECTORY, type PartitionRecord } from '../engine/contents/directory.js';
import { Document } from '../engine/contents/document.js';
import { decodeEntry } from '../engine/contents/entry.js';
import { purgeOf } from '../engine/contents/generations.js';
import type { Workspace } from '../engine/workspace.js';
import type { Commit, CommitHeader, Log, StoredStream } from '../storage/store.js';

const COMMITS_PER_READ = 256;
const BEGINNING: CommitHeader = { revision: 0, id: '', time: 0 };

interface Readable extends PartitionRecord {
  /** The revision of its last purge, or 0. */
  readonly purged: number;
  readonly purgedBy: string;
}

/**
 * The log as one caller may read it: up to the head at its request, and only the partitions that it may read now.
 * An earlier generation of a partition has no rows left, so nothing here can reach one. Make it in the loop; its
 * methods read only the store and what no later commit changes, so they run outside.
 */
export class Past {
  readonly head: CommitHeader;
  readonly partitions: ReadonlyMap<string, Readable>;
  readonly log: Log;
  readonly roots: OwnedRoots;
  readonly checkpoints: ReadonlyMap<string, Checkpoint>;
  readonly #documents: ReadonlyMap<string, Document>;
  readonly #environment: Environment;
  readonly #subjects = new Map<string, SubjectOf>();

  constructor({ workspace, directory, caller, ledger }: Context<Workspace>, only?: readonly string[]) {
    for (const name of only ?? []) assertReadable(directory, caller, name);
    this.head = workspace.contents.head;
    const names = only ?? accessOf(directory, caller).partitions.map(({ name }) => name);
    const readable = names.map((name): [string, Readable] => {
      const { generation: purged = 0, by: purgedBy = '' } = purgeOf(directory, name) ?? {};
      return [name, { generation: 0, ...directory.partitions.get(name), purged, purgedBy }];
    });
    this.partitions = new Map(readable.sort(([, a], [, b]) => a.generation - b.generation));
    this.#documents = new Map([SHARED, ...names].map((name) => [name, workspace.contents.document(name)]));
    this.checkpoints = new Map(Object.entries(checkpointsIn(ledger).toJSON()));
    this.log = workspace.log;
    this.roots = workspace.environment.roots;
    this.#environment = workspace.environment;
  }

  /** A partition as of a recent revision, seen through its present document. Use it at once. */
  recentState(partition: string, revision: number): Moment | undefined {
    const { generation = 0, purged = 0 } = this.partitions.get(partition) ?? {};
    return revision < Math.max(generation, purged) ? undefined : this.#documents.get(partition)?.at(revision);
  }

  /** A copy of a partition as of any revision, built from the log. */
  async docAt(partition: string, revision: number): Promise<Y.Doc> {
    return this.run(new Document(partition, await this.log.stream(partition, revision)).load());
  }

  /** Adds to each difference the present path of the document that it is about, unless its name says as much. */
  async withPaths<T extends Difference>(differences: readonly T[]): Promise<T[]> {
    const { subjects } = this.roots;
    const named: T[] = [];
    const pace = new Pace(this.#environment.runtime);
    for (const difference of differences) {
      const { partition, kind, name } = difference;
      const [root, home] = [`${kind}:${name}`, partition === LEDGER ? SHARED : partition];
      const subjectOf = subjects?.concerns(root) ? await this.subjectsIn(home) : undefined;
      const subject = subjectOf?.(root, 'key' in difference ? difference.key : undefined);
      named.push(subject && subject.path !== name ? { ...difference, ...subject } : difference);
      if (pace.due) await pace.rest();
    }
    return named;
  }

  /** Tells the documents of a partition that the caller may read. They are as of the request, or later. */
  async subjectsIn(name: string): Promise<SubjectOf | undefined> {
    const { subjects } = this.roots;
    if (!subjects) return undefined;
    // Only the loop may build the present document, so one that is not built is read from the log.
    const read = async (): Promise<SubjectOf> => {
      const doc = this.#documents.get(name)?.built ?? (await this.docAt(name, this.head.revision));
      return this.run(subjects.in({ name, doc }));
    };
    if (!this.#subjects.has(name)) this.#subjects.set(name, await read());
    return this.#subjects.get(name);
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
    const contents = await this.contents(at, {
      stream: async (name, revision) => {
        const stored = await this.log.stream(name, revision);
        streams.set(name, stored);
        return stored;
      },
    });
    const { directory } = contents;
    const all = [...directory.partitions.entries()].map(([partition]) => {
      const { state, entries = [] } = streams.get(partition) ?? {};
      const authors = [...directory.authors(partition).entries()].flatMap(([client, { member }]): [number, string][] =>
        member ? [[Number(client), member]] : [],
      );
      const updates = [...(state ? [state] : []), ...entries.flatMap(({ bytes }) => decodeEntry(bytes))];
      return { partition, authors, updates: updates.map(({ bytes }) => bytes) };
    });
    // Only the server can replay a compaction.
    for (const one of all)
      if (one.updates.some(isCompaction)) one.updates = [await this.run(contents.document(one.partition).encoding())];
    return all;
  }

  /** One partition of what `contents` gave, for handles to read. */
  source(contents: Contents, name: string): Source {
    this.assertNotPurged(name, contents.head.revision);
    const authors = contents.directory.authors(name);
    const authorOf = (client: number): string => authors.get(`${client}`)?.member ?? UNKNOWN_AUTHOR;
    return pastSource(name, contents.document(name).doc, authorOf, this.#environment);
  }

  /** `source`, with its Y.Doc built in slices. */
  async load(contents: Contents, name: string): Promise<Source> {
    this.assertNotPurged(name, contents.head.revision);
    await this.run(contents.document(name).load());
    return this.source(contents, name);
  }

  /** Runs large work in slices. */
  run<T>(work: Work<T>): Promise<T> {
    return inSlices(this.#environment.runtime, work);
  }

  /**
   * The commits after one revision and up to another, read a few at a time so that other work gets its turn. `unstored`
   * continues the log.
   */
  async *commits(after: number, upTo: number, unstored: readonly Commit[] = []): AsyncGenerator<Commit> {
    const pace = new Pace(this.#environment.runtime);
    const streams = [...this.partitions.keys()];
    const stored = Math.min(upTo, (unstored[0]?.revision ?? Infinity) - 1);
    for (let from = after; from < stored; from += COMMITS_PER_READ) {
      for (const commit of await this.log.commits(from, Math.min(from + COMMITS_PER_READ, stored), streams)) {
        yield commit;
        // A store may answer without ever leaving the event loop's present turn.
        if (pace.due) await pace.rest();
      }
    }
    yield* unstored.filter(({ revision }) => revision > after && revision <= upTo);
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

/**
 * Reads the past outside the loop, then finishes inside it. If the caller's partitions changed meanwhile, or the log
 * was pruned, what was read is thrown away and it starts again.
 */
export function withPast<T>(
  context: Context<Workspace>,
  only: readonly string[] | undefined,
  work: (past: Past) => Promise<Continuation<T>>,
): Deferred<T> {
  const { workspace } = context;
  const past = new Past(context, only);
  const partitionsOf = (of: Past): string => JSON.stringify([...of.partitions]);
  const read = async (): Promise<Continuation<T>> => {
    const start = await past.log.start();
    const finish = await work(past).catch((error) => () => Promise.reject(error));
    return async (now) => {
      if (partitionsOf(new Past(now, only)) !== partitionsOf(past) || (await past.log.start()) !== start)
        return withPast(now, only, work);
      return finish(now);
    };
  };
  return new Deferred(() => {
    // A workspace builds one copy of its past at a time, which bounds the memory that readers can make it use.
    const turn = workspace.lastHistoryRead.then(read);
    workspace.lastHistoryRead = Promise.allSettled([turn]).then(() => {});
    return turn;
  });
}

/** `withPast` for a read, whose answer is all that is left to give. */
export function readPast<T>(
  context: Context<Workspace>,
  only: readonly string[] | undefined,
  work: (past: Past) => Promise<T>,
): Deferred<T> {
  return withPast(context, only, async (past) => {
    const result = await work(past);
    return () => result;
  });
}
