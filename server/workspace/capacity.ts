import { CoslateError } from '../../shared/protocol/errors.js';
import type { Limits } from '../../shared/protocol/limits.js';
import type { Document } from './document.js';
import type { Peer } from './workspace.js';

/** What is about to be added to a document. */
export interface Growth {
  readonly bytes: number;
  readonly items: number;
}

/** A full partition must still take the small writes that make room, such as deleting a value or a passage. */
export const HEADROOM = 1.1;
export const SMALL_WRITE_BYTES = 1024;

/** Throws unless `count` things fit a limit. `what` names them, and `remedy` says how to have fewer. */
export function assertCount(count: number, limits: Limits, limit: keyof Limits, what: string, remedy: string): void {
  if (count <= limits[limit]) return;
  throw new CoslateError(
    'too_large',
    `There may be ${limits[limit]} ${what} (${limit}). ${remedy}, or raise the limit.`,
  );
}

/** Throws unless a member may have one more peer. It is worth retrying, since dead connections time out. */
export function assertPlace(peers: ReadonlySet<Peer>, member: string, { connections }: Limits): void {
  if (peers.size < connections || [...peers].filter((peer) => peer.member === member).length < connections) return;
  throw new CoslateError(
    'unavailable',
    `A member may have ${connections} open connections and waits (connections). Close some, or raise the limit.`,
  );
}

export function assertRoom(document: Document, growth: Growth, limits: Limits, factor: number): void {
  const maxBytes = limits.partitionBytes * factor - growth.bytes;
  const exceeded =
    document.size(maxBytes) > maxBytes
      ? `${limits.partitionBytes} bytes (partitionBytes)`
      : growth.items > limits.partitionItems * factor
        ? `${limits.partitionItems} items (partitionItems)`
        : undefined;
  if (exceeded) {
    throw new CoslateError(
      'too_large',
      `"${document.name}" would exceed ${exceeded}. Delete some of it, or raise the limit.`,
    );
  }
}
