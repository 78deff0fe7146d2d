import { z } from 'zod';
import { CoslateError, type ErrorCode } from '../../../shared/base/errors.js';
import type { Embedder } from './embedder.js';

const answerSchema = z.object({
  data: z.array(z.object({ index: z.int().optional(), embedding: z.array(z.number()) })),
});

const REMEDIES: Record<number, string> = {
  401: 'Check its key (COSLATE_EMBEDDINGS_KEY).',
  403: 'Check its key (COSLATE_EMBEDDINGS_KEY).',
  404: "Check its address and the model's name.",
};

/** llama.cpp answers 500 for a text that is too long, so that status may be about a text as well as the service. */
const CODES: Record<number, ErrorCode> = {
  400: 'invalid_input',
  413: 'invalid_input',
  422: 'invalid_input',
  500: 'internal',
};

/** The header holds seconds or a date. A date is read against the service's own clock. */
function retryAfterMsIn(headers: Headers): number {
  const asked = headers.get('retry-after') ?? '';
  if (/^\d+(\.\d+)?$/.test(asked)) return Number(asked) * 1000;
  return Date.parse(asked) - (Date.parse(headers.get('date') ?? '') || Date.now());
}

/** Its errors reach members and the log, so they hold neither the address nor the answer, which may quote a text. */
export function endpointEmbedder(options: { url: string; model: string; apiKey: string | undefined }): Embedder {
  const { model, apiKey } = options;
  const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new CoslateError(
      'invalid_input',
      'The embedding endpoint must be an http(s) address with no password in it, such as http://127.0.0.1:11434/v1.',
    );
  }
  if (apiKey && !/^[!-~]+$/.test(apiKey)) {
    throw new CoslateError('invalid_input', "The embedding endpoint's key may hold only visible ASCII characters.");
  }
  url.pathname = url.pathname.replace(/(\/embeddings)?\/*$/, '/embeddings');
  const headers = { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) };

  return {
    name: `endpoint:${model}`,
    async embed(input, signal) {
      const body = JSON.stringify({ model, input });
      // Following a redirect would send private text to a place that the operator did not name.
      const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(() => {
        throw new CoslateError('unavailable', 'The embedding service cannot be reached.');
      });
      const { ok, status } = response;
      if (!ok) {
        await response.body?.cancel();
        const retryAfterMs = retryAfterMsIn(response.headers);
        throw new CoslateError(
          retryAfterMs > 0 ? 'unavailable' : (CODES[status] ?? 'unavailable'),
          `The embedding service answered ${status}. ${REMEDIES[status] ?? ''}`.trim(),
          retryAfterMs > 0 ? { details: { retryAfterMs } } : {},
        );
      }
      const answer = answerSchema.safeParse(await response.json().catch(() => undefined)).data;
      if (!answer) throw new CoslateError('unavailable', "The embedding service's answer is not in OpenAI's format.");
      return answer.data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
    },
  };
}
