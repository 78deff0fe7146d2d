// Your product's backend. To start with one command, it also runs Coslate and Vite in its own process.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { getSchema } from '@tiptap/core';
import { connect, createAdmin, declareSchema, type FeedEvent } from 'coslate';
import { createServer as createCoslate } from 'coslate/server';
import { Webhook } from 'standardwebhooks';
import { createServer as createVite } from 'vite';
import { CONTENT, WORKSPACE } from '../src/document';
import { wakeAgent } from './agent';
import { AUDIENCE, ISSUER, jwks, jwtFor, userOf } from './sign-in';

const app = createServer((request, response) => {
  const [path] = (request.url ?? '').split('?');
  if (path === '/jwks.json') sendJson(response, jwks);
  else if (path === '/api/token') sendToken(request, response).catch(() => response.writeHead(503).end());
  else if (path === '/api/webhook') receiveWebhook(request, response);
  else vite.middlewares(request, response);
});
const vite = await createVite({ server: { middlewareMode: true, ws: { server: app } } });
await once(app.listen(Number(process.env.PORT ?? 5173), '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(app.address() as AddressInfo).port}`;

// In production this is `coslate serve --jwks-url … --jwt-issuer … --jwt-audience … --allow-origin …`.
const starting = createCoslate({
  // The port stays the same, so that open pages send what was typed during a restart.
  port: Number(process.env.COSLATE_PORT ?? 4456),
  data: '.coslate',
  jwksUrl: `${origin}/jwks.json`,
  jwtIssuer: ISSUER,
  jwtAudience: AUDIENCE,
  allowOrigins: [origin],
});
const coslate = await starting;
const { url } = coslate;
const admin = createAdmin(coslate);

// Do this when a user creates a document. Agents may then write just what the editor can show.
await admin.createWorkspace(WORKSPACE, { ifMissing: true });
const token = await jwtFor({ sub: 'app:backend', name: 'Backend', role: 'editor', kind: 'agent' }, WORKSPACE);
const backend = await connect({ url, workspace: WORKSPACE, token });
declareSchema(backend.shared, 'default', getSchema(CONTENT));
const page = backend.shared.document('default');
if (!page.get()) {
  page.append('# Launch plan\n\nWe really need a very short beta in order to ship on **Friday**.');
  page.append('Select the sentence above and comment on it. The assistant will answer with a suggestion.');
}
await backend.close();

// Do this once, and keep the secret with your others. This example keeps none, so it makes a new webhook at each start.
for (const { id } of await admin.webhooks.list()) await admin.webhooks.delete(id);
const { secret } = await admin.webhooks.create(`${origin}/api/webhook`, { types: ['comment.added'] });
wakeAgent(url, WORKSPACE);
console.log(`Open ${origin} in two windows.`);

async function receiveWebhook(request: IncomingMessage, response: ServerResponse): Promise<void> {
  try {
    // `verify` throws unless Coslate signed this very body, so what it gives is an event.
    const event = new Webhook(secret).verify(await text(request), request.headers as Record<string, string>);
    wakeAgent(url, (event as FeedEvent).data.workspace);
    response.writeHead(204).end();
  } catch {
    response.writeHead(400).end();
  }
}

async function sendToken(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { url } = await starting;
  const user = userOf(request);
  if (user) sendJson(response, { url, token: await jwtFor(user, WORKSPACE) });
  else response.writeHead(401).end();
}

function sendJson(response: ServerResponse, body: unknown): void {
  response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' });
  response.end(JSON.stringify(body));
}
