import { z } from 'zod';
import { memberSchema, publicMember } from '../../shared/base/names.js';
import type { Awareness, HeldEntry, Occupant } from '../engine/admission/awareness.js';
import { HttpPresence } from '../engine/http-presence.js';
import type { Workspace } from '../engine/workspace.js';

/** One node's part of one awareness room. */
export const roomReport = z.object({
  partition: z.string(),
  generation: z.int(),
  /** Every client that it holds, and the entries of those that changed. */
  clients: z.array(z.number()),
  entries: z.array(z.object({ client: z.number(), clock: z.number(), state: z.string(), member: memberSchema })),
});
type RoomReport = z.infer<typeof roomReport>;

/** Holds, in a room of this node, the entry of one client of another node. */
class RemoteClient implements Occupant {
  showAwareness(): void {}
}

interface RemoteRoom {
  readonly partition: string;
  readonly occupants: Map<number, RemoteClient>;
  heardAt: number;
}

/** One workspace's awareness, as this node reports it and as the other nodes have. */
export class Presence {
  readonly #workspace: Workspace;
  readonly #awareness: Awareness;
  /** By partition and client: what the others were last told. */
  readonly #reported = new Map<string, Map<number, HeldEntry>>();
  readonly #changed = new Set<string>();
  /** By node and partition. */
  readonly #remote = new Map<string, RemoteRoom>();

  /** `changed` is called when there is something new to report. */
  constructor(workspace: Workspace, changed: () => void) {
    this.#workspace = workspace;
    this.#awareness = workspace.awareness;
    this.#awareness.onChange = (partition, holder) => {
      if (holder instanceof RemoteClient) return;
      this.#changed.add(partition);
      changed();
    };
  }

  /** Whether this node has reported anyone as present. */
  get any(): boolean {
    return this.#reported.size > 0;
  }

  /** What has changed since the last report, or everything, for those who may have missed some. */
  report(whole: boolean): RoomReport[] {
    const partitions = new Set([...this.#changed, ...(whole ? this.#reported.keys() : [])]);
    this.#changed.clear();
    return [...partitions].map((partition) => {
      const before = this.#reported.get(partition);
      const own = this.#awareness.entries(partition).filter(({ holder }) => !(holder instanceof RemoteClient));
      if (own.length > 0) this.#reported.set(partition, new Map(own.map((entry) => [entry.client, entry])));
      else this.#reported.delete(partition);
      const entries = own
        .filter((entry) => whole || before?.get(entry.client) !== entry)
        .map(({ client, clock, state, member }) => ({ client, clock, state, member: publicMember(member) }));
      const clients = own.map(({ client }) => client);
      return { partition, generation: this.#generationOf(partition), clients, entries };
    });
  }

  /** Before this, those who read the room must have been checked against every commit that the sender had. */
  take(node: string, { partition, generation, clients, entries }: RoomReport, now: number): void {
    if (generation === 0 || generation < this.#generationOf(partition)) return;
    const key = `${node} ${partition}`;
    const room = this.#remote.get(key) ?? { partition, occupants: new Map<number, RemoteClient>(), heardAt: now };
    this.#remote.set(key, room);
    room.heardAt = now;
    for (const entry of entries) {
      const occupant = room.occupants.get(entry.client) ?? new RemoteClient();
      room.occupants.set(entry.client, occupant);
      this.#awareness.adopt(partition, occupant, entry);
      HttpPresence.endIfReplaced(this.#workspace, entry);
    }
    this.#keepOnly(key, room, new Set(clients));
  }

  /** Whether some node has not reported since a time. */
  anySilent(since: number): boolean {
    return [...this.#remote.values()].some(({ heardAt }) => heardAt < since);
  }

  dropSilent(since: number): void {
    for (const [key, room] of this.#remote) if (room.heardAt < since) this.#keepOnly(key, room, new Set());
  }

  /** The readers of a partition that starts anew must not find what was said in the one before. */
  dropPartitions(partitions: readonly string[]): void {
    for (const [key, room] of this.#remote)
      if (partitions.includes(room.partition)) this.#keepOnly(key, room, new Set());
  }

  #keepOnly(key: string, { partition, occupants }: RemoteRoom, clients: ReadonlySet<number>): void {
    for (const [client, occupant] of occupants) {
      if (clients.has(client)) continue;
      occupants.delete(client);
      this.#awareness.leave(partition, occupant);
    }
    if (occupants.size === 0) this.#remote.delete(key);
  }

  #generationOf(partition: string): number {
    return this.#workspace.contents.directory.partitions.get(partition)?.generation ?? 0;
  }
}
