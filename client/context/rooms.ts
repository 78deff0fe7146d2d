import { Awareness, applyAwarenessUpdate, removeAwarenessStates } from 'y-protocols/awareness';
import * as Y from 'yjs';
import { CoslateError } from '../../shared/protocol/errors.js';
import type { Access, ClientMessage, StampedAwareness } from '../../shared/protocol/messages.js';
import { type Member, SHARED } from '../../shared/protocol/names.js';
import { pack } from '../../shared/protocol/pack.js';
import { randomUint32 } from '../../shared/protocol/runtime.js';
import { exceedsBytes, freeze } from '../../shared/state/json.js';
import type { Host } from '../../shared/state/source.js';
import type { Notifier } from '../replica/notifier.js';

/** A y-protocols Awareness that also knows which member is behind each client id. */
export interface MemberAwareness extends Awareness {
  /** As the server stamped it. */
  memberOf(client: number): Member | undefined;
}

interface RoomOwner extends Host {
  readonly member: Member;
  readonly notifier: Notifier;
  sendIfConnected(message: ClientMessage): void;
}

const REMOTE = 'remote';

/** An editor labels a cursor with `user.name`, so that is the name which the server vouches for. */
function withTrueName(state: string, { name }: Member): string {
  const parsed = JSON.parse(state);
  if (typeof parsed !== 'object') return '{}';
  return parsed?.user || parsed?.cursor ? JSON.stringify({ ...parsed, user: { ...parsed.user, name } }) : state;
}

/** One partition's awareness. */
class Room extends Awareness implements MemberAwareness {
  /** In the order of their last change. */
  readonly members = new Map<number, Member>();
  readonly #partition: string;
  readonly #owner: RoomOwner;
  #queued = false;

  constructor(partition: string, owner: RoomOwner) {
    // The partition's own client id is lent again to later replicas, whose clocks would start behind this one's.
    // An empty document carries a fresh id instead, and outlives a reset of the partition.
    super(Object.assign(new Y.Doc({ guid: partition }), { clientID: randomUint32(owner.runtime) }));
    // The server says who has left, and its heartbeat renews our state, so no timer is needed.
    clearInterval(this._checkInterval);
    this.#partition = partition;
    this.#owner = owner;
    this.setLocalState(null);
    this.on('update', (_changes: unknown, origin: unknown) => origin === REMOTE || this.#sendSoon());
    this.on('change', (_changes: unknown, origin: unknown) => {
      if (origin !== REMOTE) this.#stamp(this.clientID, owner.member);
      if (partition === SHARED) owner.notifier.hold(() => owner.notifier.changed());
    });
  }

  memberOf(client: number): Member | undefined {
    return this.states.has(client) ? this.members.get(client) : undefined;
  }

  override setLocalState(state: Record<string, unknown> | null): void {
    // The base class sets an empty state before this class has its fields. The server would close the connection
    // over a state that is too large.
    const limit = #owner in this ? this.#owner.limits.awarenessBytes : Infinity;
    if (exceedsBytes(JSON.stringify(state), limit))
      throw new CoslateError('too_large', `Presence is limited to ${limit} bytes (awarenessBytes). Say less.`);
    super.setLocalState(state);
  }

  /** Sends our state again under a later clock. */
  renew(): void {
    const state = this.getLocalState();
    // It runs a user's `update` listeners in the middle of the sync.
    if (state) this.#owner.notifier.guard(() => this.setLocalState(state));
  }

  receive(all: readonly StampedAwareness[]): void {
    const entries = all.filter(({ client }) => client !== this.clientID);
    const fields: (number | string)[] = [entries.length];
    for (const { client, clock, state, member } of entries) {
      this.#stamp(client, freeze(member));
      // The server has ordered the states, so each one counts, whatever clock was seen before.
      this.meta.set(client, { clock: clock - 1, lastUpdated: 0 });
      if (!this.states.has(client) && clock > 0) this.meta.delete(client);
      fields.push(client, clock, withTrueName(state, member));
    }
    const update = pack(fields);
    this.#owner.notifier.guard(() => applyAwarenessUpdate(this, update, REMOTE));
    this.#prune();
  }

  forgetOthers(): void {
    const others = [...this.states.keys()].filter((client) => client !== this.clientID);
    this.#owner.notifier.guard(() => removeAwarenessStates(this, others, REMOTE));
    this.#prune();
  }

  #stamp(client: number, member: Member): void {
    this.members.delete(client);
    this.members.set(client, member);
  }

  #prune(): void {
    for (const client of this.members.keys()) {
      if (this.states.has(client) || client === this.clientID) continue;
      this.members.delete(client);
      this.meta.delete(client);
    }
  }

  #sendSoon(): void {
    if (this.#queued) return;
    this.#queued = true;
    this.#owner.runtime.soon(() => {
      this.#queued = false;
      const client = this.clientID;
      const entry = { client, clock: this.meta.get(client)?.clock ?? 0, state: JSON.stringify(this.getLocalState()) };
      this.#owner.sendIfConnected({ type: 'awareness', partition: this.#partition, entries: [entry] });
    });
  }
}

/** The awareness of each partition that a replica holds, carried on the replica's own socket. */
export class Rooms {
  readonly #owner: RoomOwner;
  readonly #rooms = new Map<string, Room>();
  #generations = new Map<string, number>();

  constructor(owner: RoomOwner) {
    this.#owner = owner;
  }

  /** The room, with this replica in it. */
  join(partition: string): Room {
    const room = this.#room(partition);
    if (!room.getLocalState()) room.setLocalState({});
    return room;
  }

  /** The states in a partition, from the one that changed longest ago. */
  states(partition: string): { member: Member; state: unknown }[] {
    const { members, states } = this.#room(partition);
    return [...members].flatMap(([client, member]) =>
      states.has(client) ? { member, state: states.get(client) } : [],
    );
  }

  receive(partition: string, entries: readonly StampedAwareness[]): void {
    this.#room(partition).receive(entries);
  }

  /** The server has put us into each room anew. */
  welcomed(access: Access): void {
    const first = this.#generations.size === 0;
    this.#generations.clear();
    this.follow(access);
    if (first) this.join(SHARED);
  }

  /** Starts over in each room that we have left or entered. */
  follow({ partitions }: Access): void {
    const before = this.#generations;
    this.#generations = new Map(partitions.map(({ name, generation }) => [name, generation]));
    for (const [name, room] of this.#rooms) {
      if (before.get(name) === this.#generations.get(name) && before.has(name)) continue;
      room.forgetOthers();
      if (this.#generations.has(name)) room.renew();
    }
  }

  /** Without a connection, nobody is known to be there. */
  lost(): void {
    for (const room of this.#rooms.values()) room.forgetOthers();
  }

  /** Stock clients drop a state that they have not heard for 30 seconds. */
  renew(): void {
    for (const room of this.#rooms.values()) room.renew();
  }

  /** Shows a cursor as y-codemirror.next does, and gives a function that takes it away. */
  showCursor(partition: string, position: Y.RelativePosition): () => void {
    const room = this.join(partition);
    const cursor = { anchor: position, head: position };
    const state = room.getLocalState();
    room.setLocalState({ user: { name: this.#owner.member.name }, ...state, cursor });
    return () => {
      if (room.getLocalState()?.cursor === cursor) room.setLocalStateField('cursor', null);
    };
  }

  #room(partition: string): Room {
    const room = this.#rooms.get(partition) ?? new Room(partition, this.#owner);
    this.#rooms.set(partition, room);
    return room;
  }
}
