import type { Expiries } from '../storage/shared-store.js';
import type { Contents } from './contents.js';
import type { Table } from './directory.js';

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

const loaded = new WeakMap<Contents, Leases>();

/**
 * When each claim ends. A commit for every renewal would add thousands to the log each day, so the exact expiry is
 * kept in memory and only a horizon beyond it is stored. The horizon runs ahead by the claim's age, up to
 * `MAX_SLACK_MS`. Forgetting the exact expiry can only make a claim last longer, never give it to two holders.
 * Nodes that share a store pass the exact expiries on beside the log.
 */
export class Leases {
  readonly #table: Table<Lease>;
  /** By fencing number. */
  #expiries = new Map<number, number>();
  #renewed = false;

  private constructor(contents: Contents) {
    this.#table = contents.directory.table<Lease>('leases');
  }

  static of(contents: Contents): Leases {
    const leases = loaded.get(contents) ?? new Leases(contents);
    loaded.set(contents, leases);
    return leases;
  }

  /** Those that have run out but are not yet ended too. */
  all(): [key: string, lease: Lease][] {
    return [...this.#table.entries()];
  }

  expiry(lease: Lease): number {
    return this.#expiries.get(lease.fence) ?? lease.horizon;
  }

  live(key: string, now: number): Lease | undefined {
    const lease = this.#table.get(key);
    return lease && this.expiry(lease) > now ? lease : undefined;
  }

  heldBy(member: string, fence: number, now: number): [key: string, lease: Lease] | undefined {
    return this.all().find(([key, lease]) => lease.fence === fence && lease.member === member && this.live(key, now));
  }

  grant(key: string, lease: Omit<Lease, 'horizon'>): void {
    this.end(key);
    this.#table.set(key, { ...lease, horizon: lease.since + lease.ttlMs });
  }

  renew(key: string, lease: Lease, now: number): void {
    const expiry = now + lease.ttlMs;
    const slack = Math.min(Math.max(now - lease.since, 0), MAX_SLACK_MS);
    if (expiry > lease.horizon) this.#table.set(key, { ...lease, horizon: expiry + slack });
    this.#expiries.set(lease.fence, expiry);
    this.#renewed = true;
  }

  /** Call it after a load. No renewal so far has promised more than a ttl from now, which may be well before the horizon. */
  resume(now: number): void {
    for (const [, { fence, horizon, ttlMs }] of this.all()) {
      if (!this.#expiries.has(fence) && now + ttlMs < horizon) this.#expiries.set(fence, now + ttlMs);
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
    const fences = new Set(this.all().map(([, { fence }]) => fence));
    this.#expiries = new Map(expiries.filter(([fence]) => fences.has(fence)));
  }

  end(key: string): void {
    const lease = this.#table.get(key);
    if (!lease) return;
    this.#expiries.delete(lease.fence);
    this.#table.delete(key);
  }
}
