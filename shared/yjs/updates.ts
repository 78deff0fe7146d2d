import * as Y from 'yjs';

/** A Yjs update that changes nothing. */
export const EMPTY_UPDATE: Uint8Array = Uint8Array.of(0, 0);

const FAN_IN = 16;

/** Merges consecutive updates in rounds, since Y.mergeUpdates sorts all its inputs again for each item. */
export function mergeUpdates(updates: readonly Uint8Array[]): Uint8Array {
  if (updates.length <= 1) return updates[0] ?? EMPTY_UPDATE;
  const merged: Uint8Array[] = [];
  for (let start = 0; start < updates.length; start += FAN_IN)
    merged.push(Y.mergeUpdates(updates.slice(start, start + FAN_IN)));
  return mergeUpdates(merged);
}
