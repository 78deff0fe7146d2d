import { pause, randomId } from '../../shared/base/runtime.js';
import type { Environment } from '../base/runtime.js';
import type { Announcement, Announcer } from '../engine/announcements.js';
import type { Registry } from '../engine/registry.js';
import type { Workspace } from '../engine/workspace.js';
import type { FeedStore, Progress } from '../storage/feed.js';
import { alarmIn, ringAlarms } from './alarms.js';
import { Cadence, GATHER_MS, ROUND_MS } from './cadence.js';
import { Delivery } from './delivery.js';
import { eventsIn, type FeedHooks } from './events.js';

/** Another node takes a webhook over once its node has been silent for this long. */
const LEASE_MS = 5000;

/** What one node does for the feed, in rounds: it publishes new events, delivers webhooks and drops old events. */
export class Feed implements Announcer<Workspace> {
  readonly store: FeedStore;
  readonly environment: Environment;
  readonly #features: readonly FeedHooks[];
  readonly #node: string;
  /** By id, the webhooks that this node delivers, with the progress that the store has. */
  readonly #deliveries = new Map<string, { delivery: Delivery; saved: string }>();
  readonly #waiters = new Set<() => void>();
  readonly #cadence = new Cadence();
  #registry: Registry | undefined;
  #cancelTimer: (() => void) | undefined;
  #round: Promise<void> = Promise.resolve();
  #leasing: Promise<void> = Promise.resolve();
  #ringing: Promise<void> | undefined;
  #failing = false;
  #closed = false;

  constructor(store: FeedStore, environment: Environment, features: readonly FeedHooks[]) {
    this.store = store;
    this.environment = environment;
    this.#features = features;
    this.#node = randomId(environment.runtime, 8);
  }

  get closed(): boolean {
    return this.#closed;
  }

  start(registry: Registry): void {
    this.#registry = registry;
    this.#schedule(GATHER_MS);
  }

  eventsIn(workspace: Workspace): readonly Announcement[] {
    return eventsIn(workspace, this.#features);
  }

  alarmIn(workspace: Workspace): number | undefined {
    return alarmIn(workspace, this.#features);
  }

  stored(events: readonly Announcement[]): void {
    if (this.#cadence.stored(events) && this.#cancelTimer) this.#schedule();
  }

  /** Publishes what is stored by now, so that it can be read. */
  async publish(): Promise<void> {
    const { runtime } = this.environment;
    // A steady stream of writes must not keep it from ending.
    for (let total = 0, until = runtime.now() + ROUND_MS; ; await pause(runtime)) {
      const { published, more } = await this.store.publish();
      total += published;
      if (total > 0) this.#cadence.published(runtime.now(), total);
      if (published > 0) this.#wakeAll();
      if (!more) return;
      this.#cadence.fellBehind();
      if (this.#closed || runtime.now() > until) return;
    }
  }

  /** Calls `wake` whenever the feed may have grown, on this node or another, until the function that it gives is called. */
  watch(wake: () => void): () => void {
    this.#waiters.add(wake);
    return () => this.#waiters.delete(wake);
  }

  /** What this node knows better than the store, if it delivers that webhook. */
  progressOf(id: string): Progress | undefined {
    return this.#deliveries.get(id)?.delivery.progress;
  }

  /** Starts and stops delivering, so that this node has the webhooks that the store gives it. */
  lease(): Promise<void> {
    const leased = this.#leasing.then(() => (this.#closed ? undefined : this.#lease()));
    this.#leasing = leased.catch(() => {});
    return leased;
  }

  /** Call it before the workspaces close. Undelivered events stay in the store, for another node or the next start. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#cancelTimer?.();
    for (const wake of this.#waiters) wake();
    await Promise.all([this.#round, this.#leasing, this.#ringing]);
    await Promise.all(Array.from(this.#deliveries.values(), ({ delivery }) => delivery.close()));
    if (this.#deliveries.size === 0) return;
    // If this fails, some events are delivered twice, and another node waits for the leases to run out.
    await this.#save()
      .then(() => this.store.leaseWebhooks(this.#node, 0, 0))
      .catch(() => {});
  }

  #schedule(delayMs = this.#cadence.delayMs(this.environment.runtime.now())): void {
    const { runtime } = this.environment;
    if (this.#closed) return;
    this.#cancelTimer?.();
    this.#cancelTimer = runtime.after(delayMs, () => {
      this.#cancelTimer = undefined;
      this.#round = this.#runRound().then(() => this.#schedule());
    });
  }

  async #runRound(): Promise<void> {
    const { runtime, limits, logger } = this.environment;
    const [registry, store] = [this.#registry, this.store];
    // Loading workspaces may be slow, so no round waits for it. A failure of the store is reported below.
    this.#ringing ??= (registry ? ringAlarms(registry, store, this.#features) : Promise.resolve())
      .catch(() => {})
      .then(() => (this.#ringing = undefined));
    try {
      try {
        if (this.#cadence.beginRound(runtime.now())) await this.publish();
      } finally {
        // With a full disk, what is in the feed can still be delivered.
        await this.lease();
        this.#wakeAll();
      }
      await this.#save();
      const until = runtime.now() + ROUND_MS;
      const trim = (): Promise<boolean> => store.trim(runtime.now() - limits.feedMs, limits.feedEvents);
      while (!this.#closed && runtime.now() < until && (await trim())) await pause(runtime);
      this.#failing = false;
    } catch (err) {
      if (!this.#failing && !this.#closed) logger.warn({ err }, 'could not keep the feed up, and will try again');
      this.#failing = true;
    }
  }

  #wakeAll(): void {
    for (const { delivery } of this.#deliveries.values()) delivery.wake();
    for (const wake of this.#waiters) wake();
  }

  async #lease(): Promise<void> {
    const now = this.environment.runtime.now();
    const held = await this.store.leaseWebhooks(this.#node, now, now + LEASE_MS);
    for (const webhook of held) {
      if (this.#deliveries.has(webhook.id)) continue;
      const delivery = new Delivery(webhook, this.store, this.environment);
      this.#deliveries.set(webhook.id, { delivery, saved: webhook.progress });
    }
    const ids = new Set(held.map(({ id }) => id));
    for (const [id, { delivery }] of this.#deliveries) {
      if (ids.has(id)) continue;
      this.#deliveries.delete(id);
      await delivery.close();
    }
  }

  async #save(): Promise<void> {
    const saving = Array.from(this.#deliveries, async ([id, held]) => {
      const progress = JSON.stringify(held.delivery.progress);
      if (progress !== held.saved) await this.store.saveProgress(this.#node, id, progress);
      held.saved = progress;
    });
    await Promise.all(saving);
  }
}
