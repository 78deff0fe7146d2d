import type * as Y from 'yjs';
import { canonicalJson, type Json, parseStored } from './json.js';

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

/** A live map item never changes its content, so it is parsed once. */
const parsed = new WeakMap<Y.Item, Candidate | undefined>();

function candidateIn(item: Y.Item): Candidate | undefined {
  if (!parsed.has(item)) {
    const entry = parseStored(item.content.getContent().at(-1));
    const fits = Array.isArray(entry) && entry.length <= 2 && Number.isFinite(entry[0]);
    parsed.set(item, fits ? { id: item.lastId, lamport: entry[0], value: entry[1] } : undefined);
  }
  return parsed.get(item);
}

const winnerFirst = (a: Candidate, b: Candidate): number => b.lamport - a.lamport || b.id.client - a.id.client;

/** A register's live items. A slot counts only when its own client wrote it, so nobody can write as another. */
function itemsOf({ map, key }: Register): Y.Item[] {
  const items: Y.Item[] = [];
  for (const client of map.doc?.store.clients.keys() ?? []) {
    const item = map._map.get(slotOf(client, key));
    if (item && !item.deleted && item.id.client === client) items.push(item);
  }
  return items;
}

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

/** Names the exact writes that a register holds, for compare-and-set. */
export function versionOf(register: Register): string {
  return candidatesOf(register)
    .map(({ id }) => `${id.client}.${id.clock}`)
    .join(',');
}

/**
 * Writes JSON text, or a deletion, over everything that this replica has seen. A write that `yields` loses to any other
 * that saw as much.
 */
export function writeRegister(
  register: Register,
  client: number,
  text: string | undefined,
  { yields = false } = {},
): void {
  let lamport = 0;
  for (const item of itemsOf(register)) {
    lamport = Math.max(lamport, candidateIn(item)?.lamport ?? 0);
    if (item.id.client !== client) register.map.delete(slotOf(item.id.client, register.key));
  }
  if (!yields) lamport++;
  register.map.set(slotOf(client, register.key), text === undefined ? `[${lamport}]` : `[${lamport},${text}]`);
}

/** Reads all registers of a root in one pass: the winner for each key, and the items that are no candidate at all. */
export function scanRegisters(
  map: Y.Map<unknown>,
  keyed: boolean,
): { winners: Map<string, Candidate>; strays: Y.Item[] } {
  const winners = new Map<string, Candidate>();
  const strays: Y.Item[] = [];
  for (const [slot, item] of map._map) {
    if (item.deleted) continue;
    const key = keyInSlot(slot);
    const candidate = slot === slotOf(item.id.client, keyed ? key : undefined) ? candidateIn(item) : undefined;
    const best = winners.get(key);
    if (!candidate) strays.push(item);
    else if (!best || winnerFirst(candidate, best) < 0) winners.set(key, candidate);
  }
  return { winners, strays };
}
