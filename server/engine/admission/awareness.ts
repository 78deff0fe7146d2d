import * as decoding from 'lib0/decoding';
import { CoslateError } from '../../../shared/base/errors.js';
import { exceedsBytes } from '../../../shared/base/json.js';
import type { Limits } from '../../../shared/base/limits.js';
import type { Member } from '../../../shared/base/names.js';
import {
  type AwarenessEntry,
  assertFewMessages,
  checkedState,
  decodeWhole,
  type StampedAwareness,
} from '../../../shared/protocol/messages.js';
import { pack } from '../../../shared/protocol/pack.js';
import { assertShallow } from './nesting.js';

export interface HeldEntry extends StampedAwareness {
  /** It only repeats the state before it. */
  readonly renewal?: boolean;
}

export interface Occupant {
  showAwareness(partition: string, entries: readonly HeldEntry[]): void;
  /** Gets the client behind one of its entries to repeat its state under a later clock. */
  askToRenew?(partition: string, entry: HeldEntry): void;
}

/** The member who has written to a partition under a client id, if any has. */
type AuthorOf = (partition: string, client: number) => string | undefined;

class Room {
  readonly occupants = new Set<Occupant>();
  readonly entries = new Map<number, HeldEntry & { holder: Occupant; step: number }>();
  /** Those who left most recently, oldest first, since echoes of their states may still be on their way. */
  readonly departed = new Map<number, HeldEntry & { step: number }>();
  /** Counts departures. An entry or a departure has the count at which it came. */
  step = 0;
}

const GONE = 'null';
const MAX_DEPARTED = 1024;

/** A state longer than `longest` is left unparsed, to be refused. */
export function decodeAwareness(update: Uint8Array, longest = Infinity): AwarenessEntry[] {
  return decodeWhole(update, 'awareness update', (decoder) => {
    const entries: AwarenessEntry[] = [];
    for (let left = decoding.readVarUint(decoder); left > 0; left--) {
      assertFewMessages(left);
      const entry = {
        client: decoding.readVarUint(decoder),
        clock: decoding.readVarUint(decoder),
        state: decoding.readVarString(decoder),
      };
      entries.push(checkedState(entry, longest));
    }
    return entries;
  });
}

export function encodeAwareness(entries: readonly AwarenessEntry[]): Uint8Array {
  return pack([entries.length, ...entries.flatMap(({ client, clock, state }) => [client, clock, state])]);
}

function depart(room: Room, { client, clock, member }: HeldEntry): void {
  const { entries, departed } = room;
  entries.delete(client);
  departed.set(client, { client, clock, member, state: GONE, step: ++room.step });
  for (const oldest of departed.keys()) {
    if (departed.size <= MAX_DEPARTED) break;
    departed.delete(oldest);
  }
}

/** Cursors and other passing state, for each partition. It is never stored, and ends with its connection. */
export class Awareness {
  /** Hears that an occupant's entries have changed. */
  onChange: ((partition: string, holder: Occupant) => void) | undefined;
  readonly #rooms = new Map<string, Room>();
  readonly #limits: Limits;
  readonly #authorOf: AuthorOf;

  constructor(limits: Limits, authorOf: AuthorOf) {
    this.#limits = limits;
    this.#authorOf = authorOf;
  }

  /** The caller has checked that the occupant may read the partition, and makes it leave when that ends. */
  enter(partition: string, occupant: Occupant): void {
    const room = this.#join(partition, occupant);
    if (room.entries.size > 0) occupant.showAwareness(partition, [...room.entries.values()]);
  }

  leave(partition: string, occupant: Occupant): void {
    const room = this.#rooms.get(partition);
    if (!room?.occupants.delete(occupant)) return;
    const held = [...room.entries.values()].filter(({ holder }) => holder === occupant);
    for (const entry of held) depart(room, entry);
    // The clock stays as it is: clients accept a departure at the same clock, and the next state at the one after.
    const gone = held.map((entry) => ({ ...entry, state: GONE }));
    this.#show(partition, room, gone, occupant);
    if (room.occupants.size === 0) this.#rooms.delete(partition);
  }

  update(partition: string, holder: Occupant, member: Member, entries: readonly AwarenessEntry[]): void {
    const room = this.#rooms.get(partition);
    if (!room?.occupants.has(holder)) return;
    const taken: HeldEntry[] = [];
    for (const entry of entries) {
      const known = room.entries.get(entry.client);
      // Stock clients send back what they hear. Only a newer state from the same member can move an id, which is
      // how a client that reconnects takes over from its dead connection.
      const accepted =
        entry.state === GONE
          ? known?.holder === holder
          : known
            ? known.member.name === member.name && (entry.clock > known.clock || known.holder === holder)
            : this.#mayArrive(partition, room, holder, member, entry);
      if (!accepted) continue;
      this.assertFits(entry.state);
      if (!known) this.#assertMayHoldMore(room, holder);
      room.departed.delete(entry.client);
      if (entry.state === GONE) depart(room, { ...entry, member });
      else room.entries.set(entry.client, { ...entry, member, holder, step: room.step });
      taken.push({ ...entry, member, renewal: known?.state === entry.state });
    }
    this.#show(partition, room, taken, holder);
  }

  /**
   * `update` for a stock client's first announcement. When such a client loses its connection, it forgets the others'
   * states but keeps their clocks, and then ignores each state until its clock moves on. So the states that it may have
   * seen are renewed. Only their own clients can do that, since a clock that the server raised would hide their next.
   */
  arrive(partition: string, holder: Occupant, member: Member, entries: readonly AwarenessEntry[]): void {
    const room = this.#rooms.get(partition);
    const [own] = entries;
    if (!room || !own) return;
    const earlier = room.entries.get(own.client) ?? room.departed.get(own.client);
    if (earlier?.member.name === member.name)
      this.#askToRenew(partition, room, earlier.state === GONE ? earlier.step : Infinity);
    this.update(partition, holder, member, entries);
    // After a restart the server knows nobody, and every client still has everyone's clock.
    const taken = earlier ? undefined : room.entries.get(own.client);
    if (taken && taken.clock > 0) holder.askToRenew?.(partition, taken);
  }

  /**
   * Takes an entry that another node has checked. It may return at the clock at which it left, since a node that was
   * only out of earshot repeats what it said.
   */
  adopt(partition: string, holder: Occupant, entry: HeldEntry): void {
    const room = this.#join(partition, holder);
    const known = room.entries.get(entry.client);
    const outdated = known
      ? known.member.name !== entry.member.name || entry.clock <= known.clock
      : entry.clock < (room.departed.get(entry.client)?.clock ?? 0);
    if (outdated) return;
    const departure = room.departed.get(entry.client);
    if (departure) this.#askToRenew(partition, room, departure.step);
    room.departed.delete(entry.client);
    room.entries.set(entry.client, { ...entry, holder, step: room.step });
    this.#show(partition, room, [{ ...entry, renewal: known?.state === entry.state }], holder);
  }

  /** It checks no permission. */
  entries(partition: string): (HeldEntry & { readonly holder: Occupant })[] {
    return [...(this.#rooms.get(partition)?.entries.values() ?? [])];
  }

  assertFits(state: string): void {
    const { awarenessBytes } = this.#limits;
    if (exceedsBytes(state, awarenessBytes))
      throw new CoslateError(
        'too_large',
        `An awareness state is larger than ${awarenessBytes} bytes (awarenessBytes).`,
      );
    assertShallow(state, 'An awareness state', this.#limits);
  }

  heldByAnother(partition: string, client: number, member: string): boolean {
    const entry = this.#rooms.get(partition)?.entries.get(client);
    return entry !== undefined && entry.member.name !== member;
  }

  /** Asks for the entries from before a step, each once until its client has answered. */
  #askToRenew(partition: string, room: Room, before: number): void {
    for (const entry of [...room.entries.values()]) {
      // No stock client shows a state whose clock is 0.
      if (entry.step >= before || entry.clock === 0) continue;
      entry.step = Infinity;
      entry.holder.askToRenew?.(partition, entry);
    }
  }

  #join(partition: string, occupant: Occupant): Room {
    const room = this.#rooms.get(partition) ?? new Room();
    this.#rooms.set(partition, room);
    room.occupants.add(occupant);
    return room;
  }

  #mayArrive(partition: string, room: Room, holder: Occupant, member: Member, entry: AwarenessEntry): boolean {
    const departure = room.departed.get(entry.client);
    const owner = this.#authorOf(partition, entry.client) ?? departure?.member.name ?? member.name;
    if (owner !== member.name) return false;
    if (departure?.member.name !== owner || entry.clock > departure.clock) return true;
    // This is an echo, or a client that is back with a clock that the others would ignore. A client that hears of its
    // own departure announces itself under a later one.
    holder.showAwareness(partition, [departure]);
    return false;
  }

  #assertMayHoldMore(room: Room, holder: Occupant): void {
    const { awarenessClients } = this.#limits;
    if ([...room.entries.values()].filter((entry) => entry.holder === holder).length < awarenessClients) return;
    throw new CoslateError('too_large', `A connection may hold ${awarenessClients} awareness ids (awarenessClients).`);
  }

  #show(partition: string, room: Room, entries: readonly HeldEntry[], except: Occupant): void {
    if (entries.length === 0) return;
    this.onChange?.(partition, except);
    for (const occupant of room.occupants) if (occupant !== except) occupant.showAwareness(partition, entries);
  }
}
