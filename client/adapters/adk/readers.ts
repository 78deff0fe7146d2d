import { State } from '@google/adk';
import { LiveState } from './live-state.js';

/** ADK's `State` as it is at run time. Each tool call, callback and workflow node has one of its own. */
interface Accessor extends Pick<State, 'set' | 'update' | 'has' | 'toRecord'> {
  readonly value: object;
  readonly delta: Record<string, unknown>;
  get(key: string, fallback?: unknown): unknown;
}

/** Marks ADK's prototype once it has been wrapped. */
const WATCHED = Symbol('watched');

/**
 * Makes ADK's `State` tell a Coslate session who reads and writes it. ADK has no hook for that, and without it the
 * writes of parallel agents cannot be matched with what each had read. The state of other services is left alone.
 */
export function watchReaders(): void {
  if (WATCHED in State.prototype) return;
  Object.defineProperty(State.prototype, WATCHED, {});
  // `value` and `delta` are private in ADK's types only.
  const prototype = State.prototype as unknown as Accessor;
  const { get, has, set, update, toRecord } = prototype;
  const liveFor = (reader: Accessor, key: string): LiveState | undefined =>
    Object.hasOwn(reader.delta, key) ? undefined : LiveState.of(reader.value);

  prototype.has = function (key) {
    liveFor(this, key)?.see(this, key);
    return has.call(this, key);
  };
  prototype.get = function (key, fallback) {
    const live = liveFor(this, key);
    return live && this.has(key) && key in this.value ? live.lend(this, key) : get.call(this, key, fallback);
  };
  prototype.toRecord = function () {
    const record = toRecord.call(this);
    for (const key of Object.keys(record)) liveFor(this, key)?.see(this, key);
    return record;
  };
  prototype.set = function (key, value) {
    const live = LiveState.of(this.value);
    if (live) live.record(this, this.delta, { [key]: value }, () => set.call(this, key, value));
    else set.call(this, key, value);
  };
  prototype.update = function (values) {
    const live = LiveState.of(this.value);
    if (live) live.record(this, this.delta, values, () => update.call(this, values));
    else update.call(this, values);
  };
}
