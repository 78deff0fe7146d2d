import { assertJson, freeze } from '../../../shared/base/json.js';
import { DEFAULT_LIMITS } from '../../../shared/base/limits.js';
import { checkKey } from '../../../shared/base/names.js';
import { type Slot, same } from '../../../shared/features/adk/merge.js';
import { scopeOf } from '../../../shared/features/adk/names.js';
import type { StateChange } from '../../../shared/features/adk/operations.js';

type State = Record<string, unknown>;

/** Under this key, which no listing shows, a session's state gives the `LiveState` behind it. */
const LIVE = Symbol('live');

/** How far back a parallel branch's reading is looked for. */
const VERSIONS = 32;

/** One value that a key has shown. */
interface Version {
  readonly value: Slot;
  read: boolean;
  /** The branch whose event stored it. Missing until one has. */
  by?: { readonly branch: string | undefined };
}

/** What one tool, callback or node last knew of a key, and the copy that it was given to change. */
interface Reading {
  base: Slot;
  copy: unknown;
}

interface Write {
  readonly key: string;
  readonly read: readonly Slot[];
  readonly value: Slot;
  /** The writer's own object and delta, by which its event is recognised. A direct change has no delta. */
  readonly given?: unknown;
  readonly delta?: State;
  sent?: { readonly branch: string | undefined; stored: boolean } | undefined;
}

/** Changes on their way to the server. Exactly one of the two functions must be called. */
export interface Batch {
  readonly changes: StateChange[];
  stored(merged: Readonly<Record<string, Slot>>): void;
  /** Takes the changes back. They may have landed, so only their own event, which lands once, sends them again. */
  failed(): void;
}

const isTemp = (key: string): boolean => scopeOf(key) === 'temp';
const within = (outer: string, inner: string): boolean => `${inner}.`.startsWith(`${outer}.`);
const concurrent = (a: string | undefined, b: string | undefined): boolean =>
  a !== undefined && b !== undefined && !within(a, b) && !within(b, a);

function copyOf(key: string, value: unknown): Slot {
  checkKey(key, 'state key');
  if (value === undefined) return undefined;
  assertJson(value, key, DEFAULT_LIMITS.valueDepth);
  return freeze(JSON.parse(JSON.stringify(value)));
}

/**
 * The state of one fetched session. All agents of a run share that one object, and ADK hands over only the values
 * that they wrote, so this keeps what each of them had read. It merges nothing: the server does.
 */
export class LiveState {
  /** What `session.state` is. */
  readonly state: State;
  readonly #view: State = Object.create(null);
  readonly #versions = new Map<string, Version[]>();
  readonly #readings = new WeakMap<object, Map<string, Reading>>();
  /** What has been sent for each delta, since ADK may put one delta on several events. */
  readonly #sent = new WeakMap<object, Map<string, Slot>>();
  readonly #failed = new WeakMap<object, readonly Write[]>();
  readonly #complete: boolean;
  #lent: [string, Reading][] = [];
  #writes: Write[] = [];
  #quiet = false;

  static of(state: { readonly [LIVE]?: LiveState } | undefined): LiveState | undefined {
    return state?.[LIVE]?.state === state ? state?.[LIVE] : undefined;
  }

  /** Unless `initial` is `complete`, a key that it lacks may still be stored. */
  constructor(initial: Readonly<State>, complete: boolean, onDirectChange: () => void) {
    this.#complete = complete;
    for (const [key, value] of Object.entries(initial)) {
      if (isTemp(key)) this.#view[key] = value;
      else this.#show(key, copyOf(key, value), { branch: undefined });
    }
    const change = (key: string | symbol, given: unknown): boolean => {
      if (typeof key === 'symbol') return false;
      if (isTemp(key)) return given === undefined ? delete this.#view[key] : Reflect.set(this.#view, key, given);
      if (this.#quiet) return true;
      this.#write({ key, read: this.#known(key), value: copyOf(key, given), given });
      onDirectChange();
      return true;
    };
    this.state = new Proxy(this.#view, {
      get: (view, key) => (key === LIVE ? this : Reflect.get(view, this.#markRead(key))),
      has: (view, key) => Reflect.has(view, this.#markRead(key)),
      set: (_view, key, value) => change(key, value),
      deleteProperty: (_view, key) => change(key, undefined),
      defineProperty: (_view, key, { value, configurable }) => configurable === true && change(key, value),
      preventExtensions: () => false,
    });
  }

  /** Notes that a reader has seen a key as it is now. */
  see(reader: object, key: string): Reading {
    if (isTemp(key)) return { base: undefined, copy: undefined };
    const readings = this.#readingsOf(reader);
    const base = this.#latest(key).value;
    const known = readings.get(key);
    if (known && known.base === base) return known;
    const reading = { base, copy: undefined };
    readings.set(key, reading);
    return reading;
  }

  /** Gives a reader a copy to change, as ADK's tools expect. A change that it never sets goes with the next event. */
  lend(reader: object, key: string): unknown {
    if (isTemp(key)) return this.#view[key];
    const reading = this.see(reader, key);
    if (typeof reading.base !== 'object' || reading.base === null) return reading.base;
    reading.copy ??= structuredClone(reading.base);
    this.#lent.push([key, reading]);
    return reading.copy;
  }

  /** Runs one of ADK's own writes, and keeps its values for the event that will carry `delta`. */
  record(writer: object, delta: State, values: State, write: () => void): void {
    const readings = this.#readingsOf(writer);
    const writes = Object.entries(values)
      .filter(([key]) => !isTemp(key))
      .map(([key, given]): Write => {
        const reading = readings.get(key);
        return { key, read: reading ? [reading.base] : this.#known(key), value: copyOf(key, given), given, delta };
      });
    this.#quiet = true;
    try {
      write();
    } finally {
      this.#quiet = false;
    }
    for (const one of writes) {
      const earlier = readings.get(one.key);
      if (earlier) earlier.copy = undefined;
      readings.set(one.key, { base: one.value, copy: undefined });
      this.#write(one);
    }
  }

  /** The direct changes that have not been sent. */
  direct(): Batch {
    return this.#batch(this.#unsentDirect(), undefined, []);
  }

  /** The changes that go with an event. Throws, having changed nothing, if its delta is not JSON. */
  forEvent(delta: State, branch: string | undefined): Batch {
    const values = Object.entries(delta).flatMap(([key, given]) =>
      isTemp(key) ? [] : { key, given, value: copyOf(key, given) },
    );
    for (const [key, value] of Object.entries(delta)) if (isTemp(key)) this.#view[key] = value;
    this.#collectLent(branch);

    const again = this.#failed.get(delta) ?? [];
    this.#failed.delete(delta);
    this.#writes.unshift(...again);

    const chosen = new Set([...again, ...this.#unsentDirect()]);
    const claimed: Write[] = [];
    for (const { key, given, value } of values) {
      const ofKey = this.#writes.filter((write) => write.key === key);
      const claimable = (write: Write): boolean =>
        !write.sent || (write.delta ? concurrent(write.sent.branch, branch) : write === ofKey.at(-1));
      const sent = this.#sent.get(delta);
      const own = ofKey.findLast((write) => write.delta === delta);
      if (!own && sent?.has(key) && same(sent.get(key), value)) continue;
      const match = own ?? ofKey.findLast((write) => Object.is(write.given, given) && claimable(write));
      // ADK keeps only the last value of the tool calls of one turn, and each later write may rest on the earlier.
      for (const write of match ? ofKey.slice(0, ofKey.indexOf(match) + 1) : ofKey) chosen.add(write);
      if (match) claimed.push(match);
      if (match && same(match.value, value)) continue;
      const write = { key, read: match ? [match.value] : this.#readBy(key, branch), value, given, delta };
      this.#writes.splice(match ? this.#writes.indexOf(match) + 1 : this.#writes.length, 0, write);
      chosen.add(write);
      claimed.push(write);
    }
    return this.#batch(chosen, branch, claimed, delta);
  }

  #batch(chosen: ReadonlySet<Write>, branch: string | undefined, claimed: readonly Write[], delta?: State): Batch {
    const writes = this.#writes.filter((write) => chosen.has(write) && !write.sent);
    const keys = new Set(writes.map(({ key }) => key));
    const by = { branch, stored: false };
    for (const write of writes) write.sent = by;
    const waiting = (key: string): boolean => this.#writes.some((write) => write.key === key && !write.sent);
    return {
      changes: writes.map(({ key, read, value }) => ({ key, value, read: read.map((value) => ({ value })) })),

      stored: (merged) => {
        by.stored = true;
        for (const { delta, key, value } of writes) {
          if (delta) this.#sent.set(delta, (this.#sent.get(delta) ?? new Map()).set(key, value));
        }
        // A write that was sent ahead of its own event stays, so that the event does not make it again.
        const latest = new Map(this.#writes.map((write) => [write.key, write]));
        this.#writes = this.#writes.filter((write) => {
          if (claimed.includes(write)) return false;
          if (!write.sent?.stored) return true;
          return write.delta ? branch !== undefined || claimed.length === 0 : latest.get(write.key) === write;
        });
        for (const key of keys) {
          if (waiting(key)) continue;
          for (const version of this.#versions.get(key) ?? []) version.by ??= by;
          this.#show(key, Object.hasOwn(merged, key) ? merged[key] : undefined, by);
        }
      },

      failed: () => {
        for (const write of writes) write.sent = undefined;
        if (delta) this.#failed.set(delta, writes);
        this.#writes = this.#writes.filter((write) => !writes.includes(write));
        for (const key of keys) {
          const stored = this.#versions.get(key)?.findLast((version) => version.by);
          if (!waiting(key)) this.#show(key, stored?.value, by);
        }
      },
    };
  }

  /** Direct changes, with the earlier writes of their keys, which must not land after them. */
  #unsentDirect(): Set<Write> {
    const keys = new Set<string>();
    return new Set(
      this.#writes.toReversed().filter(({ key, delta, sent }) => {
        if (!delta && !sent) keys.add(key);
        return keys.has(key);
      }),
    );
  }

  #collectLent(branch: string | undefined): void {
    const lent = this.#lent;
    // The tools of other branches may still be at work on theirs.
    this.#lent = branch === undefined ? [] : lent.slice(-VERSIONS);
    for (const [key, reading] of lent) {
      if (reading.copy === undefined || same(reading.copy, reading.base)) continue;
      const value = copyOf(key, reading.copy);
      this.#write({ key, read: [reading.base], value });
      reading.base = value;
    }
  }

  /**
   * What an agent that put a value straight into its event may have read: the present value, or one that only
   * branches running beside its own have replaced.
   */
  #readBy(key: string, branch: string | undefined): readonly Slot[] {
    const read: Slot[] = [];
    for (const version of this.#versions.get(key)?.toReversed() ?? []) {
      if (version.read) read.push(version.value);
      if (branch === undefined || (version.by && !concurrent(version.by.branch, branch))) break;
    }
    return read.length > 0 ? read : this.#known(key);
  }

  #known(key: string): readonly Slot[] {
    return this.#complete || this.#versions.has(key) ? [this.#latest(key).value] : [];
  }

  #write(write: Write): void {
    this.#writes.push(write);
    this.#show(write.key, write.value);
  }

  #latest(key: string): Version {
    return this.#versions.get(key)?.at(-1) ?? this.#show(key, undefined, { branch: undefined });
  }

  #show(key: string, value: Slot, by?: Version['by']): Version {
    const version = { value, read: false, by };
    const earlier =
      this.#versions.get(key) ?? (by ? [] : [{ value: undefined, read: false, by: { branch: undefined } }]);
    this.#versions.set(key, [...earlier.slice(1 - VERSIONS), version]);
    if (value === undefined) delete this.#view[key];
    else this.#view[key] = value;
    return version;
  }

  #markRead(key: string | symbol): string | symbol {
    if (typeof key === 'string' && !isTemp(key)) this.#latest(key).read = true;
    return key;
  }

  #readingsOf(reader: object): Map<string, Reading> {
    const readings = this.#readings.get(reader) ?? new Map<string, Reading>();
    this.#readings.set(reader, readings);
    return readings;
  }
}
