import { publicMember } from '../../shared/base/names.js';
import { type Access, encodeMessage, firstGeneration, type PartitionAccess } from '../../shared/protocol/messages.js';
import type { Awareness, HeldEntry } from '../engine/admission/awareness.js';
import type { FrameCache } from './connection.js';

function messageOf(held: readonly HeldEntry[], partition: string): Uint8Array {
  const entries = held
    .filter(({ renewal }) => !renewal)
    .map(({ client, clock, state, member }) => ({ client, clock, state, member: publicMember(member) }));
  return encodeMessage({ type: 'awareness', partition, entries });
}

/** Those of some partitions that are not among the others, or not in the same generation. */
export function lacking(
  some: Access['partitions'],
  others: Access['partitions'],
  generationOf = ({ generation }: PartitionAccess) => generation,
): Access['partitions'] {
  const generations = new Map(others.map((one) => [one.name, generationOf(one)]));
  return some.filter((one) => generations.get(one.name) !== generationOf(one));
}

/** Keeps a replica's connection subscribed to the awareness of each partition that it may read, and of no other. */
export function replicaAwareness(awareness: Awareness, frames: FrameCache, send: (message: Uint8Array) => void) {
  let entered: Access['partitions'] = [];
  const occupant = {
    /** With no access, it leaves them all. */
    follow(access: Access | undefined): void {
      const [before, after] = [entered, access?.partitions ?? []];
      entered = after;
      for (const { name } of lacking(before, after, firstGeneration)) awareness.leave(name, occupant);
      for (const { name } of lacking(after, before, firstGeneration)) awareness.enter(name, occupant);
    },

    /** A replica renews its states at each ping. */
    askToRenew: (): void => send(encodeMessage({ type: 'ping' })),

    showAwareness(partition: string, entries: readonly HeldEntry[]): void {
      // A replica keeps a state until it is told otherwise, so it has no use for renewals.
      if (entries.some(({ renewal }) => !renewal)) send(frames.get(messageOf, entries, partition));
    },
  };
  return occupant;
}
