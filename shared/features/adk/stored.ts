import { CoslateError, quote } from '../../base/errors.js';
import { compareText, fieldOf, type Json } from '../../base/json.js';
import type { Parsed } from '../../protocol/operations/table.js';
import type { Handles } from '../../state/handles.js';
import type { ValueMap } from '../../state/map.js';
import { type Clash, mergeValue, nearest, same } from './merge.js';
import { scopeOf } from './names.js';
import { type Rules, type SessionEvent, type SessionRecord, type StateChange, storedSchemas } from './operations.js';

/** The entries of a map that have a shape. Any Yjs client may write the map, so the others are skipped. */
export function wellFormed<T>(map: ValueMap, schema: { safeParse(value: unknown): { data?: T } }): [string, T][] {
  return Object.entries(map.toJSON()).flatMap(([key, value]): [string, T][] => {
    const { data } = schema.safeParse(value);
    return data === undefined ? [] : [[key, data]];
  });
}

/** Merges one change into a map of state. */
export function applyChange(map: ValueMap, { key, value, read }: StateChange, rules: Rules): Clash[] {
  const current = map.get(key);
  const bases = read.map((reading) => reading.value);
  const merged = mergeValue(bases.length > 0 ? nearest(bases, value) : current, current, value, {
    counter: rules.counters.includes(key),
    list: rules.lists.includes(key),
    whole: rules.whole.includes(key),
  });
  if (merged.value === undefined) map.delete(key);
  else if (!same(merged.value, current)) map.set(key, merged.value);
  return merged.clashes;
}

/**
 * One ADK session in a partition. Its events are a map by index, not a list: Yjs walks a list to find its end, and
 * an append must not cost more as the session grows.
 */
export class StoredSession {
  readonly #id: string;
  readonly #partition: Handles;

  constructor(partition: Handles, id: string) {
    this.#partition = partition;
    this.#id = id;
  }

  /** Oldest first. */
  static all(partition: Handles): SessionRecord[] {
    const records = wellFormed(partition.map('adk/sessions'), storedSchemas.record).map(([, record]) => record);
    return records.sort((a, b) => a.createdAt - b.createdAt || compareText(a.id, b.id));
  }

  find(): SessionRecord | undefined {
    return storedSchemas.record.safeParse(this.#partition.map('adk/sessions').get(this.#id)).data;
  }

  get record(): SessionRecord {
    const record = this.find();
    if (record) return record;
    throw new CoslateError('not_found', `There is no session ${quote(this.#id)}. Create it first.`);
  }

  set record(record: SessionRecord) {
    this.#partition.map('adk/sessions').set(this.#id, record);
  }

  /** The map that holds a key of the session's or the user's scope. */
  mapOf(key: string): ValueMap {
    return scopeOf(key) === 'user' ? this.#partition.map('adk/user') : this.#own('state');
  }

  state(): Record<string, Json> {
    return { ...this.#own('state').toJSON(), ...this.#partition.map('adk/user').toJSON() };
  }

  /** Reads from the end, so it costs only what it gives. */
  events({ last = Infinity, after }: Omit<Parsed<'session.get'>, 'id'>): Json[] {
    const stored = this.#own('events');
    const events: Json[] = [];
    for (let index = this.record.length - 1; index >= 0 && events.length < last; index--) {
      const event = stored.get(`${index}`);
      const timestamp = fieldOf(event, 'timestamp');
      if (event === undefined || typeof timestamp !== 'number') {
        throw new CoslateError(
          'invalid_data',
          `Event ${index} of session ${quote(this.#id)} was removed or overwritten. Restore it, or delete the session.`,
        );
      }
      if (after !== undefined && timestamp < after) break;
      events.push(event);
    }
    return events.reverse();
  }

  /** Adds an event, or replaces the one with its id. Gives a test for the keys that the replaced one changed alike. */
  put(event: SessionEvent): (key: string) => boolean {
    const { record } = this;
    const known = this.#own('event-ids').get(event.id);
    const index = typeof known === 'number' && known < record.length ? known : record.length;
    const earlier = this.#own('events').get(`${index}`);
    const stateDelta = Object.fromEntries(
      Object.entries(event.actions?.stateDelta ?? {}).filter(([key]) => scopeOf(key) !== 'temp'),
    );
    const stored = { ...event, actions: { ...event.actions, stateDelta } };
    if (same(earlier, stored)) return () => true;
    this.#own('events').set(`${index}`, stored);
    if (index !== known) this.#own('event-ids').set(event.id, index);
    this.record = { ...record, length: Math.max(record.length, index + 1), updatedAt: event.timestamp };
    const before = fieldOf(fieldOf(earlier, 'actions'), 'stateDelta');
    return (key) => fieldOf(before, key) !== undefined && same(fieldOf(before, key), stateDelta[key]);
  }

  delete(): void {
    for (const part of ['state', 'events', 'event-ids'] as const) this.#own(part).clear();
    this.#partition.map('adk/sessions').delete(this.#id);
  }

  #own(part: 'state' | 'events' | 'event-ids'): ValueMap {
    return this.#partition.map(`adk/${part}/${this.#id}`);
  }
}
