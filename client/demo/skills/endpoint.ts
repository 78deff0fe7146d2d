import type { LanguageModelUsage, ModelMessage } from 'ai';
import { CoslateError } from '../../index.js';
import { Budget } from './budget.js';
import { CUT_SHORT, explain, field, refusedField, SILENT } from './failures.js';
import { FinalError, type ModelOptions, type Work } from './skills.js';

export type Prompt = {
  system: string;
  messages: ModelMessage[];
  /** A small model can go on for ever, so reading stops after this many characters. */
  longest: number;
  /** A JSON Schema. A server that knows structured output lets the model answer in no other form. */
  schema?: object | undefined;
  /** Gives the model Coslate's tools for searching. */
  search?: boolean;
};

/** `searches` are the inputs of the tools that the model called, and `messages` those calls with their results. */
export type Answer = { text: string; isWhole: boolean; searches: unknown[]; messages: ModelMessage[] };

/** Makes one call, and records its tokens as the member's usage. A failure's message is one line. */
export type Ask = (work: Work, prompt: Prompt) => Promise<Answer>;

const BUDGET = 200_000;
const TIMEOUT_MS = 120_000;
/** The SDK makes these after a 429, a 5xx or a refused connection, with backoff or as `Retry-After` says. */
const RETRIES = 2;
/** A reasoning model spends tokens before it answers. */
const THINKING_TOKENS = 8000;
/** A model that has written the same so many characters three times is going round in circles. */
const LOOP = 200;
/** About what the descriptions of the two tools add to a prompt. */
const TOOL_TOKENS = 500;

/** A little more than most tokenizers count. */
const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / 3);
const sizeOf = ({ system, messages, search }: Prompt): number =>
  tokensIn(system + JSON.stringify(messages)) + (search ? TOOL_TOKENS : 0);
/** A reply without the model's reasoning. */
const said = (text: string): string =>
  (text.split('</think>').at(-1) ?? '')
    .replace(/^\s*<think>[\s\S]*/, '')
    .trim()
    .toWellFormed();
const isEndless = (text: string, longest: number): boolean =>
  text.length > longest || (text.length > LOOP && text.split(text.slice(-LOOP)).length > 3);

export async function openEndpoint(settings: ModelOptions): Promise<Ask> {
  const { model, baseUrl, apiKey, timeoutMs = TIMEOUT_MS } = settings;
  if (!URL.canParse(baseUrl) || !/^https?:/i.test(baseUrl)) {
    throw new Error("The model's base URL is not an http(s) URL. Give one such as http://127.0.0.1:11434/v1.");
  }
  const [{ streamText }, { createOpenAICompatible }, { coslateTools }] = await Promise.all([
    import('ai'),
    import('@ai-sdk/openai-compatible'),
    import('../../adapters/ai.js'),
  ]).catch((cause) => {
    const remedy = 'Run: npm install ai@6 @ai-sdk/openai-compatible@2';
    throw new Error(`Using a model needs the Vercel AI SDK, which could not be loaded. ${remedy}`, { cause });
  });
  // The SDK warns on the console, and this global is its only switch. An application's own choice stands.
  globalThis.AI_SDK_LOG_WARNINGS ??= false;
  const budget = new Budget(settings.budget ?? BUDGET);
  const refused = new Set<string>();
  const silences = new Set<NodeJS.Timeout>();

  /** One request, whose reply has room for so many tokens. */
  async function call({ me, signal }: Work, prompt: Prompt, omitted: Set<string>, room: number): Promise<Answer> {
    const { system, messages, longest, schema, search } = prompt;
    const fields = Object.entries({
      response_format: schema && { type: 'json_schema', json_schema: { name: 'answer', strict: true, schema } },
      temperature: 0.3,
      [omitted.has('max_tokens') ? 'max_completion_tokens' : 'max_tokens']: room,
    }).filter(([name]) => !omitted.has(name));
    const stop = new AbortController();
    let isBackingOff = false;
    const silence = setTimeout(() => isBackingOff || stop.abort(new Error(SILENT)), timeoutMs);
    const provider = createOpenAICompatible({
      ...{ name: 'endpoint', baseURL: baseUrl, apiKey, includeUsage: true },
      transformRequestBody: (body) => ({ ...body, ...Object.fromEntries(fields) }),
      // The wait before a retry is not silence.
      async fetch(url, init) {
        isBackingOff = false;
        silence.refresh();
        const response = await fetch(url, init);
        isBackingOff = !response.ok;
        return response;
      },
    });
    const searches: unknown[] = [];
    let [text, thoughts] = ['', ''];
    let usage: LanguageModelUsage | undefined;
    try {
      silences.add(silence);
      const result = streamText({
        ...{ model: provider.chatModel(model), system, messages, maxRetries: RETRIES },
        tools: search ? coslateTools(me, { only: ['recall', 'find_documents'], replyBytes: 4000 }) : undefined,
        abortSignal: AbortSignal.any([signal, stop.signal]),
        // Errors arrive as parts of the stream. Without a handler the SDK would also print them.
        onError: () => {},
      });
      for await (const part of result.fullStream) {
        // A local server answers one call at a time, so a call that waits its turn is not given up.
        for (const each of silences) each.refresh();
        if (part.type === 'error') throw part.error;
        if (part.type === 'tool-call') searches.push(part.input);
        if (part.type === 'reasoning-delta') thoughts += part.text;
        if (part.type === 'text-delta') text += part.text;
        if (isEndless(said(text), longest)) return { text: said(text), isWhole: false, searches, messages: [] };
        if (part.type === 'finish') usage = part.totalUsage;
        const isCut =
          part.type === 'finish'
            ? !part.rawFinishReason || ['length', 'content-filter', 'error'].includes(part.finishReason)
            : text.length + thoughts.length > 8 * room;
        if (isCut) throw new Error(CUT_SHORT);
      }
      stop.signal.throwIfAborted();
      signal.throwIfAborted();
      return { text: said(text), isWhole: true, searches, messages: (await result.response).messages };
    } catch (error) {
      throw stop.signal.reason ?? field(error, 'lastError') ?? error;
    } finally {
      clearTimeout(silence);
      silences.delete(silence);
      stop.abort();
      // A reply that is broken off, or comes with no count, must not escape the budget.
      if ((usage || text || thoughts) && !signal.aborted) {
        await me.usage.record({
          inputTokens: usage?.inputTokens || sizeOf(prompt),
          outputTokens: usage?.outputTokens || Math.min(room, tokensIn(text + thoughts)),
        });
      }
    }
  }

  return async function ask(work, prompt): Promise<Answer> {
    const omitted = new Set(refused);
    if (prompt.search && omitted.has('tools')) return { text: '', isWhole: true, searches: [], messages: [] };
    try {
      const reply = prompt.longest + THINKING_TOKENS;
      return await budget.spend(work.me, sizeOf(prompt), reply, (room) => call(work, prompt, omitted, room));
    } catch (cause) {
      work.signal.throwIfAborted();
      if (cause instanceof FinalError || cause instanceof CoslateError) throw cause;
      const name = refusedField(cause, omitted);
      if (name === undefined) throw explain(cause, settings);
      refused.add(name);
      return ask(work, prompt);
    }
  };
}
