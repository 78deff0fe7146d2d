import { expect, test } from 'vitest';
import { callAs } from '../../../support/http-caller.js';
import { workspaceWith } from '../../../support/world.js';

const countTokens = (text: string) => Math.ceil(text.length / 4);
const missing = (omitted: readonly { count?: number | undefined }[]) =>
  omitted.reduce((sum, { count = 1 }) => sum + count, 0);

test('a prompt counts the tokens of no more entries when its list, map and observations are ten times as long', async () => {
  const { a } = await workspaceWith('a');
  const counted: number[] = [];
  let steps = 0;
  for (const length of [1100, 11_000]) {
    a.transact(() => {
      for (; steps < length; steps++) {
        a.shared.list('findings').push(`finding ${steps + 10_000}`);
        a.shared.map('seen').set(`key ${steps + 10_000}`, true);
        a.observations.add('calm');
      }
    });
    let texts = 0;
    const { text, omitted } = await a.context({ maxTokens: 500, countTokens: (text) => ++texts && countTokens(text) });
    counted.push(texts);
    expect(text).toContain(`findings[${length - 1}] = "finding ${length + 9999}"`);
    expect(omitted.filter(({ count }) => count)).toEqual([
      { part: 'state', name: 'shared:seen', reason: 'budget', count: length - 200 },
      { part: 'state', name: 'shared:findings', reason: 'budget', count: length - 200 },
      { part: 'observations', name: 'earlier', reason: 'budget', count: length - 200 },
    ]);
    const leftOut = missing(omitted.filter(({ part }) => part === 'state'));
    expect(leftOut).toBe(2 * length - (text.match(/^> (findings|seen)\[/gm)?.length ?? 0));
    expect(text).toContain(`left out for space: state ${leftOut}, observations `);
  }
  expect(counted[1]).toBeLessThan(1.1 * (counted[0] ?? 0));
});

test('a prompt with room for a long list shows all of it, and one asked for a far key finds it', async () => {
  const { a, world } = await workspaceWith('a');
  a.shared.list('l').push(...Array.from({ length: 4500 }, (_, index) => index));
  a.transact(() => {
    for (let key = 0; key < 1200; key++) a.shared.map('m').set(`k${key}`, key);
    for (const key of ['z', 'z/1', 'z0', 'z.']) a.shared.map('m').set(key, 0);
  });
  const all = await a.context({ maxTokens: 100_000, countTokens });
  expect(all.omitted).toEqual([]);
  expect(all.text).toContain('> l[0] = 0\n> l[1] = 1\n');

  await a.saved();
  const { reads, omitted } = await callAs(world, 'a')('context.build', { state: ['shared:m/z', 'shared:m/k999'] });
  expect(reads).toEqual(['shared:m/k999', 'shared:m/z', 'shared:m/z/1']);
  expect(omitted).toEqual([]);
});

test('a request stays in the prompt after more tool calls than a prompt tries', async () => {
  const { a } = await workspaceWith('a');
  a.transact(() => {
    a.conversation().append({ role: 'system', content: 'Be brief.' }, { role: 'user', content: 'Hello' });
    a.conversation().append({ role: 'user', content: 'Find the tide tables' });
    for (let step = 0; step < 1200; step++)
      a.conversation().recordTool({ name: 'search', input: step, result: 'none' });
  });
  const { messages, omitted } = await a.context({ maxTokens: 1000, countTokens });
  expect(messages[0]?.content).toContain('Be brief.');
  expect(messages[1]).toEqual({ role: 'user', content: expect.stringMatching(/\n\nFind the tide tables$/) });
  expect(omitted.slice(0, 2)).toEqual([
    { part: 'conversation', name: 'earlier', reason: 'budget', count: 1001 },
    { part: 'conversation', name: '1003', reason: 'budget' },
  ]);
  expect(missing(omitted)).toBe(1201 - messages.filter(({ role }) => role === 'tool').length);
});

test('a prompt counts as much text with 20,000 turns as with 2,000', async () => {
  const { a } = await workspaceWith('a');
  const counted: number[] = [];
  for (const length of [2000, 20_000]) {
    const thread = `${length}`;
    const turns = Array.from({ length }, (_, n) => ({
      role: n % 2 ? 'assistant' : 'user',
      content: `Turn ${n + 1e5}`,
    }));
    a.conversation(thread).append(...turns);
    let characters = 0;
    const counting = (text: string) => {
      characters += text.length;
      return countTokens(text);
    };
    expect((await a.context({ thread, maxTokens: 1000, countTokens: counting })).text).toContain(
      `Turn ${length + 99_999}`,
    );
    counted.push(characters);
  }
  expect(counted[1]).toBeLessThan(1.1 * (counted[0] ?? 0));
});
