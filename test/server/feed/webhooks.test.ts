import type { ServerResponse } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { eventually, startReceiver, subscribe, told } from '../../support/receiver.js';
import { startWorld, workspaceWith } from '../../support/world.js';

test('a webhook gets signed events that say where, what kind and who, and nothing from before it was made', async () => {
  const { world, ann } = await workspaceWith('ann');
  await ann.call('counter.add', { name: 'earlier' });
  const receiver = await subscribe(world.admin);
  ann.shared.text('plan.md').append('Sail at dawn.');
  await ann.saved();
  await eventually(() => expect(receiver.accepted).toHaveLength(1));

  const { epoch, revision } = await world.workspace.call('workspace.head', {});
  const where = { workspace: 'job', epoch, partition: 'shared', document: 'plan.md', path: 'plan.md' };
  expect(receiver.verified()).toEqual([
    {
      id: receiver.requests[0].headers['webhook-id'],
      type: 'content.changed',
      timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
      data: { ...where, author: 'ann', since: revision - 1, revision },
    },
  ]);
  expect((await world.admin.feed.read()).events.at(-1)).toEqual(receiver.accepted[0]);
  await eventually(async () =>
    expect(await receiver.state()).toMatchObject({ status: 'ok', delivered: 1, pending: 0 }),
  );
});

test('filters choose by type, by workspace and by prefix, and a deleted webhook gets no more', async () => {
  const { admin } = await startWorld();
  const byType = await subscribe(admin, { types: ['task.ready'] });
  const byName = await subscribe(admin, { workspaces: ['b'] });
  const byPrefix = await subscribe(admin, { prefix: 'Acme-', types: ['content.changed'] });
  const deleted = await subscribe(admin);
  await admin.webhooks.delete(deleted.webhook.id);
  for (const name of ['acme-1', 'b']) {
    await admin.createWorkspace(name);
    await admin.workspace(name).call('counter.add', { name: 'n' });
    await admin.workspace(name).call('task.add', { tasks: [{ id: 't', title: 'Row' }] });
  }
  const got = ({ accepted }: typeof byType) => accepted.map(({ type, data }) => `${data.workspace} ${type}`).sort();
  await eventually(() =>
    expect([byType, byName, byPrefix].map(got)).toEqual([
      ['acme-1 task.ready', 'b task.ready'],
      ['b content.changed', 'b task.ready'],
      ['acme-1 content.changed'],
    ]),
  );
  expect(deleted.requests).toEqual([]);
  expect(await admin.webhooks.list()).toHaveLength(3);
});

test('an event that is refused or redirected comes again under its id, later each time, and holds up no other', async () => {
  const { world, ann } = await workspaceWith('ann');
  const [receiver, elsewhere] = [await subscribe(world.admin), await startReceiver()];
  receiver.answer = (response, { data }) =>
    data.name === 'poison' ? response.writeHead(307, { location: elsewhere.url }).end() : response.end();
  await ann.call('counter.add', { name: 'poison' });
  const waits = new Set<number>();
  await eventually(async () => {
    const { nextRetryAt, lastFailure } = (await receiver.state()) ?? {};
    if (nextRetryAt && lastFailure) waits.add(nextRetryAt - lastFailure.time);
    expect(waits.size).toBe(2);
  });
  expect([...waits][1]).toBeGreaterThan([...waits][0]);
  await ann.call('counter.add', { name: 'fine' });
  await eventually(() =>
    expect(receiver.accepted.map(told)).toEqual(['content.changed shared ann kind=counter name=fine']),
  );
  expect(await receiver.state()).toMatchObject({
    status: 'failing',
    lastFailure: { reason: 'The receiver answered 307, and redirects are not followed.' },
  });

  receiver.answer = (response) => response.writeHead(204).end();
  await world.restart();
  await eventually(async () =>
    expect(await receiver.state()).toMatchObject({ status: 'ok', delivered: 2, pending: 0 }),
  );
  const attempts = receiver.verified().filter(({ data }) => data.name === 'poison');
  expect(attempts.length).toBeGreaterThan(2);
  expect(new Set(attempts.map((event) => JSON.stringify(event))).size).toBe(1);
  expect(elsewhere.requests).toEqual([]);
}, 60_000);

test('a receiver that hangs has few requests open, delays neither writes nor other webhooks, and loses nothing', async () => {
  const world = await startWorld({ limits: { webhookMs: 2000 } });
  await world.create(['ann']);
  const [hanging, healthy] = [await subscribe(world.admin), await subscribe(world.admin)];
  const open = new Set();
  let most = 0;
  hanging.answer = (response) => {
    most = Math.max(most, open.add(response).size);
    response.on('close', () => open.delete(response));
  };
  for (let n = 0; n < 40; n++) await world.workspace.call('counter.add', { name: `n${n}` });
  await eventually(() => expect(healthy.accepted).toHaveLength(40));
  await eventually(async () =>
    expect((await hanging.state())?.lastFailure?.reason).toMatch(/no answer within 2000 ms/),
  );
  // The receiver may see a new request before it sees that an old one was given up.
  expect(most).toBeLessThanOrEqual(32);

  hanging.answer = (response) => response.end();
  await eventually(() => expect(new Set(hanging.accepted.map(({ id }) => id)).size).toBe(40));
}, 60_000);

test('a dead receiver is tried with a bounded number of events, and is told of those that left the feed', async () => {
  const world = await startWorld({ limits: { feedEvents: 400 } });
  await world.create([]);
  const dead = await subscribe(world.admin);
  dead.answer = (response) => response.writeHead(500).end();
  const add = async (from: number, to: number) => {
    for (let at = from; at < to; at += 100) {
      const steps = Array.from({ length: 100 }, (_, n) => ({
        operation: 'counter.add',
        input: { name: `n${at + n}` },
      }));
      await world.workspace.call('workspace.batch', { steps });
    }
  };
  await add(0, 400);
  await world.admin.feed.read({ cursor: 'now' });
  const tried = () => new Set(dead.requests.map(({ event }) => event.id)).size;
  await eventually(() => expect(tried()).toBeGreaterThanOrEqual(256));
  const before = dead.requests.length;
  await eventually(() => expect(dead.requests.length).toBeGreaterThan(before + 150));
  expect(tried()).toBe(256);
  expect(await dead.state()).toMatchObject({ status: 'failing', pending: 400, missed: 0 });
  expect(world.logs.filter((line) => line.includes('a webhook is failing'))).toHaveLength(1);

  await add(400, 700);
  await eventually(async () => expect((await world.admin.feed.read()).events[0].data.name).toBe('n300'));
  dead.answer = (response) => response.end();
  await eventually(async () => expect(await dead.state()).toMatchObject({ status: 'ok', pending: 0 }));
  const { missed = 0, delivered = 0 } = (await dead.state()) ?? {};
  expect([missed + delivered, missed >= 256]).toEqual([700, true]);
}, 60_000);

test('bad input is refused, and neither the secret nor a password is shown again', async () => {
  const world = await startWorld({ limits: { webhooks: 1 } });
  const { webhooks } = world.admin;
  for (const url of ['ftp://127.0.0.1/hook', 'file:///hook', 'javascript:1', '/hook', '127.0.0.1:80', ''])
    await expect(webhooks.create(url), url).rejects.toMatchObject({ code: 'invalid_input' });
  const receiver = await startReceiver();
  await expect(webhooks.create(receiver.url.replace('//', '//ann:50%off@'))).rejects.toThrow(/%25/);
  for (const filter of [{ types: ['task.redy'] }, { types: [] }, { workspaces: [] }, { type: 'task.ready' }])
    await expect(webhooks.create(receiver.url, filter)).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(webhooks.delete('wh_0')).rejects.toMatchObject({ code: 'not_found' });

  const url = receiver.url.replace('//', '//ann:sesame@');
  const { id, secret } = await webhooks.create(url, { id: 'once' });
  expect(secret).toMatch(/^whsec_[\w+/]{43}=$/);
  await expect(webhooks.create(url, { id: 'once' })).rejects.toMatchObject({ details: { webhook: id } });
  await expect(webhooks.create(url)).rejects.toMatchObject({ code: 'too_large' });
  await world.create([]);
  await world.workspace.call('counter.add', { name: 'n' });
  await eventually(() => expect(receiver.requests[0].headers.authorization).toBe(`Basic ${btoa('ann:sesame')}`));
  const shown = JSON.stringify([await webhooks.list(), world.logs]);
  expect([shown.includes(secret), shown.includes('sesame'), shown.includes('ann:***@')]).toEqual([false, false, true]);
});

test('a failed event is sent again ahead of a backlog that keeps the receiver busy', async () => {
  const world = await startWorld();
  await world.create([]);
  const receiver = await subscribe(world.admin);
  const held: ServerResponse[] = [];
  receiver.answer = (response) =>
    receiver.requests.length === 1 ? response.writeHead(500).end() : held.push(response);
  const steps = Array.from({ length: 100 }, (_, n) => ({ operation: 'counter.add', input: { name: `n${n}` } }));
  await world.workspace.call('workspace.batch', { steps });
  await eventually(async () => expect((await receiver.state())?.nextRetryAt).toBeLessThan(Date.now() - 100));
  await eventually(() => expect(held).toHaveLength(16));
  held[0].end();
  await eventually(() => expect(held).toHaveLength(17));
  expect(receiver.requests.at(-1)?.event.id).toBe(receiver.requests[0].event.id);
});

test('each task of a chain wakes its worker without waiting for the next round', async () => {
  // On this clock no time passes, so a round that is a second away never comes.
  const { after } = nodeRuntime;
  const spies = [
    vi.spyOn(nodeRuntime, 'now').mockReturnValue(Date.now()),
    vi.spyOn(nodeRuntime, 'after').mockImplementation((ms, action) => (ms === 1000 ? () => {} : after(ms, action))),
  ];
  onTestFinished(() => spies.forEach((spy) => void spy.mockRestore()));
  const { world, ann } = await workspaceWith('ann');
  const receiver = await subscribe(world.admin, { types: ['task.ready'] });
  const ids = ['a', 'b', 'c'];
  await ann.call('task.add', { tasks: ids.map((id, at) => ({ id, title: id, after: ids.slice(0, at) })) });
  for (const id of ids) {
    await eventually(() => expect(receiver.accepted.at(-1)?.data.task).toBe(id));
    await (await ann.tasks.take({ id }))?.finish('Done');
  }
});
