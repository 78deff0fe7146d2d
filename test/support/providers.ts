import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';

// Each provider's rules for the messages of a request, written from its documentation and its error messages.

// biome-ignore lint/suspicious/noExplicitAny: these are requests of five APIs, read as plain JSON
type Sent = any;

const parts = (message: Sent): Sent[] => (Array.isArray(message.content) ? message.content : []);
const letters = (messages: Sent[]): string => messages.map(({ role }) => role[0]).join('');
const expectUnique = (ids: string[]) => expect(new Set(ids).size).toBe(ids.length);

/** Chat Completions, in the order that Mistral asks for too: no user straight after a tool. */
export function expectChat(messages: Sent[], id = /^.{1,40}$/) {
  expect(letters(messages)).toMatch(/^[sd]?u(at+|au)*$/);
  for (const [at, message] of messages.entries()) {
    if (message.role !== 'assistant') continue;
    const after = messages.slice(at + 1);
    const results = after.slice(0, letters(after).search(/[^t]|$/));
    expect(results.map((result) => result.tool_call_id)).toEqual(
      (message.tool_calls ?? []).map((call: Sent) => call.id),
    );
    expect(message.tool_calls?.length ?? message.content.length).toBeGreaterThan(0);
    expect(message.prefix).toBeFalsy();
  }
  const calls = messages.flatMap((message) => message.tool_calls ?? []);
  expectUnique(calls.map((call) => call.id));
  for (const call of calls) {
    expect(call.id).toMatch(id);
    if (call.function) expect(JSON.parse(call.function.arguments)).toBeTypeOf('object');
  }
}

export function expectAnthropic(messages: Sent[]) {
  expect(letters(messages)).toMatch(/^u(au)*$/);
  const uses = (message: Sent = {}) => parts(message).filter(({ type }) => type === 'tool_use');
  for (const [at, message] of messages.entries()) {
    expect(message.content.length).toBeGreaterThan(0);
    for (const { type, text } of parts(message)) if (type === 'text') expect(text).toMatch(/\S/);
    const ids = uses(messages[at - 1]).map(({ id }) => id);
    const answers = parts(message).map(({ tool_use_id }) => tool_use_id);
    expect([answers.slice(0, ids.length).sort(), answers.slice(ids.length).filter(Boolean)]).toEqual([ids.sort(), []]);
    const thinking = parts(message).findIndex(({ type }) => type === 'thinking');
    expect(thinking).toBeLessThanOrEqual(0);
  }
  const calls = messages.flatMap(uses);
  expectUnique(calls.map(({ id }) => id));
  for (const { id, input } of calls) expect([id, typeof input]).toEqual([expect.stringMatching(/^[\w-]+$/), 'object']);
}

export function expectGemini(contents: Sent[]) {
  expect(letters(contents)).toMatch(/^u(mu)*$/);
  const names = (content: Sent, field: string) =>
    (content?.parts ?? []).flatMap((part: Sent) => part[field]?.name ?? []);
  for (const [at, content] of contents.entries()) {
    expect(content.parts.length).toBeGreaterThan(0);
    expect(names(content, 'functionResponse')).toEqual(names(contents[at - 1], 'functionCall'));
  }
}

export function expectResponses(input: Sent[]) {
  const isOutput = (item: Sent) => /_output$/.test(item.type);
  const open = new Set<string>();
  for (const [at, item] of input.entries()) {
    if (item.type === 'reasoning') expect(input[at + 1].role ?? input[at + 1].type).toMatch(/^assistant|_call$/);
    if (item.role === 'user') expect([...open]).toEqual([]);
    if (item.role === 'user') for (const { type } of parts(item)) expect(type).toMatch(/^input_/);
    if (isOutput(item)) expect(open.delete(item.call_id)).toBe(true);
    else if (item.call_id) open.add(item.call_id);
  }
  expect([[...open], isOutput(input.at(-1)) || input.at(-1).role === 'user']).toEqual([[], true]);
  expectUnique(input.filter(isOutput).map((item) => item.call_id));
}

/** A provider on loopback that refuses every request. Gives its address, and a way to see what an action sends to it. */
export async function mockProvider() {
  let body: Sent;
  const server = createServer(async (request, response) => {
    body = await json(request);
    response.writeHead(400, { 'content-type': 'application/json' }).end('{}');
  });
  await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async sentBy(action: Promise<unknown>): Promise<Sent> {
      await expect(action).rejects.toMatchObject({ statusCode: 400 });
      return body;
    },
  };
}
