import type { Difference, HistoryEntry } from '../protocol/operations/history.js';
import { pathOf } from '../protocol/paths.js';

/**
 * Gives one entry for two, if the second carries on typing, streaming or rubbing out where the first left off.
 * It has the second's revision and time.
 */
export function joinRun(first: HistoryEntry, second: HistoryEntry): HistoryEntry | undefined {
  if (first.kind !== 'text' || second.kind !== 'text' || first.edits.length > 1 || second.edits.length > 1) return;
  if (first.partition !== second.partition || first.name !== second.name || first.author !== second.author) return;
  const [old] = first.edits;
  const [next] = second.edits;
  if (!old || !next || first.operation !== null || second.operation !== null) return;
  const offset = next.index - old.index;
  const end = offset + next.before.length;
  if (offset > old.after.length || end < 0) return;
  const edit = {
    index: Math.min(old.index, next.index),
    before: next.before.slice(0, Math.max(0, -offset)) + old.before + next.before.slice(old.after.length - offset),
    after: old.after.slice(0, Math.max(0, offset)) + next.after + old.after.slice(end),
  };
  // What was written and then wholly taken back would otherwise leave no sign.
  return edit.after === '' && old.after !== '' ? undefined : { ...second, edits: [edit] };
}

/** Whether a difference is about a document of a partition. Without a document, any is. */
export function isAbout(
  difference: Difference,
  { partition = 'shared', document }: Partial<Record<'partition' | 'document', string | undefined>>,
): boolean {
  if (document === undefined) return true;
  const id = difference.document ?? (difference.kind === 'text' ? difference.name : undefined);
  return id === document && [partition, 'ledger'].includes(difference.partition);
}

/** The path of the state that an entry changed, such as `shared:scores/ada`, or of the document that it is about. */
export const pathOfEntry = (entry: HistoryEntry): string =>
  entry.path === undefined ? storedPathOf(entry) : pathOf(entry.partition, entry.path);

/** Every path by which a reader may have named what an entry changed. */
export const pathsOfEntry = (entry: HistoryEntry): string[] => [
  storedPathOf(entry),
  ...[entry.path, entry.document].flatMap((name) => (name === undefined ? [] : pathOf(entry.partition, name))),
];

/** The path of the handle, or its key, in which the change is stored. */
export const storedPathOf = (entry: HistoryEntry): string =>
  entry.kind === 'purge'
    ? entry.partition
    : pathOf(entry.partition, entry.name, 'key' in entry ? entry.key : undefined);
