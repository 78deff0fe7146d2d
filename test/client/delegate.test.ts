import { afterEach, expect, test, vi } from 'vitest';
import { workspaceWith } from '../support/world.js';

afterEach(() => vi.restoreAllMocks());

test("a part's methods can be spied on, on one replica or on all, and each reaches its own replica", async () => {
  const { a, b } = await workspaceWith('a', 'b');
  const onAll = vi.spyOn(Object.getPrototypeOf(a), 'conversation');
  const onOne = vi.spyOn(a, 'checkpoint');

  a.conversation('plans').append({ role: 'user', content: 'Hello.' });
  b.conversation();
  await a.checkpoint('first');
  await b.checkpoint('second');

  expect(onAll.mock.contexts).toEqual([a, b]);
  expect(onOne.mock.calls).toEqual([['first']]);
  expect([a.threads, b.threads]).toEqual([['plans'], []]);
  expect((await a.checkpoints()).map(({ author }) => author)).toEqual(['a', 'b']);
});

test('methods are not listed among the fields, and the fields work when they are taken out', async () => {
  const { a, world } = await workspaceWith('a');

  for (const whole of [a, world.workspace]) {
    const listed: string[] = [];
    for (const key in whole) listed.push(key);
    expect(listed).not.toContain('checkpoint');
    const { call, members } = whole;
    expect((await call('member.list', {})).members).toEqual(await members.list());
  }
});
