import type { Result } from '../../shared/protocol/operations/table.js';
import { Partition } from '../../shared/state/partition.js';
import { STEPS, storedStep } from '../../shared/workflow/step.js';
import { sha256 } from '../workspace/tokens.js';
import { grant, leasesOf } from './claims.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';

/** The directory outlives an erased partition, so it never holds a step's key. */
const leaseKey = ({ workspace }: Context, partition: string, key: string): string =>
  `once/${sha256(JSON.stringify([workspace.epoch, partition, key]))}`;

function progress(context: Context, partition: string, key: string): Result<'once.get'> {
  const stored = storedStep(context.partition(partition), key);
  if (stored) return { status: 'done', value: stored.value };
  const lease = leasesOf(context).live(leaseKey(context, partition, key), context.now);
  return lease ? { status: 'running', member: lease.member } : { status: 'open' };
}

export const onceHandlers: Handlers<'once.get' | 'once.begin' | 'once.finish'> = {
  'once.get': (context, { partition, key }) => progress(context, partition, key),

  'once.begin'(context, { key, ...terms }) {
    const found = progress(context, terms.partition, key);
    if (found.status !== 'open') return found;
    context.writable(terms.partition);
    return { status: 'yours', fence: grant(context, leaseKey(context, terms.partition, key), terms).fence };
  },

  // It asks for no claim: a result that was paid for is worth keeping even if its claim ran out meanwhile.
  'once.finish'(context, { partition: name, key, value }) {
    const partition = new Partition(context.writable(name));
    const stored = storedStep(partition, key);
    if (!stored) partition.map(STEPS).set(key, value === undefined ? {} : { value });
    leasesOf(context).end(leaseKey(context, name, key));
    return { first: !stored, value: stored?.value };
  },
};
