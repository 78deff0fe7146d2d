import { CoslateError, quote } from '../../shared/base/errors.js';
import { LEDGER, privatePartition, SERVER } from '../../shared/base/names.js';
import { pathOfEntry, pathsOfEntry } from '../../shared/history/entries.js';
import type { Condition } from '../../shared/protocol/given-condition.js';
import type { HistoryEntry } from '../../shared/protocol/operations/history.js';
import { partitionOfPath, within } from '../../shared/protocol/paths.js';
import type { Context } from '../dispatch/context.js';
import { decodeEntry } from '../engine/contents/entry.js';
import type { Workspace } from '../engine/workspace.js';
import type { Commit } from '../storage/store.js';
import type { ChangeReader } from './change-reader.js';
import { Past } from './past.js';
import { changeReaderAfter } from './recent.js';

export const partitionsRead = ({ reads }: Condition): string[] | undefined =>
  reads && [...new Set(reads.map(partitionOfPath))];

/**
 * What others have done since a revision to what a member read, oldest first. Of the ledger, only the `decisive` roots
 * count: connections and claims change nothing that a decision rests on. `unstored` continues the log.
 * Unless `worded`, it says of a fragment only that it has changed, which is quicker.
 */
export async function* changesByOthers(
  past: Past,
  self: string,
  { revision: since, reads }: Condition,
  unstored: readonly Commit[] = [],
  worded = true,
): AsyncGenerator<HistoryEntry> {
  const stored = (unstored[0]?.revision ?? past.head.revision + 1) - 1;
  if (since > stored)
    throw new CoslateError('invalid_input', `There is no revision ${since} yet: the latest is ${stored}.`);
  await past.assertWholeSince(since);
  const inScope = reads ? within(reads) : () => true;
  const isNamed = within(reads?.filter((path) => path.includes(':')) ?? []);

  // A copy of a partition is built only once somebody else turns out to have written to it.
  const copies = new Map<string, ChangeReader['read'] | Uint8Array[]>();
  for (const [partition, { generation, purged }] of past.partitions) {
    const began = Math.max(generation, purged);
    const purge = { partition, kind: 'purge', name: '' } as const;
    if (began <= since) copies.set(partition, []);
    else if (partition !== privatePartition(self))
      yield { revision: began, time: past.head.time, author: SERVER, operation: null, ...purge };
  }

  for await (const { revision, time, operation, entries } of past.commits(since, past.head.revision, unstored)) {
    for (const { stream: partition, bytes } of entries) {
      let copy = copies.get(partition);
      if (!copy) continue;
      for (const { author, bytes: update } of decodeEntry(bytes)) {
        if (Array.isArray(copy)) {
          if (author === self) {
            copy.push(update);
            continue;
          }
          const wanted = (root: string): boolean => partition !== LEDGER || !!past.roots.find(LEDGER, root)?.decisive;
          const own: Uint8Array[] = copy;
          copy = await changeReaderAfter(past, partition, since, wanted, false, worded);
          for (const earlier of own) await past.run(copy(earlier));
          copies.set(partition, copy);
        }
        for (const difference of await past.withPaths(await past.run(copy(update)))) {
          const entry = { revision, time, author, operation, ...difference };
          // Bookkeeping counts only for a reader that names it.
          const counts = past.roots.isBookkeeping(entry.partition, entry) ? isNamed : inScope;
          if (author !== self && !('lost' in entry) && pathsOfEntry(entry).some(counts)) yield entry;
        }
      }
    }
  }
}

/** Throws if another member has changed what the caller read. It runs in the loop, so nothing can slip in after it. */
export async function assertUnchanged(context: Context<Workspace>, condition: Condition): Promise<void> {
  const { workspace, caller } = context;
  const past = new Past(context, partitionsRead(condition));
  for await (const entry of changesByOthers(past, caller.name, condition, workspace.unstored, false)) {
    const { author, revision } = entry;
    const path = pathOfEntry(entry);
    throw new CoslateError(
      'changed',
      `Nothing was done, because ${author} has changed ${quote(path, 200)} since revision ${condition.revision}. Read the changes, or build a new context, then decide again.`,
      { details: { path, author, revision } },
    );
  }
}
