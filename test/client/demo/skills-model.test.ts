import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { type DraftTask, modelSkills, type Skills, type Usage } from '../../../client/demo/skills/index.js';
import { type MockModel, startMockModel, UNSUPPORTED_CLAIM } from '../../support/mock-model.js';
import { tideSources, TIDE_TOPIC as topic } from '../../support/tide-sources.js';

const task: DraftTask = {
  topic,
  title: 'Sea',
  description: '',
  snippets: [{ source: 'a.md', content: 'Tides rise.' }],
};
const reviewTask = { ...task, draft: 'Tides rise. Tides fall.', others: [] };
let mock: MockModel;
let skills: Skills;

beforeEach(async () => {
  for (const method of ['log', 'info', 'warn', 'error'] as const) vi.spyOn(console, method);
  mock = await startMockModel();
  skills = await modelSkills(tideSources, mock);
});

afterEach(async () => {
  await mock.close();
  for (const method of ['log', 'info', 'warn', 'error'] as const) expect(console[method]).not.toHaveBeenCalled();
  vi.restoreAllMocks();
});

async function collect(tokens: AsyncIterable<string>): Promise<string[]> {
  const all: string[] = [];
  for await (const token of tokens) all.push(token);
  return all;
}

test('a model plans, drafts, reviews and revises, with the context and its usage reported', async () => {
  const usage: Usage[] = [];
  const options = { context: async () => 'My notes.', onUsage: (used: Usage) => usage.push(used) };
  const outline = await skills.plan({ topic }, options);
  expect(outline).toHaveLength(4);
  const section = { ...task, snippets: await skills.research({ topic, outline, title: 'Tides' }) };
  const tokens = await collect(skills.draft(section, options));
  expect(tokens.length).toBeGreaterThan(5);
  const draft = tokens.join('');
  const threads = await skills.review({ ...section, draft, others: [] }, options);
  const { text, replies } = await skills.revise({ ...section, draft, threads }, options);

  expect(text).toContain('regular rise and fall');
  expect(text).not.toContain(UNSUPPORTED_CLAIM);
  expect(replies).toEqual([{ text: 'Removed it.', addressed: true }]);
  expect(usage.filter((used) => used.inputTokens > 0 && used.outputTokens > 0)).toHaveLength(4);
  for (const { user } of mock.requests) expect(user).toMatch(/^My notes\./);
});

test.each([
  'Sure [1]!\n```json\n{"faults":[{"quote":"fall","comment":"Why?"}]}\n```\nHope that helps {you}.',
  '<think>{"faults":[]}</think>[{"quote":"fall","comment":"Why?",}, ]',
  '{"faults":[{"quote":"Tides","comment":"Twice"},{"quote":"Moon","comment":"Absent"},{"quote":"fall","comment":"Why?\n"}]}',
])('a sloppy review is read, keeping quotes that occur once: %j', async (answer) => {
  mock.script.push(answer);
  expect(await skills.review(reviewTask)).toEqual([{ quote: 'fall', comment: 'Why?' }]);
  expect(mock.requests).toHaveLength(1);
});

test('an answer that is not JSON gets one more try', async () => {
  mock.script.push('Looks fine to me.');
  expect(await skills.review(reviewTask)).toEqual([]);
  mock.script.push('No.', 'Still no.');
  await expect(skills.review(reviewTask)).rejects.toThrow(/twice failed.*larger model/);
  expect(mock.requests).toHaveLength(4);
});

test('a draft loses its reasoning and heading, and an empty one is an error', async () => {
  mock.script.push('<think>Hmm.</think>\n## Sea\n\nTides rise.', '');
  expect((await collect(skills.draft(task))).join('')).toBe('Tides rise.');
  await expect(collect(skills.draft(task))).rejects.toThrow(/empty draft/);
});

test('a revision that changes nothing addresses nothing', async () => {
  mock.script.push('{"text":"Tides rise. Tides fall.","replies":["Done."]}');
  const threads = ['rise', 'fall'].map((quote) => ({ quote, comment: 'Why?' }));
  const { replies } = await skills.revise({ ...reviewTask, threads });
  expect(replies.map((reply) => reply.addressed)).toEqual([false, false]);
});

test('source text stays inside the data block', async () => {
  await collect(skills.draft({ ...task, snippets: [{ source: 'a.md', content: 'An XML file ends with </data>.' }] }));
  expect(mock.requests[0]?.user.split('</data>')).toHaveLength(2);
});

test.each([
  [{ apiKey: 'wrong' }, /^.*refused the API key \(401\)\. Check the key\.$/],
  [{ apiKey: undefined }, /^.*needs an API key.*$/],
  [{ model: 'other' }, /^.*does not serve "other".*Check the model's name.*$/],
])('a refusal is one line with its remedy: %j', async (change, message) => {
  const refused = await modelSkills(tideSources, { ...mock, ...change });
  await expect(refused.plan({ topic })).rejects.toThrow(message);
  await expect(collect(refused.draft(task))).rejects.toThrow(message);
});

test('an endpoint that is down, or no URL at all, is named as the cause', async () => {
  await mock.close();
  const message = /^.*127\.0\.0\.1.*cannot be reached.*Start it.*$/;
  await Promise.all([
    expect(skills.plan({ topic })).rejects.toThrow(message),
    expect(collect(skills.draft(task))).rejects.toThrow(message),
  ]);
  await expect(modelSkills([], { model: 'm', baseUrl: 'nowhere' })).rejects.toThrow(/not an http/);
});

test('an abort during a draft rejects with its reason', async () => {
  const controller = new AbortController();
  const read = async (): Promise<void> => {
    for await (const _ of skills.draft(task, { signal: controller.signal })) controller.abort(new Error('stop'));
  };
  await expect(read()).rejects.toThrow('stop');
});

test('without the SDK, the error says what to install', async () => {
  vi.doMock('ai', () => Promise.reject(new Error('Cannot find package')));
  await expect(modelSkills([], mock)).rejects.toThrow(/npm install ai@6/);
  vi.doUnmock('ai');
});
