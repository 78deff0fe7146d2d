import { toBase64 } from 'lib0/buffer';
import { LEDGER, SHARED } from '../../shared/base/names.js';
import { passes } from '../../shared/base/roots.js';
import { mapping } from '../../shared/base/slices.js';
import { differences } from '../../shared/history/differences.js';
import { isAbout } from '../../shared/history/entries.js';
import type { Difference, historyOperations } from '../../shared/protocol/operations/history.js';
import type { Parsed } from '../../shared/protocol/operations/table.js';
import { type PartitionState, readState } from '../../shared/state/kinds.js';
import type { Context } from '../dispatch/context.js';
import type { Deferred, Handlers } from '../dispatch/handler.js';
import type { Contents } from '../engine/contents/contents.js';
import type { Workspace } from '../engine/workspace.js';
import type { CommitHeader } from '../storage/store.js';
import { listEntries } from './entries.js';
import { type Past, readPast } from './past.js';

const revisionAndTime = ({ revision, time }: CommitHeader): { revision: number; time: number } => ({ revision, time });

type Filter = Pick<Parsed<'history.list'>, 'partition' | 'path' | 'document'>;

/** Reads the partitions that a query asks for. A path becomes its document's id, whose records may be in the ledger. */
function readFiltered<Q extends Filter, T>(
  context: Context<Workspace>,
  query: Q,
  read: (past: Past, query: Q) => Promise<T>,
): Deferred<T> {
  const { partition = SHARED, path } = query;
  if (path === undefined && query.document === undefined)
    return readPast(context, query.partition === undefined ? undefined : [partition], (past) => read(past, query));
  const document = context.workspace.environment.roots.subjects?.idOf(context.source(partition), query);
  const partitions = partition === SHARED ? [SHARED, LEDGER] : [partition];
  return readPast(context, partitions, (past) => read(past, { ...query, partition, document }));
}

const stateIn = async (past: Past, contents: Contents, partition: string): Promise<PartitionState> =>
  past.run(readState(await past.load(contents, partition)));

export const historyHandlers: Handlers<Exclude<keyof typeof historyOperations, 'text.blame'>> = {
  'history.list': (context, given) => readFiltered(context, given, listEntries),

  'history.diff': (context, given) =>
    readFiltered(context, given, async (past, query) => {
      const from = await past.resolve(query.from);
      const to = await past.resolve(query.to ?? past.head.revision);
      const [old, now] = [await past.contents(from), await past.contents(to)];
      const found: Difference[][] = [];
      for (const [partition, { purged }] of past.partitions) {
        if (purged > Math.min(from.revision, to.revision) && query.partition === undefined) {
          found.push([{ partition, kind: 'purge', name: '' }]);
          continue;
        }
        const [before, after] = [await stateIn(past, old, partition), await stateIn(past, now, partition)];
        const all = await past.withPaths(await past.run(differences(partition, before, after)));
        found.push(all.filter((one) => passes(query, one.name) && isAbout(one, query)));
      }
      return { from: revisionAndTime(from), to: revisionAndTime(to), differences: found.flat() };
    }),

  'history.read': (context, { at: point, partition }) =>
    readPast(context, [partition], async (past) => {
      const at = await past.resolve(point);
      return { at: revisionAndTime(at), state: await stateIn(past, await past.contents(at), partition) };
    }),

  'history.at': (context, { at: point, partitions }) =>
    readPast(context, partitions, async (past) => {
      const at = await past.resolve(point);
      const parts = [];
      for (const { updates, ...part } of await past.updates(at))
        parts.push({ ...part, updates: await past.run(mapping(updates, toBase64)) });
      const purged = [...past.partitions].flatMap(([partition, { purged: revision }]) =>
        revision > at.revision ? { partition, revision } : [],
      );
      return { at: revisionAndTime(at), parts, purged };
    }),
};
