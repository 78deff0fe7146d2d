import { Context, type InvocationContext, State } from '@google/adk';
import { CoslateError } from '../../../shared/base/errors.js';
import { same } from '../../../shared/features/adk/merge.js';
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
 * Throws `unsupported` on a release of ADK with which this does not work.
 */
export function watchReaders(): void {
  let cause: unknown;
  try {
    if (!(WATCHED in State.prototype)) wrap();
    if (readersAreSeen()) return;
  } catch (error) {
    cause = error;
  }
  throw new CoslateError(
    'unsupported',
    'This release of @google/adk keeps state in a way that coslate/adk cannot follow, so parallel writes would be lost. Upgrade coslate, or install @google/adk 2.0.',
    { cause },
  );
}

/** Has three of ADK's own contexts read one list, each in another way, and then all write it. */
function readersAreSeen(): boolean {
  let direct = false;
  const live = new LiveState({ list: [] }, true, () => {
    direct = true;
  });
  // A context needs no more of its invocation than the session's state.
  const invocationContext = { session: { state: live.state } } as InvocationContext;
  const open = (): Context => new Context({ invocationContext });
  const [first, second, third] = [open(), open(), open()];
  first.state.has('list');
  second.state.get('list');
  third.state.toRecord();
  first.state.set('list', [0]);
  second.state.set('list', [1]);
  third.state.update({ list: [2] });
  const { changes } = live.forEvent(third.actions.stateDelta, undefined);
  const expected = [0, 1, 2].map((item) => ({ key: 'list', value: [item], read: [{ value: [] }] }));
  return !direct && same(changes, expected);
}

function wrap(): void {
  Object.defineProperty(State.prototype, WATCHED, {});
  // `value` and `delta` are private in ADK's types only.
  const prototype = State.prototype as unknown as Accessor;
  const { get, has, set, update, toRecord } = prototype;
  const liveFor = (reader: Accessor, key: string): LiveState | undefined => {
    const live = LiveState.of(reader.value);
    return live && !Object.hasOwn(reader.delta, key) ? live : undefined;
  };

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
