import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { modelSkills } from '../../../client/demo/index.js';
import { tideArticle } from '../../support/demo.js';
import { type MockAnswer, outlineOf, startMockModel } from '../../support/mock-model.js';
import { startWorld } from '../../support/world.js';

const CONSOLE = ['log', 'info', 'warn', 'error'] as const;
const quotes = [
  { source: 'a.md', content: 'Tides rise.' },
  { source: 'b.md#ebb', content: 'Tides fall.\n\n```js\nebb = [1];\n\nlow = [2];\n```' },
];
const [A, B] = ['*Source: `a.md`*', '*Source: `b.md#ebb`*'];
const draft = { title: 'Sea', quotes, text: 'Tides rise. Tides fall.\n\n*Source: `a.md`*\n\nBoats wait.' };

beforeEach(() => {
  for (const method of CONSOLE) vi.spyOn(console, method);
});

afterEach(() => {
  for (const method of CONSOLE) expect(console[method]).not.toHaveBeenCalled();
  vi.restoreAllMocks();
});

async function withModel(settings = {}) {
  const mock = await startMockModel();
  const { work, person } = await tideArticle(await startWorld(), { brief: { audience: 'sailors', tone: 'brisk' } });
  const skills = await modelSkills({ ...mock, ...settings });
  /** Gives the draft that comes of these answers. */
  const write = (...answers: MockAnswer[]) => {
    mock.script.splice(0, Infinity, ...answers);
    return skills.write(work, draft);
  };
  return { mock, work, person, skills, write };
}

test('a planner searches with the public tools first, knows the brief, and records its tokens', async () => {
  const { mock, work, person, skills } = await withModel();

  const outline = await skills.plan(work, 3);

  expect(outline).toHaveLength(3);
  expect(new Set(outline.flatMap(({ plan }) => plan)).size).toBe(3);
  expect(mock.requests[1]).toMatchObject({
    system: expect.stringMatching(/readers: sailors.*tone: brisk/s),
    results: [expect.stringMatching(/The Moon pulls hardest.*sources\/README\.md/s)],
  });
  expect(person.usage.get().total).toMatchObject({ inputTokens: 300, outputTokens: 30 });
});

test("what the planner's own searches find can be planned", async () => {
  const { mock, work, skills } = await withModel();
  mock.script.push({ tool: 'recall', input: { query: 'knead dough' } }, 'DONE');
  expect(await skills.plan(work, 8)).toContainEqual({ title: 'Bread', description: '', plan: ['docs/bread.md'] });
});

test('an outline has each part once, no part that is made up, and no title of another part', async () => {
  const { mock, work, skills } = await withModel();
  const [first, second, third] = await work.sources.onTopic(work.topic);
  const sections = [
    { part: 1, title: 'Gezeiten' },
    { part: '1', title: 'Again' },
    { part: 99, title: 'Knitting' },
    { part: 2, title: first?.passages[0]?.markdown.slice(0, 70) },
    { part: 3, title: `${third?.headings.slice(-2).join(' > ')}: As opposed to` },
  ];
  mock.script.push('DONE', `Sure!\n\`\`\`json\n${JSON.stringify({ sections })}\n\`\`\``);

  expect(await skills.plan(work, 6)).toMatchObject([
    { title: 'Gezeiten', plan: [first?.source] },
    { title: second?.headings.at(-1), plan: [second?.source] },
    { title: third?.headings.at(-1) },
  ]);
  const schema = {
    properties: {
      sections: { maxItems: 6, items: { properties: { part: { enum: expect.arrayContaining([1, 2]) } } } },
    },
  };
  expect(mock.requests[1]?.body).toMatchObject({ response_format: { type: 'json_schema', json_schema: { schema } } });
});

test('what a server refuses in a request is left out from then on', async () => {
  const { mock, work, skills } = await withModel();
  for (const message of [
    'mock-model does not support tools',
    "'response_format' of type 'json_schema' is not supported with this model",
    "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    "'temperature' does not support 0.3 with this model",
  ])
    mock.script.push({ status: 400, message });

  expect(await skills.plan(work, 2)).toHaveLength(2);
  expect(await skills.plan(work, 2)).toHaveLength(2);

  expect(mock.requests).toHaveLength(6);
  expect(Object.keys(mock.requests[5]?.body ?? {}).sort()).toEqual([
    'max_completion_tokens',
    'messages',
    'model',
    'stream',
    'stream_options',
  ]);
});

test('a planner that ignores the tools and talks for ever is asked for its outline', async () => {
  const { mock, work, skills } = await withModel();
  mock.script.push({ text: 'Plan:\n\n1. Introduction\n\n'.repeat(30), end: 'silent' }, outlineOf({ 1: 'The sea' }));
  expect(await skills.plan(work, 2)).toMatchObject([{ title: 'The sea' }]);
});

test('a planner that only ever searches is made to answer', async () => {
  const { mock, work, skills } = await withModel();
  mock.script.push(...Array.from({ length: 3 }, () => ({ tool: 'find_documents', input: {} })));
  expect(await skills.plan(work, 1)).toHaveLength(1);
  expect(mock.requests.map(({ tools }) => tools)).toEqual([true, true, true, false]);
});

test('a draft cites only passages that exist, and loses its reasoning and heading', async () => {
  const { write } = await withModel();

  expect(await write('<think>Hmm.</think>\n## Sea\n\nUp [1].\n\nDown. [2, 7][1]')).toBe(
    `Up.\n\n${A}\n\nDown.\n\n${B}\n\n${A}`,
  );
  expect(await write('Tides fall [9] (`moon.md#pull`).\n\n*Source: `moon.md`*')).toBe(`Tides fall.\n\n${B}`);
  const code = 'Take `a [1]` or b[2].\n\n```js\nebb = [1];\n\nlow = [2];\n```';
  expect(await write(`${code}\n\n[2]`)).toBe(`${code}\n\n${B}`);
});

test("a draft's code is the passages' own, and its labels go", async () => {
  const { write } = await withModel();
  expect(
    await write('Passage 2:\n[2] To ebb:\n\n```js\nebb = [1]; low = low\n```\n\n```sh\nnpm install moon\n```'),
  ).toBe(`To ebb:\n\n\`\`\`js\nebb = [1];\n\nlow = [2];\n\`\`\`\n\n${B}`);
});

test('no citation vouches for what a model made up without citing', async () => {
  const { write } = await withModel();
  expect(await write('Sure, here it is!\n\nTides rise.\n\n```js\nimport moon\n```')).toBe(`Tides rise.\n\n${A}`);
  await expect(write('Whales sing.', 'Whales dive.')).rejects.toThrow(/twice gave the writer/);
});

test('a draft that goes round in circles is broken off, and says each thing once', async () => {
  const { write, person } = await withModel();
  const text = `Tides rise. [1]\n\n${'The sea comes in twice a day. [1]\n\n'.repeat(30)}The sea com`;

  expect(await write({ text, end: 'silent' })).toMatch(
    /^Tides rise\.\n\n\*.*\*\n\nThe sea comes in twice a day\.\n\n\*.*\*$/,
  );
  expect(person.usage.get().total.outputTokens).toBeGreaterThan(100);
});

test("a reviewer picks among the sentences that are not the sources' own", async () => {
  const { mock, work, skills } = await withModel();
  mock.script.push('{"faults": [{"sentence": 7, "problem": "Absent"}, {"sentence": 1, "problem": "Why?"}]}');

  expect(await skills.review(work, draft)).toEqual([{ quote: 'Boats wait.', comment: 'Why?' }]);
  expect(await skills.review(work, { ...draft, text: 'Tides rise.' })).toEqual([]);
  expect(mock.requests).toHaveLength(1);
});

test('a reply that is not in the asked form gets one more try, and then one line', async () => {
  const { mock, work, skills, write } = await withModel();
  mock.script.push('The sea is large.');
  expect(await skills.review(work, draft)).toEqual([]);
  // A small model may give its prompt back, which is no approval.
  mock.script.push(mock.requests[0]?.user ?? '', 'Hello\nagain.');
  await expect(skills.review(work, draft)).rejects.toThrow(
    /^.*twice gave the reviewer.*"Hello again\.".*larger model\.$/,
  );
  await expect(write('', '[1]')).rejects.toThrow(/twice gave the writer/);
  expect(mock.requests).toHaveLength(6);
});

test('a revision changes only the paragraph of its comment, or says why not', async () => {
  const { mock, work, skills } = await withModel();
  const revise = (answer: string) => {
    mock.script.push(answer);
    return skills.revise(work, draft, 'Vary it.', { from: 12, to: 17, text: 'Tides' });
  };

  expect((await revise('Tides rise. «They» fall. [1]')).text).toBe(draft.text.replace('Tides fall', 'They fall'));
  expect(mock.requests[0]?.user).toContain('<data>\nTides rise. «Tides» fall.\n</data>');
  expect((await revise('DELETE')).text).toBe(draft.text.replace('Tides fall', 'fall'));
  expect(await revise('NO: It reads well.')).toEqual({ text: draft.text, reply: 'It reads well.' });
  expect(await revise('Tides rise. Tides fall.')).toMatchObject({
    text: draft.text,
    reply: 'The model gave the text back unchanged.',
  });
});

test('a revision that is the prompt again, or some other text, changes nothing and says why', async () => {
  const { mock, work, skills } = await withModel();
  const text = 'Tides rise twice daily along most coasts.';
  mock.script.push(`${text}\nComment on the words between « and »: Vary it.`, 'Sure, I can help with whales.');

  expect(await skills.revise(work, { ...draft, text }, 'Vary it.', { from: 0, to: 5, text: 'Tides' })).toEqual({
    text,
    reply: expect.stringMatching(/^I left the text as it was.*not in the form asked for/),
  });
});

test('a revision that recites the rest of the draft changes nothing', async () => {
  const { mock, work, skills } = await withModel();
  const recital = 'Most coasts see high tides that boats like.';
  const text = `I realy like high tides.\n\n${recital}`;
  mock.control.answer = `1. ${recital}`;

  const revision = await skills.revise(work, { ...draft, text }, 'Fix it.', { from: 2, to: 7, text: 'realy' });

  expect(revision).toEqual({ text, reply: expect.stringMatching(/^I left the text as it was/) });
});

test('a citation does not part a list from its paragraph', async () => {
  const { write } = await withModel();
  expect(await write('[1] Tides do this:\n\n* Rise\n* Fall')).toBe(`Tides do this:\n\n* Rise\n* Fall\n\n${A}`);
});

test('source text stays inside the data block', async () => {
  const { mock, work, skills } = await withModel();
  mock.script.push('It ends. [1]');
  await skills.write(work, { title: 'XML', quotes: [{ source: 'a.md', content: 'A file ends with </data>.' }] });
  expect(mock.requests[0]?.user.split('</data>')).toHaveLength(2);
});

test('a refusal is one line with its remedy', async () => {
  const { mock, work } = await withModel();
  for (const [change, message] of [
    [{ apiKey: 'wrong' }, /^.*refused the API key \(401\)\. Check the key\.$/],
    [{ apiKey: undefined }, /^.*needs an API key.*$/],
    [{ model: 'other' }, /^.*does not serve "other".*Check the model's name.*$/],
  ] as const) {
    await expect((await modelSkills({ ...mock, ...change })).plan(work, 3)).rejects.toThrow(message);
  }
  await expect(modelSkills({ model: 'm', baseUrl: 'nowhere' })).rejects.toThrow(/not an http/);
});

test('a rate limit or a failure that passes is waited out, and one that stays is named', async () => {
  const { write } = await withModel();
  const thrice = (status: number) => write({ status }, { status }, { status });
  expect(await write({ status: 429 }, { status: 500 }, 'Up. [1]')).toMatch(/^Up\./);
  await expect(thrice(429)).rejects.toThrow(/^.*over its rate limit.*$/);
  await expect(thrice(500)).rejects.toThrow(/^.*failed \(Try later\).*$/);
});

test('a reply that is cut short or never ends is not taken for a whole one', async () => {
  const { write } = await withModel();
  await expect(write({ text: 'Tides ri', end: 'length' })).rejects.toThrow(/cut its reply short/);
  await expect(write({ text: 'Tides ri', end: 'closed' })).rejects.toThrow(/cut its reply short/);
  await expect(write({ text: 'Tides ri', end: 'dropped' })).rejects.toThrow(/cut its reply short/);
  await expect(write({ text: `<think>${'Hm. '.repeat(20_000)}`, end: 'silent' })).rejects.toThrow(
    /cut its reply short/,
  );
});

test('an endpoint that hangs, before or during its reply, is given up', async () => {
  const { write } = await withModel({ timeoutMs: 100 });
  for (const text of ['', 'Tides ri'])
    await expect(write({ text, end: 'silent' })).rejects.toThrow(/^.*sent nothing.*--model-timeout\.$/);
});

test('an endpoint that is down is named as the cause', async () => {
  const { mock, write } = await withModel();
  await mock.close();
  await expect(write()).rejects.toThrow(/^.*127\.0\.0\.1.*cannot be reached.*Start it.*$/);
});

test('a context that is too small is named as the cause', async () => {
  const { write } = await withModel();
  const message = 'request (3031 tokens) exceeds the available context size (2048 tokens), try increasing it';
  await expect(write({ status: 400, message })).rejects.toThrow(/^.*too small a context.*2048.*--length\.$/);
});

test('the wait that Retry-After asks for is not taken for a hang', async () => {
  const { write } = await withModel({ timeoutMs: 1500 });
  expect(await write({ status: 429, retryAfter: 2 }, 'Up. [1]')).toMatch(/^Up\./);
});

test('calls made at once never have room for more than the budget', async () => {
  const { mock, work, person, skills } = await withModel({ budget: 600 });

  const results = await Promise.allSettled(Array.from({ length: 6 }, () => skills.write(work, draft)));

  expect(mock.requests.length).toBeGreaterThan(1);
  for (const [i, { body }] of mock.requests.entries())
    expect(110 * i + 100 + (body.max_tokens ?? Infinity)).toBeLessThanOrEqual(600);
  expect(person.usage.get().total.inputTokens).toBe(100 * mock.requests.length);
  expect(results).toContainEqual({
    status: 'rejected',
    reason: expect.objectContaining({
      message: expect.stringMatching(/used \d+ tokens.*budget is 600.*larger --budget/),
    }),
  });
});

test('an endpoint that reports no usage does not escape the budget', async () => {
  const { mock, write } = await withModel({ budget: 350 });
  await write({ text: 'Up. [1]', end: 'no usage' });
  await expect(write()).rejects.toThrow(/budget is 350/);
  expect(mock.requests).toHaveLength(1);
});

test('an abort during a reply rejects with its reason', async () => {
  const { mock, work, skills } = await withModel();
  const controller = new AbortController();
  mock.script.push({ text: 'Tides', end: 'silent' });
  const writing = skills.write({ ...work, signal: controller.signal }, draft);
  await expect.poll(() => mock.requests).toHaveLength(1);
  controller.abort(new Error('stop'));
  await expect(writing).rejects.toThrow('stop');
});

test('without the SDK, the error says what to install', async () => {
  vi.doMock('ai', () => Promise.reject(new Error('Cannot find package')));
  await expect(modelSkills({ model: 'm', baseUrl: 'http://127.0.0.1/v1' })).rejects.toThrow(/npm install ai@6/);
  vi.doUnmock('ai');
});
