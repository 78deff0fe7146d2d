import { blame } from '../../shared/history/blame.js';
import { differences } from '../../shared/history/differences.js';
import { passes } from '../../shared/history/roots.js';
import type { historyOperations } from '../../shared/protocol/operations/history.js';
import { Partition } from '../../shared/state/partition.js';
import { listEntries } from '../history/entries.js';
import { readPast } from '../history/past.js';
import type { CommitHeader } from '../storage/store.js';
import type { Handlers } from './handler.js';

const momentOf = ({ revision, time }: CommitHeader): { revision: number; time: number } => ({ revision, time });

const oneOrAll = (partition: string | undefined): string[] | undefined =>
  partition === undefined ? undefined : [partition];

export const historyHandlers: Handlers<keyof typeof historyOperations> = {
  'history.list': (context, query) => readPast(context, oneOrAll(query.partition), (past) => listEntries(past, query)),

  'history.diff': (context, query) =>
    readPast(context, oneOrAll(query.partition), async (past) => {
      const from = await past.resolve(query.from);
      const to = await past.resolve(query.to ?? past.head.revision);
      const [old, now] = [await past.contents(from), await past.contents(to)];
      const found = [...past.partitions].flatMap(([partition, { purged }]) =>
        purged > Math.min(from.revision, to.revision) && query.partition === undefined
          ? [{ partition, kind: 'purge' as const, name: '' }]
          : differences(
              partition,
              new Partition(past.source(old, partition)).toJSON(),
              new Partition(past.source(now, partition)).toJSON(),
            ).filter(({ name }) => passes(query, name)),
      );
      return { from: momentOf(from), to: momentOf(to), differences: found };
    }),

  'history.read': (context, { at: point, partition }) =>
    readPast(context, [partition], async (past) => {
      const at = await past.resolve(point);
      return { at: momentOf(at), state: new Partition(past.source(await past.contents(at), partition)).toJSON() };
    }),

  'history.at': (context, { at: point, partitions }) =>
    readPast(context, partitions, async (past) => {
      const at = await past.resolve(point);
      const parts = (await past.updates(at)).map(({ updates, ...part }) => ({
        ...part,
        updates: updates.map((bytes) => Buffer.from(bytes).toString('base64')),
      }));
      const purged = [...past.partitions].flatMap(([partition, { purged: revision }]) =>
        revision > at.revision ? { partition, revision } : [],
      );
      return { at: momentOf(at), parts, purged };
    }),

  'text.blame': (context, { partition, name, at }) =>
    at === undefined
      ? { spans: blame(context.source(partition), name) }
      : readPast(context, [partition], async (past) => ({
          spans: blame(past.source(await past.contents(await past.resolve(at)), partition), name),
        })),
};
