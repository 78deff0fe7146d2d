import { RECALLED_KINDS, type searchOperations } from '../../shared/protocol/operations/search.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import type { Context } from '../dispatch/context.js';
import { Deferred, type Handlers } from '../dispatch/handler.js';
import { accessOf, assertReadable } from '../engine/admission/access.js';
import type { Workspace } from '../engine/workspace.js';
import { shardsOf } from './indexer.js';
import { placed } from './places.js';
import type { Shard } from './ranking.js';
import type { Query, Search } from './search.js';

/** The shards that may hold the kinds asked for, of the partitions that the caller may read or of those that it names. */
function readableShards(
  { sources }: Search,
  { workspace, directory, caller }: Context,
  { partitions: named, kinds }: Parsed<'search'>,
): Shard[] {
  for (const partition of named ?? []) assertReadable(directory, caller, partition);
  const began = (partition: string): number => directory.partitions.get(partition)?.generation ?? 0;
  const readable = accessOf(directory, caller).partitions.map(({ name }) => name);
  return readable
    .sort((a, b) => began(a) - began(b))
    .filter((partition) => named?.includes(partition) ?? true)
    .flatMap((partition) => shardsOf(workspace, sources, partition))
    .filter(({ kind }) => !kind || (kinds?.includes(kind) ?? true));
}

/** With `withPlaces`, each result also says where its passage is now. */
export function find(
  search: Search,
  context: Context<Workspace>,
  query: Query,
  withPlaces = true,
): Deferred<Result<'search'>> {
  const { workspace } = context;
  const shards = readableShards(search, context, query);
  return new Deferred(async () => {
    const found = await search.recall(workspace, shards, query);
    // The caller may have left a team, or a partition may have been erased, while the search ran.
    return async (later) => {
      const still = new Set(readableShards(search, later, { ...query, partitions: undefined }).map(({ name }) => name));
      const lost = shards.flatMap(({ name, partition }) => (still.has(name) ? [] : partition));
      const results = found.results.filter(({ partition }) => !lost.includes(partition));
      return { ...found, results: withPlaces ? await later.run(placed(search.sources, later, results)) : results };
    };
  });
}

export const searchHandlers = (search: Search): Handlers<keyof typeof searchOperations> => ({
  search: (context, query) => find(search, context, query),

  'memory.recall'(context, { kinds = RECALLED_KINDS, ...query }) {
    const asksForMore = kinds.some((kind) => !RECALLED_KINDS.some((recalled) => recalled === kind));
    // Its results are of the kinds that were asked for.
    return find(search, context, { ...query, kinds }, asksForMore) as Deferred<Result<'memory.recall'>>;
  },
});
