import { excerpt } from '../sources/words.js';
import { FinalError, type ModelOptions } from './skills.js';

export const SILENT = 'sent nothing for too long. Check that it is healthy, or raise --model-timeout.';
export const CUT_SHORT =
  "cut its reply short. Raise the model's limits on context and output, or ask for a smaller --length.";

/** Fields of a request that some servers refuse, naming them in the error. The demo then does without. */
const OPTIONAL = {
  tools: /\btool/i,
  response_format: /response.format|schema|grammar/i,
  temperature: /temperature/,
  max_tokens: /max_tokens/,
  max_completion_tokens: /max_(completion_)?tokens/,
};

/** The field that an endpoint's refusal is about, unless the request was without it. */
export function refusedField(cause: unknown, omitted: ReadonlySet<string>): string | undefined {
  const message = field(cause, 'statusCode') ? String(field(cause, 'message')) : '';
  return Object.entries(OPTIONAL).find(([name, words]) => !omitted.has(name) && words.test(message))?.[0];
}

/** One line with the cause and the remedy. It is a `FinalError` unless another try may work. */
export function explain(cause: unknown, { model, baseUrl, apiKey }: ModelOptions): Error {
  const status = field(cause, 'statusCode');
  const message = String(field(cause, 'message') ?? cause);
  // Some endpoints repeat the key in their errors, and a URL may hold credentials.
  const detail = excerpt(apiKey ? message.replaceAll(apiKey, '[key]') : message, 160).replace(/\.$/, '');
  const { origin, pathname } = new URL(baseUrl);
  const error = (text: string, Kind = FinalError): Error =>
    new Kind(`The model endpoint ${origin}${pathname} ${text}`, { cause });

  if ([SILENT, CUT_SHORT].includes(message)) return error(message, Error);
  if (/without a finish reason|terminated|process successful response/i.test(message)) return error(CUT_SHORT, Error);
  if (status === 401 || status === 403) {
    return error(
      apiKey ? `refused the API key (${status}). Check the key.` : `needs an API key (${status}). Set OPENAI_API_KEY.`,
    );
  }
  if (/context.(size|length|window)|prompt is too long/i.test(message)) {
    return error(`has too small a context (${detail}). Raise it, or ask for a smaller --length.`);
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

export const field = (value: unknown, name: string): unknown => Reflect.get(Object(value), name);
