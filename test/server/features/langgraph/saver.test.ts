import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { AIMessage, HumanMessage, RemoveMessage } from '@langchain/core/messages';
import { Annotation, DeltaChannel, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { emptyCheckpoint } from '@langchain/langgraph-checkpoint';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CoslateSaver } from '../../../../client/adapters/langgraph/index.js';
import { storedBytes } from '../../../../server/engine/contents/records.js';
import { SERVER_FEATURES } from '../../../../server/features/index.js';
import { nothing } from '../../../../shared/protocol/operation.js';
import { rowsHolding } from '../../../support/postgres.js';
import { ADMIN_KEY, startWorld } from '../../../support/world.js';

const meter = {
  operations: { meter: { summary: '', access: 'admin', effect: 'read', input: nothing, output: nothing } },
  handlers: { meter: ({ directory }) => ({ bytes: storedBytes(directory).get('shared') ?? 0 }) },
};

async function begin(options = {}) {
  const world = await startWorld({ features: [...SERVER_FEATURES, meter], ...options });
  const newSaver = (more = {}) => new CoslateSaver({ url: world.url, adminKey: ADMIN_KEY, ...more });
  const { call } = world.admin.workspace('langgraph');
  return { world, newSaver, saver: newSaver(), call, stored: async () => (await call('meter', {})).bytes };
}

const text = (seed, length = 2000) =>
  createHash('shake256', { outputLength: length / 2 })
    .update(`${seed}`)
    .digest('hex');
const on = (thread_id) => ({ configurable: { thread_id } });
const META = { source: 'loop', step: 0, parents: {} };
const answer = ({ messages }) => ({
  messages: [new AIMessage({ id: `to-${messages.at(-1).id}`, content: text(messages.at(-1).id) })],
});
const chat = (node = answer) => new StateGraph(MessagesAnnotation).addNode('agent', node).addEdge(START, 'agent');
const ask = (turn) => ({ messages: [new HumanMessage({ id: `q${turn}`, content: text(turn) })] });

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}
const history = async (graph, config) =>
  (await all(graph.getStateHistory(config))).map(({ values, next, metadata }) => [values, next, metadata.source]);

/** Stores a checkpoint in which every channel is new. */
function put(saver, config, values, metadata = {}, id = undefined) {
  const versions = Object.fromEntries(Object.keys(values).map((name) => [name, Math.random()]));
  const checkpoint = { ...emptyCheckpoint(), ...(id && { id }), channel_values: values, channel_versions: versions };
  return saver.put(config, checkpoint, { ...META, ...metadata }, versions);
}
const valuesOf = async (saver, config) => (await saver.getTuple(config))?.checkpoint.channel_values;

test.each([
  ['a node', () => chat(), 3.5],
  ['a subgraph, which is given the whole history and gives it back', () => chat(chat().compile()), 8],
])('a conversation through %s sends and stores only what each turn adds', async (_, builder, times) => {
  const { saver, newSaver, stored } = await begin();
  const graph = builder().compile({ checkpointer: saver });
  for (let turn = 0; turn < 20; turn++) await graph.invoke(ask(turn), on('t'));
  const before = await stored();
  const [real, traffic] = [fetch, { bytes: 0 }];
  const spy = vi.spyOn(globalThis, 'fetch').mockImplementation(async (url, init) => {
    const response = await real(url, init);
    traffic.bytes += init.body.length + (await response.clone().text()).length;
    return response;
  });
  for (let turn = 20; turn < 30; turn++) await graph.invoke(ask(turn), on('t'));
  spy.mockRestore();

  expect((await stored()) - before).toBeLessThan(10 * 4000 * times);
  expect(traffic.bytes).toBeLessThan(10 * 4000 * times * 2);
  const { messages } = await valuesOf(newSaver(), on('t'));
  expect(messages.map(({ content }) => content)).toEqual(
    Array.from({ length: 30 }, (_, turn) => [text(turn), text(`q${turn}`)]).flat(),
  );
});

test('edits, trimming and forks by two savers give the history that MemorySaver gives', async () => {
  const { saver, newSaver } = await begin();
  const memory = new MemorySaver();
  const histories = [];
  for (const savers of [
    [memory, memory],
    [saver, newSaver()],
  ]) {
    const [one, other] = savers.map((checkpointer) => chat().compile({ checkpointer }));
    for (let turn = 0; turn < 18; turn++) {
      await (turn % 3 ? one : other).invoke(ask(turn), on('t'));
      if (turn > 3) await one.updateState(on('t'), { messages: [new RemoveMessage({ id: `q${turn - 4}` })] });
    }
    await other.updateState(on('t'), { messages: [new AIMessage({ id: 'to-q9', content: 'Edited.' })] });
    const past = await all(one.getStateHistory(on('t')));
    await one.invoke(ask('branch'), past[30].config);
    for (const { config } of [past[21], past.at(-1)]) await other.updateState(config, null, '__copy__');
    histories.push(await history(one, on('t')));
  }
  expect(histories[0].length).toBeGreaterThan(60);
  expect(histories[1]).toEqual(histories[0]);
});

class Counted extends AIMessage {
  #count = 0;
  add = () => this.#count++;
  get lc_id() {
    return ['langchain_core', 'messages', 'AIMessage'];
  }
  get lc_attributes() {
    return { name: `count ${this.#count}` };
  }
}

test.each([false, true])('a message that is changed in place is stored as it is then (reloaded: %s)', async (again) => {
  const { saver, newSaver } = await begin();
  const { serde } = new MemorySaver();
  let messages = [0, 1, 2, 3, 4].map((n) => new HumanMessage({ id: `${n}`, content: text(n) }));
  let config = await put(saver, on('t'), { messages });
  const counted = new Counted('Its state is private.');
  for (const change of [
    () => (messages[0].content = 'Edited.'),
    () => (messages[1].additional_kwargs.deep = { seen: [1] }),
    () => messages[1].additional_kwargs.deep.seen.push(2),
    () => (messages[1].additional_kwargs.deep.seen.length = 3),
    () => delete messages[1].additional_kwargs.deep,
    () => messages.push({ ids: new Set([1]) }),
    () => messages[5].ids.add(2),
    () => messages.push(messages[0], undefined, null, { role: 'user' }, 'Plain.', counted),
    () => counted.add(),
    () => messages.reverse(),
  ]) {
    if (again) {
      (await valuesOf(saver, config)).messages[0].additional_kwargs.never = 'stored';
      ({ messages } = await valuesOf(saver, config));
    }
    change();
    const expected = await serde.loadsTyped(...(await serde.dumpsTyped(messages)));
    config = await put(saver, config, { messages });
    for (const one of [newSaver(), saver, saver])
      expect((await valuesOf(one, config)).messages).toStrictEqual(expected);
    expect(JSON.stringify(expected)).not.toContain('never');
  }
});

test('a turn serializes and loads only its own messages, and a list that gains a cycle is refused', async () => {
  const { saver } = await begin();
  const graph = chat().compile({ checkpointer: saver });
  for (let turn = 0; turn < 20; turn++) await graph.invoke(ask(turn), on('t'));
  const [dumps, loads] = [vi.spyOn(saver.serde, 'dumpsTyped'), vi.spyOn(saver.serde, 'loadsTyped')];
  const { messages } = await graph.invoke(ask(20), on('t'));
  const handled = [...dumps.mock.settledResults.map(({ value }) => value), ...loads.mock.calls];
  const bytes = handled.reduce((sum, [, data]) => sum + data.length, 0);
  expect(bytes).toBeGreaterThan(4000);
  expect(bytes).toBeLessThan(25_000);
  messages.push({ all: messages });
  await expect(put(saver, on('t'), { messages })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('the server finds the difference for a saver that holds nothing', async () => {
  const { newSaver, stored } = await begin();
  let [config, log] = [on('t'), text('start', 100_000)];
  for (let step = 0; step < 10; step++) {
    log += text(step, 100);
    config = await put(newSaver(), config, { log });
  }
  expect(await stored()).toBeLessThan(115_000);
  expect(await valuesOf(newSaver(), on('t'))).toEqual({ log });
});

test('a value that keeps changing is stored whole now and then, so that its chain stays short', async () => {
  const { saver, newSaver, call } = await begin();
  let config = on('t');
  for (let step = 0; step < 40; step++) config = await put(saver, config, { log: text('same', 4000) + step });
  const logs = (await all(newSaver().list(on('t')))).map(({ checkpoint }) => checkpoint.channel_values.log);
  expect(logs.reverse()).toEqual(Array.from({ length: 40 }, (_, step) => text('same', 4000) + step));
  const { values } = await call('langgraph.list', { thread: 't' });
  expect(values.filter(({ base }) => !base)).toHaveLength(4);
});

const deltaGraph = (checkpointer) => {
  const log = new DeltaChannel((old, writes) => old.concat(...writes), {
    initialValueFactory: () => [],
    snapshotFrequency: 7,
  });
  return new StateGraph(Annotation.Root({ log }))
    .addNode('z', ({ log }) => ({ log: [`z${log.length}`] }))
    .addNode('a', ({ log }) => ({ log: [text(log.length, 20_000)] }))
    .addEdge(START, 'z')
    .addEdge(START, 'a')
    .compile({ checkpointer });
};

test('a DeltaChannel is rebuilt as on MemorySaver, on a branch and after a prune too', async () => {
  const { saver, call } = await begin();
  const graphs = [deltaGraph(new MemorySaver()), deltaGraph(saver)];
  for (const graph of graphs) {
    for (let turn = 0; turn < 6; turn++) await graph.invoke({ log: [turn] }, on('t'));
    await graph.invoke({ log: ['branch'] }, (await all(graph.getStateHistory(on('t'))))[3].config);
  }
  const expected = await history(graphs[0], on('t'));
  expect(await history(graphs[1], on('t'))).toEqual(expected);
  await call('langgraph.delete', { thread: 't', keepLatest: true });
  expect((await all(saver.list(on('t')))).length).toBeLessThan(expected.length / 2);
  expect((await graphs[1].getState(on('t'))).values).toEqual(expected[0][0]);
});

test('deleting a thread frees and erases its bytes, and a saver that still holds them carries on', async () => {
  const { world, saver, newSaver, stored } = await begin();
  await put(saver, on('other'), { log: 'Kept.' });
  const before = await stored();
  const log = `${text(1)}the-secret-words`;
  const config = await put(saver, on('the-secret-thread'), { log }, { run_id: 'the-secret-run' });
  await saver.putWrites(config, [['log', 'the-secret-write']], 'task');
  await newSaver().deleteThread('the-secret-thread');
  expect([await stored(), (await all(saver.list({}))).length]).toEqual([before, 1]);
  await world.stop();
  const holding = world.database
    ? rowsHolding(world.database, 'the-secret')
    : readdirSync(world.data, { withFileTypes: true }).filter(
        (file) => file.isFile() && readFileSync(join(world.data, file.name)).includes('the-secret'),
      );
  expect(holding).toEqual([]);

  await world.restart();
  const channel_versions = { log: 2, same: 1 };
  const next = { ...emptyCheckpoint(), channel_versions, channel_values: { log: `${log}!`, same: 'Unchanged.' } };
  await saver.put(config, next, META, { log: 2 });
  expect(await valuesOf(newSaver(), on('the-secret-thread'))).toEqual(next.channel_values);
});

test('a prune erases what only older checkpoints had, and spares writes whose checkpoint is on its way', async () => {
  const { saver, newSaver, call, stored } = await begin();
  const first = await put(saver, on('t'), { log: text(1, 50_000) + text(2, 20_000) });
  const last = await put(saver, first, { log: text(2, 20_000) });
  await saver.putWrites({ configurable: { thread_id: 't', checkpoint_id: 'z' } }, [['log', 'Early.']], 'task');
  await call('langgraph.delete', { thread: 't', keepLatest: true });
  expect(await stored()).toBeLessThan(22_000);
  expect(await valuesOf(newSaver(), on('t'))).toEqual({ log: text(2, 20_000) });
  expect((await saver.getTuple(await put(saver, last, {}, {}, 'z'))).pendingWrites).toEqual([
    ['task', 'log', 'Early.'],
  ]);
});

test('any id is a thread of its own, and a list of all threads is newest first across pages', async () => {
  const { saver } = await begin();
  const ids = ['', 'a', 'A', 'a/b', '../x', '__proto__', '\0', '\ud800', '\\ud800', '"', '😀', 'x'.repeat(5000)];
  const order = Array.from({ length: 60 }, (_, step) => ids[step % ids.length]);
  for (const [step, id] of order.entries())
    await put(saver, on(id), { step, ['__proto__']: 1 }, { tags: [step % 2] }, `${100 + step}`);
  for (const [index, id] of ids.entries()) expect((await valuesOf(saver, on(id))).step).toBe(48 + index);
  const listed = await all(saver.list({}));
  expect(listed.map(({ config }) => config.configurable.thread_id)).toEqual(order.reverse());
  const even = await all(saver.list({}, { filter: { tags: [0] }, limit: 3 }));
  expect(even.map(({ checkpoint }) => checkpoint.id)).toEqual(['158', '156', '154']);
});

test('threads go with a snapshot, and no member can read them', async () => {
  const { world, saver, newSaver } = await begin();
  await world.create(['owner']);
  const graph = chat().compile({ checkpointer: newSaver({ workspace: 'job' }) });
  for (const turn of [1, 2]) await graph.invoke(ask(turn), on('t'));
  const owner = await world.join('owner');
  expect(owner.shared.doc.share.size).toBeLessThan(2);
  await expect(owner.call('langgraph.list', {})).rejects.toMatchObject({ code: 'forbidden' });
  await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'langgraph' });
  expect((await valuesOf(saver, on('t'))).messages).toHaveLength(4);
});

test('a snapshot or a fork without the private partitions has no threads', async () => {
  const { world, newSaver } = await begin();
  await world.create(['owner']);
  await chat()
    .compile({ checkpointer: newSaver({ workspace: 'job' }) })
    .invoke(ask(1), on('t'));
  for (const history of [false, true])
    await world.admin.loadWorkspace(await world.workspace.snapshot({ private: false, history }), { as: `${history}` });
  await world.admin.forkWorkspace('job', 'public', { private: false });
  await world.admin.forkWorkspace('job', 'whole');
  const hasThread = async (workspace) => (await newSaver({ workspace }).getTuple(on('t'))) !== undefined;
  expect(await Promise.all(['false', 'true', 'public', 'whole'].map(hasThread))).toEqual([false, false, false, true]);
});

test('state that cannot be serialized, or is too large, is refused by name and stores nothing', async () => {
  const { saver, stored } = await begin({ limits: { fileBytes: 50_000 } });
  const config = await put(saver, on('t'), { bytes: new Uint8Array(500), words: '[Circular]' });
  const before = await stored();
  const cycle = { list: [] };
  cycle.list.push(cycle);
  for (const bad of [{ count: 1n }, cycle]) {
    const refusal = { code: 'invalid_input', message: expect.stringMatching(/"bad".*(BigInt|circular)/) };
    await expect(put(saver, config, { good: text(1), bad })).rejects.toMatchObject(refusal);
    await expect(saver.putWrites(config, Object.entries({ good: 1, bad }), 'task')).rejects.toMatchObject(refusal);
  }
  await expect(put(saver, config, { good: text(1), long: text(2, 60_000) })).rejects.toMatchObject({
    code: 'too_large',
  });
  expect(await stored()).toBe(before);
  (await valuesOf(saver, on('t'))).bytes.fill(1);
  expect(await valuesOf(saver, on('t'))).toEqual({ bytes: new Uint8Array(500), words: '[Circular]' });
});

test('a difference that does not fit its base is refused', async () => {
  const { saver, call } = await begin();
  await put(saver, on('t'), { log: text(1) });
  const [{ id: base }] = (await call('langgraph.list', {})).values;
  for (const value of [{ base, parts: [[2000, 3]] }, { parts: [[0, 1]] }, { parts: ['not base64!'] }]) {
    const writes = [{ index: 0, channel: 'log', value: { type: 'json', ...value } }];
    const sent = call('langgraph.putWrites', { thread: 't', id: '1', task: 'task', writes });
    await expect(sent).rejects.toMatchObject({ code: 'invalid_input' });
  }
});

test('a wrong or missing key, a missing thread and a server that is down each fail a graph by name', async () => {
  const { world, saver, newSaver } = await begin();
  const run = (checkpointer, config = on('t')) => chat().compile({ checkpointer }).invoke(ask(1), config);
  await expect(run(newSaver({ adminKey: 'wrong' }))).rejects.toMatchObject({ code: 'unauthorized' });
  expect(() => newSaver({ adminKey: '' })).toThrow('COSLATE_ADMIN_KEY');
  await expect(run(saver, {})).rejects.toMatchObject({ code: 'invalid_input' });
  await world.stop();
  await expect(run(saver)).rejects.toMatchObject({ code: 'unavailable', message: expect.stringContaining(world.url) });
});

test('a graph whose process is killed at an interrupt, and again within a step, is finished by another', async () => {
  const { world } = await begin();
  const said = [];
  for (const mode of ['begin', 'crash', 'resume']) {
    const script = fileURLToPath(new URL('interrupted.mjs', import.meta.url));
    const env = { COSLATE_URL: world.url, COSLATE_ADMIN_KEY: ADMIN_KEY };
    const child = spawn(process.execPath, [script, mode], { env, stdio: ['pipe', 'pipe', 'inherit'] });
    onTestFinished(() => void child.kill('SIGKILL'));
    said.push(`${await once(child.stdout, 'data')}`.trim());
    child.kill('SIGKILL');
    await once(child, 'exit');
  }
  expect(said).toEqual(['Send it?', 'sending', 'drafted in begin, approved in crash, sent in resume']);
}, 60_000);
