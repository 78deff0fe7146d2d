import type * as Y from 'yjs';
import { compareText, type Json } from './json.js';
import { type Candidate, candidatesOf, keyInSlot, scanRegisters } from './register.js';

/** A key of a map with its winning value. */
export interface Entry {
  readonly key: string;
  readonly value: Json;
  readonly client: number;
}

interface Reading {
  /** The live item of each slot, in the order of the Y.Map, which only ever adds slots at its end. */
  readonly items: (Y.Item | undefined)[];
  entries: readonly Entry[];
}

const lastRead = new WeakMap<Y.Map<unknown>, Reading>();

/** Brings `items` up to date, and gives the keys whose slots differed. */
function changedKeys(map: Y.Map<unknown>, { items }: Reading): Set<string> {
  const keys = new Set<string>();
  let place = 0;
  for (const item of map._map.values()) {
    const live = item.deleted ? undefined : item;
    if (live !== items[place]) keys.add(keyInSlot(item.parentSub ?? ''));
    items[place++] = live;
  }
  return keys;
}

/**
 * A map's entries, ordered by key. It is the same array until a key is written, and an entry is parsed and placed once.
 * Changes are found by comparing items, because observers hear nothing until a transaction ends.
 */
export function entriesOf(map: Y.Map<unknown>): readonly Entry[] {
  const reading = lastRead.get(map) ?? { items: [], entries: [] };
  lastRead.set(map, reading);
  const changed = changedKeys(map, reading);
  if (changed.size === 0) return reading.entries;

  const entries = reading.entries.filter(({ key }) => !changed.has(key));
  // Looking up one key takes a step for each client id, and a scan takes one for each slot.
  const scan = changed.size * (map.doc?.store.clients.size ?? 0) >= map._map.size;
  const winners = scan ? scanRegisters(map, true).winners : undefined;
  for (const key of changed) {
    const winner: Candidate | undefined = winners ? winners.get(key) : candidatesOf({ map, key })[0];
    if (winner?.value !== undefined) entries.push({ key, value: winner.value, client: winner.id.client });
  }
  reading.entries = entries.sort((a, b) => compareText(a.key, b.key));
  return entries;
}
