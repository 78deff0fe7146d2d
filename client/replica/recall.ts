import type { Hit } from '../../shared/protocol/operations/memory.js';
import type { Call, CallOptions, Input, Output } from '../../shared/protocol/operations/table.js';
import { freeze } from '../../shared/state/json.js';

export type RecallOptions = Omit<Input<'memory.recall'>, 'query'> & Pick<CallOptions, 'signal'>;

/** The results, best first. The array also says how the search went. */
export type Recalled = readonly Hit[] & Readonly<Omit<Output<'memory.recall'>, 'results'>>;

export async function recall(call: Call, query: string, { signal, ...options }: RecallOptions = {}): Promise<Recalled> {
  const { results, mode, warning, revision } = await call('memory.recall', { ...options, query }, { signal });
  const facts = { mode: { value: mode }, warning: { value: warning }, revision: { value: revision } };
  // These are the properties that the type adds. They are not enumerable, so it still compares as a plain array.
  return freeze(Object.defineProperties([...results], facts)) as unknown as Recalled;
}
