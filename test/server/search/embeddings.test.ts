import { expect, onTestFinished, test, vi } from 'vitest';
import type { Replica } from '../../../client/index.js';
import { nodeRuntime } from '../../../server/base/runtime.js';
import type { EmbeddingOptions } from '../../../server/index.js';
import { runCli, serveCli } from '../../support/cli.js';
import { startMockEmbeddings } from '../../support/mock-embeddings.js';
import { startWorld } from '../../support/world.js';

const MILK = 'Prefers oat milk';
const DOG = 'Has a golden retriever';

async function hybridWorld(options: EmbeddingOptions = {}) {
  const mock = await startMockEmbeddings();
  const embeddings = { url: mock.url, model: mock.model, apiKey: mock.apiKey, timeoutMs: 30_000, ...options };
  const world = await startWorld({ embeddings });
  await world.create(['ann', 'bob']);
  const ann = await world.join('ann');
  ann.private.remember(MILK);
  ann.private.remember(DOG);
  return { mock, embeddings, world, ann };
}

/** Waits until everything is searched by meaning, and gives the best result. */
const bestByMeaning = (replica: Replica, query: string) =>
  vi.waitUntil(async () => {
    const found = await replica.recall(query);
    return found.mode === 'hybrid' && !found.warning && found[0]?.text;
  }, 30_000);

test('a new note is found by its meaning, and what both searches find comes first', async () => {
  const { world, ann } = await hybridWorld();
  expect((await ann.recall('what does she drink?'))[0]).toMatchObject({ text: MILK, match: 'meaning' });

  ann.shared.remember('A dog named Biscuit');
  const found = await ann.recall('dog', { limit: 2 });
  expect(found).toMatchObject([{ match: 'both' }, { text: DOG, match: 'meaning', similarity: expect.closeTo(1) }]);
  expect([found.mode, found.warning]).toEqual(['hybrid', undefined]);
  expect(await ann.recall('drink', { mode: 'keyword' })).toEqual([]);
  expect(await (await world.join('bob')).recall('drink')).toMatchObject([{ partition: 'shared' }]);
});

test.each([
  [500, 'answered 500'],
  [401, 'COSLATE_EMBEDDINGS_KEY'],
  ['redirect', 'answered 307'],
  ['hang up', 'cannot be reached'],
  ['html', "not in OpenAI's format"],
  ['too few', 'one vector'],
] as const)(
  'a service that fails (%s) gives keyword results marked as such, until it is back',
  async (fault, reason) => {
    const { mock, world, ann } = await hybridWorld();
    mock.fault = fault;

    const found = await ann.recall('milk');
    expect(found).toMatchObject([{ text: MILK, match: 'keyword' }]);
    expect([found.mode, found.warning]).toEqual(['keyword', expect.stringContaining(reason)]);
    await expect(ann.recall('milk', { mode: 'hybrid' })).rejects.toMatchObject({
      code: 'unavailable',
      retryable: true,
    });

    mock.fault = undefined;
    expect(await bestByMeaning(ann, 'drink')).toBe(MILK);
    expect(world.logs.join()).not.toMatch(/milk|mock-key/);
  },
);

test('a service that never answers gives keyword results, and does not hold up a shutdown', async () => {
  const { mock, world, ann } = await hybridWorld({ timeoutMs: 50 });
  mock.fault = 'stall';
  const found = await ann.recall('milk');
  expect([found.length, found.warning]).toEqual([1, expect.stringContaining('within 50 ms')]);
  await world.stop();
});

test('while a recall waits for the model, writes commit, and a team that is lost meanwhile is left out', async () => {
  const { mock, world, ann } = await hybridWorld();
  await world.workspace.teams.add('crew', ['ann']);
  await ann.refresh();
  ann.team('crew').remember('The crew takes milk');
  expect(await ann.recall('milk', { mode: 'keyword' })).toHaveLength(2);
  mock.fault = 'stall';
  const recalling = ann.recall('milk?');
  await vi.waitUntil(() => mock.received.includes('milk?'), 30_000);

  ann.shared.counter('writes').add(1);
  await ann.saved();
  await world.workspace.teams.remove('crew', ['ann']);
  mock.release();

  expect(new Set((await recalling).map(({ partition }) => partition))).toEqual(new Set(['private/ann']));
});

test('when the dimensions change, vectors are made anew, but not back and forth', async () => {
  const { mock, world, ann } = await hybridWorld();
  await bestByMeaning(ann, 'drink');
  mock.dimensions = 16;
  expect(await bestByMeaning(ann, 'pet')).toBe(DOG);
  expect(world.logs.join()).toContain('changed its dimensions');

  mock.dimensions = 8;
  const found = await ann.recall('milk');
  expect([found[0]?.text, found.mode, found.warning]).toEqual([MILK, 'keyword', expect.stringContaining('dimensions')]);
});

test('a restart keeps the vectors; a new model makes them anew by itself, and logs its progress', async () => {
  const { mock, embeddings, world, ann } = await hybridWorld();
  const timesEmbedded = () => mock.embedded.filter((text) => text === MILK).length;
  await bestByMeaning(ann, 'drink');
  await world.restart();
  await bestByMeaning(ann, 'drink');
  expect(timesEmbedded()).toBe(1);

  embeddings.model = 'another';
  await world.restart();
  await vi.waitUntil(() => /"done":2,"total":2,"msg":"vectors are up to date/.test(world.logs.join()), 30_000);
  expect(timesEmbedded()).toBe(2);
});

test.each([400, 500])(
  'one text that the service answers with %i holds up no other, and its words still find it',
  async (status) => {
    const { mock, ann } = await hybridWorld();
    mock.refuses = /poison/;
    mock.refusalStatus = status;
    ann.private.remember('poison ivy');
    expect(await bestByMeaning(ann, 'drink')).toBe(MILK);
    expect(await ann.recall('ivy')).toContainEqual(expect.objectContaining({ text: 'poison ivy', match: 'keyword' }));
    expect((await ann.recall('poison')).mode).toBe('keyword');
    expect((await ann.recall('drink')).mode).toBe('hybrid');
  },
);

test.each([
  ['seconds', () => '120'],
  ['a date', () => new Date(Date.now() + 121_000).toUTCString()],
])('a service that asks for a pause in %s is left alone until then', async (_, header) => {
  let ahead = 0;
  const clock = vi.spyOn(nodeRuntime, 'now').mockImplementation(() => Date.now() + ahead);
  onTestFinished(() => clock.mockRestore());
  const { mock, ann } = await hybridWorld();
  await bestByMeaning(ann, 'drink');
  [mock.fault, mock.retryAfter] = [429, header()];
  expect((await ann.recall('milk')).warning).toContain('429');
  [mock.fault, mock.received] = [undefined, []];

  ahead = 100_000;
  ann.private.remember('Flies to Lisbon');
  expect([(await ann.recall('Lisbon')).mode, mock.received]).toEqual(['keyword', []]);
  ahead = 130_000;
  expect(await bestByMeaning(ann, 'trip')).toBe('Flies to Lisbon');
});

test('serve takes an endpoint from its flags and the key from the environment', async () => {
  const mock = await startMockEmbeddings();
  const flags = ['--embeddings', mock.model, '--embeddings-url', `${mock.url}/`, '--embeddings-timeout', '30s'];
  const server = await serveCli(flags, { env: { COSLATE_EMBEDDINGS_KEY: mock.apiKey } });
  await server.run('token', 'job', 'ann');
  expect(JSON.parse((await server.run('recall', 'job', 'drink', '--json')).stdout).mode).toBe('hybrid');
  expect(mock.embedded).toContain('drink');
});

test('a setup that cannot work is refused at the start', async () => {
  const { url } = await startMockEmbeddings();
  for (const [embeddings, reason] of [
    [{ url }, 'needs the name of a model'],
    [{ url: 'not an address', model: 'm' }, 'http(s) address'],
    [{ url, model: 'm', apiKey: 'a\nb' }, 'visible ASCII'],
    [{ url, model: 'm', timeoutMs: 0 }, 'above 0'],
    [{ model: './no/such/folder' }, 'neither a folder'],
  ] as const) {
    await expect(startWorld({ embeddings })).rejects.toThrow(reason);
  }
  const { code, stderr } = await runCli(['serve', '--port', '0', '--embeddings']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('npm install @huggingface/transformers')]);
});
