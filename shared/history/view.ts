import type * as Y from 'yjs';
import { CoslateError, quote } from '../base/errors.js';
import type { Limits } from '../base/limits.js';
import type { Runtime } from '../base/runtime.js';
import type { Source } from '../state/source.js';

function readOnly(): never {
  throw new CoslateError('forbidden', 'A view of the past is read-only. To bring its content back, use restore().');
}

export function purgedSince(partition: string, revision: number): CoslateError {
  return new CoslateError(
    'not_found',
    `${quote(partition)} was purged at revision ${revision}, and its history begins there. Choose a later point.`,
    { details: { earliest: revision } },
  );
}

/** A document that never changes, as handles see it. */
export function pastSource(
  name: string,
  doc: Y.Doc,
  authorOf: Source['authorOf'],
  { runtime, limits }: { readonly runtime: Runtime; readonly limits: Limits },
): Source {
  const host = { runtime, limits, call: readOnly, transact: readOnly };
  return { name, host, doc, authorOf, write: readOnly, watch: () => () => {} };
}
