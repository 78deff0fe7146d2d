import { expect, test } from 'vitest';
import { createServer } from '../../../server/index.js';
import { until } from '../../support/stock.js';
import { watchedStore } from '../../support/watched-store.js';
import { serverClock } from '../../support/wire.js';
import { ADMIN_KEY, scratchFolder, startWorld, type World } from '../../support/world.js';

const HOUR = 3600 * 1000;
const DAY = 24 * HOUR;

const prunings = ({ logs }: World) =>
  logs.filter((line) => line.includes('pruned old history')).map((line) => JSON.parse(line).workspace);

/** Moves the clock, and then on by the hour until another round has begun. */
async function pass(clock: ReturnType<typeof serverClock>, ms: number, rounds: { count: number }) {
  const before = rounds.count;
  clock.advance(ms);
  await until(() => rounds.count > before || clock.advance(HOUR));
}

test('history goes once it is older than keepHistoryMs, but for checkpoints and the present', async () => {
  const clock = serverClock();
  const world = await startWorld({ keepHistoryMs: 30 * DAY });
  await world.create(['ann']);
  const { workspace } = world;
  const set = async (value: string) => (await workspace.call('value.set', { name: 'v', value })).revision;
  const valueAt = async (when: number | string) => (await workspace.at(when)).shared.value('v').get();
  await set('kept by name');
  await workspace.checkpoint('good');
  const old = await set('old');
  await set('last of the old');
  clock.advance(20 * DAY);
  const recent = await set('recent');
  await set('now');
  expect(await valueAt(old)).toBe('old');

  clock.advance(11 * DAY);
  await world.restart();
  await until(() => prunings(world).length > 0);
  await expect(valueAt(old)).rejects.toThrow(/was pruned/);
  expect([await valueAt('good'), await valueAt(recent)]).toEqual(['kept by name', 'recent']);
  expect((await world.join('ann')).shared.value('v').get()).toBe('now');
});

test('a quiet workspace is pruned once, leaves memory again, and is not opened after that, nor after a restart', async () => {
  const clock = serverClock();
  const watched = watchedStore();
  const rounds = { count: 0 };
  const wrapStore: typeof watched.wrapStore = (store) => {
    const list = store.list.bind(store);
    store.list = (page) => list(page).finally(() => page?.withOldest && rounds.count++);
    return watched.wrapStore(store);
  };
  const world = await startWorld({ keepHistoryMs: 30 * DAY, wrapStore });
  for (const name of ['a', 'b', 'c']) await world.admin.createWorkspace(name, { state: { values: { name } } });
  clock.advance(31 * DAY);
  await until(() => prunings(world).length === 3 || clock.advance(HOUR));
  const metrics = await fetch(`${world.url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
  expect(await metrics.text()).toContain('coslate_workspaces_loaded 0');

  await world.restart();
  watched.opened.length = 0;
  for (let round = 0; round < 2; round++) await pass(clock, 40 * DAY, rounds);
  expect([watched.opened, prunings(world).toSorted()]).toEqual([[], ['a', 'b', 'c']]);
  expect((await world.admin.workspace('b').read()).values).toEqual({ name: 'b' });
});

test.each([{ keepHistoryMs: 0 }, { keepHistoryMs: '30d' }, { keepHistory: '30d' }])(
  '%o is refused',
  async (options) => {
    const starting = createServer({ port: 0, data: scratchFolder(), ...(options as object) });
    await expect(starting).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining('keepHistoryMs'),
    });
  },
);
