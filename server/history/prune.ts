import { pause, type Runtime } from '../../shared/base/runtime.js';
import type { Point } from '../../shared/protocol/operations/history.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import type { Context } from '../dispatch/context.js';
import type { Deferred } from '../dispatch/handler.js';
import { DIRECTORY, Directory } from '../engine/contents/directory.js';
import { Document } from '../engine/contents/document.js';
import { storedBytes } from '../engine/contents/records.js';
import type { Workspace } from '../engine/workspace.js';
import type { FullState } from '../storage/store.js';
import { type BlobHooks, planCollection } from './blobs.js';
import { type Past, withPast } from './past.js';

/** A full state of each stream for each revision. One that did not change in between serves several. */
async function statesAt(past: Past, runtime: Runtime, revisions: readonly number[]): Promise<FullState[]> {
  const states: FullState[] = [];
  for (const stream of [DIRECTORY, ...past.partitions.keys()]) {
    const made = new Set<number>();
    for (const upTo of revisions) {
      const stored = await past.log.stream(stream, upTo);
      const revision = (stored.entries.at(-1) ?? stored.state)?.revision;
      if (revision === undefined || made.has(revision)) continue;
      made.add(revision);
      const bytes =
        stream === DIRECTORY ? new Directory(stored).encode() : await past.run(new Document(stream, stored).encoding());
      states.push({ stream, revision, bytes, backlog: 0 });
      await pause(runtime);
    }
  }
  return states;
}

/** The caller must be able to read every partition. Pruning what is pruned already is harmless, so it can be scheduled. */
export function prune(
  features: readonly BlobHooks[],
  context: Context<Workspace>,
  before: Point,
): Deferred<Result<'history.prune'>> {
  const streams = [...storedBytes(context.directory).entries()].map(([partition]) => partition);
  return withPast(context, undefined, async (past) => {
    const earliest = Math.max(await past.revisionOf(before), await past.log.start());
    if (earliest === 0) return () => ({ earliest });
    const keep = [...past.checkpoints.values()].map(({ revision }) => revision).filter((at) => at < earliest);
    const states = await statesAt(past, context.workspace.environment.runtime, [...keep, earliest]);
    const collect = await planCollection(features, past, context.workspace.environment, {
      earliest,
      keep,
      streams: streams.filter((name) => past.partitions.has(name)),
    });
    // This runs in the loop, so no partition can be erased between the check of `withPast` and storing its states.
    return async (now) => {
      await past.log.prune(earliest, keep, states);
      await collect(now);
      return { earliest };
    };
  });
}
