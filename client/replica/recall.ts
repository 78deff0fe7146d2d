import { freeze } from '../../shared/base/json.js';
import { type PartitionRef, partitionName } from '../../shared/base/name-rule.js';
import type { Hit, RecalledKind, SearchHit } from '../../shared/protocol/operations/search.js';
import type { Call, CallOptions, Input, Output } from '../../shared/protocol/operations/table.js';

export type SearchOptions = Omit<Input<'search'>, 'query' | 'partitions'> &
  Pick<CallOptions, 'signal'> & { partitions?: readonly PartitionRef[] | undefined };

export type RecallOptions<Kind extends SearchHit['kind'] = RecalledKind> = SearchOptions & {
  kinds?: readonly Kind[] | undefined;
};

/** The results, best first. The array also says how the search went. */
export type Recalled<Kind extends SearchHit['kind'] = RecalledKind> = readonly Hit<Kind>[] &
  Readonly<Omit<Output<'search'>, 'results'>>;

/** The results of `search`, best first. The array also says how the search went. */
export type SearchResults = Recalled<SearchHit['kind']>;

export async function find<Kind extends SearchHit['kind']>(
  call: Call,
  operation: 'search' | 'memory.recall',
  query: string,
  { signal, partitions: given, ...options }: RecallOptions<Kind> = {},
): Promise<Recalled<Kind>> {
  // The server says what is wrong with anything but a list.
  const partitions = Array.isArray(given) ? given.map(partitionName) : (given as undefined);
  const input = { ...options, partitions, query };
  const { results, mode, warning, revision } = await call(operation, input, { signal });
  const facts = { mode: { value: mode }, warning: { value: warning }, revision: { value: revision } };
  // These are the properties that the type adds. They are not enumerable, so it still compares as a plain array.
  return freeze(Object.defineProperties([...results], facts)) as unknown as Recalled<Kind>;
}
