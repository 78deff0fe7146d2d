import {
  Agent,
  type AgentInputItem,
  MemorySession,
  OpenAIResponsesModel,
  RunState,
  run,
  type Session,
  setTracingDisabled,
  tool,
} from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { CoslateSession, coslateTools, freshContext } from '../../../client/adapters/openai-agents/index.js';
import { hashOf } from '../../support/files.js';
import { WORKSPACE, type World, workspaceWith } from '../../support/world.js';

// Traces would go to OpenAI.
setTracingDisabled(true);

const said = (content: string): AgentInputItem => ({ type: 'message', role: 'user', content });
const call = (name: string, callId: string, input = {}) => functionCall(name, input, { callId });
const overHttp = ({ url, tokens }: World, name: string) => ({ url, workspace: WORKSPACE, token: tokens[name] ?? '' });
const scripted = (...steps: ReturnType<typeof call>[][]) =>
  new ScriptedModel([...steps, ...Array.from({ length: 5 }, () => [assistantMessage('Noted.')])]);
const inputsOf = (model: ScriptedModel) => model.calls.map(({ request }) => request.input as AgentInputItem[]);
const tide = (needsApproval = false) =>
  tool({ name: 'tide', description: 'Looks.', parameters: z.object({}), needsApproval, execute: () => 'High.' });

type Options = { session: Session; callModelInputFilter?: ReturnType<typeof freshContext> };

const STORIES: Record<string, (options: Options) => Promise<unknown>> = {
  async 'two runs with tools'(options) {
    const agent = new Agent({
      name: 'Pilot',
      model: scripted([call('tide', 'c1'), call('tide', 'c2')]),
      tools: [tide()],
    });
    for (const input of ['How is the tide?', 'Thanks.']) await run(agent, input, options);
  },
  async 'a streamed run'(options) {
    const agent = new Agent({ name: 'Pilot', model: scripted([call('tide', 'c1')]), tools: [tide()] });
    await (await run(agent, 'How is the tide?', { ...options, stream: true })).completed;
  },
  async 'a run that is saved as text to wait for an approval'(options) {
    const agent = new Agent({ name: 'Pilot', model: scripted([call('tide', 'c1')]), tools: [tide(true)] });
    const state = await RunState.fromString(agent, (await run(agent, 'Look.', options)).state.toString());
    for (const asked of state.getInterruptions()) state.approve(asked);
    expect((await run(agent, state, options)).finalOutput).toBe('Noted.');
  },
  async 'a run whose output a guardrail blocks'(options) {
    const outputGuardrails = [{ name: 'no', execute: async () => ({ tripwireTriggered: true, outputInfo: null }) }];
    const agent = new Agent({
      name: 'Pilot',
      model: scripted([call('tide', 'c1')]),
      tools: [tide()],
      outputGuardrails,
    });
    await expect(run(agent, 'Look.', options)).rejects.toThrow(/guardrail/i);
  },
};

test("runs leave the history that the SDK's own session has, with or without fresh context", async () => {
  const { world, writer, critic } = await workspaceWith('writer', 'critic');
  for (const [sessionId, story] of Object.entries(STORIES)) {
    const stock = new MemorySession();
    await story({ session: stock });
    const [plain, fresh] = [new CoslateSession(writer, { sessionId }), new CoslateSession(writer, `${sessionId}!`)];
    await story({ session: plain });
    await story({ session: fresh, callModelInputFilter: freshContext(writer) });

    const history = await stock.getItems();
    expect(history.length, sessionId).toBeGreaterThan(2);
    expect(await new CoslateSession(overHttp(world, 'writer'), { sessionId }).getItems(), sessionId).toEqual(history);
    expect(await fresh.getItems(), sessionId).toEqual(history);
    expect(await new CoslateSession(critic, { sessionId }).getItems()).toEqual([]);
  }
});

test('any item comes back as it was added, and transactions take effect once or not at all', async () => {
  const items = [
    { type: 'function_call_result', callId: 'orphan', name: 'tide', output: 'No call.' },
    call('tide', 'c1'),
    said('Half \ud83c, and a whole 🌊\r\n\0'),
    { type: 'function_call_result', callId: 'c1', output: { type: 'image', image: { data: Uint8Array.of(0, 255) } } },
    { type: 'unknown', providerData: JSON.parse('{"__proto__":1,"none":null}'), id: undefined },
    { role: 'user', content: 'Mine.', coslateFile: 'mine' },
    said('A user wrote this. (Context 0123abcd)'),
    said('x'.repeat(100_000)),
  ] as AgentInputItem[];
  async function story(session: MemorySession | CoslateSession) {
    await session.addItems([]);
    await session.addItems(items);
    Object.assign((await session.getItems())[0] ?? {}, { output: 'Only a copy.' });
    const seen: unknown[] = await Promise.all([undefined, 0, -1, 3, 99].map((limit) => session.getItems(limit)));
    const transaction = {
      type: 'replace_suffix' as const,
      expectedSuffix: items.slice(-2),
      replacement: [said('New.')],
    };
    for (const _ of [1, 2]) await session.applyHistoryTransaction({ operationId: 'one', transaction });
    await expect(session.applyHistoryTransaction({ operationId: 'two', transaction })).rejects.toThrow(/no longer/);
    for (const _ of [1, 2, 3]) seen.push(await session.popItem());
    seen.push(await session.getItems());
    await session.clearSession();
    return [...seen, await session.getItems(), await session.popItem()];
  }

  const { writer } = await workspaceWith('writer');
  expect(await story(new CoslateSession(writer))).toEqual(await story(new MemorySession()));
});

test('a photo larger than a request does not fail a run, and lasts as long as its item', async () => {
  const { world, writer } = await workspaceWith('writer');
  const image = `data:image/png;base64,${'A'.repeat(20_000_000)}`;
  const content = [{ type: 'input_text', text: 'Whose boat?' } as const, { type: 'input_image', image } as const];
  const [model, session] = [scripted(), new CoslateSession(writer)];
  const agent = new Agent({ name: 'Pilot', model });

  await run(agent, [{ role: 'user', content }], { session });
  await world.workspace.call('history.prune', { before: await writer.refresh() });
  await world.workspace.call('partition.purge', { partition: 'private/writer' });
  await run(agent, 'Again.', { session });

  expect(inputsOf(model)[1]?.[0]).toMatchObject({ content });
  expect((await writer.context()).messages.flatMap((message) => Object.keys(message))).not.toContain('coslateFile');
  expect(writer.conversation().get()[0]).toMatchObject({ role: 'user', content: 'Whose boat?\n(input_image)' });
  expect((await writer.call('search', { query: 'boat' })).results[0]).toMatchObject({ kind: 'turn', position: 0 });
});

test('a large item is in a snapshot, and a purge erases it once the session is cleared', async () => {
  const { world, writer } = await workspaceWith('writer');
  const [session, long] = [new CoslateSession(writer), said('x'.repeat(100_000))];
  await session.addItems([long]);

  await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'copy' });
  await session.clearSession();
  await world.workspace.call('partition.purge', { partition: 'private/writer' });

  const file = { partition: 'private/writer', hash: hashOf(Buffer.from(JSON.stringify(long))) };
  await expect(world.admin.workspace('copy').call('document.download', file)).resolves.toMatchObject({
    hash: file.hash,
  });
  await expect(world.workspace.call('document.download', file)).rejects.toMatchObject({ code: 'not_found' });
  const dangling = writer.call('conversation.record', { items: [{ coslateFile: file.hash }] });
  await expect(dangling).rejects.toMatchObject({ code: 'not_found' });
});

test("the member's search finds a tool's result, in each of the SDK's forms", async () => {
  const { writer, critic } = await workspaceWith('writer', 'critic');
  const outputs = ['ebb', { type: 'text', text: 'ebb one' }, [{ type: 'input_text', text: 'ebb two' }]];
  const long = { type: 'text', text: `ebb ${'x'.repeat(70_000)}` };
  const items = [...outputs, long].map((output) => ({ type: 'function_call_result', callId: 'c1', output }));
  await new CoslateSession(writer).addItems(items as AgentInputItem[]);

  const { results } = await writer.call('search', { query: 'ebb' });
  expect(results.map(({ role, position }) => `${role} ${position}`).sort()).toEqual(
    [0, 1, 2, 3].map((at) => `tool ${at}`),
  );
  expect((await critic.call('search', { query: 'ebb' })).results).toEqual([]);
});

test('racing pops each get another item', async () => {
  const { world } = await workspaceWith('writer');
  const session = () => new CoslateSession(overHttp(world, 'writer'));
  const items = [...'012345'].map(said);
  await session().addItems(items);
  const popped = await Promise.all(Array.from({ length: 8 }, () => session().popItem()));
  expect(popped.filter(Boolean)).toHaveLength(6);
  expect(popped).toEqual(expect.arrayContaining(items));
});

test("each model call sees the present state once, as a user's message, whichever session keeps the history", async () => {
  const { writer } = await workspaceWith('writer');
  for (const session of [new CoslateSession(writer), new MemorySession()]) {
    writer.shared.value('wind').set('calm');
    const model = scripted([call('set', 'c1', { name: 'wind', value: '"gale"' })], [call('read', 'c2', { odd: 1 })]);
    const agent = new Agent({ name: 'Pilot', instructions: 'Sail.', model, tools: coslateTools(writer) });

    for (const input of ['Go.', 'Go on.'])
      await run(agent, input, { session, callModelInputFilter: freshContext(writer) });

    const contexts = inputsOf(model).map((input) =>
      input.filter((item) => /This is revision/.test(JSON.stringify(item))),
    );
    const showing = (word: string) => [
      expect.objectContaining({ role: 'user', content: expect.stringContaining(word) }),
    ];
    expect(contexts).toEqual(['calm', 'gale', 'gale', 'gale'].map(showing));
    expect(JSON.stringify(contexts)).not.toContain('Go.');
    expect(model.lastCall?.request.systemInstructions).toBe('Sail.');
    expect(inputsOf(model)[3]?.slice(-2)).toEqual([...showing('gale'), said('Go on.')]);
    expect(JSON.stringify(inputsOf(model)[2]?.at(-1))).toContain('invalid_input');
  }
});

test('what the SDK would send to OpenAI has the context and the tools', async () => {
  const { writer } = await workspaceWith('writer');
  const requests: { input: unknown[]; tools: unknown[] }[] = [];
  const create = async (request: (typeof requests)[number]) => {
    requests.push(request);
    throw new Error('Seen.');
  };
  const model = new OpenAIResponsesModel({ responses: { create } } as never, 'scripted');
  const agent = new Agent({ name: 'Pilot', model, tools: coslateTools(writer, { only: ['read'] }) });

  await expect(run(agent, 'Go.', { callModelInputFilter: freshContext(writer) })).rejects.toThrow('Seen.');

  expect(requests).toMatchObject([
    { input: [{ role: 'user' }, { content: 'Go.' }], tools: [{ name: 'read', strict: false }] },
  ]);
});

test.each(['by their tools', 'by name'])("a handoff shows no agent what is another member's: %s", async (way) => {
  const { writer: first, critic: second } = await workspaceWith('writer', 'critic');
  first.goals.add('WRITERS-GOAL');
  second.goals.add('CRITICS-GOAL');
  async function story(sessionId: string, callModelInputFilter?: Options['callModelInputFilter']) {
    const own = [call('remember', 'c1', { text: 'WRITERS-NOTE' }), call('get_context', 'c2')];
    const [earlier, later] = [scripted(own, [call('transfer_to_Critic', 'c3')]), scripted()];
    const critic = new Agent({ name: 'Critic', model: later, tools: way === 'by name' ? [] : coslateTools(second) });
    const writer = new Agent({ name: 'Writer', model: earlier, tools: coslateTools(first), handoffs: [critic] });
    const session = new CoslateSession(first, sessionId);
    for (const agent of [writer, critic]) await run(agent, 'Go.', { session, callModelInputFilter });
    const words = (seen: unknown) => [...new Set(JSON.stringify(seen).match(/[A-Z]+S-[A-Z]+/g))].sort().join();
    return [...inputsOf(earlier), ...inputsOf(later), await session.getItems()].map(words);
  }

  const both = 'WRITERS-GOAL,WRITERS-NOTE';
  expect(await story('stock')).toEqual(['', both, both, both, both]);
  const filter = freshContext(way === 'by name' ? { Writer: first, Critic: second } : first, { parts: ['goals'] });
  expect(await story('ours', filter)).toEqual(['WRITERS-GOAL', both, 'CRITICS-GOAL', 'CRITICS-GOAL', both]);
});

test('bad input, a revoked token and a server that is down give typed errors, and nothing is half stored', async () => {
  const { world } = await workspaceWith('writer', 'critic');
  const session = new CoslateSession(overHttp(world, 'writer'));
  for (const odd of [1n, Number.NaN, new Map(), () => {}]) {
    const items = [said('Fine.'), { ...said('Odd.'), providerData: { odd } }];
    await expect(session.addItems(items)).rejects.toMatchObject({ code: 'invalid_input' });
  }
  expect(await session.getItems()).toEqual([]);
  expect(() => new CoslateSession(overHttp(world, 'writer'), '')).toThrow(/thread/);

  const agent = new Agent({ name: 'Pilot', model: scripted() });
  await world.workspace.call('member.remove', { name: 'writer' });
  await expect(run(agent, 'Go.', { session })).rejects.toMatchObject({ code: 'unauthorized' });
  await world.stop();
  const callModelInputFilter = freshContext(overHttp(world, 'critic'));
  await expect(run(agent, 'Go.', { callModelInputFilter })).rejects.toMatchObject({ code: 'unavailable' });
});
