/** The other nodes that share the store, as a workspace's loop sees them. */
export interface OtherNodes {
  /** Absorbs what they have stored. */
  catchUp(): Promise<void>;
  /** Takes the workspace's write lock, catches up and runs `work`. What it appends is stored when this resolves. */
  withWriteLock(work: () => Promise<void>): Promise<void>;
  /** Whether none of them holds the write lock at this moment. */
  isUnlocked(): Promise<boolean>;
  /** If this node holds the lock, shows that it has not stalled, until the function that it gives is called. */
  keepLock(): () => void;
  /** A commit has ended these partitions. */
  erased(partitions: readonly string[]): void;
}
