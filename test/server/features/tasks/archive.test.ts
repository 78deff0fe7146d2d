import { connect } from 'node:net';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Replica } from '../../../../client/index.js';
import { startWorld, workspaceWith } from '../../../support/world.js';

const LARGE = 'é'.repeat(200_000);
const ledgerBytes = (me: Replica) => Y.encodeStateAsUpdate(me.ledger.doc).length;
const numbered = (count: number) => Array.from({ length: count }, (_, nth) => ({ id: `n${nth}`, title: `No. ${nth}` }));

async function finishAll(me: Replica, result: (id: string) => string) {
  for (let mine = await me.tasks.take(); mine; mine = await me.tasks.take()) await mine.finish(result(mine.id));
}

test('a large input and result stay out of the ledger, and a worker gets them whole', async () => {
  const { ada, bob, world } = await workspaceWith('ada', 'bob');
  await ada.tasks.add([
    { id: 'a', title: 'A', input: { text: LARGE } },
    { id: 'b', title: 'B', after: ['a'] },
  ]);
  const first = await bob.tasks.take();
  expect(first?.input).toEqual({ text: LARGE });
  await first?.finish([LARGE]);
  expect(first?.result).toEqual([LARGE]);
  await world.restart();
  expect((await ada.tasks.take())?.results).toEqual({ a: [LARGE] });
  const task = ada.tasks.get('a');
  expect([task.result, task.large?.result?.bytes]).toEqual([undefined, 400_004]);
  expect((await task.load()).result).toEqual([LARGE]);
  expect((await world.workspace.tasks.get('a')).input).toEqual({ text: LARGE });
  expect(ledgerBytes(ada)).toBeLessThan(5000);
});

test('results that do not fit in one answer still reach the worker', async () => {
  const world = await startWorld({ limits: { frameBytes: 100_000 } });
  await world.create(['ada']);
  const ada = await world.join('ada');
  await ada.tasks.add(numbered(3));
  await finishAll(ada, (id) => id.repeat(15_000));
  await ada.tasks.add({ title: 'Sum', after: ['n0', 'n1', 'n2'] });
  const results = Object.fromEntries(['n0', 'n1', 'n2'].map((id) => [id, id.repeat(15_000)]));
  expect((await ada.tasks.take())?.results).toEqual(results);
});

test('a result that is too large is refused, and the task stays held', async () => {
  const world = await startWorld({ limits: { valueBytes: 10_000 } });
  await world.create(['ada']);
  const ada = await world.join('ada');
  await ada.tasks.add({ title: 'A' });
  const mine = await ada.tasks.take();
  await expect(mine?.finish('x'.repeat(20_000))).rejects.toThrow('valueBytes');
  await mine?.finish('short');
  expect(mine?.status).toBe('done');
});

test('an archived task keeps its id, result and comments, and can still be built on', async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  await ada.tasks.add([...numbered(3), { id: 'open', title: 'Open', after: ['n2'], assignee: 'bob' }]);
  await ada.tasks.get('n0').comments.add('Good.');
  await finishAll(ada, (id) => (id === 'n1' ? LARGE : id));
  await expect(ada.tasks.archive('n2')).rejects.toThrow('"open" comes after it');
  await expect(ada.tasks.archive(['n0', 'open'])).rejects.toMatchObject({ code: 'invalid_transition' });
  expect(await ada.tasks.archive()).toBe(2);
  expect(ada.tasks.counts()).toMatchObject({ done: 1, ready: 1, archived: 2 });

  const again = await bob.tasks.add({ id: 'n0', title: 'Again' });
  expect([again.title, again.status, again.result, again.archived]).toEqual(['No. 0', 'done', 'n0', true]);
  expect(bob.tasks.has('n0')).toBe(false);
  expect((await bob.tasks.fetch('n0')).comments.get()).toMatchObject([{ text: 'Good.' }]);
  const listed: string[] = [];
  for await (const { id } of bob.tasks.archived()) listed.push(id);
  expect(listed).toEqual(['n0', 'n1']);
  await expect(bob.tasks.take({ id: 'n0' })).rejects.toThrow('it is done');
  await bob.tasks.add({ id: 'next', title: 'Next', after: ['n1'] });
  expect((await bob.tasks.take({ id: 'next' }))?.results).toEqual({ n1: LARGE });
  expect(bob.tasks.counts().archived).toBe(1);
});

test('an archived failure still blocks, and can be retried with what it built on', async () => {
  const { ada } = await workspaceWith('ada');
  await ada.tasks.add([...numbered(1), { id: 'bad', title: 'Bad', after: ['n0'] }]);
  await (await ada.tasks.take())?.finish('base');
  await (await ada.tasks.take())?.fail('No.');
  await ada.tasks.archive();
  expect((await ada.tasks.add({ title: 'Later', after: ['bad'] })).reason).toContain('"bad" has failed');
  await ada.tasks.get('bad').retry();
  expect((await ada.tasks.take())?.results).toEqual({ n0: 'base' });
});

test('only an owner deletes tasks, which frees their ids', async () => {
  const { ada, owner } = await workspaceWith('ada', 'owner');
  await ada.tasks.add(numbered(3));
  await finishAll(ada, () => LARGE);
  await ada.tasks.archive(['n0', 'n1']);
  await expect(ada.tasks.delete('n2')).rejects.toMatchObject({ code: 'forbidden' });
  expect([await owner.tasks.delete({ archived: true }), await owner.tasks.delete('n2')]).toEqual([2, 1]);
  expect(Object.values(owner.tasks.counts()).every((count) => count === 0)).toBe(true);
  expect((await ada.tasks.add({ id: 'n0', title: 'New' })).status).toBe('ready');
});

test('finished tasks never fill the ledger', async () => {
  const world = await startWorld({ limits: { partitionBytes: 60_000 } });
  await world.create(['ada']);
  const ada = await world.join('ada');
  const all = numbered(240);
  for (let from = 0; from < all.length; from += 20) {
    await ada.tasks.add(all.slice(from, from + 20));
    await finishAll(ada, (id) => id.padEnd(1000));
  }
  const { done, archived } = ada.tasks.counts();
  expect([done + archived, done < 20]).toEqual([240, true]);
  expect((await ada.tasks.fetch('n0')).result).toBe('n0'.padEnd(1000));
});

test('the board and the archive are listed in pages that miss nothing', async () => {
  const { ada, world } = await workspaceWith('ada');
  await ada.tasks.add(numbered(1500).map((task, nth) => ({ ...task, priority: (nth % 3) / 2 - 0.5 })));
  const ids = (tasks: readonly { id: string }[]) => tasks.map(({ id }) => id);
  expect(ids(await world.workspace.tasks.list())).toEqual(ids(ada.tasks.list()));
  expect(ids(await world.workspace.tasks.list({ text: 'NO. 1499' }))).toEqual(['n1499']);
  for (const id of ['n0', 'n1', 'n2']) await ada.tasks.get(id).cancel();
  await ada.tasks.archive();
  const first = await ada.call('task.list', { archived: true, limit: 2 });
  const second = await ada.call('task.list', { archived: true, limit: 2, cursor: first.next ?? '' });
  expect([ids(first.tasks), ids(second.tasks), second.next]).toEqual([['n0', 'n1'], ['n2'], null]);
  await expect(ada.call('task.list', { cursor: 'x' })).rejects.toThrow('no cursor');
});

test('a wait over HTTP takes nothing once its caller has hung up', async () => {
  const { ada, world } = await workspaceWith('ada');
  const { hostname, port } = new URL(world.url);
  const body = JSON.stringify({ waitMs: 60_000 });
  const socket = connect(Number(port), hostname).resume();
  const head = `host: ${hostname}:${port}\r\nauthorization: Bearer ${world.tokens.ada}\r\ncontent-type: application/json`;
  socket.end(`POST /v1/workspaces/job/task.take HTTP/1.1\r\n${head}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
  await new Promise((resolve) => socket.on('close', resolve));
  await ada.refresh();
  const task = await ada.tasks.add({ title: 'A' });
  for (let round = 0; round < 3; round++) await ada.refresh();
  expect([task.status, task.moves]).toEqual(['ready', []]);
});

test('neither comments nor repeated ids make an answer without bound', async () => {
  const world = await startWorld({ limits: { frameBytes: 100_000, valueBytes: 60_000 } });
  await world.create(['ada']);
  const ada = await world.join('ada');
  const text = 'x'.repeat(40_000);
  const task = await ada.tasks.add({ id: 'a', title: 'A', description: text });
  await expect(ada.tasks.add(Array(6).fill({ id: 'a', title: 'A' }))).rejects.toThrow('Split the call');
  for (const _ of [1, 2]) await task.comments.add(text);
  await expect(task.comments.add('More.')).rejects.toMatchObject({ code: 'too_large' });
});
