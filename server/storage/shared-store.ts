import type { Commit, CommitHeader, Log, Store } from './store.js';

/**
 * A store that several nodes use at once. Beyond what every `Store` gives, `test/server/cluster/store.cluster.ts` checks:
 * - A full state that comes late never brings back what was erased or pruned.
 * - Of the lasting states that several nodes offer for one stretch of the log, one is kept.
 */
export interface SharedStore extends Store {
  open(name: string): Promise<SharedLog | undefined>;
  /** The id of the latest commit of each of these epochs that still exists. */
  heads(epochs: readonly string[]): Promise<Map<string, string>>;
  /** The store's clock, which all nodes go by. */
  now(): number;
}

export interface SharedLog extends Log {
  /** What has been stored after a commit, as of one moment. It takes no lock. */
  news(known: CommitHeader): Promise<News>;
  /**
   * Runs `work` while no other node can write the workspace. All that it writes through this log is one transaction,
   * which is on disk only when this resolves. A node that stalls loses the lock, and then this rejects.
   */
  withWriteLock(known: CommitHeader, work: (news: News) => Promise<void>): Promise<void>;
  /** Whether no other node holds the write lock at this moment. */
  isUnlocked(): Promise<boolean>;
  /** Tells the store that the node has not stalled. Call it under the write lock. */
  keepLock(): void;
  /** Replaces the exact expiries. Call it under the write lock. */
  keepExpiries(expiries: Expiries): Promise<void>;
}

/** When the claims that have been renewed end. */
export type Expiries = readonly (readonly [fence: number, time: number])[];

export interface News {
  /** Undefined if the log no longer leads from the known commit to its head in whole commits, or is too far ahead. */
  readonly commits: readonly Commit[] | undefined;
  readonly expiries: Expiries;
}
