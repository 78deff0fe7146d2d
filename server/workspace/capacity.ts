import { CoslateError } from '../../shared/protocol/errors.js';
import type { Limits } from '../../shared/protocol/limits.js';
import type { Document } from './document.js';

/** What is about to be added to a document. */
export interface Growth {
  readonly bytes: number;
  readonly items: number;
}

/** A full partition must still take the small writes that make room, such as deleting a value or a passage. */
export const HEADROOM = 1.1;
export const SMALL_WRITE_BYTES = 1024;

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
