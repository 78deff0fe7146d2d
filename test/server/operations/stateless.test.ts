import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { callAs } from '../../support/http-caller.js';
import { settle, startWorld, workspaceWith } from '../../support/world.js';

test('every handle can be written and read over HTTP, and a replica sees the same', async () => {
  const { world, human } = await workspaceWith('human', 'bot');
  const call = callAs(world, 'bot');

  await call('value.set', { name: 'topic', value: null });
  await call('counter.add', { name: 'n', amount: 2.5 });
  await call('list.push', { name: 'l', items: ['a', { b: 1 }, 'a', 'c'] });
  await call('list.remove', { name: 'l', value: 'a', index: 2 });
  await call('map.set', { name: 'm', entries: JSON.parse('{"__proto__":1,"":2,"z":3}') });
  await call('value.delete', { name: 'm', key: 'z' });
  await call('text.append', { name: 't', text: 'a😀\r\nb' });
  await human.refresh();

  expect(JSON.stringify(human.shared.toJSON())).toBe(
    '{"values":{"topic":null},"counters":{"n":2.5},"lists":{"l":["a",{"b":1},"c"]},"maps":{"m":{"":2,"__proto__":1}},"texts":{"t":"a😀\\nb"}}',
  );
  expect(await call('value.get', { name: 'topic' })).toMatchObject({ value: null, author: 'bot' });
  expect(await call('value.get', { name: 'never' })).not.toHaveProperty('value');
  expect(await call('list.get', { name: 'l', from: 1, limit: 1 })).toMatchObject({
    items: [{ value: { b: 1 }, author: 'bot' }],
    next: 2,
    length: 3,
  });
  expect(await call('map.get', { name: 'm', limit: 1 })).toMatchObject({ entries: [{ key: '' }], next: '' });
  expect(await call('map.get', { name: 'm', after: '' })).toMatchObject({ entries: [{ value: 1 }], next: null });
  expect(await call('text.get', { name: 't', limit: 2 })).toMatchObject({ text: 'a😀', next: 3, length: 5 });
  await expect(call('list.remove', { name: 'l', value: 'a', index: 2 })).rejects.toMatchObject({ code: 'conflict' });

  for (const [operation, name] of [
    ['counter.reset', 'n'],
    ['list.clear', 'l'],
    ['map.clear', 'm'],
  ] as const)
    await call(operation, { name });
  expect((await call('state.list', {})).names.map(({ name }) => name)).toEqual(['topic', 't']);
});

test("a saved write is there for an idle member's next HTTP read, with the writes that lost", async () => {
  const world = await startWorld();
  await world.create(['a', 'b', 'idle']);
  const [a, b] = [await world.joinThroughRelay('a'), await world.join('b')];
  await a.offline();
  a.replica.shared.value('x').set('from a');
  b.shared.value('x').set('from b');
  await a.online();
  await settle(a.replica, b);
  const call = callAs(world, 'idle');

  const { value, conflicts, version, revision } = await call('value.get', { name: 'x' });

  expect({ value, conflicts, revision }).toEqual({
    value: b.shared.value('x').get(),
    conflicts: b.shared.value('x').conflicts(),
    revision: b.revision,
  });
  expect(conflicts).toHaveLength(1);
  await call('value.swap', { name: 'x', version, value: 'settled' });
  await expect(call('value.swap', { name: 'x', version, value: 'late' })).rejects.toMatchObject({ code: 'conflict' });
});

test('a batch is one commit, or none', async () => {
  const { world, watcher } = await workspaceWith('watcher', 'bot', 'viewer');
  const call = callAs(world, 'bot');
  const before = await watcher.refresh();
  const add = { operation: 'counter.add', input: { name: 'n' } } as const;

  const done = await call('workspace.batch', {
    steps: [
      add,
      { operation: 'section.add', input: { title: 'Intro' } },
      { operation: 'text.append', input: { section: 'intro', text: 'Hi' } },
      { operation: 'value.set', input: { partition: 'private/bot', name: 'seen', value: true } },
    ],
  });
  expect(done.results[0]).toEqual({ operation: 'counter.add', output: { total: 1 } });
  expect(done.revision).toBe(before + 1);

  const miss = { operation: 'text.replace', input: { section: 'intro', quote: 'Bye', replacement: '' } } as const;
  await expect(call('workspace.batch', { steps: [add, miss] })).rejects.toMatchObject({
    code: 'no_match',
    details: { step: 1 },
  });
  const outline = { operation: 'article.send', input: { event: 'plan' } } as const;
  await expect(callAs(world, 'viewer')('workspace.batch', { steps: [outline] })).rejects.toMatchObject({
    code: 'forbidden',
  });
  await expect(call('workspace.batch', { steps: [{ operation: 'member.add' } as never] })).rejects.toThrow(
    /value\.set/,
  );
  expect(await watcher.refresh()).toBe(before + 1);
  expect(await call('counter.get', { name: 'n' })).toMatchObject({ total: 1 });
});

test('a rewrite or splice that names its revision keeps what a person typed since', async () => {
  const { world, human } = await workspaceWith('human', 'bot');
  const call = callAs(world, 'bot');
  const text = human.shared.text('t');
  await call('text.append', { name: 't', text: 'Tides rise. Boats wait. Gulls cry.' });
  const { revision: read } = await call('text.get', { name: 't' });
  await human.refresh();
  await text.replace('rise', 'rise twice');

  await call('text.rewrite', { name: 't', read, proposed: 'Tides rise. Boats leave. Gulls cry.' });
  await call('text.splice', { name: 't', read, index: 30, deleteCount: 3, text: 'dive' });
  const clash = await call('text.rewrite', { name: 't', read, proposed: 'Tides fall. Boats wait. Gulls cry.' });

  expect(clash.conflicts).toHaveLength(1);
  await human.refresh();
  expect(text.get()).toBe('Tides rise twice. Boats leave. Gulls dive.');
  await expect(call('text.rewrite', { name: 't', proposed: 'Blind.' })).rejects.toThrow(/must say what it read/);
  await expect(call('text.rewrite', { name: 't', read: 999, proposed: '' })).rejects.toThrow(/no revision 999/);
});

test('a stream over several requests stays in one piece, across a restart', async () => {
  const { world, human } = await workspaceWith('human', 'bot');
  const call = callAs(world, 'bot');
  const text = human.shared.text('t');
  let anchor: string | undefined;
  for (const piece of ['one\r', '\ntwo ', 'three']) {
    ({ anchor } = await call('text.stream', { name: 't', text: piece, anchor }));
    await human.refresh();
    text.splice(0, 0, '<');
    text.append('>');
    await human.saved();
    if (piece === 'one\r') await world.restart();
  }
  expect(text.get()).toBe('<<<one\ntwo three>>>');

  const stale = { code: 'stale' };
  await expect(call('text.stream', { name: 'other', text: 'x', anchor })).rejects.toMatchObject(stale);
  await expect(callAs(world, 'human')('text.stream', { name: 't', text: 'x', anchor })).rejects.toMatchObject(stale);
  // @ts-expect-error What is erased for good must be named.
  await expect(world.workspace.call('partition.purge', {})).rejects.toMatchObject({ code: 'invalid_input' });
  await world.workspace.call('partition.purge', { partition: 'shared' });
  await expect(call('text.stream', { name: 't', text: 'x', anchor })).rejects.toMatchObject(stale);
});

test('the article can be written over HTTP, and an approval names the revision that it read', async () => {
  const { world, human } = await workspaceWith('human', 'bot');
  const call = callAs(world, 'bot');
  await call('article.setTopic', { topic: 'Tides' });
  const { id: section } = await call('section.add', { title: 'Moon', plan: ['Why two?'] });
  expect(await call('section.add', { title: 'Moon' })).toMatchObject({ id: section, created: false });
  await call('section.add', { title: 'Gone' });
  await call('section.update', { section, title: 'The Moon', after: 'gone' });
  await call('section.remove', { section: 'gone' });
  await call('snippet.add', { section, source: 'almanac', content: 'It pulls.' });
  await call('text.append', { section, text: 'It pulls the sea.' });
  const { thread } = await call('feedback.add', { section, text: 'Which?', quote: 'sea' });
  await call('feedback.reply', { section, thread, text: 'All.' });
  await call('feedback.resolve', { section, thread });
  for (const event of ['research', 'draft', 'submit']) await call('section.send', { section, event });

  const read = await call('section.get', { section });
  await human.refresh();
  expect(read).toMatchObject(JSON.parse(JSON.stringify(human.article.section(section))));
  expect((await call('article.get', {})).sections).toMatchObject([{ title: 'The Moon' }]);
  await human.article.section(section).draft.replace('sea', 'seas');
  const approve = (revision: number) => call('section.send', { section, event: 'approve', read: revision });
  await expect(approve(read.revision)).rejects.toThrow(/changed since you read it/);
  expect(await approve(human.revision)).toMatchObject({ to: 'complete' });
  await expect(call('text.append', { section: 'gone', text: 'x' })).rejects.toMatchObject({ code: 'not_found' });
});

test('a wait ends at a change to its paths, and holds up nobody meanwhile', async () => {
  const { world, human } = await workspaceWith('human', 'bot');
  const call = callAs(world, 'bot');
  const since = await human.refresh();
  const waiting = call('workspace.wait', { since, paths: ['shared:answer'] });
  const anything = call('workspace.wait', { since, own: false });

  await call('value.set', { name: 'mine', value: 1 });
  human.private.value('answer').set('not for the bot');
  await human.saved();
  expect(await call('workspace.wait', { since, own: false, timeoutMs: 20 })).toMatchObject({ changed: [] });
  human.shared.value('answer').set(42);
  const revision = await human.saved();

  expect(await waiting).toMatchObject({ changed: ['shared:answer'], next: revision });
  expect(await anything).toMatchObject({ changed: ['shared:answer'] });
});

test('a wait on one name hears of a purge, which may have erased the change that it waits for', async () => {
  const { world, owner } = await workspaceWith('owner', 'bot');
  const since = await owner.refresh();
  owner.shared.value('answer').set(42);
  await owner.purge('shared');
  const wait = { since, paths: ['shared:answer'], timeoutMs: 0 };
  expect(await callAs(world, 'bot')('workspace.wait', wait)).toMatchObject({ changed: ['shared'] });
});

test('a wait ends when its member is removed, and does not hold up a shutdown', async () => {
  const { world, owner } = await workspaceWith('owner', 'bot');
  const paths = ['shared:never'];
  const removed = callAs(world, 'bot')('workspace.wait', { paths }).catch(({ code }) => code);
  const stopped = owner.call('workspace.wait', { paths, timeoutMs: 120_000 }).catch(({ code }) => code);
  await owner.refresh();
  await world.workspace.call('member.remove', { name: 'bot' });
  expect(await removed).toBe('unauthorized');

  await world.stop();
  await owner.close({ timeoutMs: 10 }).catch(() => {});
  expect(await stopped).toBeTypeOf('string');
});

test('5,000 HTTP writes by one member add one client id to the document', { timeout: 180_000 }, async () => {
  const world = await startWorld();
  await world.create(['bot', 'viewer']);
  const call = callAs(world, 'bot');
  const clients = async () => {
    const viewer = await world.join('viewer');
    const { size } = Y.decodeStateVector(Y.encodeStateVector(viewer.shared.doc));
    await viewer.close();
    return size;
  };
  const before = await clients();

  await Promise.all(
    Array.from({ length: 50 }, async () => {
      for (let write = 0; write < 100; write++) await call('counter.add', { name: 'n' });
    }),
  );

  expect(await call('counter.get', { name: 'n' })).toMatchObject({ total: 5000 });
  expect(await clients()).toBe(before + 1);
});

test("a counter in a workspace's initial state holds its total", async () => {
  const world = await startWorld();
  await world.create(['bot'], { state: { counters: { n: 3 } } });
  expect(await callAs(world, 'bot')('counter.add', { name: 'n' })).toMatchObject({ total: 4 });
});
