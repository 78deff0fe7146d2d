import {
  AgentTool,
  BaseAgent,
  type BaseSessionService,
  createEvent,
  InMemorySessionService,
  type InvocationContext,
  LlmAgent,
  LOAD_MEMORY,
  LoopAgent,
  type NodeContext,
  ParallelAgent,
  SequentialAgent,
  Workflow,
} from '@google/adk';
import { describe, expect, test } from 'vitest';
import { CoslateMemoryService, userWorkspace } from '../../../client/adapters/adk/index.js';
import { ANN, adkWorld, agentWith, meeting, run, ScriptedModel } from '../../support/adk.js';

type Meet = () => Promise<void>;
type Access = { get<T>(key: string, fallback: T): T | undefined; set(key: string, value: unknown): void };

const COUNTERS = ['count', 'user:count', 'app:count'];

/** Reads a list, a dict and a number, waits until the other writer has too, and adds to each. */
async function addTo(state: Access, name: string, meet: Meet, prefix = '') {
  const items = state.get<string[]>(`${prefix}items`, []) ?? [];
  const seen = state.get(`${prefix}seen`, {});
  const count = state.get(`${prefix}count`, 0) ?? 0;
  await meet();
  state.set(`${prefix}items`, [...items, name]);
  state.set(`${prefix}seen`, { ...seen, [name]: true });
  state.set(`${prefix}count`, count + 1);
}

/** Reads the session's state itself, and puts whole values into its event. */
class PlainAgent extends BaseAgent {
  meet: Meet = async () => {};
  async *runAsyncImpl({ session, invocationId, branch }: InvocationContext) {
    const stateDelta: Record<string, unknown> = {};
    const state = {
      get: <T>(key: string, fallback: T) => (session.state[key] ?? fallback) as T,
      set: (key: string, value: unknown) => Object.assign(stateDelta, { [key]: value }),
    };
    await addTo(state, this.name, this.meet);
    yield createEvent({ author: this.name, invocationId, branch, actions: { stateDelta } });
  }
  async *runLiveImpl() {}
}

const adder = (name: string, meet: Meet, prefix = '') => agentWith(name, (state) => addTo(state, name, meet, prefix));
const parallel = (subAgents: BaseAgent[]) => new ParallelAgent({ name: 'both', subAgents });

async function twoSessions(
  one: BaseSessionService,
  two: BaseSessionService,
  meet: Meet,
  prefix: string,
  other: typeof ANN,
) {
  await two.createSession(other);
  await Promise.all([run(one, adder('a', meet, prefix)), run(two, adder('b', meet, prefix), other)]);
}

const SCENARIOS: [
  string,
  string,
  (one: BaseSessionService, two: BaseSessionService, meet: Meet) => Promise<unknown>,
][] = [
  ['two runners', '', (one, two, meet) => Promise.all([run(one, adder('a', meet)), run(two, adder('b', meet))])],
  ['a ParallelAgent', '', (one, _, meet) => run(one, parallel([adder('a', meet), adder('b', meet)]))],
  [
    'a ParallelAgent of custom agents',
    '',
    (one, _, meet) => run(one, parallel(['a', 'b'].map((name) => Object.assign(new PlainAgent({ name }), { meet })))),
  ],
  [
    'the branches of a Workflow',
    '',
    (one, _, meet) => {
      const a = (context: NodeContext) => addTo(context.state, 'a', meet);
      const b = (context: NodeContext) => addTo(context.state, 'b', meet);
      return run(
        one,
        new Workflow({
          name: 'flow',
          edges: [
            ['START', a],
            ['START', b],
          ],
        }),
      );
    },
  ],
  [
    "a user's two sessions",
    'user:',
    (one, two, meet) => twoSessions(one, two, meet, 'user:', { ...ANN, sessionId: 'other' }),
  ],
  ['two users', 'app:', (one, two, meet) => twoSessions(one, two, meet, 'app:', { ...ANN, userId: 'bob' })],
];

describe.each(SCENARIOS)('%s each add to a list, a dict and a number', (_name, prefix, scenario) => {
  async function outcome(one: BaseSessionService, two: BaseSessionService) {
    await one.createSession(ANN);
    await scenario(one, two, meeting(2));
    const state = (await two.getSession(ANN))?.state ?? {};
    const items = (state[`${prefix}items`] as string[]).toSorted();
    return { items, seen: Object.keys(state[`${prefix}seen`] as object).sort(), count: state[`${prefix}count`] };
  }

  test("ADK's own service loses one update", async () => {
    const service = new InMemorySessionService();
    expect(await outcome(service, service)).toEqual({
      items: [expect.any(String)],
      seen: [expect.any(String)],
      count: 1,
    });
  });

  test('Coslate keeps both', async () => {
    const { service, another, conflicts } = await adkWorld({ counters: COUNTERS });
    expect(await outcome(service, another())).toEqual({ items: ['a', 'b'], seen: ['a', 'b'], count: 2 });
    expect(conflicts).toEqual([]);
  });
});

test.each(['tools', 'custom agents'])(
  'three runners loop over parallel %s, and each addition counts once',
  async (kind) => {
    const { service, another, stateOf, conflicts } = await adkWorld({ counters: COUNTERS, lists: ['items'] });
    await service.createSession(ANN);
    const agent = (name: string) => (kind === 'tools' ? adder(name, async () => {}) : new PlainAgent({ name }));
    const team = () =>
      new LoopAgent({ name: 'loop', maxIterations: 3, subAgents: [parallel(['a', 'b', 'c'].map(agent))] });
    await Promise.all([1, 2, 3].map(() => run(another(), team())));
    const { items, count } = await stateOf();
    expect({ count, items: (items as string[]).toSorted().join('') }).toEqual({
      count: 27,
      items: 'a'.repeat(9) + 'b'.repeat(9) + 'c'.repeat(9),
    });
    expect(conflicts).toEqual([]);
  },
);

test('20 tool calls of one turn each set a key, add 1 and push an item, in one commit with their event', async () => {
  const { world, service, stateOf } = await adkWorld();
  await service.createSession(ANN);
  const workspace = world.admin.workspace(userWorkspace(ANN.appName, ANN.userId));
  const before = (await workspace.call('workspace.head', {})).revision;
  const tools = Array.from({ length: 20 }, (_, index) => (state: Access) => {
    state.set(`key${index}`, index);
    state.set('count', (state.get('count', 0) ?? 0) + 1);
    const items = state.get<number[]>('items', []) ?? [];
    items.push(index);
    state.set('items', items);
  });
  const events = await run(service, agentWith('a', ...tools));
  const { count, items, ...keys } = await stateOf();
  expect([count, items, Object.keys(keys).length]).toEqual([20, [...tools.keys()], 20]);
  expect((await workspace.call('workspace.head', {})).revision - before).toBe(events.length + 1);
});

test('a later agent sees what an earlier one wrote, and may replace it', async () => {
  const { service, stateOf, conflicts } = await adkWorld({ counters: COUNTERS });
  await service.createSession({ ...ANN, state: { tags: ['old'] } });
  const first = agentWith('first', async (state) => {
    await addTo(state, 'first', async () => {});
    state.set('temp:when', new Date(0));
    state.get<string[]>('tags')?.push('never set');
    return { at: new Date(0), cut: '😀'.slice(0, 1) };
  });
  const second = agentWith('second', (state) => {
    state.update({ items: [], count: 0, seen: undefined, saw: state.get('temp:when') instanceof Date });
  });
  second.outputKey = 'answer';
  await run(service, new SequentialAgent({ name: 'steps', subAgents: [first, second] }));
  expect(await stateOf()).toEqual({ items: [], count: 0, saw: true, answer: 'done', tags: ['old', 'never set'] });
  expect(JSON.stringify((await service.getSession(ANN))?.events)).not.toContain('temp:');
  expect(conflicts).toEqual([]);
});

test('what cannot be merged is recorded and reported, and the later write stands', async () => {
  const { service, another, stateOf, conflicts } = await adkWorld();
  await service.createSession({ ...ANN, state: { count: 0 } });
  const meet = meeting(2);
  const writer = (name: string) =>
    agentWith(name, async (state) => {
      await meet();
      state.update({ profile: { name }, count: 1 });
    });
  await Promise.all([run(service, writer('a')), run(another(), writer('b'))]);
  const { name } = (await stateOf()).profile as { name: string };
  expect(conflicts).toMatchObject([
    { key: 'profile', path: ['name'], overwritten: name === 'a' ? 'b' : 'a', session: 'visit' },
    { key: 'count', reason: expect.stringContaining('"counters"') },
  ]);
  expect(await another().conflicts(ANN)).toEqual(conflicts);
});

test("an agent used as a tool changes its caller's state once", async () => {
  const { service, stateOf } = await adkWorld({ counters: COUNTERS });
  await service.createSession({ ...ANN, state: { count: 5, items: ['old'] } });
  const tools = [new AgentTool({ agent: adder('inner', async () => {}) })];
  const model = new ScriptedModel([{ name: 'inner', args: { request: 'add' } }]);
  await run(service, new LlmAgent({ name: 'outer', tools, model }));
  expect(await stateOf()).toEqual({ count: 6, items: ['old', 'inner'], seen: { inner: true } });
});

test("a model recalls what its user said in an earlier session, and nothing of another user's", async () => {
  const { world, server, service } = await adkWorld();
  const memoryService = new CoslateMemoryService(server);
  for (const [userId, text] of [
    [ANN.userId, 'I drink oat milk'],
    ['bob', 'I drink goat milk'],
  ] as const) {
    const session = await service.createSession({ appName: 'shop', userId });
    const parts = [{ text }, { text: 'a private milk thought', thought: true }];
    await service.appendEvent({
      session,
      event: createEvent({ author: 'user', timestamp: 1000, content: { role: 'user', parts } }),
    });
    await memoryService.addSessionToMemory(session);
    await memoryService.addSessionToMemory(session);
  }
  expect((await memoryService.searchMemory({ ...ANN, query: 'milk' })).memories).toEqual([
    {
      author: 'user',
      timestamp: '1970-01-01T00:00:01.000Z',
      content: { role: 'user', parts: [{ text: 'I drink oat milk' }] },
    },
  ]);
  expect(await memoryService.searchMemory({ ...ANN, userId: 'nobody', query: 'milk' })).toEqual({ memories: [] });

  await world.admin.workspace(userWorkspace('shop', ANN.userId)).call('memory.remember', { text: 'No milk after six' });
  await service.createSession(ANN);
  const model = new ScriptedModel([{ name: 'load_memory', args: { query: 'milk' } }]);
  await run(service, new LlmAgent({ name: 'a', model, tools: [LOAD_MEMORY] }), ANN, { memoryService });
  const prompt = JSON.stringify(model.requests[1]?.contents);
  expect(['I drink oat', 'after six', 'goat'].map((text) => prompt.includes(text))).toEqual([true, true, false]);
});
