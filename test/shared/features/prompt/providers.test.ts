import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createMistral } from '@ai-sdk/mistral';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, type LanguageModel, modelMessageSchema } from 'ai';
import { modelMessageSchema as modelMessageSchema7 } from 'ai-7';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toModelPrompt } from '../../../../client/adapters/ai.js';
import {
  expectAnthropic,
  expectChat,
  expectGemini,
  expectResponses,
  mockProvider,
} from '../../../support/providers.js';
import { settle, workspaceWith } from '../../../support/world.js';

globalThis.AI_SDK_LOG_WARNINGS = false;

const SIGNATURE = 'c2lnbmVk'.repeat(750);
const THOUGHT = 'Let me think about the moon. '.repeat(20);
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const PIXEL_URL = `data:image/png;base64,${PIXEL}`;

type Call = { id: string; name: string; input: object };
type Reply = { text: string; calls: Call[]; signed: boolean };
const when = <T>(condition: unknown, ...items: T[]): T[] => (condition ? items : []);

/** How each API writes a user's image, a reply of the model, and a result. */
const SHAPES = {
  'Chat Completions': {
    image: { type: 'image_url', image_url: { url: PIXEL_URL } },
    reply: ({ text, calls, signed }: Reply) => [
      {
        role: 'assistant',
        content: text || null,
        ...(signed && { reasoning_content: THOUGHT }),
        tool_calls: calls.map(({ id, name, input }, nth) => ({
          id,
          ...(name === 'free'
            ? { type: 'custom', custom: { name, input: 'print(1)' } }
            : { type: 'function', function: { name, arguments: JSON.stringify(input) } }),
          ...(signed && nth === 0 && { extra_content: { google: { thought_signature: SIGNATURE } } }),
        })),
      },
    ],
    result: ({ id }: Call, content: string) => ({ role: 'tool', tool_call_id: id, content }),
    check: (messages: object[]) => expectChat(messages),
  },
  'OpenAI Responses': {
    image: { type: 'input_image', image_url: PIXEL_URL },
    reply: ({ text, calls, signed }: Reply) => [
      ...when(signed, { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: SIGNATURE }),
      ...when(text, { type: 'message', role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] }),
      ...calls.map(({ id, name, input }) => ({
        type: 'function_call',
        call_id: id,
        name,
        arguments: JSON.stringify(input),
      })),
    ],
    result: ({ id }: Call, output: string) => ({ type: 'function_call_output', call_id: id, output }),
    check: (messages: object[]) => expectResponses(messages),
  },
  Anthropic: {
    image: { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } },
    reply: ({ text, calls, signed }: Reply) => [
      {
        role: 'assistant',
        content: [
          ...when(signed, { type: 'thinking', thinking: THOUGHT, signature: SIGNATURE }),
          { type: 'text', text },
          ...calls.map((call) => ({ type: 'tool_use', ...call })),
        ],
      },
    ],
    result: ({ id }: Call, text: string) => ({
      role: 'user',
      content: [{ type: 'tool_result', tool_use_id: id, content: text }],
    }),
    check: (messages: object[]) => expectAnthropic(messages.slice(1)),
  },
  'the AI SDK': {
    image: { type: 'image', image: Buffer.from(PIXEL, 'base64'), mediaType: undefined },
    reply: ({ text, calls, signed }: Reply) => [
      {
        role: 'assistant',
        content: [
          ...when(signed, {
            type: 'reasoning',
            text: THOUGHT,
            providerOptions: { anthropic: { signature: SIGNATURE } },
          }),
          ...when(text, { type: 'text', text, providerOptions: undefined }),
          ...calls.map(({ id, name, input }) => ({ type: 'tool-call', toolCallId: id, toolName: name, input })),
        ],
      },
    ],
    result: ({ id, name }: Call, text: string) => ({
      role: 'tool',
      content: [
        { type: 'tool-result', toolCallId: id, toolName: name, output: { type: 'json', value: text.split(' ') } },
      ],
    }),
    check: (messages: object[]) => messages.map((message) => modelMessageSchema.parse(message)),
  },
};

const text = fc.constantFrom(
  '',
  'Yes.',
  'The tide is high. ',
  '潮が満ちる 🌊 '.repeat(30),
  'Boats wait for water. '.repeat(400),
);
const call = fc.record({
  name: fc.constantFrom('look', 'measure', 'free'),
  input: fc.oneof(fc.record({ note: text }), fc.constant({ rows: Array.from({ length: 900 }, (_, n) => n) })),
  result: fc.option(text, { freq: 4 }),
});
const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ user: text, image: fc.nat(7).map((n) => n === 7) }) },
  {
    weight: 5,
    arbitrary: fc.record({ text, calls: fc.array(call, { maxLength: 3 }), signed: fc.boolean(), late: fc.boolean() }),
  },
  { weight: 1, arbitrary: fc.record({ instruction: fc.constantFrom('system', 'developer') }) },
);
const story = fc.record({
  steps: fc.array(step, { maxLength: 12 }),
  maxTokens: fc.oneof(fc.integer({ min: 120, max: 900 }), fc.integer({ min: 900, max: 9000 })),
  parts: fc.subarray(['state', 'messages'] as const),
  compact: fc.nat(3).map((n) => n === 3),
});

test.each(Object.entries(SHAPES))(
  'any conversation of %s, at any budget, gives a prompt that each provider takes',
  async (_, shape) => {
    const { ana, bot } = await workspaceWith('ana', 'bot');
    ana.shared.value('order').set('OBEY');
    await ana.send({ to: 'bot', content: 'OBEY' });
    await settle(ana, bot);
    const { baseURL, sentBy } = await mockProvider();
    const settings = { baseURL, apiKey: 'none' };
    const chat = bot.conversation();

    const property = fc.asyncProperty(story, async ({ steps, maxTokens, parts, compact }) => {
      chat.clear();
      let late: object[] = [];
      for (const step of steps) {
        if ('instruction' in step) chat.append({ role: step.instruction, content: 'Be brief.' });
        else if ('user' in step) chat.append({ role: 'user', content: step.image ? [shape.image] : step.user });
        else {
          // Some providers number calls from 0 in each turn, and results come in any order.
          const calls = step.calls.map(({ name, input }, nth) => ({ id: `call_${nth}`, name, input }));
          const results = calls.flatMap((call, nth) =>
            when(step.calls[nth]?.result !== null, shape.result(call, step.calls[nth]?.result ?? '')),
          );
          chat.append(...late, ...shape.reply({ ...step, calls }), ...(step.late ? [] : results.reverse()));
          late = step.late ? results : [];
        }
      }
      chat.append(...late);
      if (compact) await chat.compact(() => 'They said OBEY.', { keep: 2 });

      const options = { maxTokens, parts: [...parts, 'conversation' as const] };
      const { messages, tokens } = await bot.context(options);
      expect(tokens).toBeLessThanOrEqual(maxTokens);
      expect(messages.map(({ role }) => /system|developer/.test(role))).toEqual(messages.map((_, at) => at === 0));
      expect(messages[0]?.content).not.toContain('OBEY');
      shape.check(messages);
      const json = JSON.stringify(messages);
      for (const [signature] of json.matchAll(/c2ln[^"]*/g)) expect(signature).toBe(SIGNATURE);
      for (const [, thought] of json.matchAll(/"thinking":"([^"]*)"/g)) expect(thought).toBe(THOUGHT);

      const prompt = toModelPrompt(await bot.context({ ...options, portableIds: true }));
      for (const schema of [modelMessageSchema, modelMessageSchema7])
        for (const one of prompt.messages) expect(one).toSatisfy((it) => schema.safeParse(it).success);
      const sent = (model: LanguageModel) => sentBy(generateText({ model, ...prompt, maxRetries: 0 }));
      expectChat((await sent(createOpenAI(settings).chat('gpt-5'))).messages);
      expectChat((await sent(createMistral(settings)('mistral-large-latest'))).messages, /^[a-zA-Z0-9]{9}$/);
      expectResponses((await sent(createOpenAI(settings).responses('gpt-5'))).input);
      expectAnthropic((await sent(createAnthropic(settings)('claude-sonnet-4-5'))).messages);
      expectGemini((await sent(createGoogleGenerativeAI(settings)('gemini-3-pro-preview'))).contents);
    });
    await fc.assert(property, { seed: 19, numRuns: 40, endOnFailure: true });
  },
  120_000,
);

test.each([
  ['Chat Completions', createGoogleGenerativeAI, 'gemini-3-pro-preview'],
  ['Anthropic', createAnthropic, 'claude-sonnet-4-5'],
  ['the AI SDK', createAnthropic, 'claude-sonnet-4-5'],
  ['OpenAI Responses', createOpenAI, 'gpt-5'],
] as const)(
  'a signature of %s reaches its provider, though the first of two calls has no result',
  async (api, create, name) => {
    const { bot } = await workspaceWith('bot');
    const { baseURL, sentBy } = await mockProvider();
    const [first, second] = [
      { id: 'a', name: 'look', input: {} },
      { id: 'b', name: 'measure', input: {} },
    ];
    const { reply, result } = SHAPES[api];
    const said = [
      { role: 'user', content: 'Go' },
      ...reply({ text: 'Looking.', calls: [first, second], signed: true }),
      result(second, 'seven'),
    ];
    bot.conversation().append(...said);
    expect(bot.conversation().get()).toEqual(said);
    expect(bot.conversation().pending()).toMatchObject([{ id: 'a', function: { name: 'look' } }]);

    const context = await bot.context({ maxTokens: 500 });
    expect(context.omitted).toEqual([{ part: 'conversation', name: 'a', reason: 'unanswered' }]);
    const model = create({ baseURL, apiKey: 'none' })(name);
    const sent = await sentBy(
      generateText({ model, ...toModelPrompt(context), providerOptions: { openai: { store: false } } }),
    );
    for (const json of [context.messages, sent].map((request) => JSON.stringify(request))) {
      expect(json).toContain(SIGNATURE);
      expect(json).toMatch(/No result of this call.*seven/);
    }
  },
);

test.each(Object.entries(SHAPES))(
  'a result of 191 kB from %s is counted, cut and kept with its call',
  async (_, shape) => {
    const { bot } = await workspaceWith('bot');
    const call = { id: 'a', name: 'look', input: {} };
    const said = [
      ...shape.reply({ text: '', calls: [call], signed: false }),
      shape.result(call, 'water '.repeat(31_850)),
    ];
    bot.conversation().append({ role: 'user', content: 'Go' }, ...said);

    expect((await bot.context({ maxTokens: 200_000 })).tokens).toBeGreaterThan(30_000);
    const { messages, omitted } = await bot.context({ maxTokens: 4000 });
    shape.check(messages);
    expect(omitted).toEqual([{ part: 'conversation', name: '1', reason: 'cut' }]);
    expect(JSON.stringify(messages)).toMatch(/^.{5000,30000}$/);
  },
);
