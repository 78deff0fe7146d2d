import * as Y from 'yjs';
import { CoslateError, quote } from '../../shared/base/errors.js';
import type { Work } from '../../shared/base/slices.js';
import { structsByClient } from '../../shared/yjs/structs.js';
import { parentOf } from '../../shared/yjs/types.js';
import type { Context } from '../dispatch/context.js';

/** The share of `partitionBytes` that one commenter may take, and that beyond which commenters may add nothing. */
const SHARE_OF_ONE = 1 / 16;
const CROWDED = 3 / 4;

/** The bytes of the values that the server has written for the caller, by the type that holds them. */
function* bytesByType({ caller, directory }: Context, doc: Y.Doc): Work<Map<unknown, number>> {
  const bytes = new Map<unknown, number>();
  const client = directory.serverClientIds.get(caller.name);
  for (const [nth, item] of [...(structsByClient(doc).get(client ?? -1) ?? [])].entries()) {
    if (nth % 256 === 255) yield;
    if (!(item instanceof Y.Item && item.content instanceof Y.ContentAny) || item.deleted) continue;
    const size = item.content.arr.reduce((sum: number, value) => sum + Buffer.byteLength(String(value)), 0);
    bytes.set(parentOf(item), (bytes.get(parentOf(item)) ?? 0) + size);
  }
  return bytes;
}

/** Throws if what a commenter has just written takes it over its share of a partition, or takes the editors' room. */
export function* checkAnnotationQuota(context: Context, partition: string): Work {
  const { contents, environment } = context.workspace;
  const { annotationBytes, partitionBytes, partitionItems } = environment.limits;
  const document = contents.document(partition);
  const room = partitionBytes * CROWDED;
  yield* document.measure(room);
  if (document.size(room) > room || document.items() > partitionItems * CROWDED) {
    throw new CoslateError(
      'too_large',
      `${quote(partition)} is nearly full (partitionBytes or partitionItems), and the rest is kept for editors. Ask an owner to make room or raise the limit.`,
    );
  }
  const share = Math.floor(Math.min(annotationBytes, partitionBytes * SHARE_OF_ONE));
  const bytes = yield* bytesByType(context, document.doc);
  const total = (): number => [...bytes.values()].reduce((sum, size) => sum + size, 0);
  if (total() <= share) return;
  // What the member wrote while it was an editor does not count, unless it is an annotation.
  for (const [root, type] of document.doc.share)
    if (bytes.has(type) && !environment.roots.annotationsIn(partition, root)) bytes.delete(type);
  if (total() <= share) return;
  throw new CoslateError(
    'too_large',
    `Your comments and open suggestions in ${quote(partition)} may take ${share} bytes (annotationBytes, and a sixteenth of partitionBytes). Delete some comments, withdraw some suggestions, wait until they are settled, or ask an owner to raise the limit.`,
  );
}
