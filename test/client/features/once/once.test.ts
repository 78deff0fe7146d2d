import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { settle, workspaceWith } from '../../../support/world.js';

test('concurrent callers, and one that starts after a restart, pay for a step once', async () => {
  const { world, a, b } = await workspaceWith('a', 'b');
  const search = vi.fn(async () => {
    await settle(a, b);
    return { hits: [1] };
  });
  const results = await Promise.all([a, b, a, b].map((me) => me.once('search', search)));
  await world.restart();
  results.push(await (await world.join('b')).once('search', search));

  expect(results).toEqual(Array(5).fill({ hits: [1] }));
  expect(results.every(({ hits }) => Object.isFrozen(hits))).toBe(true);
  expect(search).toHaveBeenCalledTimes(1);
});

test('a step that throws stores nothing, and a waiting caller runs its own', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  let second: Promise<string> | undefined;
  const first = a.once('step', async () => {
    second = b.once('step', () => 'second');
    await b.refresh();
    throw new Error('Rate limited.');
  });
  await expect(first).rejects.toThrow('Rate limited.');
  expect(await second).toBe('second');
});

test('when a caller goes silent inside a step, another runs it, and both get the first stored result', async () => {
  const { world, b } = await workspaceWith('a', 'b');
  const a = await world.joinThroughRelay('a');
  const result = await a.replica.once(
    'step',
    async ({ signal }) => {
      await a.offline();
      expect(await b.once('step', () => (signal.aborted ? 'taken over' : 'too early'))).toBe('taken over');
      await a.online();
      return 'late';
    },
    { ttlMs: 500 },
  );
  expect(result).toBe('taken over');
});

test('a result that was paid for is kept even if the caller stopped waiting', async () => {
  const { a } = await workspaceWith('a');
  const controller = new AbortController();
  const step = () => {
    controller.abort();
    return 'paid';
  };
  await expect(a.once('step', step, { signal: controller.signal })).rejects.toMatchObject({ code: 'aborted' });
  expect(await a.once('step', () => 'again')).toBe('paid');
});

test('neither the key nor the result of a private or team step reaches anyone else', async () => {
  const { world, viewer, insider } = await workspaceWith('viewer', 'insider', 'outsider');
  await world.workspace.call('team.add', { team: 'red', members: ['insider'] });
  await insider.refresh();
  const outsider = await world.joinThroughRelay('outsider');
  await viewer.once('SECRET-key', () => 'SECRET-result', { partition: viewer.private });
  await insider.once('SECRET-key', () => 'SECRET-plan', { partition: 'team/red' });
  await outsider.replica.refresh();

  expect(outsider.relay.heard()).not.toMatch(/SECRET|once/);
  expect(await insider.once('SECRET-key', () => 'own', { partition: insider.private })).toBe('own');
  await expect(outsider.replica.once('k', () => 1, { partition: 'team/red' })).rejects.toMatchObject({
    code: 'not_found',
  });
  const unpaid = vi.fn();
  await expect(viewer.once('k', unpaid)).rejects.toMatchObject({ code: 'forbidden' });
  expect(unpaid).not.toHaveBeenCalled();
});

test('a step may give nothing, must give JSON that fits, and can be forgotten', async () => {
  const { a } = await workspaceWith('a');
  const notify = vi.fn(() => {});
  expect([await a.once('notify', notify), await a.once('notify', notify)]).toEqual([undefined, undefined]);
  expect(notify).toHaveBeenCalledTimes(1);
  a.shared.map('once').delete('notify');
  await a.once('notify', notify);
  expect(notify).toHaveBeenCalledTimes(2);

  await expect(a.once('when', () => ({ at: new Date() }))).rejects.toThrow('once.when.at is an instance of Date');
  await expect(a.once('when', () => 1.5, { schema: z.int() })).rejects.toMatchObject({ code: 'invalid_input' });
  expect(await a.once('when', () => 'noon')).toBe('noon');
  await expect(a.once('when', () => 1, { schema: z.int() })).rejects.toThrow('written by "a"');
  await expect(a.once('when', Promise.resolve(1) as never)).rejects.toThrow('takes a function');
});
