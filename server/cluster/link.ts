import { z } from 'zod';
import { CoslateError } from '../../shared/base/errors.js';
import { parseStored } from '../../shared/base/json.js';
import { randomId } from '../../shared/base/runtime.js';
import { Pace } from '../../shared/base/slices.js';
import { watchClaims } from '../dispatch/claims.js';
import type { OtherNodes } from '../engine/other-nodes.js';
import type { Workspace } from '../engine/workspace.js';
import type { News, SharedLog } from '../storage/shared-store.js';
import type { Bus } from './bus.js';
import { Presence, roomReport } from './presence.js';

/** A node repeats all its presence this often. */
export const HEARTBEAT_MS = 3000;
/** The presence of a node that has been silent for this long is dropped. */
const SILENCE_MS = 3 * HEARTBEAT_MS;

/** Half of the shortest time after which the store can be set to end a silent node's write lock. */
const SIGN_OF_LIFE_MS = 50;

const messageSchema = z.object({
  from: z.string(),
  /** A revision that is stored. */
  revision: z.int(),
  rooms: z.array(roomReport),
  /** The sender has only now begun to listen, and wants everyone's presence. */
  asks: z.boolean(),
});

/** Ties one loaded workspace to its copies on other nodes: by the log for all that counts, and by the bus for speed. */
export class ClusterLink implements OtherNodes {
  readonly workspace: Workspace;
  readonly #log: SharedLog;
  readonly #bus: Bus | undefined;
  /** New for each load, so that what an earlier load reported is left to expire. */
  readonly #name: string;
  readonly #presence: Presence;
  #stored: number;
  /** A report that waits to be made. */
  #due: { whole: boolean; asks: boolean } | undefined;
  #locked = false;
  /** The partitions that were erased under the write lock that it now holds. */
  readonly #erased: string[] = [];

  constructor(workspace: Workspace, log: SharedLog, bus: Bus | undefined) {
    this.workspace = workspace;
    this.#log = log;
    this.#bus = bus;
    this.#name = randomId(workspace.environment.runtime, 8);
    this.#stored = workspace.contents.head.revision;
    this.#presence = new Presence(workspace, () => this.#report({}));
    const stop = bus?.subscribe(workspace.epoch, {
      received: (message) => this.#receive(message),
      subscribed: () => this.#report({ whole: true, asks: true }),
    });
    void workspace.ended.then(() => {
      stop?.();
      // Its connections have gone, but a workspace that has ended no longer takes them out of their rooms.
      const rooms = this.#presence.report(true).map((room) => ({ ...room, clients: [], entries: [] }));
      this.#publish(rooms, false);
    });
  }

  /** Otherwise nobody here needs to hear of a commit, and the workspace catches up at its next request. */
  get watched(): boolean {
    return this.workspace.subscribers.size > 0 || this.#presence.any;
  }

  async catchUp(): Promise<void> {
    await this.#absorb(await this.#log.news(this.workspace.contents.head));
  }

  async withWriteLock(work: () => Promise<void>): Promise<void> {
    const { contents } = this.workspace;
    const locked = async (news: News): Promise<void> => {
      await this.#absorb(news).finally(this.#stayAlive());
      this.#locked = true;
      await work();
      const expiries = contents.leases.takeRenewals();
      if (expiries) await this.#log.keepExpiries(expiries);
    };
    await this.#log.withWriteLock(contents.head, locked);
    const wrote = contents.head.revision > this.#stored;
    this.#stored = contents.head.revision;
    this.#locked = false;
    if (wrote) this.#publish([], false);
    this.#sendReport();
    if (this.#erased.length > 0) await this.workspace.observer.erased(this.workspace, this.#erased.splice(0));
  }

  isUnlocked(): Promise<boolean> {
    return this.#log.isUnlocked();
  }

  keepLock(): () => void {
    return this.#locked ? this.#stayAlive() : () => {};
  }

  #stayAlive(): () => void {
    const { runtime } = this.workspace.environment;
    const sign = (): void => {
      this.#log.keepLock();
      cancel = runtime.after(SIGN_OF_LIFE_MS, sign);
    };
    let cancel = runtime.after(SIGN_OF_LIFE_MS, sign);
    return () => cancel();
  }

  erased(partitions: readonly string[]): void {
    if (this.#locked) this.#erased.push(...partitions);
    this.#presence.dropPartitions(partitions);
  }

  /** Call it every `HEARTBEAT_MS`. */
  heartbeat(): void {
    this.#report({ whole: true });
    const since = this.workspace.environment.runtime.now() - SILENCE_MS;
    if (this.#presence.anySilent(since)) this.#show(() => this.#presence.dropSilent(since));
  }

  async #absorb({ commits, expiries }: News): Promise<void> {
    const { workspace } = this;
    if (!commits) throw new CoslateError('unavailable', 'The workspace is being loaded again. Try again in a moment.');
    const pace = new Pace(workspace.environment.runtime);
    for (const commit of commits) await pace.run(workspace.absorb(commit));
    this.#stored = workspace.contents.head.revision;
    workspace.contents.leases.adopt(expiries);
    watchClaims(workspace);
    if (commits.some(({ erases }) => erases.length > 0)) workspace.observer.erasedElsewhere(workspace);
  }

  #receive(text: string): void {
    const message = messageSchema.safeParse(parseStored(text)).data;
    if (!message || message.from === this.#name) return;
    const { workspace } = this;
    if (message.asks) this.#report({ whole: true });
    if (message.revision > this.#stored && this.watched) workspace.catchUpSoon();
    if (message.rooms.length === 0) return;
    this.#show(() => {
      for (const room of message.rooms) this.#presence.take(message.from, room, workspace.environment.runtime.now());
    });
  }

  /** With nobody here to tell, the loop is left alone, so that other nodes' presence cannot keep it loaded. */
  #show(change: () => void): void {
    if (this.workspace.subscribers.size > 0) this.workspace.atEndOfTick(change);
    else change();
  }

  #report({ whole = false, asks = false }): void {
    if (!this.#bus) return;
    if (!this.#due) this.workspace.environment.runtime.soon(() => this.#sendReport());
    this.#due = { whole: whole || !!this.#due?.whole, asks: asks || !!this.#due?.asks };
  }

  /** Under the write lock, presence may reflect a commit that is not stored, so it is sent once the lock is given up. */
  #sendReport(): void {
    if (!this.#due || this.#locked || !this.workspace.open) return;
    const { whole, asks } = this.#due;
    this.#due = undefined;
    const rooms = this.#presence.report(whole);
    if (rooms.length > 0 || asks) this.#publish(rooms, asks);
  }

  #publish(rooms: z.infer<typeof roomReport>[], asks: boolean): void {
    const message: z.infer<typeof messageSchema> = { from: this.#name, revision: this.#stored, rooms, asks };
    this.#bus?.publish(this.workspace.epoch, JSON.stringify(message));
  }
}
