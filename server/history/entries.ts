import { writeJson } from '../../shared/base/large-json.js';
import { addressOf, passes } from '../../shared/base/roots.js';
import { isAbout, joinRun } from '../../shared/history/entries.js';
import type { HistoryEntry } from '../../shared/protocol/operations/history.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { decodeEntry } from '../engine/contents/entry.js';
import type { ChangeReader } from './change-reader.js';
import type { Past } from './past.js';
import { changeReaderAfter } from './recent.js';

// A page also ends at these, so that neither large values nor a filter that matches nothing make it unbounded.
const PAGE_CHARACTERS = 2 * 1024 * 1024;
const PAGE_COMMITS = 20_000;

/**
 * One page of history. It ends between commits, so a revision is all that the next page needs. Unless `indexed`, the
 * indexes of its edits are not to be shown.
 */
export async function listEntries(
  past: Past,
  query: Parsed<'history.list'>,
  indexed = true,
): Promise<Result<'history.list'>> {
  const since = query.since === undefined ? await past.log.start() : (await past.resolve(query.since)).revision;
  const until = query.until === undefined ? past.head.revision : (await past.resolve(query.until)).revision;
  await past.assertWholeSince(since);
  const { document } = query;
  const isAsked = (root: string): boolean => {
    const { kind, name } = addressOf(root);
    return passes(query, name) && (document === undefined || kind !== 'text' || name === document);
  };
  const readers = new Map<string, ChangeReader['read']>();
  const entries: HistoryEntry[] = [];
  let characters = 0;
  let next = since;
  const count = (json: string): void => {
    characters += json.length;
  };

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
      let reader = readers.get(partition);
      if (!reader && !updates.some(({ author }) => wanted(author))) continue;
      reader ??= await changeReaderAfter(past, partition, revision - 1, isAsked, indexed);
      readers.set(partition, reader);
      for (const { author, bytes: update } of updates) {
        const differences = await past.run(reader(update));
        for (const difference of wanted(author) ? await past.withPaths(differences) : []) {
          if (!isAbout(difference, query)) continue;
          const entry = { revision, time, author, operation, ...difference };
          const last = entries.length > first ? entries.at(-1) : undefined;
          const joined = last && joinRun(last, entry);
          if (joined) entries.pop();
          entries.push(joined ?? entry);
        }
      }
    }
    next = revision;
    if (entries.length > first) await past.run(writeJson(entries.slice(first), count));
    if (entries.length >= query.limit || characters >= PAGE_CHARACTERS || next - since >= PAGE_COMMITS) break;
  }
  return { entries, next, more: next < until };
}
