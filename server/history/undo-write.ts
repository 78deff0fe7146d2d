import * as Y from 'yjs';
import { CoslateError } from '../../shared/base/errors.js';
import { pastSource } from '../../shared/history/view.js';
import type { Source } from '../../shared/state/source.js';
import { isCompaction } from '../../shared/yjs/compaction.js';
import type { Context } from '../dispatch/context.js';
import type { Deferred } from '../dispatch/handler.js';
import type { Workspace } from '../engine/workspace.js';
import { type Past, withPast } from './past.js';
import { reachCompaction, updatesTo } from './revert.js';
import { Undo } from './undo/undo.js';

const COMMITS_PER_SEARCH = 256;

function wrote(update: Uint8Array, { client, clock }: Y.ID): boolean {
  if (isCompaction(update)) return false;
  const { from, to } = Y.parseUpdateMeta(update);
  return (from.get(client) ?? Infinity) <= clock && clock < (to.get(client) ?? 0);
}

/** The revision that wrote an item. The log is searched from its end, so a recent write is found at once. */
async function revisionOf(past: Past, partition: string, item: Y.ID): Promise<number> {
  const start = await past.log.start();
  for (let upTo = past.head.revision; upTo > start; upTo -= COMMITS_PER_SEARCH) {
    for await (const commit of past.commits(Math.max(start, upTo - COMMITS_PER_SEARCH), upTo))
      if (updatesTo(partition, commit).some(({ bytes }) => wrote(bytes, item))) return commit.revision;
  }
  throw new CoslateError('not_found', 'That is older than the history that is kept, so it cannot be undone.');
}

/**
 * Calls `finish` with a partition as it would be if one write had never been made, and all later ones had. That write is
 * the one that made `item`: a replica's update, or the rest of an operation's commit.
 */
export function withoutWrite<T>(
  first: Context<Workspace>,
  partition: string,
  item: Y.ID,
  finish: (context: Context<Workspace>, target: Source) => Promise<T | Deferred<T>>,
): Deferred<T> {
  return withPast(first, [partition], async (past) => {
    const before = (await revisionOf(past, partition, item)) - 1;
    past.assertNotPurged(partition, before);
    const undo = new Undo(await past.docAt(partition, before));
    for await (const commit of past.commits(before, past.head.revision)) {
      const decided = commit.operation !== null;
      let undone = false;
      for (const { bytes } of updatesTo(partition, commit)) {
        undone = (undone && decided) || (commit.revision === before + 1 && wrote(bytes, item));
        await past.run(undo.apply(bytes, undone, decided));
      }
    }
    return async (context) => {
      await reachCompaction(context, past, partition, undo);
      const { doc, authorOf, host } = context.source(partition);
      return finish(context, pastSource(partition, await past.run(undo.finish(doc, (name) => name)), authorOf, host));
    };
  });
}
