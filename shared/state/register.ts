import type * as Y from 'yjs';
import { canonicalJson, type Json, parseStored } from '../base/json.js';
import { readJson, STEP } from '../base/large-json.js';
import type { Work } from '../base/slices.js';
import { ownItems } from '../yjs/slots.js';
import { entryItems } from '../yjs/types.js';

/**
 * A register holds one value and notices concurrent writes, which a plain Y.Map entry would drop. Each writer sets
 * a slot of its own to `[lamport, value]`, or `[lamport]` to delete, and clears the slots that it saw. What survives
 * are the candidates, and the highest (lamport, client id) wins.
 *
 * A value's slots are `<client>`. A map keeps a register for each key, in the slots `<client>:<key>`.
 */
export interface Register {
  readonly map: Y.Map<unknown>;
  readonly key: string | undefined;
}

export interface Candidate {
  readonly id: Y.ID;
  readonly lamport: number;
  /** `undefined` for a deletion. */
  readonly value: Json | undefined;
}

const slotOf = (client: number, key: string | undefined): string =>
  key === undefined ? `${client}` : `${client}:${key}`;

export const keyInSlot = (slot: string): string => slot.slice(slot.indexOf(':') + 1);

const PARSED = Symbol('parsed');

/**
 * A live map item never changes its content, so it is parsed once. The result is kept on the content, and goes when that
 * is collected. One WeakMap for all would hold the thread for 100 ms or more each time that it grew.
 */
type Parsed = Y.Item['content'] & { [PARSED]?: Candidate };

/** The `lamport` of what is no candidate. */
const STRAY = Number.NEGATIVE_INFINITY;

function cacheCandidate(item: Y.Item, entry: unknown): Candidate {
  const fits = Array.isArray(entry) && entry.length <= 2 && Number.isFinite(entry[0]);
  const content: Parsed = item.content;
  content[PARSED] = { id: item.lastId, lamport: fits ? entry[0] : STRAY, value: fits ? entry[1] : undefined };
  return content[PARSED];
}

/** Yjs joins and splits the contents of deleted items, which may come back. So the result must be of the same id. */
function cachedCandidate({ content, id, length }: Y.Item): Candidate | undefined {
  const holder: Parsed = content;
  const known = holder[PARSED];
  return known?.id.client === id.client && known.id.clock === id.clock + length - 1 ? known : undefined;
}

export function candidateIn(item: Y.Item): Candidate | undefined {
  const candidate = cachedCandidate(item) ?? cacheCandidate(item, parseStored(item.content.getContent().at(-1)));
  return candidate.lamport === STRAY ? undefined : candidate;
}

/** Parses the large values among a root's items in slices, ahead of a reading that would do so at once. */
export function* parseAhead(items: Iterable<Y.Item>): Work {
  let seen = 0;
  for (const item of items) {
    if (++seen % 256 === 0) yield;
    const stored: unknown = item.deleted ? undefined : item.content.getContent().at(-1);
    if (typeof stored !== 'string' || stored.length <= STEP || cachedCandidate(item)) continue;
    try {
      cacheCandidate(item, yield* readJson(stored));
    } catch {
      cacheCandidate(item, undefined);
    }
  }
}

const winnerFirst = (a: Candidate, b: Candidate): number => b.lamport - a.lamport || b.id.client - a.id.client;

/** A register's live items. */
export const itemsOf = ({ map, key }: Register): Y.Item[] => ownItems(map, key === undefined ? '' : `:${key}`);

/** The winner, then the concurrent writes that lost. */
export function candidatesOf(register: Register): Candidate[] {
  return itemsOf(register)
    .map(candidateIn)
    .filter((candidate) => candidate !== undefined)
    .sort(winnerFirst);
}

/** The candidates that lost and would have given another value. */
export function losersOf(register: Register): Candidate[] {
  const [winner, ...rest] = candidatesOf(register);
  return rest.filter((candidate) => canonicalJson(candidate.value) !== canonicalJson(winner?.value));
}

/**
 * Marks a stored write as concurrent with a deletion that has no record any more. Its lamport is written with `.0`, so
 * that any reader who does not know the mark sees an ordinary write, and no later write inherits it.
 */
export const overDeletion = (stored: string): string => stored.replace(/^\[(\d+),/, '[$1.0,');

const isOverDeletion = ({ content }: Y.Item): boolean => /^\[\d+\.0,/.test(String(content.getContent().at(-1)));

/** Whether a register holds such a write. */
export const hasDroppedDeletion = (register: Register): boolean => itemsOf(register).some(isOverDeletion);

/** The keys of a map's root that may have conflicts. It parses no value. */
export function contestableKeys(map: Y.Map<unknown>): Set<string> {
  const [seen, keys] = [new Set<string>(), new Set<string>()];
  for (const [slot, item] of entryItems(map)) {
    if (item.deleted) continue;
    const key = keyInSlot(slot);
    if (seen.has(key) || isOverDeletion(item)) keys.add(key);
    seen.add(key);
  }
  return keys;
}

/** Names the exact writes that a register holds, for compare-and-set. */
export function versionOf(register: Register): string {
  return candidatesOf(register)
    .map(({ id }) => `${id.client}.${id.clock}`)
    .join(',');
}

/**
 * Writes JSON text, or a deletion, over everything that this replica has seen. A write that `yields` loses to any other
 * that saw as much. Gives whether there was a value.
 */
export function writeRegister(
  register: Register,
  client: number,
  text: string | undefined,
  { yields = false } = {},
): boolean {
  let [lamport, hadValue] = [0, false];
  for (const item of itemsOf(register)) {
    const candidate = candidateIn(item);
    lamport = Math.max(lamport, candidate?.lamport ?? 0);
    hadValue ||= candidate?.value !== undefined;
    if (item.id.client !== client) register.map.delete(slotOf(item.id.client, register.key));
  }
  if (!yields) lamport++;
  register.map.set(slotOf(client, register.key), text === undefined ? `[${lamport}]` : `[${lamport},${text}]`);
  return hadValue;
}

interface Registers {
  /** By key. */
  readonly winners: Map<string, Candidate>;
  /** The items that are no candidate at all. */
  readonly strays: Y.Item[];
}

/** Reads all registers of a root in one pass. The root must not change meanwhile. */
export function* scanningRegisters(map: Y.Map<unknown>, keyed: boolean): Work<Registers> {
  let slots = 0;
  const winners = new Map<string, Candidate>();
  const strays: Y.Item[] = [];
  for (const [slot, item] of entryItems(map)) {
    if (++slots % 64 === 0) yield;
    if (item.deleted) continue;
    const key = keyInSlot(slot);
    const candidate = slot === slotOf(item.id.client, keyed ? key : undefined) ? candidateIn(item) : undefined;
    const best = winners.get(key);
    if (!candidate) strays.push(item);
    else if (!best || winnerFirst(candidate, best) < 0) winners.set(key, candidate);
  }
  return { winners, strays };
}

/** The winners of a value's or a map's root, by key. Large values are parsed in slices. */
export function* winnersIn(map: Y.Map<unknown>, keyed: boolean): Work<Map<string | undefined, Candidate | undefined>> {
  yield* parseAhead(entryItems(map).values());
  if (keyed) return (yield* scanningRegisters(map, true)).winners;
  return new Map([[undefined, candidatesOf({ map, key: undefined })[0]]]);
}
