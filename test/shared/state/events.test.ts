import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { settle, workspaceWith } from '../../support/world.js';

const change = z.object({ add: z.number() });

test('every replica sees the same events in the same order, and the log only grows at its end', async () => {
  const { a, b, c } = await workspaceWith('a', 'b', 'c');
  const heard = [a, b, c].map((me) => {
    const entries: unknown[] = [];
    me.shared.events('log').subscribe((entry) => entries.push(entry));
    return entries;
  });
  const appends = [0, 1, 2, 3].flatMap((n) =>
    [a, b, c].map(async (me) => ({ n, author: me.member.name, ...(await me.shared.events('log').append(n)) })),
  );
  const results = await Promise.all(appends);
  await settle(a, b, c);

  const entries = a.shared.events('log').entries();
  expect(entries).toHaveLength(12);
  for (const { n, author, index } of results) expect(entries[index]).toMatchObject({ index, author, event: n });
  expect(heard).toEqual([entries, entries, entries]);
});

test('a fold reduces each event once, replays to any length, and starts again if the log is cut', async () => {
  const { a } = await workspaceWith('a');
  const log = a.private.events('tab', change);
  const reducer = vi.fn((state: { total: number }, { add }: { add: number }) => ({ total: state.total + add }));
  const tab = log.fold(reducer, { total: 0 });
  const totals: number[] = [];
  tab.subscribe(({ total }) => totals.push(total));
  for (const add of [1, 2, 4]) await log.append({ add });

  expect(totals).toEqual([1, 3, 7]);
  expect(reducer).toHaveBeenCalledTimes(3);
  expect([tab.at(0), tab.at(2)]).toEqual([{ total: 0 }, { total: 3 }]);
  expect(() => tab.at(4)).toThrow('from 0 to 3');
  expect(() => tab.get().total++).toThrow(TypeError);
  const replayed: number[] = [];
  log.subscribe(({ event }) => replayed.push(event.add), { from: 1 })();
  expect(replayed).toEqual([2, 4]);

  a.private.list('events/tab').remove(0);
  expect(tab.get()).toEqual({ total: 6 });
});

test('of two appends that rest on the same reading, one is refused', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  const outcomes = await Promise.all(
    [a, b].map((me) =>
      me.shared
        .events('log')
        .append('x', { ifLength: 0 })
        .then(
          () => 'stored',
          ({ code }) => code,
        ),
    ),
  );
  expect(outcomes.toSorted()).toEqual(['conflict', 'stored']);
});

test('an event that does not fit is refused, and stored ones that do not are named or skipped', async () => {
  const { a, viewer } = await workspaceWith('a', 'viewer');
  const typed = a.shared.events('tab', change);
  await expect(typed.append({ add: 'one' } as never)).rejects.toThrow('tab[].add');
  await expect(viewer.shared.events('tab').append(1)).rejects.toMatchObject({ code: 'forbidden' });
  a.shared.list('events/tab').push(7);
  await typed.append({ add: 1 });
  expect(typed.entries()).toMatchObject([{ index: 1, event: { add: 1 } }]);
  await a.shared.events('tab').append(null);
  expect(() => typed.get()).toThrow('tab[2], written by "a", does not fit');

  await a.temp.events('scratch').append('here');
  expect(a.temp.events('scratch').get()).toEqual(['here']);
});
