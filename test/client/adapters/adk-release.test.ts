import { afterEach, expect, test, vi } from 'vitest';

type Values = Record<string, unknown>;

afterEach(() => vi.doUnmock('@google/adk'));

/** ADK's `State`, as a later release might write it. */
const stateWithPrivateFields = () =>
  class {
    readonly #value: Values;
    readonly #delta: Values;
    constructor(value: Values, delta: Values) {
      [this.#value, this.#delta] = [value, delta];
    }
    has(key: string) {
      return key in this.#value;
    }
    get(key: string) {
      return this.#value[key];
    }
    toRecord() {
      return { ...this.#value };
    }
    set(key: string, value: unknown) {
      this.update({ [key]: value });
    }
    update(values: Values) {
      for (const target of [this.#value, this.#delta]) Object.assign(target, values);
    }
  };

test('a release of ADK whose state cannot be followed is refused, and works on with its own services', async () => {
  const State = stateWithPrivateFields();
  class Context {
    readonly actions = { stateDelta: {} };
    readonly state;
    constructor({ invocationContext }: { invocationContext: { session: { state: Values } } }) {
      this.state = new State(invocationContext.session.state, this.actions.stateDelta);
    }
  }
  vi.doMock('@google/adk', () => ({ State, Context, BaseSessionService: class {} }));
  const { CoslateSessionService } = await import('../../../client/adapters/adk/session-service.js');

  expect(() => new CoslateSessionService({ url: 'http://127.0.0.1:4455', adminKey: 'unused' })).toThrow(
    expect.objectContaining({ code: 'unsupported', message: expect.stringContaining('@google/adk') }),
  );

  const stock = new State({}, {});
  stock.set('tide', 'high');
  expect([stock.has('tide'), stock.get('tide'), stock.toRecord()]).toEqual([true, 'high', { tide: 'high' }]);
});
