import { LEDGER, SHARED } from '../../shared/base/names.js';
import type { Work } from '../../shared/base/slices.js';
import { pastSource } from '../../shared/history/view.js';
import type { Parsed } from '../../shared/protocol/operations/table.js';
import { type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import { forgetDerived } from '../../shared/yjs/derived.js';
import { anyItem } from '../../shared/yjs/types.js';
import type { Context } from '../dispatch/context.js';
import { purges } from '../engine/contents/generations.js';
import { writeAttributed } from './attributed-writer.js';
import type { HistoryHooks } from './hooks.js';
import { assertInCharge } from './permission.js';
import { type RewindOptions, rewind } from './rewind.js';

/** Begins a new generation of a partition, and writes into it what the old one shows. Gives the old one. */
function* rebuild(
  features: readonly HistoryHooks[],
  context: Context,
  partition: string,
  { texts, renaming }: Pick<RewindOptions, 'texts' | 'renaming'>,
): Work<Source> {
  const { directory, workspace, caller } = context;
  const { contents, environment } = workspace;
  const names = new Map(directory.authors(partition).entries());
  const authorOf = (client: number): string => names.get(`${client}`)?.member ?? UNKNOWN_AUTHOR;
  const target = pastSource(partition, yield* contents.document(partition).load(), authorOf, environment);
  contents.beginPartition(partition, directory.partitions.get(partition)?.roster, true);

  purges(directory).set(partition, { generation: contents.nextRevision, by: caller.name });
  yield* writeAttributed(context, partition, function* (writer) {
    const leftBehind = features.map((feature) => feature.leftBehindIn?.(texts?.from ?? target));
    const only = (root: string, key?: string): boolean => !leftBehind.some((has) => has?.(root, key));
    yield* rewind(writer, target, { counterAuthor: caller.name, only, texts, renaming, erase: true });
    // Looking at a root makes it, and the names of emptied roots are among what must go.
    const { share } = writer.transaction.doc;
    for (const [root, type] of share) if (!anyItem(type)) share.delete(root);
    forgetDerived(writer.transaction.doc);
  });
  return target;
}

/** Gives the partitions that began anew. */
export function* purge(
  features: readonly HistoryHooks[],
  context: Context,
  { partition, oldPaths }: Parsed<'partition.purge'>,
): Work<string[]> {
  assertInCharge(context, partition, 'purge');
  const rename = oldPaths ? features.find(({ renamingIn }) => renamingIn)?.renamingIn : undefined;
  const renaming = rename && (yield* rename(context.privileged(partition)));
  const from = yield* rebuild(features, context, partition, { renaming });
  if (partition !== SHARED) return [partition];

  // The ledger keeps tasks and the versions of texts, and its history does even after they are deleted.
  const { contents, environment } = context.workspace;
  const ledger = yield* contents.document(LEDGER).load();
  const { roots } = environment;
  const holdsContent = (root: string): boolean =>
    roots.annotationsIn(LEDGER, root) !== undefined || roots.find(LEDGER, root)?.restore === 'onRequest';
  if (![...ledger.share].some(([root, type]) => holdsContent(root) && anyItem(type))) return [SHARED];
  yield* rebuild(features, context, LEDGER, { texts: { from, to: context.privileged(SHARED) }, renaming });
  return [SHARED, LEDGER];
}
