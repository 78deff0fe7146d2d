import { AIMessage } from '@langchain/core/messages';
import { FakeListChatModel } from '@langchain/core/utils/testing';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { InMemoryStore, type Operation } from '@langchain/langgraph-checkpoint';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CoslateStore } from '../../../client/adapters/langgraph/index.js';
import { settle, startWorld, workspaceWith } from '../../support/world.js';

const label = fc.constantFrom('a', 'ab', 'B', 'é/x');
const labels = (minLength: number) => fc.array(label, { minLength, maxLength: 3 });
const namespace = fc.array(label, { minLength: 1, maxLength: 2 });
const key = fc.constantFrom('k', 'z', '1', '', '__proto__');
const scalar = fc.constantFrom(0, 1, 2, '1', 'x', true, null);
const value = fc.record({ n: scalar, m: scalar }, { requiredKeys: [], noNullPrototype: true });
const comparison = fc.oneof(
  scalar,
  fc.dictionary(fc.constantFrom('$eq', '$ne', '$gt', '$gte', '$lt', '$lte'), scalar, { maxKeys: 2 }),
  fc.dictionary(fc.constantFrom('$in', '$nin'), fc.array(scalar)),
);
const paging = { limit: fc.nat(12), offset: fc.constantFrom(0, 0, 1, 3) };
const condition = fc.record({
  matchType: fc.constantFrom('prefix' as const, 'suffix' as const),
  path: fc.array(fc.oneof(label, fc.constant('*')), { maxLength: 2 }),
});
const operation: fc.Arbitrary<Operation> = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({ namespace: fc.oneof(namespace, labels(1)), key, value: fc.option(value, { freq: 4 }) }),
  },
  fc.record({ namespace, key }),
  {
    weight: 2,
    arbitrary: fc.record({
      namespacePrefix: fc.array(label, { maxLength: 2 }),
      filter: fc.dictionary(fc.constantFrom('n', 'm'), comparison, { maxKeys: 1 }),
      ...paging,
    }),
  },
  fc.record({
    matchConditions: fc.array(condition, { maxLength: 2 }),
    maxDepth: fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined }),
    ...paging,
  }),
);

const timeless = (results: unknown) =>
  JSON.parse(JSON.stringify(results, (name, part) => (name.endsWith('edAt') ? typeof part : part)));

test('a random sequence of batches, from two members, gives the same results as InMemoryStore', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  const [theirs, ours] = [new InMemoryStore(), [new CoslateStore(a), new CoslateStore(b)]];
  let found = 0;
  for (const [index, batch] of fc
    .sample(fc.array(operation, { minLength: 1, maxLength: 5 }), { seed: 6, numRuns: 300 })
    .entries()) {
    const results = timeless(await ours[index % 2]?.batch(batch));
    // InMemoryStore hands out its own items, which the puts of the same batch would then change.
    const reads = timeless(await theirs.batch(batch.filter((one) => !('value' in one))));
    await theirs.batch(batch.filter((one) => 'value' in one));
    expect(results).toEqual(batch.map((one) => ('value' in one ? null : reads.shift())));
    found += results.flat().filter(Boolean).length;
  }
  expect(found).toBeGreaterThan(300);
});

test('a graph and a person share memory', async () => {
  const { graph: agent, human } = await workspaceWith('graph', 'human');
  const model = new FakeListChatModel({ responses: ['Lives in Leeds'] });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('learn', async ({ messages }, { store }) => {
      await store?.put(['users', 'ann'], 'home', { text: (await model.invoke(messages)).text });
      const [best] = (await store?.search(['users'], { query: messages[0]?.text })) ?? [];
      return { messages: [new AIMessage(best?.value.text)] };
    })
    .addEdge(START, 'learn')
    .compile({ store: new CoslateStore(agent) });
  const ask = async (text: string) => (await graph.invoke({ messages: [text] })).messages.at(-1)?.text;
  const memory = human.shared.map('store/users:ann');

  memory.set('drink', { text: 'Prefers oat milk' });
  memory.set('stray', 7);
  await human.saved();
  expect(await ask('Which milk?')).toBe('Prefers oat milk');
  memory.set('drink', { text: 'Prefers green tea' });
  await human.saved();
  expect(await ask('Which tea?')).toBe('Prefers green tea');
  await human.refresh();
  expect(memory.get('home')).toEqual({ text: 'Lives in Leeds' });
  expect(await human.recall('Leeds')).toMatchObject([{ author: 'graph', source: 'store/users:ann/home' }]);
});

test('a query ranks what is indexed under its prefix and passes its filter', async () => {
  const { a, viewer } = await workspaceWith('a', 'viewer');
  const store = new CoslateStore(a, { index: ['text', 'tags[*]'] });
  await store.put(['docs'], 'other field', { title: 'tide', open: true });
  await store.put(['docs'], 'unindexed', { text: 'tide', open: true }, false);
  await store.put(['docs'], 'closed', { text: 'tide', open: false });
  await store.put(['docs', 'sea'], 'tagged', { tags: ['boats', 'tides'], open: true });
  await store.put(['docs'], 'own path', { deep: [{ note: 'tide' }], open: true }, ['deep[-1].{note,more}']);
  await store.put(['docsx'], 'elsewhere', { text: 'tide', open: true });
  for (const reader of [store, new CoslateStore(viewer)]) {
    const found = await reader.search(['docs'], { query: 'tide', filter: { open: true } });
    expect(found.map(({ key, score }) => [key, score !== undefined])).toEqual([
      ['own path', true],
      ['tagged', true],
      ['other field', false],
      ['unindexed', false],
    ]);
  }
  await store.delete(['docs', 'sea'], 'tagged');
  expect(await a.recall('boats')).toEqual([]);
});

test('a private store stays private, and a bad batch writes nothing', async () => {
  const { a, viewer } = await workspaceWith('a', 'viewer');
  await new CoslateStore(a, { partition: a.private }).put(['n'], 'k', { text: 'secret' });
  const store = new CoslateStore(a);
  const good = { namespace: ['n'], key: 'k', value: { ok: true } };
  await expect(store.batch([good, { ...good, key: 'x', value: { at: new Date() } }])).rejects.toThrow('x.at');
  await expect(store.batch([good, { ...good, namespace: ['a:b'] }])).rejects.toThrow('colons');
  await expect(new CoslateStore(viewer).put(['n'], 'k', {})).rejects.toMatchObject({ code: 'forbidden' });
  expect(await new CoslateStore(viewer).search([], { query: 'secret' })).toEqual([]);
  expect(await store.listNamespaces()).toEqual([]);
});

test('a query finds what passes its filter behind hundreds of better matches, and pages through them all', async () => {
  const { a } = await workspaceWith('a');
  const store = new CoslateStore(a, { index: ['text'] });
  const put = (key: string, text: string, open: boolean) => ({ namespace: ['docs'], key, value: { text, open } });
  await store.batch([
    put('unrelated', 'gulls', true),
    put('wanted', 'a long remark that names the tide once', true),
    ...Array.from({ length: 250 }, (_, n) => put(`${n}`, 'tide', false)),
  ]);

  expect(await store.search(['docs'], { query: 'tide', filter: { open: true }, limit: 1 })).toMatchObject([
    { key: 'wanted' },
  ]);
  const last = await store.search(['docs'], { query: 'tide', offset: 250 });
  expect(last.map(({ key }) => key)).toEqual(['wanted', 'unrelated']);
});

test('an item that a person deleted from its map is no longer recalled after the next query', async () => {
  const { graph, human } = await workspaceWith('graph', 'human');
  const store = new CoslateStore(graph);
  await store.put(['users'], 'home', { text: 'Lives in Leeds' });
  await human.refresh();
  human.shared.map('store/users').delete('home');
  await human.saved();

  expect(await store.search(['users'], { query: 'Leeds' })).toEqual([]);
  expect(await graph.recall('Leeds')).toEqual([]);
});

async function storeWith(valueBytes: number) {
  const world = await startWorld({ limits: { valueBytes } });
  await world.create(['graph', 'human']);
  const graph = await world.join('graph');
  return { graph, human: await world.join('human'), store: new CoslateStore(graph) };
}

test.each([
  ['a value', { value: { text: 'x'.repeat(2000) } }],
  ['a note', { value: { text: 'x'.repeat(950) } }],
  ['an index', { value: {}, index: ['x'.repeat(2000)] }],
])("a batch with %s over the server's limit changes nothing", async (_what, large) => {
  const { graph, store } = await storeWith(1000);
  await store.put(['n'], 'old', { text: 'kept' });
  const before = graph.shared.toJSON();

  const batch = store.batch([
    { namespace: ['n'], key: 'old', value: null },
    { namespace: ['m'], key: 'small', value: { text: 'fits' } },
    { namespace: ['m'], key: 'large', ...large },
  ]);

  await expect(batch).rejects.toMatchObject({ code: 'too_large' });
  await settle(graph);
  expect(graph.shared.toJSON()).toEqual(before);
});

test('a server with a higher limit takes a value over the default one', async () => {
  const { store } = await storeWith(6_000_000);
  await store.put(['n'], 'k', { text: 'x'.repeat(5_000_000) }, false);
  expect((await store.get(['n'], 'k'))?.value.text).toHaveLength(5_000_000);
});

test('a value that a person made too long for a note does not stop queries', async () => {
  const { graph, human, store } = await storeWith(1000);
  await store.put(['n'], 'grown', { text: 'gulls' });
  await store.put(['n'], 'other', { text: 'tides' });
  await human.refresh();
  human.shared.map('store/n').set('grown', { text: 'x'.repeat(950) });
  await human.saved();

  expect((await store.search(['n'], { query: 'tides' })).map(({ key }) => key)).toEqual(['other', 'grown']);
  expect(await graph.recall('gulls')).toEqual([]);
});
