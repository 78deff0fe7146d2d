import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { modelSkills } from '../../../client/demo/index.js';
import { tideArticle } from '../../support/demo.js';
import { type MockAnswer, startMockModel } from '../../support/mock-model.js';
import { startWorld } from '../../support/world.js';

const CONSOLE = ['log', 'info', 'warn', 'error'] as const;
const quotes = [
  { source: 'a.md', content: 'Tides rise.' },
  { source: 'b.md#ebb', content: 'Tides fall.' },
];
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
  expect(person.usage.get().total).toMatchObject({ inputTokens: 200, outputTokens: 20 });
});

test('a sloppy outline is read without what the sources lack, even from a model that has no tools', async () => {
  const { mock, work, skills } = await withModel();
  for (const answer of [
    'Sure!\n\n1. **Spring tides** | Sun, Moon\n2. Knitting | wool\n3) Estuaries\nHope that helps.',
    '<think>1. Bread</think>- Spring tides\n- Estuaries',
    '| Title | Words |\n| --- | --- |\n| Spring tides | neap |\n| Estuaries | bore |',
  ]) {
    mock.script.push({ status: 400, message: 'mock-model does not support tools' }, answer);
    expect(await skills.plan(work, 6)).toMatchObject([
      { title: 'Spring tides', plan: ['README.md#2-spring-and-neap-tides'] },
      { title: 'Estuaries', plan: ['docs/notes.txt#tides-in-estuaries'] },
    ]);
  }
});

test('a planner that only ever searches is made to answer', async () => {
  const { mock, work, skills } = await withModel();
  mock.script.push(...Array.from({ length: 3 }, () => ({ tool: 'find_documents', input: {} })));
  expect(await skills.plan(work, 1)).toHaveLength(1);
  expect(mock.requests.map(({ tools }) => tools)).toEqual([true, true, true, false]);
});

test('a draft cites only passages that exist, and loses its reasoning and heading', async () => {
  const { write } = await withModel();
  const [A, B] = ['*Source: `a.md`*', '*Source: `b.md#ebb`*'];

  expect(await write('<think>Hmm.</think>\n## Sea\n\nUp [1].\n\nDown. [2, 7][1]')).toBe(
    `Up.\n\n${A}\n\nDown.\n\n${B}\n\n${A}`,
  );
  expect(await write('Up [9] (`moon.md#pull`).\n\n*Source: `moon.md`*')).toBe(`Up.\n\n${A}\n\n${B}`);
  const code = 'Take `a [1]` or b[2].\n\n```js\nx = [1];\n\ny = [2];\n```';
  expect(await write(`${code}\n\n[2]`)).toBe(`${code}\n\n${B}`);
});

test('a sloppy review is read, keeping quotes that stand once', async () => {
  const { mock, work, skills } = await withModel();
  for (const answer of ['Sure!\n1. “fall” - Why?', '"Tides" | Twice\n"Moon" | Absent\n- **"fall"**: Why?']) {
    mock.script.push(answer);
    expect(await skills.review(work, draft)).toEqual([{ quote: 'fall', comment: 'Why?' }]);
  }
  expect(mock.requests).toHaveLength(2);
});

test('a reply that is not in the asked form gets one more try, and then one line', async () => {
  const { mock, work, skills, write } = await withModel();
  mock.script.push('The sea is large.');
  expect(await skills.review(work, draft)).toEqual([]);
  mock.script.push('Hello.', 'Hello\nagain.');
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
  expect((await revise('DELETE')).text).toBe('Boats wait.');
  expect(await revise('NO: It reads well.')).toEqual({ text: draft.text, reply: 'It reads well.' });
  expect(await revise('Tides rise. Tides fall.')).toMatchObject({
    text: draft.text,
    reply: 'I found nothing to change.',
  });
});

test('source text stays inside the data block', async () => {
  const { mock, work, skills } = await withModel();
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
  await expect(write({ text: 'Up. '.repeat(11_000), end: 'silent' })).rejects.toThrow(/does not end/);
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

test('no call begins once the budget is spent, even if the endpoint reports no usage', async () => {
  const { mock, write } = await withModel({ budget: 50 });
  await write({ text: 'Up. [1]', end: 'no usage' });
  await expect(write()).rejects.toThrow(/used \d+ tokens.*budget is 50.*larger --budget/);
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
