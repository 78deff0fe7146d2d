import { generateText, stepCountIs, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import { coslateTools, freshContext, streamInto } from '../../client/adapters/ai.js';
import { workspaceWith } from '../support/world.js';

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};
const finish = (unified: 'stop' | 'tool-calls') => ({ finishReason: { unified, raw: unified }, usage });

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
function streaming(script: () => AsyncGenerator<string>) {
  async function* parts() {
    yield { type: 'text-start', id: '0' };
    try {
      for await (const delta of script()) yield { type: 'text-delta', id: '0', delta };
    } catch (error) {
      yield { type: 'error', error };
    }
    yield { type: 'text-end', id: '0' };
    yield { type: 'finish', ...finish('stop') };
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
    expect(model.doGenerateCalls[0]?.tools).toHaveLength(16);
    expect(Object.keys(coslateTools(me, { only: ['read'] }))).toEqual(['read']);
    expect(() => coslateTools(me, { only: ['write' as never] })).toThrow(/no tool "write"/);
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
