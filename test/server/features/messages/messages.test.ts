import { expect, test } from 'vitest';
import type { Message } from '../../../../client/index.js';
import { callAs } from '../../../support/http-caller.js';
import { settle, startWorld, WORKSPACE, workspaceWith } from '../../../support/world.js';

const contents = (messages: readonly Message[]) => messages.map(({ content }) => content);

test('a task for the analyst reaches only the analyst, stamped with its sender', async () => {
  const { world, lead, analyst } = await workspaceWith('lead', 'analyst', 'engineer');
  const { replica: engineer, relay } = await world.joinThroughRelay('engineer');
  const waiting = analyst.inbox.next();

  const { id } = await lead.send({ to: 'analyst', content: 'Check the tide tables' });

  expect(await waiting).toMatchObject({ id, from: 'lead', to: ['analyst'], content: 'Check the tide tables' });
  await settle(lead, analyst, engineer);
  expect(analyst.inbox.get({ unread: true })).toEqual([]);
  expect(engineer.inbox.get()).toEqual([]);
  expect(relay.heard()).not.toContain('tide tables');
  expect(lead.inbox.get()).toEqual([]);
  expect(contents(lead.inbox.get({ sent: true }))).toEqual(['Check the tide tables']);
});

test('a message sent three times with one id, across a restart, reaches an offline member once', async () => {
  const world = await startWorld();
  await world.create(['viewer', 'analyst']);
  const viewer = await world.join('viewer');
  const send = () => viewer.send({ to: ['analyst', 'analyst'], content: { ask: 1 } }, { id: 'once' });
  const answers = [await send(), await send()];
  await world.restart();
  answers.push(await send());

  expect(new Set(answers.map(({ id }) => id)).size).toBe(1);
  expect(contents((await world.join('analyst')).inbox.get({ unread: true }))).toEqual([{ ask: 1 }]);
});

test('team and everyone messages wait for later readers, whose read marks are their own', async () => {
  const { world, owner, viewer, outsider } = await workspaceWith('owner', 'viewer', 'outsider');
  await world.workspace.call('team.add', { team: 'editors', members: ['owner', 'viewer'] });
  await viewer.send({ team: 'editors', content: 'for the team' });
  await viewer.send({ everyone: true, content: 'for all' });
  await settle(owner, outsider);
  expect(owner.inbox.markRead()).toBe(2);
  await settle(owner, outsider);
  expect(outsider.inbox.get()).toMatchObject([{ content: 'for all', everyone: true, read: false }]);

  const late = outsider.inbox.next({ from: 'viewer' }).then(() => outsider.inbox.next());
  await world.workspace.call('team.add', { team: 'editors', members: ['outsider'] });
  expect(await late).toMatchObject({ content: 'for the team', team: 'editors', from: 'viewer' });
});

test('a team-mate cannot write a message in the name of another, nor hide one behind its id', async () => {
  const { world, lead, mate, reader } = await workspaceWith('lead', 'mate', 'reader');
  await world.workspace.call('team.add', { team: 't', members: ['lead', 'mate', 'reader'] });
  const { id, revision } = await lead.send({ team: 't', content: 'real' });
  await settle(mate);
  const forged = { id, from: 'lead', thread: 'main', content: 'forged', time: 0, revision };
  mate
    .team('t')
    .doc.getArray('list:context/messages')
    .insert(0, [JSON.stringify(forged), 7, '{}']);
  await settle(mate, reader);

  expect(reader.inbox.get().map(({ from, content }) => [from, content])).toEqual([
    ['lead', 'real'],
    ['mate', 'forged'],
  ]);
});

test('threads keep questions apart, and parallel waits each get their own answer', async () => {
  const { lead, analyst } = await workspaceWith('lead', 'analyst');
  const served = (async () => {
    for await (const message of analyst.inbox) await analyst.reply(message, `${message.content}!`);
  })();
  const ask = async (thread: string) => {
    const { id } = await lead.send({ to: 'analyst', thread, content: thread });
    return (await lead.inbox.next({ replyTo: id })).content;
  };

  expect(await Promise.all([ask('tides'), ask('boats')])).toEqual(['tides!', 'boats!']);
  expect(contents(lead.inbox.get({ thread: 'boats', sent: true }))).toEqual(['boats', 'boats!']);
  await analyst.close();
  await served;
});

test('a message with a bad audience or content is refused whole', async () => {
  const { world, lead, analyst } = await workspaceWith('lead', 'analyst');
  await world.workspace.call('team.add', { team: 'secret', members: ['analyst'] });
  const refusal = (message: object) => lead.send(message as never).catch((error) => `${error.code}: ${error.message}`);

  expect(await refusal({ to: ['analyst', 'nobody'], content: 'x' })).toMatch(/not_found.*nobody/);
  expect(await refusal({ content: 'x' })).toMatch(/exactly one of "to", "team" and "everyone"/);
  expect(await refusal({ to: 'analyst', everyone: true, content: 'x' })).toMatch(/exactly one/);
  expect(await refusal({ to: 'analyst' })).toMatch(/invalid_input.*content/);
  expect(await refusal({ to: 'analyst', content: { at: new Date() } })).toMatch(/message.content.at/);
  expect(await refusal({ team: 'secret', content: 'x' })).toBe(
    String(await refusal({ team: 'absent', content: 'x' })).replace('absent', 'secret'),
  );
  await settle(analyst);
  expect(analyst.inbox.get()).toEqual([]);
  expect(() => analyst.inbox.markRead('lead:1')).toThrow(/no message "lead:1"/);
  await expect(analyst.inbox.next({ signal: AbortSignal.timeout(1) })).rejects.toMatchObject({ code: 'aborted' });
});

test('an HTTP caller pages through its inbox and marks it', async () => {
  const { world, lead } = await workspaceWith('lead', 'analyst');
  const analyst = callAs(world, 'analyst');
  for (const content of [1, 2, 3]) await lead.send({ to: 'analyst', content });

  const first = await analyst('inbox.list', { limit: 2 });
  const rest = await analyst('inbox.list', { after: first.messages[1]?.revision });
  expect([contents(first.messages), first.more, contents(rest.messages), rest.more]).toEqual([
    [1, 2],
    true,
    [3],
    false,
  ]);
  expect(await analyst('inbox.markRead', { ids: first.messages.map(({ id }) => id) })).toMatchObject({ marked: 2 });
  expect(contents((await analyst('inbox.list', { unread: true })).messages)).toEqual([3]);
  await expect(world.admin.workspace(WORKSPACE).call('inbox.list', {})).rejects.toThrow(/no context of its own/);
});

test('usage adds up per member and per workspace, and a name added again starts from nothing', async () => {
  const { world, a, viewer } = await workspaceWith('a', 'viewer');
  await Promise.all(Array.from({ length: 10 }, () => a.usage.record({ inputTokens: 100, cost: 0.1 })));
  await viewer.usage.record({ outputTokens: 5, errors: 1 });
  await expect(a.usage.record({ cost: -1 })).rejects.toThrow(/cost is not valid/);
  const total = { inputTokens: 1000, outputTokens: 5, cost: 1, errors: 1 };
  expect(viewer.usage.get()).toMatchObject({ total, members: { a: { cost: 1 }, viewer: { errors: 1 } } });

  await world.workspace.call('member.remove', { name: 'a' });
  const report = await callAs(world, 'viewer')('usage.get', {});
  expect([report.total, Object.keys(report.members)]).toEqual([total, ['@removed', 'viewer']]);
});
