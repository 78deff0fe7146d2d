/**
 * A store keeps, for each workspace, an append-only log of commits and some full states for fast loading. It does
 * not know what the bytes mean: a stream is a partition, or the workspace's directory.
 *
 * Every store must give these, and `test/server/store-conformance.ts` checks them:
 * - A method that writes is one transaction, and is on disk when its promise resolves.
 * - A method that reads sees whole transactions only.
 * - Bytes come back as they were written, or the read fails with `damaged`. It never gives less in silence.
 * - What is erased, pruned or deleted leaves the store's files or rows, as far as its database allows.
 * - Any other trouble is `storage_failed`.
 */
export interface Store {
  list(): Promise<WorkspaceRow[]>;
  /** Names match exactly. */
  open(name: string): Promise<Log | undefined>;
  /** Fails with `already_exists` if the name is taken, even in another case. */
  create(workspace: NewWorkspace, receipt?: Receipt): Promise<void>;
  /** Gives the epoch of what it deleted, or `undefined`, storing nothing, if there was no such workspace. */
  delete(name: string, receipt?: Receipt): Promise<string | undefined>;
  /** Stores the receipt of a request that created and deleted nothing. */
  keep(receipt: Receipt): Promise<void>;
  /** A receipt that was given to `create`, `delete` or `keep`. It outlives any workspace. */
  receipt(id: string): Promise<Receipt | undefined>;
  /** Drops all receipts made before a time. */
  expireReceipts(before: number): Promise<void>;
  close(): Promise<void>;
}

/**
 * One workspace in one epoch. Once that is deleted, `stream`, `commits` and `append` fail with `not_found`, even if
 * the name is used again.
 */
export interface Log {
  /** As it was when the log was opened. */
  readonly workspace: WorkspaceRow;
  /** The stream's latest full state at or before a revision, and its entries from there up to that revision. */
  stream(stream: string, revision: number): Promise<StoredStream>;
  /** Commits after one revision and up to another, in order, with the entries of all streams or of some. */
  commits(after: number, upTo: number, streams?: readonly string[]): Promise<Commit[]>;
  receipt(caller: string, id: string): Promise<Receipt | undefined>;
  /** Fails, storing nothing, unless the commits continue the log with no gap. */
  append(batch: Batch): Promise<void>;
  /** The revision after which no commit is missing: 0, the first commit's if that is above 1, or where it was pruned. */
  start(): Promise<number>;
  /**
   * Moves the start forward, to a revision up to the head. Up to there, all entries and full states are deleted and
   * `states` take their place, as lasting ones. Before there, commits are deleted too, but for the headers of `keep`.
   */
  prune(start: number, keep: readonly number[], states: readonly FullState[]): Promise<void>;
}

export interface WorkspaceRow {
  readonly name: string;
  readonly epoch: string;
  readonly createdAt: number;
  /** The latest commit. */
  readonly head: CommitHeader;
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
}

export interface CommitHeader {
  readonly revision: number;
  readonly id: string;
  readonly time: number;
}

export interface Commit extends CommitHeader {
  /** The operation that made it, or null for merging writes. */
  readonly operation: string | null;
  /** Streams that end here: their earlier entries and states are deleted, and receipts lose answers about them. */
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
   * speeds up the next load, and the stream's next state replaces it.
   */
  readonly debt: number;
}

export interface StoredStream {
  readonly state: FullState | undefined;
  readonly entries: readonly { readonly revision: number; readonly bytes: Uint8Array }[];
}

/** The answer to an operation, kept so that a retry gets it again. */
export interface Receipt {
  readonly caller: string;
  readonly id: string;
  readonly inputHash: string;
  /** JSON text, or null once a stream that it was about has been erased. */
  readonly answer: string | null;
  readonly streams: readonly string[];
  readonly time: number;
}

export interface Batch {
  readonly commits: readonly Commit[];
  /** Stored after the commits, so a commit in the same batch does not erase them. */
  readonly receipts: readonly Receipt[];
  readonly states: readonly FullState[];
}
