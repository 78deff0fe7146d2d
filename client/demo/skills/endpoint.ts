import { type CallOptions, SkillError, type Usage } from './skills.js';
import { excerpt } from './words.js';

/** `baseUrl` is the part before `/chat/completions`, such as `http://127.0.0.1:11434/v1`. */
export type ModelOptions = { model: string; baseUrl: string; apiKey?: string };

export type Prompt = { system: string; user: string };

/** One OpenAI-compatible model. Failures are `SkillError`s, or the signal's reason, and nothing is logged. */
type Endpoint = {
  complete(prompt: Prompt, options?: CallOptions): Promise<string>;
  stream(prompt: Prompt, options?: CallOptions): AsyncIterable<string>;
};

const RETRIES = 1;

export async function openEndpoint(settings: ModelOptions): Promise<Endpoint> {
  const { model, baseUrl, apiKey } = settings;
  if (!URL.canParse(baseUrl) || !/^https?:/i.test(baseUrl)) {
    throw new SkillError("The model's base URL is not an http(s) URL. Give one such as http://127.0.0.1:11434/v1.");
  }
  const [{ generateText, streamText }, { createOpenAICompatible }] = await Promise.all([
    import('ai'),
    import('@ai-sdk/openai-compatible'),
  ]).catch((cause) => {
    const remedy = 'Run: npm install ai@6 @ai-sdk/openai-compatible@2';
    throw new SkillError(`Using a model needs the Vercel AI SDK, which could not be loaded. ${remedy}`, { cause });
  });
  const provider = createOpenAICompatible({ name: 'endpoint', baseURL: baseUrl, apiKey, includeUsage: true });
  // The SDK warns on the console, and this global is its only switch. An application's own choice stands.
  globalThis.AI_SDK_LOG_WARNINGS ??= false;

  const request = async ({ system, user }: Prompt, options: CallOptions) => ({
    model: provider.chatModel(model),
    system,
    prompt: options.context ? `${await options.context()}\n\n${user}` : user,
    abortSignal: options.signal,
    maxRetries: RETRIES,
  });
  const report = (options: CallOptions, { inputTokens = 0, outputTokens = 0 }: Partial<Usage>): void =>
    options.onUsage?.({ inputTokens, outputTokens });

  return {
    async complete(prompt, options = {}) {
      const call = await request(prompt, options);
      try {
        const { text, usage } = await generateText(call);
        report(options, usage);
        return text;
      } catch (error) {
        options.signal?.throwIfAborted();
        throw explain(error, settings);
      }
    },
    async *stream(prompt, options = {}) {
      // A reader that stops early must also stop the model.
      const stopped = new AbortController();
      const signal = AbortSignal.any(options.signal ? [options.signal, stopped.signal] : [stopped.signal]);
      const call = await request(prompt, { ...options, signal });
      try {
        // Errors arrive as parts of the stream. Without a handler the SDK would also print them.
        const { fullStream } = streamText({ ...call, onError: () => {} });
        for await (const part of fullStream) {
          if (part.type === 'text-delta') yield part.text;
          if (part.type === 'finish') report(options, part.totalUsage);
          if (part.type === 'error') throw part.error;
        }
        signal.throwIfAborted();
      } catch (error) {
        options.signal?.throwIfAborted();
        throw explain(error, settings);
      } finally {
        stopped.abort();
      }
    },
  };
}

function explain(failure: unknown, { model, baseUrl, apiKey }: ModelOptions): SkillError {
  const cause = field(failure, 'lastError') ?? failure;
  const status = field(cause, 'statusCode');
  const message = String(field(cause, 'message') ?? cause);
  // Some endpoints repeat the key in their errors, and a URL may hold credentials.
  const detail = excerpt(apiKey ? message.replaceAll(apiKey, '[key]') : message, 160).replace(/\.$/, '');
  const { origin, pathname } = new URL(baseUrl);
  const endpoint = `The model endpoint ${origin}${pathname}`;
  const error = (text: string): SkillError => new SkillError(`${endpoint} ${text}`, { cause });

  if (status === 401 || status === 403) {
    return error(apiKey ? `refused the API key (${status}). Check the key.` : `needs an API key (${status}). Set one.`);
  }
  if (status === 404 || (status === 400 && /model.*(not found|not exist)|(unknown|invalid) model/i.test(message))) {
    const remedy = "Check the model's name, and the URL, which often ends in /v1.";
    return error(`does not serve "${model}" (${status}). ${remedy}`);
  }
  if (status === 429) return error(`is over its rate limit or quota (${detail}). Wait, then run again.`);
  if (/cannot connect|fetch failed/i.test(message)) {
    return error(`cannot be reached (${detail}). Start it, or check the URL.`);
  }
  return error(`failed (${detail}). Check that it is OpenAI-compatible and healthy, then run again.`);
}

const field = (value: unknown, name: string): unknown => Reflect.get(Object(value), name);
