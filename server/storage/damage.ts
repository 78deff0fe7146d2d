import { CoslateError } from '../../shared/base/errors.js';
import { missingRow } from './errors.js';

// A checksum cannot show that a whole row is gone. So each entry names the one before it in its stream, and the store
// records where each stream begins and ends.

interface Link {
  readonly revision: number;
  /** The stream's entry before this one, or the full state that stands for it, or 0. */
  readonly previous: number;
}

/**
 * Throws unless `entries` are all that a stream has after revision `from`. `end` is where the store says that the part
 * read ends: the `previous` of the next entry, or else the stream's last revision.
 */
export function assertUnbroken(
  workspace: string,
  stream: string,
  { from, upTo, end, head }: { from: number; upTo: number; end: number; head: number },
  entries: readonly Link[],
): void {
  let reached = from;
  for (const { revision, previous } of entries) {
    if (previous > reached) throw missingRow(workspace, previous, stream);
    reached = revision;
  }
  if (end > head) throw missingRow(workspace, end);
  if (end > reached && end <= upTo) throw missingRow(workspace, end, stream);
}

/** Throws unless these are all the commits of a range that lie after the log's start. */
export function assertNoGap(
  workspace: string,
  { after, upTo, start, head }: { after: number; upTo: number; start: number; head: number },
  commits: readonly { readonly revision: number }[],
): void {
  let reached = Math.max(after, start);
  for (const { revision } of commits) {
    if (revision > reached + 1) break;
    reached = Math.max(reached, revision);
  }
  if (reached < Math.min(upTo, head)) throw missingRow(workspace, reached + 1);
}

/** Throws unless commits may be appended to a log whose last revision is `head`. */
export function assertContinues(head: number, commits: readonly { readonly revision: number }[]): void {
  if (commits.every(({ revision }, index) => revision === head + 1 + index)) return;
  throw new CoslateError('storage_failed', `The commits do not continue the log, which ends at revision ${head}.`);
}
