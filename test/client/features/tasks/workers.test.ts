import { expect, test, vi } from 'vitest';
import type { Replica } from '../../../../client/index.js';
import { settle, workspaceWith } from '../../../support/world.js';

const add = (me: Replica, ...ids: string[]) => me.tasks.add(ids.map((id) => ({ id, title: id })));
const reaches = (me: Replica, id: string, status: string) =>
  me.waitFor(() => me.tasks.has(id) && me.tasks.get(id).status === status);
const aborted = (signal: AbortSignal) => new Promise((resolve) => signal.addEventListener('abort', resolve));

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test('a worker runs a graph in order, gives each task the results before it, and runs what a handler adds', async () => {
  const { a } = await workspaceWith('a');
  const ran: string[] = [];
  a.tasks.work(async (task, { results }) => {
    ran.push(task.id);
    if (task.id === 'high') await a.tasks.add({ id: 'extra', title: 'Extra', after: ['sum'], input: 100 });
    return Object.values(results).reduce<number>((sum, result) => sum + Number(result), Number(task.input));
  });
  await a.tasks.add([
    { id: 'sum', title: 'Sum', after: ['low', 'high'], input: 0, priority: 9 },
    { id: 'low', title: 'Low', input: 1 },
    { id: 'high', title: 'High', input: 10, priority: 1 },
  ]);
  await reaches(a, 'extra', 'done');
  expect(ran).toEqual(['high', 'low', 'sum', 'extra']);
  expect(a.tasks.get('extra').result).toBe(111);
});

test('workers fill their places and no more, and draining lets the running tasks finish', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  await add(a, ...'12345678');
  const { open, opened } = gate();
  const started = a.shared.counter('started');
  const handler = () => {
    started.add(1);
    return opened;
  };
  const workers = [a, b].map((me) => me.tasks.work(handler, { concurrency: 3 }));
  await a.waitFor(() => started.get() >= 6);
  const stopped = Promise.all(workers.map((worker) => worker.stop({ drain: true })));
  open();
  await stopped;
  await settle(a, b);
  expect(a.tasks.counts()).toMatchObject({ done: 6, ready: 2, active: 0 });
});

test('a worker takes only what its labels, its test and the assignee allow, and asks for nothing else', async () => {
  const { a, world } = await workspaceWith('a', 'b');
  const { replica: b, relay } = await world.joinThroughRelay('b');
  b.tasks.work(() => 'by label', { labels: ['db'] });
  b.tasks.work(() => 'by test', { when: (task) => task.status === 'ready' && task.input === 'wanted' });
  await a.tasks.add([
    { id: 'plain', title: 'Plain' },
    { id: 'theirs', title: 'Theirs', labels: ['db'], input: 'wanted', assignee: 'a' },
    { id: 'db', title: 'Db', labels: ['db', 'ops'] },
    { id: 'tested', title: 'Tested', input: 'wanted' },
  ]);
  await a.waitFor(() => a.tasks.counts().done === 2);
  await settle(a, b);
  expect(a.tasks.list().map(({ result }) => result)).toEqual([undefined, undefined, 'by label', 'by test']);
  expect(relay.heard().match(/moreResults/g), 'the answers to task.take').toHaveLength(2);
});

test('the server counts the attempts of a handler that throws, and a retry starts them anew', async () => {
  const { a } = await workspaceWith('a');
  const attempts: number[] = [];
  const onError = vi.fn();
  await a.tasks.add({ id: 'flaky', title: 'Flaky', maxAttempts: 4 });
  a.tasks.work(
    (_task, { attempt }) => {
      if (attempts.push(attempt) <= 4) throw new Error('The model is down.');
    },
    { backoffMs: 1, onError },
  );
  await reaches(a, 'flaky', 'failed');
  expect(a.tasks.get('flaky')).toMatchObject({ attempts: 4, reason: 'The model is down.' });
  expect(onError).toHaveBeenCalledTimes(4);
  await a.tasks.get('flaky').retry();
  await reaches(a, 'flaky', 'done');
  expect(attempts).toEqual([1, 2, 3, 4, 1]);
});

test('a task is kept from others through the backoff, which draining cuts short', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  await add(a, 'flaky');
  const { open, opened } = gate();
  const worker = a.tasks.work(() => Promise.reject(new Error()), { backoffMs: 600_000, onError: open });
  await opened;
  expect(await b.tasks.take()).toBeNull();
  await worker.stop({ drain: true });
  expect(a.tasks.get('flaky')).toMatchObject({ status: 'ready', attempts: 1 });
});

test('a task in its backoff leaves its place to the next, until so many wait that the worker slows down', async () => {
  const { a } = await workspaceWith('a');
  await add(a, 'flaky', 'sound', ...Array.from({ length: 20 }, (_, nth) => `bad${nth}`));
  const failures = a.shared.counter('failures');
  const worker = a.tasks.work(({ id }) => (id === 'sound' ? 'fine' : Promise.reject(new Error())), {
    backoffMs: 2_000_000_000,
    onError: () => failures.add(1),
  });
  await a.waitFor(() => failures.get() === 17);
  await settle(a);
  expect(a.tasks.counts()).toMatchObject({ done: 1, active: 17, ready: 4 });
  await worker.stop({ drain: true });
  expect(a.tasks.counts()).toMatchObject({ done: 1, active: 0, ready: 21 });
});

test('a result that is not JSON fails its task, and says why', async () => {
  const { a } = await workspaceWith('a');
  await add(a, 'odd');
  a.tasks.work(() => ({ at: new Date() }), { attempts: 1 });
  await reaches(a, 'odd', 'failed');
  expect(a.tasks.get('odd')).toMatchObject({ attempts: 1, reason: expect.stringContaining('Date') });
});

test('a handler may finish, fail or hand over by itself, and what it returns is then ignored', async () => {
  const { a } = await workspaceWith('a', 'b');
  await add(a, 'finish', 'fail', 'hand', 'unawaited');
  const errors = vi.fn();
  a.on('error', errors);
  const worker = a.tasks.work(
    async (task) => {
      if (task.id === 'finish') await task.finish('early');
      if (task.id === 'fail') await task.fail('Hopeless.');
      if (task.id === 'hand') await task.handOver('b', 'Yours.');
      if (task.id === 'unawaited') void task.finish('early');
      return 'late';
    },
    { onError: errors },
  );
  await reaches(a, 'unawaited', 'done');
  await worker.stop({ drain: true });
  expect(a.tasks.list()).toMatchObject([
    { status: 'done', result: 'early' },
    { status: 'failed', reason: 'Hopeless.' },
    { status: 'ready', assignee: 'b', result: undefined },
    { status: 'done', result: 'early' },
  ]);
  expect(errors).not.toHaveBeenCalled();
});

test('cancelling a task, or stopping the worker, aborts the handler, whose result is not stored', async () => {
  const { a, human } = await workspaceWith('a', 'human');
  await add(a, 'one', 'two');
  const begun = a.shared.list<string>('begun');
  const reasons: string[] = [];
  const worker = a.tasks.work(async (task, { signal }) => {
    begun.push(task.id);
    await aborted(signal);
    reasons.push(signal.reason.code);
    return 'half';
  });
  await a.waitFor(() => begun.get().length === 1);
  await human.call('task.cancel', { id: 'one' });
  await a.waitFor(() => begun.get().length === 2);
  await worker.stop();
  expect(reasons).toEqual(['claim_lost', 'aborted']);
  expect(a.tasks.list()).toMatchObject([
    { status: 'cancelled', result: undefined },
    { status: 'ready', attempts: 0, result: undefined },
  ]);
});

test('a worker that is cut off loses its task to another, and goes on once it is back', async () => {
  const { world, second } = await workspaceWith('first', 'second');
  const first = await world.joinThroughRelay('first');
  await add(second, 'one');
  const { open, opened } = gate();
  first.replica.tasks.work(
    async (task, { signal }) => {
      open();
      if (task.id === 'one') await aborted(signal);
      return 'first';
    },
    { ttlMs: 1000 },
  );
  await opened;
  await first.offline();
  await (await second.tasks.take({ waitMs: Infinity }))?.finish('second');
  await add(second, 'two');
  await first.online();
  await reaches(second, 'two', 'done');
  expect(second.tasks.list().map(({ result }) => result)).toEqual(['second', 'first']);
});

test('a result that is ready while the server is down is stored after its restart, with no second run', async () => {
  const { a, world } = await workspaceWith('a');
  await add(a, 'one');
  const { open, opened } = gate();
  const handler = vi.fn(async () => {
    await world.stop();
    open();
    return 'kept';
  });
  a.tasks.work(handler);
  await opened;
  await world.restart();
  await reaches(a, 'one', 'done');
  expect([a.tasks.get('one').result, handler.mock.calls.length]).toEqual(['kept', 1]);
});

test('an outage that outlasts a claim costs no attempt, unless the task keeps bringing the server down', async () => {
  const { a, world } = await workspaceWith('a');
  await a.tasks.add({ id: 'one', title: 'One', maxAttempts: 1 });
  const attempts: number[] = [];
  a.tasks.work(
    async (_task, { signal, attempt }) => {
      attempts.push(attempt);
      const lost = aborted(signal);
      await world.stop();
      await lost;
      await world.restart();
    },
    { ttlMs: 1000 },
  );
  await reaches(a, 'one', 'failed');
  expect(attempts).toEqual([1, 1, 1, 1]);
  const ends = a.tasks.get('one').moves.filter(({ event }) => event !== 'take');
  expect(ends.map(({ event }) => event)).toEqual(['@outage', '@outage', '@outage', '@expire']);
});

test('a task whose changes were requested comes back to the worker with the text', async () => {
  const { a, human } = await workspaceWith('a', 'human');
  const task = await human.tasks.add({ id: 'post', title: 'Post', review: 'human' });
  a.tasks.work(({ note }) => note?.text ?? 'First try.');
  await reaches(human, 'post', 'review');
  await task.requestChanges('Shorter.');
  await human.waitFor(() => task.status === 'review' && task.result === 'Shorter.');
  await task.approve();
  expect(task.status).toBe('done');
});

test('a worker with bad settings is refused before it starts', async () => {
  const { a, viewer } = await workspaceWith('a', 'viewer');
  expect(() => a.tasks.work(() => {}, { labels: 'db' as never })).toThrow(/options.labels/);
  expect(() => a.tasks.work(() => {}, { concurency: 2 } as never)).toThrow(/concurency/);
  expect(() => a.tasks.work('db' as never)).toThrow(/handler/);
  expect(() => viewer.tasks.work(() => {})).toThrow(/editor role/);
});

test('task.wait ends when a task can be taken, or when a claim ends, and takes nothing', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  await add(a, 'unlabelled');
  expect(await b.call('task.wait', { labels: ['db'], timeoutMs: 0 })).toMatchObject({ due: false });
  const ready = b.call('task.wait', { labels: ['db'], timeoutMs: 20_000 });
  const task = await a.tasks.add({ title: 'Db', labels: ['db'] });
  expect(await ready).toMatchObject({ due: true });

  const { fence } = await b.call('task.take', { id: task.id });
  expect(await b.call('task.wait', { fence: fence ?? 0, timeoutMs: 0 })).toMatchObject({ due: false });
  const ended = b.call('task.wait', { fence: fence ?? 0, timeoutMs: 20_000 });
  await task.cancel();
  expect(await ended).toMatchObject({ due: true });
});
