import { compareText } from '../../../shared/base/json.js';
import { mapping, sorting } from '../../../shared/base/slices.js';
import { Partition } from '../../../shared/features/partition.js';
import { storeFeature } from '../../../shared/features/store/feature.js';
import { StoreItems } from '../../../shared/features/store/items.js';
import { Ranking } from '../../../shared/features/store/ranking.js';
import type { Result } from '../../../shared/protocol/operations/table.js';
import type { Context } from '../../dispatch/context.js';
import { type Continuation, Deferred, type Handlers } from '../../dispatch/handler.js';
import type { Core, ServerFeature } from '../../operations/feature.js';
import { find } from '../../search/handlers.js';

type Name = keyof typeof storeFeature.operations;

const itemsIn = (context: Context, partition: string, index?: false | readonly string[]): StoreItems =>
  new StoreItems(new Partition(context.source(partition)), index);

const handlers = ({ search }: Core): Handlers<Name> => ({
  async 'store.put'(context, { partition, items, index }) {
    context.writable(partition);
    const store = itemsIn(context, partition, index);
    await context.run(mapping(items, (item) => store.put(item, context.now)));
  },

  'store.get': (context, { partition, namespace, key }) => ({ item: itemsIn(context, partition).get(namespace, key) }),

  async 'store.search'(context, { partition, query = '', index, offset, limit, ...selection }) {
    const [store, end] = [itemsIn(context, partition, index), offset + limit];
    const found = await context.run(store.matching(selection, query ? Infinity : end));
    const mayReindex = query !== '' && store.mayBeWrittenBy(context.caller);
    const outdated = mayReindex && (await context.run(store.outdated(selection.prefix))).length > 0;
    const ranking = new Ranking(found, selection.prefix, end);

    const rank: Continuation<Result<'store.search'>> = async (now) => {
      if (!query || !ranking.wanted) return { items: (await now.run(ranking.ranked())).slice(offset, end), outdated };
      const notes = { query, kinds: ['note'], partitions: [partition], repeats: true } as const;
      const searching = find(search, now, { ...notes, ...ranking.wanted }, false);
      return new Deferred(async () => {
        const finish = await searching.work();
        return async (later) => {
          // The caller may have lost the partition while the search ran.
          later.source(partition);
          const hits = await finish(later);
          await later.run(ranking.take('results' in hits ? hits.results : []));
          return rank(later);
        };
      });
    };
    return rank(context);
  },

  async 'store.reindex'(context, { partition, prefix, index }) {
    context.writable(partition);
    await context.run(itemsIn(context, partition, index).reindex(prefix));
  },

  async 'store.namespaces'(context, { partition, conditions, depth, offset, limit }) {
    const all = await context.run(itemsIn(context, partition).namespaces(conditions, depth));
    const sorted = await context.run(sorting(all, (a, b) => compareText(a.join('\0'), b.join('\0'))));
    return { namespaces: sorted.slice(offset, offset + limit) };
  },
});

export const store: ServerFeature<Name> = { ...storeFeature, handlers };
