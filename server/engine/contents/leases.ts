import type { Expiries } from '../../storage/shared-store.js';
import type { Directory, Table } from './directory.js';
import { RowIndex } from './row-index.js';

/** The server's record of a claim. */
export interface Lease {
  readonly member: string;
  readonly fence: number;
  readonly since: number;
  readonly ttlMs: number;
  /** No renewal has promised more than this, so a server that knows nothing else must wait until then. */
  readonly horizon: number;
  /** The holder must be able to write this partition, in this generation. */
  readonly partition: string;
  readonly generation: number;
  readonly group?: string | undefined;
}

/** The most by which a stored horizon runs ahead of the true expiry. */
const MAX_SLACK_MS = 5 * 60_000;

// A member's name has no space in it.
const memberLabel = (member: string): string => `member ${member}`;
const groupLabel = (member: string, group: string): string => `group ${member} ${group}`;
const fenceLabel = (fence: number): string => `fence ${fence}`;

/**
 * When each claim ends. A commit for every renewal would add thousands to the log each day, so the exact expiry is
 * kept in memory and only a horizon beyond it is stored. The horizon runs ahead by the claim's age, up to
 * `MAX_SLACK_MS`. Forgetting the exact expiry can only make a claim last longer, never give it to two holders.
 * Nodes that share a store pass the exact expiries on beside the log.
 */
export class Leases {
  /** The timer that ends the next lease to run out, once the loaded workspace watches the clock. */
  alarm: { at: number; cancel(): void } | undefined;
  readonly #table: Table<Lease>;
  /** By fencing number. */
  readonly #expiries = new Map<number, number>();
  /** The fencing numbers whose expiry is only the bound that `resume` gave them. */
  readonly #resumed = new Set<number>();
  #renewed = false;
  #earliest = Infinity;
  readonly #index = new RowIndex<Lease>((_, { member, fence, group }) => [
    memberLabel(member),
    fenceLabel(fence),
    ...(group === undefined ? [] : [groupLabel(member, group)]),
  ]);

  constructor(directory: Directory) {
    this.#table = directory.table<Lease>('leases');
    directory.follow('leases', this.#index);
    directory.follow<Lease>('leases', { update: (_key, _before, after) => after && this.#note(after) });
  }

  /** Those that have run out but are not yet ended too. */
  all(): [key: string, lease: Lease][] {
    return [...this.#table.entries()];
  }

  /** No lease runs out before this. It is exact after `takeExpired`, and can only be too early otherwise. */
  get earliest(): number {
    return this.#earliest;
  }

  /** A member's leases, by key. Like those below, they include any that have run out but are not yet ended. */
  ofMember(member: string): ReadonlyMap<string, Lease> {
    return this.#index.get(memberLabel(member));
  }

  inGroup(member: string, group: string): [key: string, lease: Lease][] {
    return [...this.#index.get(groupLabel(member, group))];
  }

  /** The leases that a member got in one commit, which is one unless that was a batch. */
  withFence(member: string, fence: number): [key: string, lease: Lease][] {
    return [...this.#index.get(fenceLabel(fence))].filter(([, lease]) => lease.member === member);
  }

  /** Gives the leases that have run out, for the caller to end. */
  takeExpired(now: number): [key: string, lease: Lease][] {
    const all = this.all();
    this.#earliest = Infinity;
    for (const [, lease] of all) if (this.expiry(lease) > now) this.#note(lease);
    return all.filter(([, lease]) => this.expiry(lease) <= now);
  }

  expiry(lease: Lease): number {
    return this.#expiries.get(lease.fence) ?? lease.horizon;
  }

  /** The last time at which its holder is known to have reached a server: that of its grant, or of a renewal. */
  heardAt({ fence, since, ttlMs }: Lease): number {
    const expiry = this.#resumed.has(fence) ? undefined : this.#expiries.get(fence);
    return expiry === undefined ? since : expiry - ttlMs;
  }

  live(key: string, now: number): Lease | undefined {
    const lease = this.#table.get(key);
    return lease && this.expiry(lease) > now ? lease : undefined;
  }

  heldBy(member: string, fence: number, now: number): [key: string, lease: Lease] | undefined {
    return this.withFence(member, fence).find(([key]) => this.live(key, now));
  }

  grant(key: string, lease: Omit<Lease, 'horizon'>): void {
    this.end(key);
    this.#table.set(key, { ...lease, horizon: lease.since + lease.ttlMs });
  }

  renew(key: string, lease: Lease, now: number): void {
    const expiry = now + lease.ttlMs;
    const slack = Math.min(Math.max(now - lease.since, 0), MAX_SLACK_MS);
    if (expiry > lease.horizon) this.#table.set(key, { ...lease, horizon: expiry + slack });
    this.#setExpiry(lease.fence, expiry);
    this.#resumed.delete(lease.fence);
    this.#renewed = true;
  }

  /** Call it after a load. No renewal so far has promised more than a ttl from now, which may be well before the horizon. */
  resume(now: number): void {
    for (const [, { fence, horizon, ttlMs }] of this.all()) {
      if (this.#expiries.has(fence) || now + ttlMs >= horizon) continue;
      this.#setExpiry(fence, now + ttlMs);
      this.#resumed.add(fence);
    }
  }

  /** All exact expiries, if any has moved since the last call. */
  takeRenewals(): Expiries | undefined {
    if (!this.#renewed) return undefined;
    this.#renewed = false;
    return [...this.#expiries];
  }

  /** Replaces the exact expiries with those that were last passed on. */
  adopt(expiries: Expiries): void {
    this.#expiries.clear();
    this.#resumed.clear();
    for (const [fence, expiry] of expiries)
      if (this.#index.get(fenceLabel(fence)).size > 0) this.#setExpiry(fence, expiry);
  }

  end(key: string): void {
    const lease = this.#table.get(key);
    if (!lease) return;
    this.#expiries.delete(lease.fence);
    this.#resumed.delete(lease.fence);
    this.#table.delete(key);
  }

  #setExpiry(fence: number, expiry: number): void {
    this.#expiries.set(fence, expiry);
    this.#earliest = Math.min(this.#earliest, expiry);
  }

  #note(lease: Lease): void {
    this.#earliest = Math.min(this.#earliest, this.expiry(lease));
  }
}
