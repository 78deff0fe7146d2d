import { Awareness, applyAwarenessUpdate, removeAwarenessStates } from 'y-protocols/awareness';
import * as Y from 'yjs';
import { CoslateError } from '../../shared/base/errors.js';
import { exceedsBytes, freeze } from '../../shared/base/json.js';
import { type Member, SHARED } from '../../shared/base/names.js';
import { randomUint32 } from '../../shared/base/runtime.js';
import {
  type Access,
  type ClientMessage,
  firstGeneration,
  type StampedAwareness,
} from '../../shared/protocol/messages.js';
import { pack } from '../../shared/protocol/pack.js';
import type { Host } from '../../shared/state/source.js';
import { stopAwarenessTimer } from '../../shared/yjs/doc.js';
import type { Notifier } from './notifier.js';

/** A y-protocols Awareness that also knows which member is behind each client id. */
export interface MemberAwareness extends Awareness {
  /** The member behind a client id. The server vouches for it, so no client can pass for another member. */
  memberOf(client: number): Member | undefined;
}

interface AwarenessOwner extends Host {
  readonly member: Member;
  readonly notifier: Notifier;
  sendIfConnected(message: ClientMessage): void;
}

const REMOTE = 'remote';

const labelOf = ({ name, displayName }: Member): string => displayName ?? name;

/** An editor labels a cursor with `user.name`, so that is the name which the server vouches for. */
function withTrueName(state: string, member: Member): string {
  const name = labelOf(member);
  const parsed = JSON.parse(state);
  if (typeof parsed !== 'object') return '{}';
  return parsed?.user || parsed?.cursor ? JSON.stringify({ ...parsed, user: { ...parsed.user, name } }) : state;
}

/** One partition's awareness. */
class AwarenessChannel extends Awareness implements MemberAwareness {
  /** In the order of their last change. */
  readonly members = new Map<number, Member>();
  readonly #partition: string;
  readonly #owner: AwarenessOwner;
  #queued = false;

  constructor(partition: string, owner: AwarenessOwner) {
    // The partition's own client id is lent again to later replicas, whose clocks would start behind this one's.
    // An empty document carries a fresh id instead, and outlives a reset of the partition.
    super(Object.assign(new Y.Doc({ guid: partition }), { clientID: randomUint32(owner.runtime) }));
    // The server says who has left, and its heartbeat renews our state, so no timer is needed.
    stopAwarenessTimer(this);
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

  /**
   * The bindings of ProseMirror and Tiptap draw every cursor here but the one under their Y.Doc's client id, which is not
   * this channel's. So our own is left out. `getLocalState` has it.
   */
  override getStates(): ReturnType<Awareness['getStates']> {
    const { cursor, ...own } = this.getLocalState() ?? {};
    return cursor?.anchor && cursor.head ? new Map(this.states).set(this.clientID, own) : this.states;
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
export class AwarenessChannels {
  readonly #owner: AwarenessOwner;
  readonly #channels = new Map<string, AwarenessChannel>();
  #generations = new Map<string, number>();

  constructor(owner: AwarenessOwner) {
    this.#owner = owner;
  }

  /** The channel, with this replica in it. */
  join(partition: string): AwarenessChannel {
    const channel = this.#channel(partition);
    if (!channel.getLocalState()) channel.setLocalState({});
    return channel;
  }

  /** The states in a partition, from the one that changed longest ago. */
  states(partition: string): { member: Member; state: unknown }[] {
    const { members, states } = this.#channel(partition);
    return [...members].flatMap(([client, member]) =>
      states.has(client) ? { member, state: states.get(client) } : [],
    );
  }

  receive(partition: string, entries: readonly StampedAwareness[]): void {
    this.#channel(partition).receive(entries);
  }

  /** The server has put us into each channel anew. */
  welcomed(access: Access): void {
    const first = this.#generations.size === 0;
    this.#generations.clear();
    this.follow(access);
    if (first) this.join(SHARED);
  }

  /** Starts over in each channel that we have left or entered. */
  follow({ partitions }: Access): void {
    const before = this.#generations;
    this.#generations = new Map(partitions.map((one) => [one.name, firstGeneration(one)]));
    for (const [name, channel] of this.#channels) {
      if (before.get(name) === this.#generations.get(name) && before.has(name)) continue;
      channel.forgetOthers();
      if (this.#generations.has(name)) channel.renew();
    }
  }

  /** Without a connection, nobody is known to be there. */
  lost(): void {
    for (const channel of this.#channels.values()) channel.forgetOthers();
  }

  /** Stock clients drop a state that they have not heard for 30 seconds. */
  renew(): void {
    for (const channel of this.#channels.values()) channel.renew();
  }

  /** Shows a cursor as y-codemirror.next does, and gives a function that takes it away. */
  showCursor(partition: string, position: Y.RelativePosition): () => void {
    const channel = this.join(partition);
    const cursor = { anchor: position, head: position };
    const state = channel.getLocalState();
    channel.setLocalState({ user: { name: labelOf(this.#owner.member) }, ...state, cursor });
    return () => {
      if (channel.getLocalState()?.cursor === cursor) channel.setLocalStateField('cursor', null);
    };
  }

  #channel(partition: string): AwarenessChannel {
    const channel = this.#channels.get(partition) ?? new AwarenessChannel(partition, this.#owner);
    this.#channels.set(partition, channel);
    return channel;
  }
}
