import { type Access, encodeMessage } from '../../shared/protocol/messages.js';
import type { Awareness, HeldEntry, Occupant } from '../workspace/awareness.js';

/** Entries are encoded once, however many replicas get them. */
const encoded = new WeakMap<readonly HeldEntry[], Uint8Array | undefined>();

function messageOf(partition: string, held: readonly HeldEntry[]): Uint8Array | undefined {
  // A replica keeps a state until it is told otherwise, so it has no use for renewals.
  const entries = held
    .filter(({ renewal }) => !renewal)
    .map(({ client, clock, state, member: { name, role, kind } }) => ({
      client,
      clock,
      state,
      member: { name, role, kind },
    }));
  return entries.length === 0 ? undefined : encodeMessage({ type: 'awareness', partition, entries });
}

/** Those of some partitions that are not among the others, or not in the same generation. */
export function lacking(some: Access['partitions'], others: Access['partitions']): Access['partitions'] {
  const generations = new Map(others.map(({ name, generation }) => [name, generation]));
  return some.filter(({ name, generation }) => generations.get(name) !== generation);
}

/** Keeps a replica's connection in the awareness room of each partition that it may read, and in no other. */
export class ReplicaRooms implements Occupant {
  readonly #awareness: Awareness;
  readonly #send: (message: Uint8Array) => void;
  #entered: Access['partitions'] = [];

  constructor(awareness: Awareness, send: (message: Uint8Array) => void) {
    this.#awareness = awareness;
    this.#send = send;
  }

  /** With no access, it leaves them all. */
  follow(access: Access | undefined): void {
    const before = this.#entered;
    const after = access?.partitions ?? [];
    this.#entered = after;
    for (const { name } of lacking(before, after)) this.#awareness.leave(name, this);
    for (const { name } of lacking(after, before)) this.#awareness.enter(name, this);
  }

  showAwareness(partition: string, entries: readonly HeldEntry[]): void {
    if (!encoded.has(entries)) encoded.set(entries, messageOf(partition, entries));
    const message = encoded.get(entries);
    if (message) this.#send(message);
  }
}
