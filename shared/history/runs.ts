import type { HistoryEntry } from '../protocol/operations/history.js';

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
