import { pathOfEntry } from '../../shared/context/changes.js';
import { NOTES } from '../../shared/context/notes.js';
import { partitionOfPath, within } from '../../shared/context/paths.js';
import { CONTEXT_PREFIX } from '../../shared/context/view.js';
import type { Condition } from '../../shared/protocol/condition.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { LEDGER, privatePartition, SERVER } from '../../shared/protocol/names.js';
import type { HistoryEntry } from '../../shared/protocol/operations/history.js';
import { STEPS } from '../../shared/workflow/step.js';
import type { Context } from '../operations/context.js';
import type { Commit } from '../storage/store.js';
import { Document } from '../workspace/document.js';
import { decodeEntry } from '../workspace/entry.js';
import type { Workspace } from '../workspace/workspace.js';
import { Narrator } from './narrator.js';
import { Past } from './past.js';

export const partitionsRead = ({ reads }: Condition): string[] | undefined =>
  reads && [...new Set(reads.map(partitionOfPath))];

/** Bookkeeping counts only for a reader that names it. */
const isBookkeeping = (name: string): boolean => name.startsWith(CONTEXT_PREFIX) || name === NOTES || name === STEPS;

/**
 * What others have done since a revision to what a member read, oldest first. Of the ledger, only machines' states
 * count: connections, claims and usage change nothing that a decision rests on. `unstored` continues the log.
 */
export async function* changesByOthers(
  past: Past,
  self: string,
  { revision: since, reads }: Condition,
  unstored: readonly Commit[] = [],
): AsyncGenerator<HistoryEntry> {
  const stored = (unstored[0]?.revision ?? past.head.revision + 1) - 1;
  if (since > stored)
    throw new CoslateError('invalid_input', `There is no revision ${since} yet: the latest is ${stored}.`);
  await past.assertWholeSince(since);
  const inScope = reads ? within(reads) : () => true;
  const isNamed = within(reads?.filter((path) => path.includes(':')) ?? []);

  // A copy of a partition is built only once somebody else turns out to have written to it.
  const copies = new Map<string, Narrator | Uint8Array[]>();
  for (const [partition, { generation, purged }] of past.partitions) {
    const began = Math.max(generation, purged);
    if (began <= since) copies.set(partition, []);
    else if (partition !== privatePartition(self))
      yield {
        revision: began,
        time: past.head.time,
        author: SERVER,
        operation: null,
        partition,
        kind: 'purge',
        name: '',
      };
  }

  for (const commits of [past.commits(since, stored), unstored]) {
    for await (const { revision, time, operation, entries } of commits) {
      for (const { stream: partition, bytes } of entries) {
        let copy = copies.get(partition);
        if (!copy) continue;
        for (const { author, bytes: update } of decodeEntry(bytes)) {
          if (Array.isArray(copy)) {
            if (author === self) {
              copy.push(update);
              continue;
            }
            const own: Uint8Array[] = copy;
            const { doc } = new Document(partition, await past.log.stream(partition, since));
            copy = new Narrator(partition, doc, partition === LEDGER ? { name: 'machines' } : {});
            for (const earlier of own) copy.apply(earlier);
            copies.set(partition, copy);
          }
          for (const difference of copy.apply(update)) {
            const entry = { revision, time, author, operation, ...difference };
            const counts = isBookkeeping(entry.name) ? isNamed : inScope;
            if (author !== self && !('lost' in entry) && counts(pathOfEntry(entry))) yield entry;
          }
        }
      }
    }
  }
}

/** Throws if another member has changed what the caller read. It runs in the loop, so nothing can slip in after it. */
export async function assertUnchanged(context: Context<Workspace>, condition: Condition): Promise<void> {
  const { workspace, caller } = context;
  const past = new Past(context, partitionsRead(condition));
  for await (const entry of changesByOthers(past, caller.name, condition, workspace.unstored)) {
    const { author, revision } = entry;
    const path = pathOfEntry(entry);
    throw new CoslateError(
      'changed',
      `Nothing was done, because ${author} has changed ${quote(path, 200)} since revision ${condition.revision}. Read the changes, or build a new context, then decide again.`,
      { details: { path, author, revision } },
    );
  }
}
