import { compareText } from '../../shared/base/json.js';
import { SHARED } from '../../shared/base/names.js';
import type { claimOperations } from '../../shared/protocol/operations/claims.js';
import { type Holding, holdings } from '../../shared/state/holdings.js';
import { assertHeld, endLeases, grant, NAMED, setAlarm } from '../dispatch/claims.js';
import type { Handlers } from '../dispatch/handler.js';

const holdingOf = ({ member, fence, since }: Holding): Holding => ({ member, fence, since });

export const claimHandlers: Handlers<keyof typeof claimOperations> = {
  'claim.take'(context, { name, ...terms }) {
    const held = context.leases.live(NAMED + name, context.now);
    if (held) return { fence: null, holder: holdingOf(held) };
    const holder = grant(context, NAMED + name, { ...terms, partition: SHARED });
    holdings(context.ledger).set(name, holder);
    return { fence: holder.fence, holder };
  },

  'claim.renew'(context, { fence }) {
    const [key, lease] = assertHeld(context, fence);
    context.leases.renew(key, lease, context.now);
    // After a load, this is the first exact expiry, and may be earlier than the horizon that the alarm was set for.
    setAlarm(context.workspace);
    return { ttlMs: lease.ttlMs };
  },

  'claim.release'(context, { fence }) {
    endLeases(context, context.leases.withFence(context.caller.name, fence));
  },

  'claim.releaseGroup'(context, { group }) {
    endLeases(context, context.leases.inGroup(context.caller.name, group));
  },

  'claim.list'(context) {
    const { leases } = context;
    const claims = leases
      .all()
      .filter(([key]) => key.startsWith(NAMED) && leases.live(key, context.now))
      .map(([key, lease]) => ({ name: key.slice(NAMED.length), ...holdingOf(lease) }));
    return { claims: claims.sort((a, b) => compareText(a.name, b.name)) };
  },
};
