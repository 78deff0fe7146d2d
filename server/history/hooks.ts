import type { Work } from '../../shared/base/slices.js';
import type { Source } from '../../shared/state/source.js';
import type { Context } from '../dispatch/context.js';
import type { Workspace } from '../engine/workspace.js';
import type { BlobHooks } from './blobs.js';
import type { Renaming } from './rewind.js';

/**
 * What a feature adds to a restore, revert or purge, beyond what its roots declare. `earlier` is the ledger as of the
 * point gone back to. The work gives the keys of the machines that it moved, for the operation's answer.
 */
export interface HistoryHooks extends BlobHooks {
  /** Runs once `shared` has been restored, with the ledger's `withShared` roots. */
  afterRestore?(context: Context, earlier: Source): Work<string[]>;
  /** Runs after the ledger's `onRequest` roots are restored to a revision, which `tasks: true` asks for. */
  restoreTasks?(context: Context<Workspace>, at: number): Promise<void>;
  /** Runs in a revert that is given `tasks: true`. Gives whether it changed any. */
  revertTasks?(context: Context<Workspace>, since: number, member: string, earlier: Source): Promise<boolean>;
  /** Runs once a member's changes to `shared` are undone. It only reads: the work that it gives runs after all have. */
  planRevert?(context: Context, earlier: Source, member: string): Work<string[]>;
  /**
   * Tells the roots, or keys of a map, that nothing shows any more. A purge does not keep them. `texts` is the purged
   * partition. If that is `shared`, the ledger's roots are asked about too.
   */
  leftBehindIn?(texts: Source): (root: string, key?: string) => boolean;
  /** For a purge with `oldPaths`: new names for what is stored under a path that it no longer has. One feature gives them. */
  renamingIn?(texts: Source): Work<Renaming>;
}

/** Runs the features' work in turn, and joins what it gives. */
export function* runHooks(works: readonly (Work<string[]> | undefined)[]): Work<string[]> {
  let moved: string[] = [];
  for (const work of works) if (work) moved = moved.concat(yield* work);
  return moved;
}
