import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Webhook } from 'standardwebhooks';
import { onTestFinished, vi } from 'vitest';
import type { Admin, EventFilter, FeedEvent } from '../../client/index.js';

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 25_000, interval: 20 });

/** An event as one line, such as `task.ready ledger ann task=a status=ready`. */
export function told({ type, data }: FeedEvent) {
  const { workspace, epoch, since, revision, partition, author, ...subject } = data;
  return [type, partition, author, ...Object.entries(subject).map((entry) => entry.join('='))].join(' ');
}

/** A receiver on loopback. Set `answer` to change how it answers, and leave the response open to have it hang. */
export async function startReceiver() {
  const server = createServer(async (request, response) => {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    const body = Buffer.concat(chunks).toString();
    const [headers, event] = [request.headers as Record<string, string>, JSON.parse(body)];
    receiver.requests.push({ body, headers, event });
    receiver.answer(response, event);
    if (response.writableEnded && response.statusCode < 300) receiver.accepted.push(event);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const receiver = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`,
    requests: [] as { body: string; headers: Record<string, string>; event: FeedEvent }[],
    accepted: [] as FeedEvent[],
    answer: (response: ServerResponse, _event: FeedEvent): unknown => response.end(),
  };
  return receiver;
}

/** A receiver with a webhook. `verified` checks every request so far with the reference library. */
export async function subscribe(admin: Admin, filter?: EventFilter) {
  const receiver = await startReceiver();
  const webhook = await admin.webhooks.create(receiver.url, filter);
  return Object.assign(receiver, {
    webhook,
    state: async () => (await admin.webhooks.list()).find(({ id }) => id === webhook.id),
    verified: () =>
      receiver.requests.map(({ body, headers }) => new Webhook(webhook.secret).verify(body, headers) as FeedEvent),
  });
}

/** Gives a function that reads what has happened since its last call. */
export async function followFeed(admin: Admin) {
  let { cursor } = await admin.feed.read({ cursor: 'now' });
  return async () => {
    const page = await admin.feed.read({ cursor, limit: 1000 });
    cursor = page.cursor;
    return page.events;
  };
}
