import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

type Chat = { model: string; tools?: unknown[]; max_tokens?: number; messages: { role: string; content: string }[] };
export type MockRequest = { role: string; system: string; user: string; tools: boolean; results: string[]; body: Chat };

/** A text, a refusal, a call of a tool, a text that ends in another way than `stop`, or silence. */
export type MockAnswer =
  | string
  | { status: number; message?: string; retryAfter?: number }
  | { tool: string; input: object }
  | { text: string; end: 'length' | 'closed' | 'dropped' | 'silent' | 'no usage' };

/** An outline of these parts, by their numbers. */
export const outlineOf = (titles: Record<number, string>) =>
  JSON.stringify({ sections: Object.entries(titles).map(([part, title]) => ({ part: Number(part), title })) });

/** The mock's first drafts end with this sentence, its reviewer objects to it, and its reviser removes it. */
export const UNSUPPORTED_CLAIM = 'Everybody agrees on this.';

/**
 * An OpenAI-compatible endpoint on loopback that answers the demo's prompts from the material in them. The answers in
 * `script` come first, in order. While `control.answer` is set, every request gets that.
 */
export async function startMockModel() {
  const [model, apiKey] = ['mock-model', 'mock-key'];
  const requests: MockRequest[] = [];
  const script: MockAnswer[] = [];
  const control: { answer?: MockAnswer } = {};
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as Chat;
    if (request.url !== '/v1/chat/completions') return refuse(response, 404, 'Not found');
    if (request.headers.authorization !== `Bearer ${apiKey}`) return refuse(response, 401, 'Incorrect API key');
    if (body.model !== model) return refuse(response, 404, `The model ${body.model} does not exist`);
    const [system = '', user = ''] = body.messages.map(({ content }) => content);
    const results = body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    const asked = {
      role: /^You are the (\w+)/.exec(system)?.[1] ?? '',
      system,
      user,
      tools: !!body.tools?.length,
      results,
      body,
    };
    requests.push(asked);
    send(response, control.answer ?? script.shift() ?? plausibleAnswer(asked));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  onTestFinished(close);
  return { model, apiKey, baseUrl: `http://127.0.0.1:${port}/v1`, requests, script, control, close };
}

function refuse(response: ServerResponse, status: number, message = 'Try later', retryAfter = 0) {
  response.writeHead(status, { 'content-type': 'application/json', 'retry-after': retryAfter });
  response.end(JSON.stringify({ error: { message } }));
}

function send(response: ServerResponse, given: MockAnswer) {
  const answer = typeof given === 'string' ? { text: given, end: 'stop' } : given;
  if ('status' in answer) return refuse(response, answer.status, answer.message, answer.retryAfter);
  const event = (choice: object, usage?: object) =>
    response.write(`data: ${JSON.stringify({ choices: [choice], usage })}\n\n`);
  const finish = (finish_reason: string, counts = true) => {
    event({ delta: {}, finish_reason }, counts ? { prompt_tokens: 100, completion_tokens: 10 } : undefined);
    response.end('data: [DONE]\n\n');
  };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if ('tool' in answer) {
    const called = { name: answer.tool, arguments: JSON.stringify(answer.input) };
    event({ delta: { tool_calls: [{ index: 0, id: 'call', type: 'function', function: called }] } });
    return finish('tool_calls');
  }
  for (const [content] of answer.text.matchAll(/.{1,200}/gsu)) event({ delta: { content } });
  if (answer.end === 'closed') response.end();
  else if (answer.end === 'dropped') response.socket?.end();
  else if (answer.end !== 'silent') finish(answer.end === 'length' ? 'length' : 'stop', answer.end !== 'no usage');
}

function plausibleAnswer({ role, user, tools, results }: MockRequest): MockAnswer {
  const [material = '', text = ''] = [...user.matchAll(/<data>\n(.*?)\n<\/data>/gs)].map(([, inside]) => inside);
  switch (role) {
    case 'planner': {
      if (tools) return results.length === 0 ? { tool: 'recall', input: { query: 'Moon' } } : 'DONE';
      const parts = [...material.matchAll(/^\[(\d+)\] (?:.*? > )?(.*?): /gm)].map(([, part, title]) => [part, title]);
      const asked = /Change it as follows: Only (\w+)/.exec(user)?.[1] ?? '';
      return outlineOf(Object.fromEntries(parts.filter(([, title]) => title?.includes(asked))));
    }
    case 'writer': {
      const paragraphs = [...material.matchAll(/^(\[\d+\]) (.*)/gm)].map(([, number, line]) => `${line} ${number}`);
      return [...paragraphs, UNSUPPORTED_CLAIM].join('\n\n');
    }
    case 'reviewer': {
      const sentence = new RegExp(`(\\d+)\\] ${UNSUPPORTED_CLAIM}`).exec(text)?.[1];
      return JSON.stringify({
        faults: sentence ? [{ sentence: Number(sentence), problem: 'No passage says this.' }] : [],
      });
    }
    default:
      return text.replace(/«.*»/s, '') || 'DELETE';
  }
}
