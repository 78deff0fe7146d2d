import type { Logger } from 'pino';
import type { Runtime } from '../../shared/base/runtime.js';
import type { OtherNodes } from '../engine/other-nodes.js';
import type { Workspace } from '../engine/workspace.js';
import type { SharedLog, SharedStore } from '../storage/shared-store.js';
import type { Bus } from './bus.js';
import { ClusterLink, HEARTBEAT_MS } from './link.js';

/** The time between looks at the heads, while Redis brings wake-ups and while it does not. */
const POLL_MS = { woken: 1000, alone: 200 };

/** What one node does because others may share its store. It neither knows nor counts them. */
export class Cluster {
  /** The given runtime, with the store's clock. */
  readonly runtime: Runtime;
  readonly #store: SharedStore;
  readonly #bus: Bus | undefined;
  readonly #logger: Logger;
  readonly #loaded = new Set<ClusterLink>();
  #reachable = true;
  #closed = false;
  #cancelPoll: () => void;
  #cancelHeartbeat: () => void;

  constructor(store: SharedStore, bus: Bus | undefined, runtime: Runtime, logger: Logger) {
    this.runtime = { ...runtime, now: () => store.now() };
    this.#store = store;
    this.#bus = bus;
    this.#logger = logger;
    this.#cancelPoll = runtime.after(POLL_MS.alone, () => void this.#poll());
    this.#cancelHeartbeat = runtime.after(HEARTBEAT_MS, () => this.#heartbeat());
  }

  /** Whether Redis is connected, or undefined if there is none. */
  get redisUp(): boolean | undefined {
    return this.#bus?.up;
  }

  readonly join = (workspace: Workspace): OtherNodes => {
    // The workspace was opened from this cluster's store.
    const link = new ClusterLink(workspace, workspace.log as SharedLog, this.#bus);
    this.#loaded.add(link);
    void workspace.ended.then(() => this.#loaded.delete(link));
    return link;
  };

  close(): void {
    this.#closed = true;
    this.#cancelPoll();
    this.#cancelHeartbeat();
    this.#bus?.close();
  }

  async #poll(): Promise<void> {
    const watched = [...this.#loaded].filter((one) => one.watched).map(({ workspace }) => workspace);
    const heads = await this.#store.heads(watched.map(({ epoch }) => epoch)).catch((err) => {
      if (this.#reachable && !this.#closed) this.#logger.error({ err }, 'lost the database');
    });
    if (this.#closed) return;
    if (heads && !this.#reachable) this.#logger.info('the database is back');
    this.#reachable = heads !== undefined;
    // With the database gone, catching up fails, which sends the clients to look for a node that has it.
    for (const workspace of watched)
      if (heads?.get(workspace.epoch) !== workspace.contents.head.id) workspace.catchUpSoon();
    this.#cancelPoll = this.runtime.after(this.#bus?.up ? POLL_MS.woken : POLL_MS.alone, () => void this.#poll());
  }

  #heartbeat(): void {
    if (!this.#bus) return;
    this.#bus.probe();
    for (const link of this.#loaded) link.heartbeat();
    this.#cancelHeartbeat = this.runtime.after(HEARTBEAT_MS, () => this.#heartbeat());
  }
}
