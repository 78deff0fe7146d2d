import type { RecordChange, RecordReader, Release, StoredBlob } from './records.js';

/**
 * A store keeps, for each workspace, an append-only log of commits and some full states for fast loading. It does
 * not know what the bytes mean: a stream is a partition, or the workspace's directory. Beside its log, a stream may
 * have records, and a record may name a blob. A blob is deleted with the last record that names it.
 *
 * Every store must give these, and `test/server/storage/store-conformance.ts` checks them:
 * - A method that writes is one transaction, and is on disk when its promise resolves.
 * - A method that reads sees whole transactions only.
 * - Bytes come back as they were written, or the read fails with `damaged`. It never gives less in silence.
 * - What is erased, pruned or deleted leaves the store's files or rows, as far as its database allows.
 * - Any other trouble is `storage_failed`.
 */
export interface Store {
  /** In the order of their names in lower case. With no `limit` it gives them all at once, so prefer `everyWorkspace`. */
  list(page?: Page): Promise<WorkspaceRow[]>;
  /** Names match exactly. */
  open(name: string): Promise<Log | undefined>;
  /** Fails with `already_exists` if the name is taken, even in another case. */
  create(workspace: NewWorkspace, storedAnswer?: StoredAnswer): Promise<void>;
  /** Gives the epoch of what it deleted, or `undefined`, storing nothing, if there was no such workspace. */
  delete(name: string, storedAnswer?: StoredAnswer): Promise<string | undefined>;
  /** Stores the answer to a request that created and deleted nothing. */
  keep(storedAnswer: StoredAnswer): Promise<void>;
  /** A stored answer that was given to `create`, `delete` or `keep`. It outlives any workspace. */
  storedAnswer(id: string): Promise<StoredAnswer | undefined>;
  /** Stores a blob, whose hash the caller has checked, and keeps it until it is released. If it fails, nothing stays. */
  hold(blob: StoredBlob, chunks: AsyncIterable<Uint8Array>): Promise<Release>;
  /** Drops all stored answers made before a time, and the holds that a server has left behind. */
  expireAnswers(before: number): Promise<void>;
  /** Fails while the database is known to take no writes. */
  assertWritable?(): Promise<void>;
  close(): Promise<void>;
}

/**
 * One workspace in one epoch. Once that is deleted, `stream`, `commits` and `append` fail with `not_found`, even if
 * the name is used again.
 */
export interface Log extends RecordReader {
  /** As it was when the log was opened. */
  readonly workspace: WorkspaceRow;
  /** The stream's latest full state at or before a revision, and its entries from there up to that revision. */
  stream(stream: string, revision: number): Promise<StoredStream>;
  /** Commits after one revision and up to another, in order, with the entries of all streams or of some. */
  commits(after: number, upTo: number, streams?: readonly string[]): Promise<Commit[]>;
  storedAnswer(caller: string, id: string): Promise<StoredAnswer | undefined>;
  /** Fails, storing nothing, unless the commits continue the log with no gap. */
  append(batch: Batch): Promise<void>;
  /** The revision after which no commit is missing: 0, the first commit's if that is above 1, or where it was pruned. */
  start(): Promise<number>;
  /**
   * Moves the start forward, to a revision up to the head. Up to there, all entries and full states are deleted and
   * `states` take their place, as lasting ones. Before there, commits are deleted too, but for the headers of `keep`.
   * So are the versions of records that had ended by then, unless one was current at a revision of `keep`.
   */
  prune(start: number, keep: readonly number[], states: readonly FullState[]): Promise<void>;
}

/** Names are compared in lower case. */
export interface Page {
  /** Only names after this one. */
  readonly after?: string | undefined;
  readonly prefix?: string | undefined;
  readonly limit?: number | undefined;
  /** Adds `oldest` to each row. */
  readonly withOldest?: boolean | undefined;
}

export interface WorkspaceRow {
  readonly name: string;
  readonly epoch: string;
  readonly createdAt: number;
  /** The latest commit. */
  readonly head: CommitHeader;
  /** The time of the first commit after the log's start. A log that is pruned up to its head has none. */
  readonly oldest?: number | undefined;
}

export interface NewWorkspace {
  readonly name: string;
  readonly epoch: string;
  readonly createdAt: number;
  /** At least one. The first may have any revision, if `states` hold what came before. */
  readonly commits: readonly Commit[];
  readonly states: readonly FullState[];
  /** The log's start, where the first commit does not tell it: a pruned log keeps some headers from before. */
  readonly start?: number | undefined;
  /**
   * What comes before `commits` and `states`, in parts that are stored one at a time. It needs `start`. Nothing of the
   * workspace shows until all is stored, and if this throws, nothing stays.
   */
  readonly earlier?: AsyncIterable<LogPart> | undefined;
}

/** Stored answers that belong to no workspace are kept under this id, which no workspace has. */
export const REGISTRY = 0;

export function startOf({ start, commits }: NewWorkspace): number {
  const first = commits[0]?.revision ?? 0;
  return start ?? (first > 1 ? first : 0);
}

export interface CommitHeader {
  readonly revision: number;
  readonly id: string;
  readonly time: number;
}

export interface Commit extends CommitHeader {
  /** The operation that made it, or null for merging writes. */
  readonly operation: string | null;
  /** Streams that end here: their earlier entries and states are deleted, and so are stored answers about them. */
  readonly erases: readonly string[];
  /** At most one for each stream. */
  readonly entries: readonly { readonly stream: string; readonly bytes: Uint8Array }[];
}

export interface FullState {
  readonly stream: string;
  readonly revision: number;
  readonly bytes: Uint8Array;
  /**
   * How much log lies between the last lasting state and this one. At 0 this one is lasting itself. Any other only
   * speeds up the next load, and the stream's next state replaces it. Its column is called `debt`.
   */
  readonly backlog: number;
}

export interface StoredStream {
  readonly state: FullState | undefined;
  readonly entries: readonly { readonly revision: number; readonly bytes: Uint8Array }[];
}

/** The answer to an operation, kept so that a retry gets it again. */
export interface StoredAnswer {
  readonly caller: string;
  readonly id: string;
  readonly inputHash: string;
  /** JSON text, or null once a stream that it was about has been erased. */
  readonly answer: string | null;
  readonly streams: readonly string[];
  readonly time: number;
}

/** Something that commits did, as a store keeps it. */
export interface StoredEvent {
  readonly id: string;
  readonly type: string;
  readonly workspace: string;
  readonly epoch: string;
  readonly stream: string;
  readonly author: string;
  /** The revision before its first commit, and that of its last. */
  readonly since: number;
  readonly revision: number;
  /** That of its first commit. */
  readonly time: number;
  /** JSON text with the names inside the stream that it is about. An erasure of the stream makes it null. */
  readonly subject: string | null;
}

export interface Batch {
  readonly commits: readonly Commit[];
  /** Stored after the commits, so a commit in the same batch does not erase them. */
  readonly answers: readonly StoredAnswer[];
  readonly states: readonly FullState[];
  /** What the commits did to records, in order. A commit's `erases` leaves records alone. */
  readonly records?: readonly RecordChange[] | undefined;
  /** What the commits did, for the store's `FeedStore`. */
  readonly events?: readonly StoredEvent[] | undefined;
  /** Sets the time by which the workspace must be looked at, even if nobody uses it. */
  readonly alarm?: number | undefined;
}

export type LogPart = Omit<Batch, 'answers' | 'events' | 'alarm'>;
