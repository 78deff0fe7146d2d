import { type FinishReason, generateText, stepCountIs, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import { coslateTools, freshContext, streamInto, toModelPrompt } from '../../../client/adapters/ai.js';
import { workspaceWith } from '../../support/world.js';

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};
const finish = (unified: FinishReason) => ({ finishReason: { unified, raw: unified }, usage });

/** A model that makes these tool calls, one turn after another, and then stops. */
function calling(...turns: [name: string, input: object][][]) {
  return new MockLanguageModelV3({
    async doGenerate() {
      const calls = turns.shift();
      const content = calls?.map(
        ([toolName, input], n) =>
          ({ type: 'tool-call', toolCallId: `${n}`, toolName, input: JSON.stringify(input) }) as const,
      );
      return {
        content: content ?? [{ type: 'text', text: 'Done.' }],
        ...finish(calls ? 'tool-calls' : 'stop'),
        warnings: [],
      };
    },
  });
}

/** A model that streams what a script yields. If the script throws, the model reports an error. */
function streaming(script: () => AsyncGenerator<string>, reason: FinishReason = 'stop') {
  async function* parts() {
    yield { type: 'text-start', id: '0' };
    try {
      for await (const delta of script()) yield { type: 'text-delta', id: '0', delta };
    } catch (error) {
      yield { type: 'error', error };
    }
    yield { type: 'text-end', id: '0' };
    yield { type: 'finish', ...finish(reason) };
  }
  return new MockLanguageModelV3({ doStream: async () => ({ stream: ReadableStream.from(parts()) }) });
}

describe.each(['a replica', 'a token alone'])('with %s', (way) => {
  async function setUp() {
    const { world, human, agent } = await workspaceWith('human', 'agent');
    const me = way === 'a replica' ? agent : { url: world.url, workspace: 'job', token: world.tokens.agent ?? '' };
    return { human, agent, me };
  }

  test('tool calls of one turn run in order, and each step sees the present value once', async () => {
    const { human, me } = await setUp();
    const model = calling(
      [
        ['set', { name: 'x', value: 'first' }],
        ['read', { kind: 'value', name: 'x' }],
        ['add', { kind: 'counter', name: 'n' }],
      ],
      [
        ['edit', { name: 't', quote: 'gone', replacement: '' }],
        ['add', { kind: 'counter', name: 'n' }],
      ],
    );
    let level = 0;

    const { steps } = await generateText({
      model,
      system: 'Be brief.',
      prompt: 'Go.',
      tools: coslateTools(me),
      prepareStep: freshContext(me),
      stopWhen: stepCountIs(5),
      async onStepFinish() {
        human.shared.value('water').set(`level-${++level}`);
        await human.saved();
      },
    });

    expect(steps[0]?.toolResults[1]?.output).toMatchObject({ items: [{ value: 'first' }] });
    expect(steps[1]?.toolResults.map(({ output }) => output)).toMatchObject([
      { error: { code: 'no_match' } },
      { total: 2 },
    ]);
    const prompts = model.doGenerateCalls.map(({ prompt }) => prompt);
    expect(prompts.map((prompt) => JSON.stringify(prompt).match(/level-\d/g))).toEqual([
      null,
      ['level-1'],
      ['level-2'],
    ]);
    expect(prompts[2]?.[0]).toMatchObject({ role: 'system', content: 'Be brief.' });
    expect(prompts[2]?.map(({ role }) => role[0]).join('')).toBe('suatat');
    expect(prompts[2]?.[1]?.content).toMatchObject([{ text: expect.stringContaining('level-2') }, { text: 'Go.' }]);
    expect(model.doGenerateCalls[0]?.tools).toHaveLength(20);
    expect(Object.keys(coslateTools(me, { only: ['read'] }))).toEqual(['read']);
    expect(() => coslateTools(me, { only: ['write' as never] })).toThrow(/no tool "write"/);
  });

  test('a model rewrites a draft with the version in its fresh context, and keeps what was typed since', async () => {
    const { human, me } = await setUp();
    const { draft } = human.article.add('Intro');
    draft.append('Tides rise. Boats wait.');
    await human.saved();

    const { messages } = await freshContext(me, { section: 'intro' })({ messages: [] });
    const version = /pass the version "(.+)"/.exec(String(messages[0]?.content))?.[1];
    await draft.replace('rise', 'rise twice');
    const model = calling([['rewrite', { section: 'intro', version, text: 'Tides rise. Boats leave.' }]]);
    await generateText({ model, prompt: 'Go.', tools: coslateTools(me) });

    await human.refresh();
    expect(draft.get()).toBe('Tides rise twice. Boats leave.');
  });

  test('a reply streams into the document that has a path now, and follows it through a rename', async () => {
    const { human, agent, me } = await setUp();
    const old = await human.shared.documents.create('plan.md', 'Old.');
    await old.rename('old.md');
    const plan = await human.shared.documents.create('plan.md', 'New.');
    await agent.refresh();
    const model = streaming(async function* () {
      yield ' Ship';
      await human.waitFor(() => plan.get() === 'New. Ship');
      await plan.rename('launch.md');
      yield ' soon.';
    });

    await streamInto(me, { path: 'plan.md' }, streamText({ model, prompt: 'Write.' }));

    await human.refresh();
    expect(human.shared.documents.list().map(({ path }) => path)).toEqual(['launch.md', 'old.md']);
    expect([plan.get(), old.get()]).toEqual(['New. Ship soon.', 'Old.']);
  });

  test('a reply streams into a draft in one piece, while a person types above and below', async () => {
    const { human, agent, me } = await setUp();
    const { draft } = human.article.add('Intro');
    await human.saved();
    await agent.refresh();
    const model = streaming(async function* () {
      yield 'Tides \ud83c';
      await human.waitFor(() => draft.get() === 'Tides ');
      draft.splice(0, 0, 'Above. ');
      draft.append(' Below.');
      await human.saved();
      yield* ['\udf0a', ' rise', '.'];
    });

    expect(await streamInto(me, { section: 'intro' }, streamText({ model, prompt: 'Write.' }))).toBe('Tides 🌊 rise.');

    await human.refresh();
    expect(draft.get()).toBe('Above. Tides 🌊 rise. Below.');
  });

  test.each(['length', 'content-filter', 'error'] as const)(
    'a reply that ends with %s is not taken for whole',
    async (finishReason) => {
      const { human, me } = await setUp();
      const model = streaming(async function* () {
        yield 'Half';
      }, finishReason);

      const written = streamInto(me, { name: 't' }, streamText({ model, prompt: 'Write.' }));

      await expect(written).rejects.toMatchObject({ code: 'aborted', details: { finishReason } });
      await human.waitFor(() => human.shared.text('t').get() === 'Half');
    },
  );

  test('a model that fails halfway rejects the stream, and its words stay', async () => {
    const { human, me } = await setUp();
    const model = streaming(async function* () {
      yield 'Half';
      throw new Error('overloaded');
    });

    const reply = streamText({ model, prompt: 'Write.', onError() {} });

    await expect(streamInto(me, { name: 't' }, reply)).rejects.toThrow('overloaded');
    await human.waitFor(() => human.shared.text('t').get() === 'Half');
  });
});

test("a conversation takes the SDK's own messages, and its context goes back to the SDK with a recorded call", async () => {
  const { agent } = await workspaceWith('agent');
  const chat = agent.conversation();
  chat.append({ role: 'user', content: 'Count.' });
  chat.recordTool({ name: 'look', input: {}, result: 'Nothing yet' });
  const model = calling([['add', { kind: 'counter', name: 'n' }]]);

  for (const _ of ['the call', 'the answer']) {
    const { response } = await generateText({
      model,
      tools: coslateTools(agent),
      ...toModelPrompt(await agent.context()),
    });
    chat.append(...response.messages);
  }

  expect(model.doGenerateCalls[1]?.prompt.map(({ role }) => role[0]).join('')).toBe('suatat');
  expect([chat.pending(), chat.get().at(-1)]).toMatchObject([[], { content: [{ text: 'Done.' }] }]);
});
