import { expect, test, vi } from 'vitest';
import type { ChatMessage, Replica } from '../../../../client/index.js';
import { callAs } from '../../../support/http-caller.js';
import { settle, workspaceWith } from '../../../support/world.js';

const turn = (n: number): ChatMessage => ({ role: n % 2 ? 'assistant' : 'user', content: `turn${n}` });
const turns = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => turn(from + n));
const shown = async (me: Replica) => JSON.stringify((await me.context()).messages).match(/turn\d+|summary\d/g);

test('a summary stands for the older turns in prompts, and the next one goes on from it', async () => {
  const { bot, world } = await workspaceWith('bot');
  const chat = bot.conversation();
  chat.append({ role: 'system', content: 'Be brief.' }, ...turns(0, 7));
  const summarise = vi.fn(async (_: ChatMessage[]) => `summary${summarise.mock.calls.length}`);

  expect(await chat.compact(summarise)).toBe(3);
  expect(await shown(bot)).toEqual(['summary1', 'turn3', 'turn4', 'turn5', 'turn6']);
  expect(await chat.compact(summarise)).toBe(0);
  expect(await chat.compact(summarise, { keep: 1 })).toBe(3);
  expect(summarise.mock.calls).toEqual([
    [turns(0, 3)],
    [[{ role: 'user', content: expect.stringContaining('> summary1') }, ...turns(3, 6)]],
  ]);

  await bot.saved();
  const again = await world.join('bot');
  expect(await shown(again)).toEqual(['summary2', 'turn6']);
  expect((await again.context()).messages[0]?.content).toMatch(/Be brief.$/);
  expect(again.conversation().get().slice(1)).toEqual(turns(0, 7));
  expect((await again.search('turn1'))[0]?.text).toBe('turn1');
  again.conversation().clear();
  expect([await shown(again), again.threads]).toEqual([null, []]);
});

test('turns that are appended meanwhile stay, even where they land among the summarised ones', async () => {
  const { bot, world } = await workspaceWith('bot');
  const away = await Promise.all([1, 2, 3, 4].map(() => world.joinThroughRelay('bot')));
  for (const [nth, { replica, offline }] of away.entries()) {
    await offline();
    replica.conversation().append(turn(100 + nth));
  }
  bot.conversation().append(...turns(0, 6));

  await bot.conversation().compact(
    async () => {
      bot.conversation().append(turn(6));
      for (const { online } of away) await online();
      await settle(...away.map(({ replica }) => replica), bot);
      return 'summary1';
    },
    { keep: 0 },
  );
  await settle(bot, ...away.map(({ replica }) => replica));
  for (const me of [bot, ...away.map(({ replica }) => replica)])
    expect((await shown(me))?.sort()).toEqual(['summary1', 'turn100', 'turn101', 'turn102', 'turn103', 'turn6']);
});

test('a summariser that throws, gives nothing or comes too late changes nothing', async () => {
  const { bot } = await workspaceWith('bot');
  const chat = bot.conversation();
  chat.append(...turns(0, 9));
  const before = await shown(bot);
  await expect(chat.compact(() => Promise.reject(new Error('The model is down')))).rejects.toThrow('is down');
  for (const nothing of [undefined, null, '', ' \n', {}])
    await expect(chat.compact(() => nothing as never)).rejects.toThrow(/must give the summary/);
  await expect(chat.compact(() => 'summary1', { keep: -1 })).rejects.toMatchObject({ code: 'invalid_input' });
  expect(await shown(bot)).toEqual(before);

  const late = chat.compact(async () => `summary${await chat.compact(() => 'summary1', { keep: 8 })}0`);
  await expect(late).rejects.toMatchObject({ code: 'changed' });
  expect(await shown(bot)).toEqual(['summary1', ...(before?.slice(1) ?? [])]);
});

test('the request that a run of calls serves, and a call that still waits, are not summarised', async () => {
  const { bot } = await workspaceWith('bot');
  const chat = bot.conversation();
  chat.append(turn(0), { type: 'function_call', call_id: 'slow', name: 'look', arguments: '{}' });
  for (let n = 1; n < 8; n++) chat.recordTool({ name: 'look', input: {}, result: `turn${n}` });
  expect(await chat.compact(() => 'summary1', { keep: 1 })).toBe(6);
  chat.append({ type: 'function_call_output', call_id: 'slow', output: 'turn99' });
  expect(await shown(bot)).toEqual(['summary1', 'turn0', 'turn99', 'turn7']);
});

test.each(['since', 'ifUnchanged'])(
  'replace keeps what another replica appended after the reading in %s',
  async (way) => {
    const { bot, world } = await workspaceWith('bot');
    const call = callAs(world, 'bot');
    const replaceAfter = async (meanwhile: object) => {
      await bot.saved();
      const { revision } = await call('conversation.get', {});
      bot.conversation().append(meanwhile);
      await bot.saved();
      const messages = [turn(50)];
      if (way === 'since') await call('conversation.replace', { messages, since: revision });
      else await bot.call('conversation.replace', { messages }, { ifUnchanged: revision });
    };
    bot.conversation().append(...turns(0, 3));
    await replaceAfter(turn(0));
    expect((await call('conversation.get', {})).messages).toEqual([turn(50), turn(0)]);

    bot.conversation().append({ type: 'function_call', call_id: 'c', name: 'look', arguments: '{}' });
    await expect(replaceAfter({ type: 'function_call_output', call_id: 'c', output: '7' })).rejects.toMatchObject({
      code: 'changed',
    });
    expect((await call('conversation.get', {})).messages).toHaveLength(4);
  },
);

test('a plain replace on a replica removes its own unsaved turns, and keeps one that it had not received', async () => {
  const { bot, world } = await workspaceWith('bot');
  const { replica, offline, online } = await world.joinThroughRelay('bot');
  bot.conversation().append(...turns(0, 2));
  await settle(bot, replica);
  await offline();
  bot.conversation().append(turn(0));
  await bot.saved();
  replica.conversation().append(turn(3));
  const replace = () => replica.call('conversation.replace', { messages: [turn(50)] }, { id: 'once' });
  const first = replace();
  await online();
  expect(await first).toEqual(await replace());
  expect(replica.conversation().get()).toEqual([turn(50), turn(0)]);
});

test.each(['get()', 'conversation.get'])('a plain replace keeps a turn that arrived after %s', async (way) => {
  const { bot, world } = await workspaceWith('bot');
  const twin = await world.join('bot');
  const chat = bot.conversation();
  chat.subscribe(() => {});
  chat.append(...turns(0, 2));
  if (way === 'get()') chat.get();
  else await bot.call('conversation.get', {});
  twin.conversation().append(turn(100));
  await settle(twin, bot);
  chat.append(turn(2));
  await bot.call('conversation.append', { messages: [turn(3)] });
  await bot.call('conversation.replace', { messages: [turn(50)] });
  expect(await shown(bot)).toEqual(['turn50', 'turn100']);
  await bot.call('conversation.replace', { messages: [] });
  expect(chat.get()).toEqual([]);
});

test('two replicas that compact at once agree on one summary, and lose no turn', async () => {
  const { bot, world } = await workspaceWith('bot');
  const { replica, offline, online } = await world.joinThroughRelay('bot');
  bot.conversation().append(...turns(0, 5));
  await settle(bot, replica);
  await offline();
  await bot.conversation().compact(() => 'summary2', { keep: 3 });
  await replica.conversation().compact(() => 'summary4', { keep: 1 });
  await online();
  await settle(replica, bot, replica);
  expect([
    ['summary2', 'turn2', 'turn3', 'turn4'],
    ['summary4', 'turn4'],
  ]).toContainEqual(await shown(bot));
  expect(await shown(replica)).toEqual(await shown(bot));
});

test('a restore takes a summary away and brings it back, and a purge keeps it', async () => {
  const { bot } = await workspaceWith('bot');
  const partition = bot.private;
  bot.conversation().append(...turns(0, 3));
  const whole = await bot.saved();
  await bot.conversation().compact(() => 'summary1', { keep: 1 });
  const compacted = await bot.saved();

  await bot.restore(whole, { partition });
  expect(await shown(bot)).toEqual(['turn0', 'turn1', 'turn2']);
  await bot.restore(compacted, { partition });
  expect(await shown(bot)).toEqual(['summary1', 'turn2']);
  await bot.purge(partition);
  await bot.refresh();
  expect(await shown(bot)).toEqual(['summary1', 'turn2']);
  expect((await bot.search('turn0'))[0]?.text).toBe('turn0');
});
