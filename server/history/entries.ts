import { passes } from '../../shared/history/roots.js';
import { joinRun } from '../../shared/history/runs.js';
import type { HistoryEntry } from '../../shared/protocol/operations/history.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { Document } from '../workspace/document.js';
import { decodeEntry } from '../workspace/entry.js';
import { Narrator } from './narrator.js';
import type { Past } from './past.js';

// A page also ends at these, so that neither large values nor a filter that matches nothing make it unbounded.
const PAGE_CHARACTERS = 2 * 1024 * 1024;
const PAGE_COMMITS = 20_000;

/** One page of history. It ends between commits, so a revision is all that the next page needs. */
export async function listEntries(past: Past, query: Parsed<'history.list'>): Promise<Result<'history.list'>> {
  const since = query.since === undefined ? await past.log.start() : (await past.resolve(query.since)).revision;
  const until = query.until === undefined ? past.head.revision : (await past.resolve(query.until)).revision;
  await past.assertWholeSince(since);
  const narrators = new Map<string, Narrator>();
  const entries: HistoryEntry[] = [];
  let characters = 0;
  let next = since;

  for await (const { revision, time, operation, entries: parts } of past.commits(since, until)) {
    const first = entries.length;
    for (const { stream: partition, bytes } of parts) {
      const updates = decodeEntry(bytes);
      const wanted = (author: string): boolean => query.member === undefined || author === query.member;
      const { purged, purgedBy: author = '' } = past.partitions.get(partition) ?? {};
      if (purged === revision) {
        if (wanted(author) && passes(query, ''))
          entries.push({ revision, time, author, operation, partition, kind: 'purge', name: '' });
        continue;
      }
      let narrator = narrators.get(partition);
      if (!narrator && !updates.some(({ author }) => wanted(author))) continue;
      narrator ??= new Narrator(
        partition,
        new Document(partition, await past.log.stream(partition, revision - 1)).doc,
        query,
      );
      narrators.set(partition, narrator);
      for (const { author, bytes: update } of updates) {
        const differences = narrator.apply(update);
        for (const difference of wanted(author) ? differences : []) {
          const entry = { revision, time, author, operation, ...difference };
          const last = entries.length > first ? entries.at(-1) : undefined;
          const joined = last && joinRun(last, entry);
          if (joined) entries.pop();
          entries.push(joined ?? entry);
        }
      }
    }
    next = revision;
    if (entries.length > first) characters += JSON.stringify(entries.slice(first)).length;
    if (entries.length >= query.limit || characters >= PAGE_CHARACTERS || next - since >= PAGE_COMMITS) break;
  }
  return { entries, next, more: next < until };
}
