import { expect, test } from 'vitest';
import type { ChatMessage } from '../../../../client/index.js';
import { callAs } from '../../../support/http-caller.js';
import { settle, workspaceWith } from '../../../support/world.js';

const calling = (...ids: string[]): ChatMessage => ({
  role: 'assistant',
  content: null,
  tool_calls: ids.map((id) => ({ id, type: 'function', function: { name: 'search', arguments: '{}' } })),
});
const result = (id: string): ChatMessage => ({ role: 'tool', tool_call_id: id, content: `found ${id}` });

test('a tool call and its result stay paired and in order while others talk and reset themselves', async () => {
  const { world, analyst, engineer } = await workspaceWith('analyst', 'engineer');
  const chat = analyst.conversation();
  chat.append(calling('a', 'b'));
  await engineer.send({ everyone: true, content: 'hello' });
  await engineer.reset();
  chat.append({ role: 'user', content: 'Any news?' }, result('b'));
  expect(chat.pending().map(({ id }) => id)).toEqual(['a']);
  chat.append(result('a'));
  await analyst.close();

  expect((await world.join('analyst')).conversation().get()).toEqual([
    calling('a', 'b'),
    result('b'),
    result('a'),
    { role: 'user', content: 'Any news?' },
  ]);
});

test('a result without a call, or a message of no known shape, is refused with all that came with it', async () => {
  const { analyst } = await workspaceWith('analyst');
  const chat = analyst.conversation('tides');
  expect(() => chat.append(calling('a'), result('a'), result('a'))).toThrow(/No tool call "a" is waiting/);
  expect(() => chat.append({ role: 'user', content: 'x' }, { role: 'bot' } as never)).toThrow(/role is not valid/);
  expect(() => analyst.conversation('')).toThrow(/thread is named/);
  expect(analyst.threads).toEqual([]);

  chat.append(calling('call_0'), result('call_0'), calling('call_0'), result('call_0'));
  chat.recordTool({ name: 'height', input: { port: 'Brest' }, result: { metres: 7 } });
  expect(chat.get().map(({ role }) => role[0])).toEqual(['a', 't', 'a', 't', 'a', 't']);
  expect(analyst.threads).toEqual(['tides']);
});

test('two replicas finish different steps of one plan, and a new plan keeps what is done', async () => {
  const { world, analyst } = await workspaceWith('analyst');
  const goal = analyst.goals.add('Explain tides', { id: 'tides', steps: ['Read', 'Measure', 'Write'] });
  await analyst.saved();
  const twin = await world.join('analyst');
  expect(twin.goals.add('Something else', { id: 'tides' })).toEqual(goal);
  analyst.goals.setStatus('tides/1', 'done');
  twin.goals.setStatus('tides/2', 'failed', 'No gauge');
  await settle(analyst, twin);

  expect(twin.goals.plan('tides', ['Read', 'Ask', 'Measure']).steps).toEqual([
    { id: 'tides/1', text: 'Read', status: 'done' },
    { id: 'tides/4', text: 'Ask', status: 'pending' },
    { id: 'tides/2', text: 'Measure', status: 'failed', note: 'No gauge' },
  ]);
  expect(() => twin.goals.setStatus('tides/3', 'done')).toThrow(/no goal or step "tides\/3"/);
});

test("resetting a thread, then everything, changes nobody else's context", async () => {
  const { world, a, b } = await workspaceWith('a', 'b');
  for (const me of [a, b]) {
    for (const thread of ['one', 'two']) me.conversation(thread).append({ role: 'user', content: thread });
    me.goals.add('Win');
    me.observations.add({ wind: 5 }, { source: 'gauge' });
  }
  for (const thread of ['one', 'two']) {
    await b.send({ to: 'a', thread, content: 'direct' });
    await b.send({ everyone: true, thread, content: 'general' });
  }
  await settle(a, b);
  const before = [b.private.toJSON(), b.inbox.get({ sent: true })];

  await a.reset({ thread: 'one' });
  expect([a.threads, a.inbox.get().map(({ thread }) => thread), a.goals.get().length]).toEqual([
    ['two'],
    ['two', 'two'],
    1,
  ]);
  await a.reset();
  expect([a.threads, a.inbox.get(), a.goals.get(), a.observations.get()]).toEqual([[], [], [], []]);
  await settle(b);
  expect([b.private.toJSON(), b.inbox.get({ sent: true })]).toEqual(before);

  a.conversation().append({ role: 'user', content: 'anew' });
  await b.send({ everyone: true, content: 'later' });
  await a.saved();
  await world.restart();
  const again = await world.join('a');
  expect([again.threads, again.inbox.get().map(({ content }) => content)]).toEqual([['main'], ['later']]);
});

test('sharing copies one private thing, under the name of its owner', async () => {
  const { a, b, viewer } = await workspaceWith('a', 'b', 'viewer');
  a.private.text('scratch').append('Tides rise.');
  a.private.value('secret').set(1);
  a.goals.add('Win', { id: 'win' });
  await a.share({ kind: 'text', name: 'scratch', to: 'shared', as: 'notes' });
  expect(await a.share({ kind: 'goals', to: 'shared' })).toMatchObject({ name: 'a/goals' });
  await settle(b);

  expect(b.shared.toJSON()).toMatchObject({
    texts: { notes: 'Tides rise.' },
    values: { 'a/goals': [{ text: 'Win' }] },
  });
  expect([b.shared.value('a/goals').author(), b.shared.value('secret').get()]).toEqual(['a', undefined]);
  await a.share({ kind: 'note', name: a.private.remember('Boats wait', { tags: ['port'] }), to: 'shared' });
  expect(await b.recall('boats')).toMatchObject([{ partition: 'shared', author: 'a', tags: ['port'] }]);
  await expect(a.share({ kind: 'value', name: 'absent', to: 'shared' })).rejects.toThrow(/no private value "absent"/);
  await expect(a.share({ kind: 'goals', to: 'private/b' })).rejects.toMatchObject({ code: 'not_found' });
  await expect(viewer.share({ kind: 'goals', to: 'shared' })).rejects.toMatchObject({ code: 'forbidden' });
});

test('an HTTP caller keeps the same private state that its replica sees', async () => {
  const { world, viewer } = await workspaceWith('viewer');
  const call = callAs(world, 'viewer');
  await call('conversation.append', { messages: [{ role: 'user', content: 'Hi' }, calling('a'), result('a')] });
  const { goal } = await call('goal.add', { text: 'Win', steps: ['Try'] });
  await call('goal.setStatus', { id: goal.steps[0]?.id ?? '', status: 'done' });
  await call('observation.add', { content: 'Calm', source: 'window' });
  await viewer.refresh();

  expect((await call('conversation.get', { last: 1 })).messages).toEqual([calling('a'), result('a')]);
  expect(viewer.conversation().get()).toHaveLength(3);
  expect(viewer.goals.get()).toMatchObject([{ text: 'Win', steps: [{ status: 'done' }] }]);
  expect((await call('observation.list', {})).observations).toEqual(viewer.observations.get());
  expect(viewer.observations.get()).toMatchObject([{ content: 'Calm', source: 'window', time: expect.any(Number) }]);
  await call('context.reset', {});
  expect((await call('goal.list', {})).goals).toEqual([]);
});

test('an HTTP caller takes its messages into a thread once, and replaces the thread whole or not at all', async () => {
  const { world, writer, viewer } = await workspaceWith('writer', 'viewer');
  const call = callAs(world, 'viewer');
  const thread = async () => (await call('conversation.get', {})).messages;
  await writer.send({ to: 'viewer', content: 'Check the tides' });
  await writer.send({ to: 'viewer', content: 'Another matter', thread: 'other' });

  await Promise.all([call('conversation.receive', {}), call('conversation.receive', {})]);
  const received = [{ role: 'user', content: expect.stringContaining('> Check the tides') }];
  expect(await thread()).toEqual(received);

  await expect(call('conversation.replace', { messages: [result('a')] })).rejects.toThrow(/No tool call "a"/);
  expect(await thread()).toEqual(received);
  await call('conversation.replace', { messages: [calling('a'), result('a')] });
  expect(await thread()).toEqual([calling('a'), result('a')]);
  await call('conversation.replace', { messages: [] });
  expect(await thread()).toEqual([]);

  await viewer.refresh();
  expect(viewer.inbox.get({ unread: true })).toMatchObject([{ content: 'Another matter' }]);
});
