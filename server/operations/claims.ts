import { privatePartition, SHARED } from '../../shared/protocol/names.js';
import { MAX_DELAY_MS } from '../../shared/protocol/runtime.js';
import { compareText } from '../../shared/state/json.js';
import { claimLost, type Holding, holdings } from '../../shared/workflow/claims.js';
import { ADMIN_CALLER, canRead } from '../workspace/access.js';
import { assertCount } from '../workspace/capacity.js';
import { type Lease, Leases } from '../workspace/leases.js';
import type { Workspace } from '../workspace/workspace.js';
import { asServer, type Context } from './context.js';
import type { Handlers } from './handler.js';

/** Leases under this prefix are shown in the ledger. Those of `once` steps are not. */
const NAMED = 'claim/';

const holdingOf = ({ member, fence, since }: Holding): Holding => ({ member, fence, since });

export const leasesOf = ({ workspace }: Context): Leases => Leases.of(workspace.contents);

/** Gives the caller a lease, in place of any under that key. */
export function grant(
  context: Context,
  key: string,
  terms: Pick<Lease, 'partition' | 'ttlMs'> & { group?: string | undefined },
): Holding {
  const holding = { member: context.caller.name, fence: context.workspace.contents.nextRevision, since: context.now };
  const generation = context.directory.partitions.get(terms.partition)?.generation ?? 0;
  const leases = leasesOf(context);
  const held = leases
    .all()
    .filter(([other, { member }]) => member === holding.member && leases.live(other, context.now));
  const { limits } = context.workspace.environment;
  assertCount(held.length + 1, limits, 'claims', 'claims and running steps of a member', 'Release some');
  leases.grant(key, { ...holding, ...terms, generation });
  return holding;
}

function endWhere(context: Context, test: (lease: Lease) => boolean): void {
  const leases = leasesOf(context);
  for (const [key, lease] of leases.all()) {
    if (!test(lease)) continue;
    leases.end(key);
    if (key.startsWith(NAMED)) holdings(context.ledger).delete(key.slice(NAMED.length));
  }
}

/** Ends every claim. Fencing numbers are revisions, so later ones are still higher. */
export function voidClaims(context: Context): void {
  endWhere(context, () => true);
  holdings(context.ledger).clear();
}

/** Throws unless the caller holds the claim with this fencing number. */
export function assertHeld(context: Context, fence: number): [key: string, lease: Lease] {
  const held = leasesOf(context).heldBy(context.caller.name, fence, context.now);
  if (held) return held;
  throw claimLost(`The claim with fencing number ${fence}`, 'it ran out, was released or voided, or is not yours');
}

function mayKeep({ directory }: Context, { member: name, partition, generation }: Lease): boolean {
  const member = name === ADMIN_CALLER.name ? ADMIN_CALLER : directory.members.get(name);
  return (
    member !== undefined &&
    directory.partitions.get(partition)?.generation === generation &&
    canRead(directory, { ...member, name }, partition) &&
    (member.role !== 'viewer' || partition === privatePartition(name))
  );
}

const alarms = new WeakMap<Workspace, { at: number; cancel(): void }>();

/** Ending a claim that ran out is a commit, which is how those who wait for it hear. */
function setAlarm(workspace: Workspace): void {
  const { runtime } = workspace.environment;
  const leases = Leases.of(workspace.contents);
  const at = leases.all().reduce((first, [, lease]) => Math.min(first, leases.expiry(lease)), Infinity);
  const alarm = alarms.get(workspace);
  if (!alarm || at >= alarm.at) return;
  alarm.cancel();
  alarm.at = at;
  alarm.cancel = runtime.after(Math.min(Math.max(at - runtime.now(), 0), MAX_DELAY_MS), () => {
    const sweep = (): void => {
      const context = asServer(workspace);
      alarm.at = Infinity;
      endWhere(context, (lease) => leases.expiry(lease) <= context.now);
      setAlarm(workspace);
    };
    // It fails only if the workspace has been dropped, and the next load sets the alarm again.
    workspace.run(sweep).catch(() => {});
  });
}

/** Call it when another node may have granted or renewed a claim. */
export function watchClaims(workspace: Workspace): void {
  if (!alarms.has(workspace)) {
    const alarm = { at: Infinity, cancel: (): void => {} };
    alarms.set(workspace, alarm);
    Leases.of(workspace.contents).resume(workspace.environment.runtime.now());
    void workspace.ended.then(() => alarm.cancel());
  }
  setAlarm(workspace);
}

/** Runs before each commit closes: ends the claims of those who lost the right to them, and watches the clock. */
export function followClaims(workspace: Workspace): void {
  const { directory } = workspace.contents;
  if (directory.changed('members').length > 0 || directory.changed('partitions').length > 0) {
    const context = asServer(workspace);
    endWhere(context, (lease) => !mayKeep(context, lease));
  }
  if (!alarms.has(workspace) || directory.changed('leases').length > 0) watchClaims(workspace);
}

export const claimHandlers: Handlers<
  'claim.take' | 'claim.renew' | 'claim.release' | 'claim.releaseGroup' | 'claim.list'
> = {
  'claim.take'(context, { name, ...terms }) {
    const held = leasesOf(context).live(NAMED + name, context.now);
    if (held) return { fence: null, holder: holdingOf(held) };
    const holder = grant(context, NAMED + name, { ...terms, partition: SHARED });
    holdings(context.ledger).set(name, holder);
    return { fence: holder.fence, holder };
  },

  'claim.renew'(context, { fence }) {
    const [key, lease] = assertHeld(context, fence);
    leasesOf(context).renew(key, lease, context.now);
    // After a load, this is the first exact expiry, and may be earlier than the horizon that the alarm was set for.
    setAlarm(context.workspace);
    return { ttlMs: lease.ttlMs };
  },

  'claim.release'(context, { fence }) {
    endWhere(context, (lease) => lease.fence === fence && lease.member === context.caller.name);
    return {};
  },

  'claim.releaseGroup'(context, { group }) {
    endWhere(context, (lease) => lease.group === group && lease.member === context.caller.name);
    return {};
  },

  'claim.list'(context) {
    const leases = leasesOf(context);
    const claims = leases
      .all()
      .filter(([key]) => key.startsWith(NAMED) && leases.live(key, context.now))
      .map(([key, lease]) => ({ name: key.slice(NAMED.length), ...holdingOf(lease) }));
    return { claims: claims.sort((a, b) => compareText(a.name, b.name)) };
  },
};
