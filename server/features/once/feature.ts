import { onceFeature } from '../../../shared/features/once/feature.js';
import { STEPS, storedStep } from '../../../shared/features/once/stored.js';
import type { Result } from '../../../shared/protocol/operations/table.js';
import { Handles } from '../../../shared/state/handles.js';
import { eraseKeys } from '../../../shared/state/map.js';
import { sha256 } from '../../base/tokens.js';
import { grant } from '../../dispatch/claims.js';
import type { Context } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import type { ServerFeature } from '../../operations/feature.js';

/** The directory outlives an erased partition, so it never holds a step's key. */
const leaseKey = ({ workspace }: Context, partition: string, key: string): string =>
  `once/${sha256(JSON.stringify([workspace.epoch, partition, key]))}`;

function progress(context: Context, partition: string, key: string): Result<'once.get'> {
  const stored = storedStep(context.partition(partition), key);
  if (stored) return { status: 'done', value: stored.value };
  const lease = context.leases.live(leaseKey(context, partition, key), context.now);
  return lease ? { status: 'running', member: lease.member } : { status: 'open' };
}

const handlers: Handlers<keyof typeof onceFeature.operations> = {
  'once.get': (context, { partition, key }) => progress(context, partition, key),

  'once.begin'(context, { key, ...terms }) {
    const found = progress(context, terms.partition, key);
    if (found.status !== 'open') return found;
    context.writable(terms.partition);
    return { status: 'yours', fence: grant(context, leaseKey(context, terms.partition, key), terms).fence };
  },

  // It asks for no claim: a result that was paid for is worth keeping even if its claim ran out meanwhile.
  'once.finish'(context, { partition: name, key, value }) {
    const partition = new Handles(context.writable(name));
    const stored = storedStep(partition, key);
    if (!stored) partition.map(STEPS).set(key, value === undefined ? {} : { value });
    context.leases.end(leaseKey(context, name, key));
    return { first: !stored, value: stored?.value };
  },

  'once.delete'(context, { partition, keys, prefix = '' }) {
    const source = context.writable(partition);
    const steps = new Handles(source).map(STEPS);
    const doomed = [...new Set(keys ?? steps.keys())].filter((key) => key.startsWith(prefix) && steps.has(key));
    eraseKeys(source, STEPS, doomed);
    return { deleted: doomed.length };
  },
};

export const once: ServerFeature<keyof typeof onceFeature.operations> = { ...onceFeature, handlers };
