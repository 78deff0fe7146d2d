import type * as Y from 'yjs';
import type { Source } from '../../shared/state/source.js';
import type { Context } from '../operations/context.js';
import { scribeOf } from '../workspace/client-ids.js';

/**
 * Writes content that is coming back. The log names the caller as having made the change, but each piece goes under
 * the server's client id for the member who first wrote it, so a comment or a passage keeps its author.
 */
export interface Pen {
  readonly transaction: Y.Transaction;
  /** The partition, for handles. Their writes are by the author last named. */
  readonly source: Source;
  as(author: string): void;
}

/** It checks no permission. */
export function withPen<T>(context: Context, partition: string, write: (pen: Pen) => T): T {
  const { directory, workspace } = context;
  const source = context.privileged(partition);
  const results: T[] = [];
  source.write({ kind: 'doc', name: '', action: 'rewind' }, (transaction) => {
    const { doc } = transaction;
    const as = (author: string): void => {
      doc.clientID = scribeOf(directory, workspace.environment.runtime, author, partition);
    };
    results.push(write({ transaction, source: { ...source, write: (_write, change) => change(transaction) }, as }));
  });
  // `write` has run the change, or thrown.
  return results[0] as T;
}
