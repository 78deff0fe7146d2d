import { ignoring } from '../../shared/base/errors.js';
import { endExpired, watchClaims } from '../dispatch/claims.js';
import type { Registry } from '../engine/registry.js';
import type { Workspace } from '../engine/workspace.js';
import type { FeedStore } from '../storage/feed.js';
import type { FeedHooks } from './events.js';

// A workspace ends its claims only while it is loaded. Those who wait for events do not keep it loaded, so the store
// keeps a time at which it must be loaded again.

/** An alarm that was taken rings again after this long, unless it was dealt with. */
const RETRY_MS = 30_000;
const ALARMS_PER_ROUND = 50;

const isNews = (features: readonly FeedHooks[], key: string): boolean =>
  features.some((feature) => feature.endsOnTime?.(key));

/** The alarm that the open commit sets. Ending a lease leaves the alarm as it is, to find nothing to do. */
export function alarmIn({ contents }: Workspace, features: readonly FeedHooks[]): number | undefined {
  const changed = contents.directory.changed('leases');
  const sets = changed.some((key) => isNews(features, key) && contents.leases.live(key, -Infinity));
  return sets ? Math.ceil(contents.leases.earliest) : undefined;
}

/** Ends the claims that have run out in some workspaces whose alarms are due. */
export async function ringAlarms(registry: Registry, store: FeedStore, features: readonly FeedHooks[]): Promise<void> {
  const { runtime, logger } = registry.environment;
  const retryAt = runtime.now() + RETRY_MS;
  const sweep = (workspace: Workspace): number | null => {
    const { leases } = workspace.contents;
    watchClaims(workspace);
    endExpired(workspace);
    return leases.all().some(([key]) => isNews(features, key)) ? Math.ceil(leases.earliest) : null;
  };
  for (const { workspace: name, epoch } of await store.takeAlarms(runtime.now(), retryAt, ALARMS_PER_ROUND)) {
    try {
      const workspace = await registry.get(name).catch(ignoring('not_found'));
      const next = workspace?.epoch === epoch ? await workspace.run(() => sweep(workspace)) : null;
      await store.resetAlarm(epoch, retryAt, next);
    } catch (err) {
      if (registry.closed) return;
      logger.warn({ err, workspace: name }, 'could not end the claims that ran out');
    }
  }
}
