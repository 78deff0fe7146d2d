import { setIfUndefined } from 'lib0/map';
import { CoslateError, quote } from '../../base/errors.js';
import { fingerprint } from '../../base/ids.js';
import { compareText, fieldOf, type Json } from '../../base/json.js';
import type { Work } from '../../base/slices.js';
import type { Parsed } from '../../protocol/operations/table.js';
import type { Handles } from '../../state/handles.js';
import type { ValueMap } from '../../state/map.js';
import { type Clash, mergeValue, nearest, type Slot, same } from './merge.js';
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

const SESSIONS = 'adk/sessions';
/** The map of the `user:` keys, which all of a user's sessions share. */
export const USER_STATE = 'adk/user';
const PARTS = ['state', 'events', 'event-ids', 'changes'] as const;

const deltaOf = (event: Slot): Readonly<Record<string, Json>> =>
  Object(fieldOf(fieldOf(event, 'actions'), 'stateDelta'));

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
    const records = wellFormed(partition.map(SESSIONS), storedSchemas.record).map(([, record]) => record);
    return records.sort((a, b) => a.createdAt - b.createdAt || compareText(a.id, b.id));
  }

  find(): SessionRecord | undefined {
    return storedSchemas.record.safeParse(this.#partition.map(SESSIONS).get(this.#id)).data;
  }

  get record(): SessionRecord {
    const record = this.find();
    if (record) return record;
    throw new CoslateError('not_found', `There is no session ${quote(this.#id)}. Create it first.`);
  }

  set record(record: SessionRecord) {
    this.#partition.map(SESSIONS).set(this.#id, record);
  }

  /** The map that holds a key of the session's or the user's scope. */
  mapOf(key: string): ValueMap {
    return scopeOf(key) === 'user' ? this.#partition.map(USER_STATE) : this.#own('state');
  }

  ownState(): Readonly<Record<string, Json>> {
    return this.#own('state').toJSON();
  }

  state(): Record<string, Json> {
    return { ...this.ownState(), ...this.#partition.map(USER_STATE).toJSON() };
  }

  /**
   * Notes the values of those of these keys that replaying the events would get wrong, because they were merged, or
   * changed with no event. `event` is the one that has just been appended, if any.
   */
  noteChanges(keys: readonly string[], event: SessionEvent | undefined): void {
    const [{ length }, delta] = [this.record, event?.actions?.stateDelta ?? {}];
    for (const key of new Set([...keys, ...Object.keys(delta)])) {
      if (scopeOf(key) !== 'session') continue;
      const value = this.#own('state').get(key);
      if (value === undefined || !same(value, fieldOf(delta, key)))
        this.#own('changes').set(`${length} ${fingerprint(key, 32)}`, { key, value });
    }
  }

  /**
   * The changes that take the session's own state back to before an invocation, if it has such a one. A key that was
   * missing becomes null, as in ADK. One that has not changed since keeps its value, whatever ADK proposes.
   */
  *rewinding(invocation: string): Work<StateChange[] | undefined> {
    const noted = new Map<number, [string, Slot][]>();
    for (const name of this.#own('changes').keys()) {
      const [note, length] = [this.#own('changes').get(name), Number.parseInt(name, 10)];
      const key = fieldOf(note, 'key');
      if (typeof key === 'string')
        setIfUndefined(noted, length, (): [string, Slot][] => []).push([key, fieldOf(note, 'value')]);
      yield;
    }
    const before = new Map<string, Slot>();
    const touched = new Set<string>();
    let undone = false;
    const replay = (entries: [string, Slot][] = []): void => {
      for (const [key, value] of entries) {
        if (undone) touched.add(key);
        else before.set(key, value);
      }
    };
    replay(noted.get(0));
    for (let index = 0, { length } = this.record; index < length; index++, yield) {
      const event = this.#own('events').get(`${index}`);
      undone ||= fieldOf(event, 'invocationId') === invocation;
      replay(Object.entries(deltaOf(event)));
      replay(noted.get(index + 1));
    }
    if (!undone) return undefined;
    const state = this.#own('state');
    const keys = [...new Set([...before.keys(), ...touched])].filter((key) => scopeOf(key) === 'session');
    return keys.map((key) => {
      const value = touched.has(key) ? (before.get(key) ?? null) : state.get(key);
      return { key, value, read: [] };
    });
  }

  has(event: SessionEvent): boolean {
    return this.#own('event-ids').get(event.id) !== undefined;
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
    const before = deltaOf(earlier);
    return (key) => fieldOf(before, key) !== undefined && same(fieldOf(before, key), stateDelta[key]);
  }

  delete(): void {
    for (const part of PARTS) this.#own(part).clear();
    this.#partition.map(SESSIONS).delete(this.#id);
  }

  #own(part: (typeof PARTS)[number]): ValueMap {
    return this.#partition.map(`adk/${part}/${this.#id}`);
  }
}
