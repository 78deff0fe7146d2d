import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { Mirror } from '../../client/replica/mirror.js';
import { Notifier } from '../../client/replica/notifier.js';
import { Outbox } from '../../client/replica/outbox.js';
import { Contents } from '../../server/engine/contents/contents.js';
import { Workspace } from '../../server/engine/workspace.js';
import { Connection } from '../../server/transport/connection.js';
import { CoslateError } from '../../shared/base/errors.js';
import { List } from '../../shared/state/list.js';
import { explain, simulate } from './simulate.js';
import { repair, tamper } from './tamper.js';
import { GUARANTEES } from './trace.js';

const MAX_SEEDS = 500;

const BUGS: Record<(typeof GUARANTEES)[number], { bug: string; plant(): void }> = {
  'stored before seen': {
    bug: 'the server sends a commit before it stores it',
    plant: () =>
      tamper(Connection.prototype, 'publish', (connection, publish, sealed) => {
        publish(sealed);
        connection.flush();
      }),
  },
  'no silent loss': {
    bug: 'a refusal leaves out the writes that were queued behind the refused one',
    plant: () =>
      tamper(Outbox.prototype, 'cutAtRefusal', (_outbox, cutAtRefusal) => {
        const cut = cutAtRefusal();
        return cut && { ...cut, error: CoslateError.from(cut.error, cut.error.unsaved.slice(0, 1)) };
      }),
  },
  'no dead copies': {
    bug: 'a list gives items that can be changed',
    plant: () => tamper(List.prototype, 'get', (_list, get) => Object.freeze(structuredClone(get()))),
  },
  convergence: {
    bug: 'a replica goes on showing a write that was refused',
    plant: () =>
      tamper(Mirror.prototype, 'rebuild', (mirror, rebuild, client, change, unsent) =>
        mirror.held ? mirror.apply(change) : rebuild(client, change, unsent),
      ),
  },
  'causal order': {
    bug: 'listeners run between the partitions of one commit',
    plant: () => tamper(Notifier.prototype, 'hold', (_notifier, _hold, action) => action()),
  },
  isolation: {
    bug: 'live connections are not told that a member has left a team',
    plant: () =>
      tamper(Contents.prototype, 'seal', (_contents, seal, runtime, operation) => {
        const sealed = seal(runtime, operation);
        return sealed && operation === 'team.remove' ? { ...sealed, accessChanged: false } : sealed;
      }),
  },
  'once only': {
    bug: 'the server keeps no answers',
    plant: () => tamper(Workspace.prototype, 'keep', () => {}),
  },
  'true authorship': {
    bug: 'a replica that catches up is not told who is behind each client id',
    plant: () =>
      tamper(Contents.prototype, 'catchUp', (_contents, catchUp, ...from) => ({ ...catchUp(...from), authors: [] })),
  },
};

afterEach(() => {
  repair();
  vi.restoreAllMocks();
});

test.each(GUARANTEES.map((rule) => ({ rule, ...BUGS[rule] })))(
  '$rule is seen to break when $bug',
  async ({ rule, plant }) => {
    vi.spyOn(console, 'error').mockImplementation(() => {});
    plant();
    for (let seed = 1; seed <= MAX_SEEDS; seed++) {
      const trace = await simulate(seed);
      await nextTurn();
      if (trace.violation?.rule !== rule) continue;
      expect(explain(seed, trace)).toContain(`SIMULATION_FROM=${seed} `);
      expect(explain(seed, await simulate(seed))).toBe(explain(seed, trace));
      repair();
      expect((await simulate(seed)).violation).toBeUndefined();
      return;
    }
    expect.fail(`None of ${MAX_SEEDS} seeds broke "${rule}".`);
  },
  60_000 + MAX_SEEDS * 1000,
);
