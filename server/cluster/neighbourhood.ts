import { z } from 'zod';
import { CoslateError } from '../../shared/protocol/errors.js';
import { randomId } from '../../shared/protocol/runtime.js';
import { parseStored } from '../../shared/state/json.js';
import { watchClaims } from '../operations/claims.js';
import type { News, SharedLog } from '../storage/shared-store.js';
import { Leases } from '../workspace/leases.js';
import type { Neighbours, Workspace } from '../workspace/workspace.js';
import type { Bus } from './bus.js';
import { Presence, roomReport } from './presence.js';

/** A node repeats all its presence this often. */
export const BEAT_MS = 3000;
/** The presence of a node that has been silent for this long is dropped. */
const SILENCE_MS = 3 * BEAT_MS;

const messageSchema = z.object({
  from: z.string(),
  /** A revision that is stored. */
  revision: z.int(),
  rooms: z.array(roomReport),
  /** The sender has only now begun to listen, and wants everyone's presence. */
  asks: z.boolean(),
});

/** Ties one loaded workspace to its copies on other nodes: by the log for all that counts, and by the bus for speed. */
export class Neighbourhood implements Neighbours {
  readonly workspace: Workspace;
  readonly #log: SharedLog;
  readonly #bus: Bus | undefined;
  /** New for each load, so that what an earlier load reported is left to expire. */
  readonly #name: string;
  readonly #presence: Presence;
  #stored: number;
  /** A report that waits to be made. */
  #due: { whole: boolean; asks: boolean } | undefined;
  #inTurn = false;
  /** The partitions that this turn has erased. */
  readonly #erased: string[] = [];

  constructor(workspace: Workspace, log: SharedLog, bus: Bus | undefined) {
    this.workspace = workspace;
    this.#log = log;
    this.#bus = bus;
    this.#name = randomId(workspace.environment.runtime, 8);
    this.#stored = workspace.contents.head.revision;
    this.#presence = new Presence(workspace, () => this.#report({}));
    const stop = bus?.listen(workspace.epoch, {
      heard: (message) => this.#hear(message),
      listening: () => this.#report({ whole: true, asks: true }),
    });
    void workspace.ended.then(() => {
      stop?.();
      // Its connections have gone, but a workspace that has ended no longer takes them out of their rooms.
      const rooms = this.#presence.report(true).map((room) => ({ ...room, clients: [], entries: [] }));
      this.#tell(rooms, false);
    });
  }

  /** Otherwise nobody here needs to hear of a commit, and the workspace catches up at its next request. */
  get watched(): boolean {
    return this.workspace.peers.size > 0 || this.#presence.any;
  }

  async catchUp(): Promise<void> {
    this.#absorb(await this.#log.news(this.workspace.contents.head));
  }

  async turn(work: () => Promise<void>): Promise<void> {
    const { contents } = this.workspace;
    const inTurn = async (news: News): Promise<void> => {
      this.#absorb(news);
      this.#inTurn = true;
      await work();
      const expiries = Leases.of(contents).takeRenewals();
      if (expiries) await this.#log.keepExpiries(expiries);
    };
    await this.#log.turn(contents.head, inTurn);
    const wrote = contents.head.revision > this.#stored;
    this.#stored = contents.head.revision;
    this.#inTurn = false;
    if (wrote) this.#tell([], false);
    this.#sendReport();
    if (this.#erased.length > 0) await this.workspace.memory.erased(this.workspace, this.#erased.splice(0));
  }

  erased(partitions: readonly string[]): void {
    if (this.#inTurn) this.#erased.push(...partitions);
    this.#presence.dropPartitions(partitions);
  }

  /** Call it every `BEAT_MS`. */
  beat(): void {
    this.#report({ whole: true });
    const since = this.workspace.environment.runtime.now() - SILENCE_MS;
    if (this.#presence.anySilent(since)) this.#show(() => this.#presence.dropSilent(since));
  }

  #absorb({ commits, expiries }: News): void {
    const { workspace } = this;
    if (!commits) throw new CoslateError('unavailable', 'The workspace is being loaded again. Try again in a moment.');
    for (const commit of commits) workspace.absorb(commit);
    this.#stored = workspace.contents.head.revision;
    Leases.of(workspace.contents).adopt(expiries);
    watchClaims(workspace);
    if (commits.some(({ erases }) => erases.length > 0)) workspace.memory.erasedElsewhere(workspace);
  }

  #hear(text: string): void {
    const message = messageSchema.safeParse(parseStored(text)).data;
    if (!message || message.from === this.#name) return;
    const { workspace } = this;
    if (message.asks) this.#report({ whole: true });
    if (message.revision > this.#stored && this.watched) workspace.follow();
    if (message.rooms.length === 0) return;
    this.#show(() => {
      for (const room of message.rooms) this.#presence.take(message.from, room, workspace.environment.runtime.now());
    });
  }

  /** With nobody here to tell, the loop is left alone, so that other nodes' presence cannot keep it loaded. */
  #show(change: () => void): void {
    if (this.workspace.peers.size > 0) this.workspace.aside(change);
    else change();
  }

  #report({ whole = false, asks = false }): void {
    if (!this.#bus) return;
    if (!this.#due) this.workspace.environment.runtime.soon(() => this.#sendReport());
    this.#due = { whole: whole || !!this.#due?.whole, asks: asks || !!this.#due?.asks };
  }

  /** During a turn, presence may reflect a commit that is not stored, so the turn's end sends it. */
  #sendReport(): void {
    if (!this.#due || this.#inTurn || !this.workspace.open) return;
    const { whole, asks } = this.#due;
    this.#due = undefined;
    const rooms = this.#presence.report(whole);
    if (rooms.length > 0 || asks) this.#tell(rooms, asks);
  }

  #tell(rooms: z.infer<typeof roomReport>[], asks: boolean): void {
    const message: z.infer<typeof messageSchema> = { from: this.#name, revision: this.#stored, rooms, asks };
    this.#bus?.tell(this.workspace.epoch, JSON.stringify(message));
  }
}
