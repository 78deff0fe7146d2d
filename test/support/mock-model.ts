import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { z } from 'zod';

const roles = z.enum(['planner', 'writer', 'reviewer', 'reviser']);
export type MockRequest = { role: z.infer<typeof roles>; system: string; user: string };

export type MockModel = {
  model: string;
  baseUrl: string;
  apiKey: string;
  requests: MockRequest[];
  /** Answers to give, in order, before the plausible ones. */
  script: string[];
  close(): Promise<void>;
};

/** The mock's first drafts end with this sentence, its reviewer objects to it, and its reviser removes it. */
export const UNSUPPORTED_CLAIM = 'Everybody agrees on this.';

const chatRequest = z.object({
  model: z.string(),
  stream: z.boolean().optional(),
  messages: z.tuple([z.object({ content: z.string() }), z.object({ content: z.string() })]),
});
const promptData = z.object({
  sources: z.array(z.object({ source: z.string(), heading: z.string(), excerpt: z.string() })).default([]),
  snippets: z.array(z.object({ source: z.string(), content: z.string() })).default([]),
  threads: z.array(z.object({ quote: z.string() })).default([]),
  draft: z.string().default(''),
});

/** An OpenAI-compatible endpoint on loopback that answers the demo's prompts from the data inside them. */
export async function startMockModel(): Promise<MockModel> {
  const model = 'mock-model';
  const apiKey = 'mock-key';
  const requests: MockRequest[] = [];
  const script: string[] = [];
  const server = createServer(async (request, response) => {
    const refuse = (status: number, message: string): void => send(response, status, { error: { message } });
    const body = chatRequest.safeParse(await json(request).catch(() => undefined)).data;
    if (request.url !== '/v1/chat/completions') return refuse(404, 'Not found');
    if (request.headers.authorization !== `Bearer ${apiKey}`) return refuse(401, 'Incorrect API key');
    if (!body) return refuse(400, 'Expected a system and a user message');
    if (body.model !== model) return refuse(404, `The model ${body.model} does not exist`);
    const [{ content: system }, { content: user }] = body.messages;
    const role = roles.safeParse(/^You are the (\w+)/.exec(system)?.[1]).data;
    if (!role) return refuse(400, 'Not a prompt of the demo');
    requests.push({ role, system, user });

    const content = script.shift() ?? plausibleAnswer({ role, system, user });
    const usage = { prompt_tokens: Math.ceil(user.length / 4), completion_tokens: Math.ceil(content.length / 4) };
    if (!body.stream) {
      return send(response, 200, {
        choices: [{ message: { role: 'assistant', content }, finish_reason: 'stop' }],
        usage,
      });
    }
    const event = (data: object): boolean => response.write(`data: ${JSON.stringify(data)}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const [token] of content.matchAll(/.{1,6}/gsu)) event({ choices: [{ delta: { content: token } }] });
    event({ choices: [{ delta: {}, finish_reason: 'stop' }], usage });
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  // A server that listens on a port has an address object.
  const { port } = server.address() as AddressInfo;
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { model, apiKey, baseUrl: `http://127.0.0.1:${port}/v1`, requests, script, close };
}

function send(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function plausibleAnswer({ role, user }: MockRequest): string {
  const data = [...user.matchAll(/^<data>\n(.*)\n<\/data>$/gm)].at(-1)?.[1];
  const { sources, snippets, threads, draft } = promptData.parse(JSON.parse(data ?? '{}'));
  switch (role) {
    case 'planner': {
      const sections = sources.slice(0, 4).map(({ source, heading, excerpt }) => ({
        title: heading.split(' > ').at(-1),
        description: excerpt,
        queries: [source],
      }));
      return `Here is the outline:\n\`\`\`json\n${JSON.stringify({ sections })}\n\`\`\``;
    }
    case 'writer': {
      const paragraphs = snippets.map(({ source, content }) => `${content.split('\n')[0]} (\`${source}\`)`);
      return [...paragraphs, UNSUPPORTED_CLAIM].join('\n\n');
    }
    case 'reviewer': {
      const fault = { quote: UNSUPPORTED_CLAIM, comment: 'No snippet supports this.' };
      return JSON.stringify({ faults: draft.includes(UNSUPPORTED_CLAIM) ? [fault] : [] });
    }
    case 'reviser':
      return JSON.stringify({
        text: threads.reduce((text, { quote }) => text.replace(quote, ''), draft),
        replies: threads.map(() => ({ text: 'Removed it.', addressed: true })),
      });
  }
}
