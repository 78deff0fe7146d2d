import type { Point } from '../../shared/protocol/operations/history.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import type { Context } from '../operations/context.js';
import type { Later } from '../operations/later.js';
import type { FullState } from '../storage/store.js';
import { DIRECTORY, Directory } from '../workspace/directory.js';
import { Document } from '../workspace/document.js';
import type { Workspace } from '../workspace/workspace.js';
import { type Past, withPast } from './past.js';

/** A full state of each stream for each revision. One that did not change in between serves several. */
async function statesAt(past: Past, revisions: readonly number[]): Promise<FullState[]> {
  const states: FullState[] = [];
  for (const stream of [DIRECTORY, ...past.partitions.keys()]) {
    const made = new Set<number>();
    for (const upTo of revisions) {
      const stored = await past.log.stream(stream, upTo);
      const revision = (stored.entries.at(-1) ?? stored.state)?.revision;
      if (revision === undefined || made.has(revision)) continue;
      made.add(revision);
      const bytes = (stream === DIRECTORY ? new Directory(stored) : new Document(stream, stored)).encode();
      states.push({ stream, revision, bytes, debt: 0 });
      await past.pause();
    }
  }
  return states;
}

/** The caller must be able to read every partition. Pruning what is pruned already is harmless, so it can be scheduled. */
export function prune(context: Context<Workspace>, before: Point): Later<Result<'history.prune'>> {
  return withPast(context, undefined, async (past) => {
    const earliest = Math.max(await past.revisionOf(before), await past.log.start());
    if (earliest === 0) return () => ({ earliest });
    const keep = [...past.checkpoints.values()].map(({ revision }) => revision).filter((at) => at < earliest);
    const states = await statesAt(past, [...keep, earliest]);
    // This runs in the loop, so no partition can be erased between the check of `withPast` and storing its states.
    return async () => {
      await past.log.prune(earliest, keep, states);
      return { earliest };
    };
  });
}
