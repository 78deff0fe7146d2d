import { expect, test } from 'vitest';
import { type World, workspaceWith } from '../../support/world.js';

const callOf = (name: string, input: object) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: input },
});

const send = (world: World, body: object, headers: Record<string, string>) =>
  fetch(`${world.url}/mcp`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${world.tokens.agent}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      connection: 'close',
      ...headers,
    },
    body: JSON.stringify(body),
  });

async function use(world: World, name: string, input: object, headers: Record<string, string>) {
  const text = await (await send(world, callOf(name, input), headers)).text();
  return JSON.parse(/^(?:data: )?(\{.*)$/m.exec(text)?.[1] ?? '').result.structuredContent;
}

const ADD = { kind: 'counter', name: 'n', partition: 'private' };

test('a tool call that is repeated under its key takes effect once, even across a restart', async () => {
  const { world, agent, human } = await workspaceWith('agent', 'human');
  const { id } = await human.send({ to: 'agent', content: 'Ready?' });
  const calls = () =>
    Promise.all([
      use(world, 'add', ADD, { 'idempotency-key': 'a' }),
      use(world, 'message', { to: ['human'], text: 'Yes.', replyTo: id }, { 'idempotency-key': 'b'.repeat(255) }),
    ]);
  const first = await calls();
  expect(first).toMatchObject([{ total: 1 }, { marked: 1 }]);
  await world.restart();

  expect(await calls()).toEqual(first);
  const other = await use(world, 'append', { name: 't', text: 'x' }, { 'idempotency-key': 'a' });
  expect(other.error).toMatchObject({ code: 'id_reused', recovery: expect.stringContaining('Nothing changed') });
  await Promise.all([agent.refresh(), human.refresh()]);
  expect([agent.private.counter('n').get(), human.inbox.get().length]).toEqual([1, 1]);
});

test('a claim in the header fences writes, but not the answer to one that has landed', async () => {
  const { world, agent } = await workspaceWith('agent');
  const claim = await agent.claim('work');
  const fenced = { 'coslate-claim': `${claim?.fence}` };
  const first = await use(world, 'add', ADD, { ...fenced, 'idempotency-key': 'a' });
  await claim?.release();

  expect(await use(world, 'add', ADD, { ...fenced, 'idempotency-key': 'a' })).toEqual(first);
  expect((await use(world, 'add', ADD, fenced)).error?.code).toBe('claim_lost');
  expect((await use(world, 'remember', { text: 'Late.' }, fenced)).error?.code).toBe('claim_lost');
  expect((await use(world, 'read', ADD, fenced)).items).toEqual([{ total: 1 }]);
});

test('a reading in the header refuses a write once another member has changed it', async () => {
  const { world, human } = await workspaceWith('agent', 'human');
  const read = { 'coslate-if-unchanged': `${human.revision};shared%3Aprice` };
  expect((await use(world, 'add', ADD, read)).total).toBe(1);
  human.shared.value('price').set(2);
  await human.saved();

  expect((await use(world, 'add', ADD, read)).error?.code).toBe('changed');
});

test('a bad header is refused, and so is one key for several calls', async () => {
  const { world } = await workspaceWith('agent');
  const call = callOf('add', ADD);
  const refused = [
    await send(world, call, { 'coslate-claim': 'mine' }),
    await send(world, call, { 'idempotency-key': 'k'.repeat(256) }),
    await send(world, [call, { ...call, id: 2 }], { 'idempotency-key': 'k' }),
  ];
  for (const response of refused) expect(await response.json()).toMatchObject({ code: 'invalid_input' });
  expect((await use(world, 'read', ADD, {})).items).toEqual([{ total: 0 }]);
});
