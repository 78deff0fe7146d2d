import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Words on one line mean the same to the mock. */
const TOPICS = [/milk|drink|coffee/gi, /retriever|dog|pet/gi, /lisbon|travel|trip/gi];

/** An OpenAI-compatible embedding endpoint on loopback, whose behaviour a test can change. */
export async function startMockEmbeddings() {
  const mock = {
    url: '',
    model: 'mock-embedder',
    apiKey: 'mock-key',
    dimensions: 8,
    /** `stall` answers nothing until `release` is called. */
    fault: undefined as 'stall' | 'hang up' | 'html' | 'too few' | 'redirect' | number | undefined,
    refuses: undefined as RegExp | undefined,
    refusalStatus: 400,
    /** Sent with every failure. */
    retryAfter: undefined as string | undefined,
    /** Every text that was received, and every text that got a vector. */
    received: [] as string[],
    embedded: [] as string[],
    release() {
      mock.fault = undefined;
      for (const resume of stalled.splice(0)) resume();
    },
  };
  const stalled: (() => void)[] = [];
  const vectorOf = (text: string) =>
    Array.from({ length: mock.dimensions }, (_, at) => (TOPICS[at] ? (text.match(TOPICS[at])?.length ?? 0) : 0.01));

  const server = createServer(async (request, response) => {
    const { input } = (await json(request)) as { input: string[] };
    const fail = (status: number) =>
      response
        .writeHead(status, mock.retryAfter ? { 'retry-after': mock.retryAfter } : {})
        .end(JSON.stringify({ error: `Bad input: ${input}` }));
    mock.received.push(...input);
    if (mock.fault === 'stall') await new Promise<void>((resume) => stalled.push(resume));
    if (request.url !== '/v1/embeddings') return fail(404);
    if (request.headers.authorization !== `Bearer ${mock.apiKey}`) return fail(401);
    if (mock.fault === 'hang up') return request.socket.destroy();
    if (mock.fault === 'html') return response.end('<html>Welcome</html>');
    if (mock.fault === 'redirect') return response.writeHead(307, { location: '/elsewhere' }).end();
    if (typeof mock.fault === 'number') return fail(mock.fault);
    if (input.some((text) => mock.refuses?.test(text))) return fail(mock.refusalStatus);
    const data = input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse();
    if (mock.fault === 'too few') data.pop();
    else mock.embedded.push(...input);
    response.end(JSON.stringify({ data }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  mock.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return mock;
}
