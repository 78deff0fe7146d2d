import type * as Y from 'yjs';
import { firstWhere } from '../base/arrays.js';
import { compareText, type Json } from '../base/json.js';
import { atOnce, sorting, type Work } from '../base/slices.js';
import { type Derived, derived } from '../yjs/derived.js';
import { WrittenSlots } from '../yjs/structs.js';
import type { Use } from './elements.js';
import { type Candidate, candidatesOf, keyInSlot, scanningRegisters } from './register.js';

/** A key of a map with its winning value. */
export interface Entry {
  readonly key: string;
  readonly value: Json;
  readonly client: number;
}

/** For more changed keys than this, sorting is quicker than placing each one. */
const MOST_SPLICES = 32;
const KEYS_PER_STEP = 256;

const byKey = (a: Entry, b: Entry): number => compareText(a.key, b.key);

const entryOf = (key: string, winner: Candidate | undefined): Entry | undefined =>
  winner?.value === undefined ? undefined : { key, value: winner.value, client: winner.id.client };

/** The index of the first entry whose key is not before `key`. */
export const indexOfKey = (entries: readonly Entry[], key: string): number =>
  firstWhere(entries, (entry) => entry.key >= key);

/** The last reading of a map. Only the keys that have been written since are read again. */
class CachedEntries implements Derived {
  readonly #map: Y.Map<unknown>;
  readonly #written: WrittenSlots;
  /** The slots that were written since `#entries` was read. */
  readonly #stale = new Set<string>();
  #entries: Entry[] | undefined;
  /** Whether a reader may have kept `#entries`. */
  #kept = false;

  constructor(map: Y.Map<unknown>) {
    this.#map = map;
    this.#written = new WrittenSlots(map);
  }

  detach(): void {
    this.#written.detach();
  }

  /** Nothing is to be done, since `#written` hears which slots were rolled back. */
  rolledBack(): void {}

  /** It changes its result only in its last step, so another reading may run during its pauses. */
  *get(use: Use): Work<readonly Entry[]> {
    for (const slot of this.#written.take()) this.#stale.add(slot);
    const entries = yield* this.#entries ? this.#update(this.#entries) : this.#scan();
    this.#kept = use === 'keep' || (this.#kept && entries === this.#entries);
    this.#entries = entries;
    if (this.#stale.size > 0) this.#stale.clear();
    return entries;
  }

  *#scan(): Work<Entry[]> {
    const entries: Entry[] = [];
    for (const [key, winner] of (yield* scanningRegisters(this.#map, true)).winners) {
      const entry = entryOf(key, winner);
      if (entry && entries.push(entry) % KEYS_PER_STEP === 0) yield;
    }
    return yield* sorting(entries, byKey);
  }

  *#update(before: Entry[]): Work<Entry[]> {
    const map = this.#map;
    const changes = new Map<string, Entry | undefined>();
    let seen = 0;
    for (const slot of [...this.#stale]) {
      if (++seen % KEYS_PER_STEP === 0) yield;
      const key = keyInSlot(slot);
      const found = before[indexOfKey(before, key)];
      const [known, entry] = [found?.key === key ? found : undefined, entryOf(key, candidatesOf({ map, key })[0])];
      if (known?.value !== entry?.value || known?.client !== entry?.client) changes.set(key, entry);
    }
    // Another reading may have brought it up to date during a pause.
    if (this.#stale.size === 0 || changes.size === 0) return this.#entries ?? before;
    if (changes.size > MOST_SPLICES) {
      const rest: Entry[] = [];
      for (const entry of before) if (!changes.has(entry.key) && rest.push(entry) % KEYS_PER_STEP === 0) yield;
      return yield* sorting(rest.concat([...changes.values()].filter((entry) => entry !== undefined)), byKey);
    }
    const entries = this.#kept ? before.slice() : before;
    for (const [key, entry] of changes) {
      const index = indexOfKey(entries, key);
      entries.splice(index, entries[index]?.key === key ? 1 : 0, ...(entry ? [entry] : []));
    }
    return entries;
  }
}

/** A map's entries, ordered by key. Readers that keep it get the same array until a key changes. */
export const entriesOf = (map: Y.Map<unknown>, use?: Use): readonly Entry[] => atOnce(readingEntries(map, use));

/** `entriesOf` as work. The map must not change meanwhile. */
export const readingEntries = (map: Y.Map<unknown>, use: Use = 'keep'): Work<readonly Entry[]> =>
  derived(map, CachedEntries).get(use);
