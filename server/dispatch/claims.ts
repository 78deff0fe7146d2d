import { mayEdit, privatePartition } from '../../shared/base/names.js';
import { MAX_DELAY_MS } from '../../shared/base/runtime.js';
import { claimLost, type Holding, holdings } from '../../shared/state/holdings.js';
import { ADMIN_CALLER, canRead } from '../engine/admission/access.js';
import { assertCount } from '../engine/admission/quota.js';
import type { Lease } from '../engine/contents/leases.js';
import type { Workspace } from '../engine/workspace.js';
import { asServer, type Context } from './context.js';

/** Leases under this prefix are shown in the ledger. A feature may keep others. */
export const NAMED = 'claim/';

/**
 * A claim is `voided` when its holder loses the right to it, or when the content that it was about is replaced. It ends
 * by an `outage` if it ran out, but the server may have been down for too long for a live holder to renew it.
 */
type ClaimEnd = 'released' | 'expired' | 'outage' | 'voided';

/** For a feature that keeps leases of its own, and records that follow them. */
export interface ClaimHooks {
  /** Runs in the commit in which the core ends a lease, of any feature. */
  claimEnded?(context: Context, key: string, cause: ClaimEnd): void;
  /** Runs once all claims are void. In a fork or a loaded snapshot, the ledger may show claims that have no lease. */
  claimsVoided?(context: Context): void;
}

declare module '../base/runtime.js' {
  interface Environment {
    readonly claimHooks?: readonly ClaimHooks[];
    /** When this server started, by its runtime's clock. */
    readonly startedAt?: number;
  }
}

const hooksOf = ({ workspace }: Context): readonly ClaimHooks[] => workspace.environment.claimHooks ?? [];

/** Gives the caller a lease, in place of any under that key. */
export function grant(
  context: Context,
  key: string,
  terms: Pick<Lease, 'partition' | 'ttlMs'> & { group?: string | undefined },
): Holding {
  const holding = { member: context.caller.name, fence: context.workspace.contents.nextRevision, since: context.now };
  const generation = context.directory.partitions.get(terms.partition)?.generation ?? 0;
  const { leases } = context;
  const { limits } = context.workspace.environment;
  const own = leases.ofMember(holding.member);
  if (own.size >= limits.claims) {
    const held = [...own.keys()].filter((other) => leases.live(other, context.now));
    const what = 'claims and running steps of a member';
    assertCount(held.length + 1, limits, 'claims', what, 'Release some with claim.release');
  }
  leases.grant(key, { ...holding, ...terms, generation });
  return holding;
}

export function endLeases(
  context: Context,
  ended: readonly [key: string, lease: Lease][],
  cause: ClaimEnd = 'released',
): void {
  for (const [key] of ended) {
    context.leases.end(key);
    if (key.startsWith(NAMED)) holdings(context.ledger).delete(key.slice(NAMED.length));
    for (const hooks of hooksOf(context)) hooks.claimEnded?.(context, key, cause);
  }
}

/** Ends the claims that have run out. */
export function endExpired(workspace: Workspace): void {
  const context = asServer(workspace);
  const { startedAt = -Infinity } = workspace.environment;
  for (const [key, lease] of context.leases.takeExpired(context.now)) {
    // A holder that still had half of its time when the server started could have reconnected.
    const missed = context.leases.heardAt(lease) + lease.ttlMs / 2 < startedAt;
    endLeases(context, [[key, lease]], missed ? 'outage' : 'expired');
  }
}

/** Ends every claim. Fencing numbers are revisions, so later ones are still higher. */
export function voidClaims(context: Context): void {
  endLeases(context, context.leases.all(), 'voided');
  holdings(context.ledger).clear();
  for (const hooks of hooksOf(context)) hooks.claimsVoided?.(context);
}

/** Throws unless the caller holds the claim with this fencing number. */
export function assertHeld(context: Context, fence: number): [key: string, lease: Lease] {
  const held = context.leases.heldBy(context.caller.name, fence, context.now);
  if (held) return held;
  throw claimLost(`The claim with fencing number ${fence}`, 'it ran out, was released or voided, or is not yours');
}

function mayKeep({ directory }: Context, { member: name, partition, generation }: Lease): boolean {
  const member = name === ADMIN_CALLER.name ? ADMIN_CALLER : directory.members.get(name);
  return (
    member !== undefined &&
    directory.partitions.get(partition)?.generation === generation &&
    canRead(directory, { ...member, name }, partition) &&
    (mayEdit(member) || partition === privatePartition(name))
  );
}

/** Ending a claim that ran out is a commit, which is how those who wait for it hear. */
export function setAlarm(workspace: Workspace): void {
  const { runtime } = workspace.environment;
  const { leases } = workspace.contents;
  const { earliest: at, alarm } = leases;
  if (!alarm || at >= alarm.at) return;
  alarm.cancel();
  alarm.at = at;
  alarm.cancel = runtime.after(Math.min(Math.max(at - runtime.now(), 0), MAX_DELAY_MS), () => {
    const sweep = (): void => {
      alarm.at = Infinity;
      endExpired(workspace);
      setAlarm(workspace);
    };
    // It fails only if the workspace has been dropped, and the next load sets the alarm again.
    workspace.run(sweep).catch(() => {});
  });
}

/** Call it when another node may have granted or renewed a claim. */
export function watchClaims(workspace: Workspace): void {
  const { leases } = workspace.contents;
  if (!leases.alarm) {
    const alarm = { at: Infinity, cancel: (): void => {} };
    leases.alarm = alarm;
    leases.resume(workspace.environment.runtime.now());
    void workspace.ended.then(() => alarm.cancel());
  }
  setAlarm(workspace);
}

/** Runs before each commit closes: ends the claims of those who lost the right to them, and watches the clock. */
export function followClaims(workspace: Workspace): void {
  const { directory } = workspace.contents;
  if (directory.changed('members').length > 0 || directory.changed('partitions').length > 0) {
    const context = asServer(workspace);
    const forfeited = ([, lease]: [string, Lease]): boolean => !mayKeep(context, lease);
    endLeases(context, context.leases.all().filter(forfeited), 'voided');
  }
  if (!workspace.contents.leases.alarm || directory.changed('leases').length > 0) watchClaims(workspace);
}
