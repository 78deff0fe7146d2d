import { FinalError, type Work } from './skills.js';
import { excerpt } from './words.js';

export type ModelOptions = {
  model: string;
  /** The part before `/chat/completions`, such as `http://127.0.0.1:11434/v1`. */
  baseUrl: string;
  apiKey?: string | undefined;
  /** How many tokens the team may spend on one article, in all its runs. */
  budget?: number | undefined;
  /** How long the endpoint may stay silent. */
  timeoutMs?: number | undefined;
};

/** With `search`, the model may first use Coslate's tools to look through the sources. */
export type Prompt = { system: string; user: string; search?: boolean };

/** Gives a model's whole answer, and records its tokens as the member's usage. A failure's message is one line. */
export type Ask = (work: Work, prompt: Prompt) => Promise<string>;

const BUDGET = 200_000;
const TIMEOUT_MS = 120_000;
/** The SDK makes these after a 429, a 5xx or a refused connection, with backoff or as `Retry-After` says. */
const RETRIES = 2;
const SEARCH_STEPS = 3;
const CHARACTERS_PER_TOKEN = 4;
/** A small model can repeat itself without end. */
const MAX_ANSWER_CHARACTERS = 40_000;

export async function openEndpoint(settings: ModelOptions): Promise<Ask> {
  const { model, baseUrl, apiKey, budget = BUDGET, timeoutMs = TIMEOUT_MS } = settings;
  if (!URL.canParse(baseUrl) || !/^https?:/i.test(baseUrl)) {
    throw new Error("The model's base URL is not an http(s) URL. Give one such as http://127.0.0.1:11434/v1.");
  }
  const [{ streamText, stepCountIs }, { createOpenAICompatible }, { coslateTools }] = await Promise.all([
    import('ai'),
    import('@ai-sdk/openai-compatible'),
    import('../adapters/ai.js'),
  ]).catch((cause) => {
    const remedy = 'Run: npm install ai@6 @ai-sdk/openai-compatible@2';
    throw new Error(`Using a model needs the Vercel AI SDK, which could not be loaded. ${remedy}`, { cause });
  });
  const provider = createOpenAICompatible({ name: 'endpoint', baseURL: baseUrl, apiKey, includeUsage: true });
  // The SDK warns on the console, and this global is its only switch. An application's own choice stands.
  globalThis.AI_SDK_LOG_WARNINGS ??= false;

  return async function ask(work, { system, user, search = false }): Promise<string> {
    const { me } = work;
    const { inputTokens, outputTokens } = me.usage.get().total;
    if (inputTokens + outputTokens >= budget) {
      const used = `The team has used ${inputTokens + outputTokens} tokens on this article, and its budget is ${budget}.`;
      throw new FinalError(`${used} Run again with a larger --budget to go on.`);
    }
    const stop = new AbortController();
    const silence = setTimeout(() => stop.abort(new Error(SILENT)), timeoutMs);
    let text = '';
    try {
      const { fullStream } = streamText({
        model: provider.chatModel(model),
        system,
        prompt: user,
        tools: search ? coslateTools(me, { only: ['recall', 'find_documents'], replyBytes: 4000 }) : undefined,
        prepareStep: ({ stepNumber }) => (stepNumber === SEARCH_STEPS ? { activeTools: [] } : {}),
        stopWhen: stepCountIs(SEARCH_STEPS + 1),
        abortSignal: AbortSignal.any([work.signal, stop.signal]),
        maxRetries: RETRIES,
        // Errors arrive as parts of the stream. Without a handler the SDK would also print them.
        onError: () => {},
      });
      // An endpoint that reports no usage must not escape the budget.
      const record = (usage?: { inputTokens: number | undefined; outputTokens: number | undefined }) =>
        me.usage.record({
          inputTokens: usage?.inputTokens || Math.ceil((system + user).length / CHARACTERS_PER_TOKEN),
          outputTokens: usage?.outputTokens || Math.ceil(text.length / CHARACTERS_PER_TOKEN),
        });
      for await (const part of fullStream) {
        silence.refresh();
        if (part.type === 'error') throw part.error;
        if (part.type === 'start-step') text = '';
        if (part.type === 'text-delta') text += part.text;
        const isEndless = text.length > MAX_ANSWER_CHARACTERS;
        if (part.type === 'finish-step' || isEndless)
          await record(part.type === 'finish-step' ? part.usage : undefined);
        const isCut =
          part.type === 'finish' &&
          (!part.rawFinishReason || ['length', 'content-filter', 'error'].includes(part.finishReason));
        if (isCut || isEndless) throw new Error(isEndless ? ENDLESS : CUT_SHORT);
      }
      stop.signal.throwIfAborted();
      work.signal.throwIfAborted();
      return text
        .replace(/^[\s\S]*<\/think>/, '')
        .trim()
        .toWellFormed();
    } catch (error) {
      work.signal.throwIfAborted();
      const cause = stop.signal.reason ?? field(error, 'lastError') ?? error;
      // Many small models are served without tools. The prompt has the results of a first search, so it does without.
      if (search && /\btool/i.test(String(field(cause, 'message')))) return await ask(work, { system, user });
      throw explain(cause, settings);
    } finally {
      clearTimeout(silence);
      stop.abort();
    }
  };
}

const SILENT = 'sent nothing for too long. Check that it is healthy, or raise --model-timeout.';
const CUT_SHORT = "cut its reply short. Raise the model's limits on context and output, or ask for a smaller --length.";
const ENDLESS = 'sent a reply that does not end. Try a larger model.';

function explain(cause: unknown, { model, baseUrl, apiKey }: ModelOptions): Error {
  const status = field(cause, 'statusCode');
  const message = String(field(cause, 'message') ?? cause);
  // Some endpoints repeat the key in their errors, and a URL may hold credentials.
  const detail = excerpt(apiKey ? message.replaceAll(apiKey, '[key]') : message, 160).replace(/\.$/, '');
  const { origin, pathname } = new URL(baseUrl);
  const error = (text: string, Kind = FinalError): Error =>
    new Kind(`The model endpoint ${origin}${pathname} ${text}`, { cause });

  if ([SILENT, CUT_SHORT, ENDLESS].includes(message)) return error(message, Error);
  if (/without a finish reason|terminated|process successful response/i.test(message)) return error(CUT_SHORT, Error);
  if (status === 401 || status === 403) {
    return error(
      apiKey ? `refused the API key (${status}). Check the key.` : `needs an API key (${status}). Set OPENAI_API_KEY.`,
    );
  }
  if (status === 404 || (status === 400 && /model.*(not found|not exist)|(unknown|invalid) model/i.test(message))) {
    return error(
      `does not serve "${model}" (${status}). Check the model's name, and the URL, which often ends in /v1.`,
    );
  }
  if (status === 429) return error(`is over its rate limit or quota (${detail}). Wait, then try again.`);
  if (/cannot connect|fetch failed/i.test(message))
    return error(`cannot be reached (${detail}). Start it, or check the URL.`);
  // The SDK has retried a status already, but not an error inside a stream.
  return error(
    `failed (${detail}). Check that it is OpenAI-compatible and healthy.`,
    Number(status) >= 400 ? FinalError : Error,
  );
}

const field = (value: unknown, name: string): unknown => Reflect.get(Object(value), name);
