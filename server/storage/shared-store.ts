import type { Commit, CommitHeader, Log, Store } from './store.js';

/**
 * A store that several nodes use at once. Beyond what every `Store` gives, `test/cluster/store.cluster.ts` checks:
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
   * which is on disk only when the turn resolves. A node that stalls loses its turn, and then the turn rejects.
   */
  turn(known: CommitHeader, work: (news: News) => Promise<void>): Promise<void>;
  /** Replaces the exact expiries. Call it in a turn. */
  keepExpiries(expiries: Expiries): Promise<void>;
}

/** When the claims that have been renewed end. */
export type Expiries = readonly (readonly [fence: number, time: number])[];

export interface News {
  /** Undefined if the log no longer leads from the known commit to its head in whole commits, or is too far ahead. */
  readonly commits: readonly Commit[] | undefined;
  readonly expiries: Expiries;
}
