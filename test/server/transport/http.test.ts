import { once } from 'node:events';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { OriginPolicy } from '../../../server/transport/origins.js';
import { callAs } from '../../support/http-caller.js';
import { type RawOptions, rawHttp } from '../../support/raw-http.js';
import { ADMIN_KEY, startWorld, type WorldOptions } from '../../support/world.js';

const SET = '/v1/workspaces/job/value.set';

async function serve(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['bot']);
  const send = (path: string, { headers, ...rest }: RawOptions = {}) =>
    rawHttp(world.url + path, {
      body: rest.method ? undefined : '{"name":"x","value":1}',
      ...rest,
      headers: { authorization: `Bearer ${world.tokens.bot}`, 'content-type': 'application/json', ...headers },
    });
  return { world, send };
}

test('a bad request gets its status and its cause, and changes nothing', async () => {
  const { world, send } = await serve({ limits: { frameBytes: 10_000 } });
  const head = await world.workspace.call('workspace.head', {});
  const big = JSON.stringify({ name: 'x', value: 'x'.repeat(20_000) });
  const forEveryRoute: [RawOptions, number, RegExp][] = [
    [{ body: '{"name":' }, 400, /not JSON/],
    [{ body: Buffer.from('{"name":"\xff"}', 'latin1') }, 400, /UTF-8/],
    [{ body: big }, 413, /frameBytes/],
    [{ body: big, headers: { 'transfer-encoding': 'chunked' } }, 413, /frameBytes/],
    [{ headers: { 'content-type': 'text/plain' } }, 415, /"text\/plain".*application\/json/],
    [{ headers: { 'content-type': 'application/json; charset=latin1' } }, 415, /UTF-8/],
    [{ headers: { 'content-encoding': 'gzip' } }, 415, /uncompressed/],
    [{ headers: { authorization: '' } }, 401, /Authorization: Bearer/],
    [{ headers: { authorization: `Bearer cos_${'0'.repeat(48)}_job` } }, 401, /not valid/],
    [{ headers: { origin: 'https://other.example' } }, 403, /other\.example.*--allow-origin/],
    [{ headers: { origin: 'null' } }, 403, /origin "null"/],
    [{ headers: { host: 'other.example', origin: 'http://other.example' } }, 403, /other\.example.*--allow-host/],
    [{ headers: { host: '127.0.0.1.other.example' } }, 403, /--allow-host/],
    [{ method: 'GET' }, 405, /takes POST/],
  ];
  const cases: (readonly [string, RawOptions, number, RegExp])[] = [
    ...[SET, '/mcp'].flatMap((path) => forEveryRoute.map((rest) => [path, ...rest] as const)),
    [SET, { body: '{"name":"x","value":1,"partiton":"private/bot"}' }, 400, /partiton/],
    [SET, { body: '{"name":"x"}' }, 400, /value is not valid/],
    [SET, { body: '[]' }, 400, /expected object/],
    [SET, { body: '{"name":"x","value":"\\ud800"}' }, 400, /lone surrogate/],
    [SET, { body: `{"name":"x","value":${'['.repeat(4000)}${']'.repeat(4000)}}` }, 413, /valueDepth/],
    [`${SET}?partition=private/bot`, {}, 400, /"partition" in the JSON body/],
    ['/v1/workspaces/job/constructor', {}, 404, /no operation "constructor".*value\.set/],
    ['/v1/value.set', {}, 404, /\/v1\/workspaces\/<name>\/value\.set/],
    ['/v1/workspace.list', {}, 403, /admin key/],
    ['/v2', {}, 404, /openapi\.json/],
    ['/mcp', { headers: { authorization: `Bearer ${ADMIN_KEY}` } }, 403, /as a member/],
    ['/mcp?replyBytes=few', {}, 400, /at least 4000 bytes/],
  ];
  for (const [path, options, status, cause] of cases) {
    const response = await send(path, options);
    expect([response.status, response.headers['content-type']], `${path} ${cause}`).toEqual([
      status,
      'application/problem+json',
    ]);
    expect(JSON.parse(response.text)).toMatchObject({ status, detail: expect.stringMatching(cause), retryable: false });
  }
  expect(await world.workspace.call('workspace.head', {})).toEqual(head);
  expect((await send(SET)).status).toBe(200);
});

test('a write with an Idempotency-Key takes effect once, across a restart', async () => {
  const { world, send } = await serve();
  const add = (body: string) => send('/v1/workspaces/job/counter.add', { body, headers: { 'idempotency-key': 'k' } });
  const first = await add('{"name":"n"}');
  await world.restart();

  expect((await add('{"name":"n"}')).text).toBe(first.text);
  expect((await add('{"name":"other"}')).status).toBe(422);
  expect((await world.workspace.read()).counters).toEqual({ n: 1 });
});

test('only listed origins get CORS, for errors too', async () => {
  const origin = 'https://app.example';
  const { world, send } = await serve({ allowOrigins: ['https://APP.example:443/'] });
  const ask = { 'access-control-request-method': 'POST', 'access-control-request-headers': 'idempotency-key' };
  const shared = { 'access-control-allow-origin': origin };

  expect(await send(SET, { method: 'OPTIONS', headers: { origin, ...ask } })).toMatchObject({
    status: 204,
    headers: { ...shared, 'access-control-allow-headers': 'idempotency-key' },
  });
  expect(await send(SET, { headers: { origin } })).toMatchObject({ status: 200, headers: shared });
  expect(await send(SET, { headers: { origin }, body: '{' })).toMatchObject({ status: 400, headers: shared });
  expect(await send(SET, { headers: { origin, authorization: '' } })).toMatchObject({ status: 401, headers: shared });
  for (const [other, status] of [
    ['http://app.example', 403],
    ['http://localhost:1', 403],
    [world.url, 200],
  ] as const) {
    const response = await send(SET, { headers: { origin: other } });
    expect([response.status, response.headers['access-control-allow-origin']]).toEqual([status, undefined]);
  }
  await expect(startWorld({ allowOrigins: ['app.example/page'] })).rejects.toThrow(/not an origin/);
  await expect(startWorld({ allowHosts: ['https://app.example'] })).rejects.toThrow(/not a host/);
});

test('behind a proxy, a loopback server answers to its listed name, whether or not the proxy keeps the Host', async () => {
  const { send } = await serve({ allowHosts: ['slate.example'] });
  const origin = 'https://slate.example';
  expect((await send(SET, { headers: { host: 'slate.example', origin } })).status).toBe(200);
  expect((await send(SET, { headers: { origin } })).status).toBe(200);
  expect((await send(SET, { headers: { host: 'b.example', 'x-forwarded-host': 'slate.example' } })).status).toBe(403);
});

test('a public server takes any Host until names are listed, and addresses always', () => {
  expect(() => new OriginPolicy('0.0.0.0', {}).admitRequest('any.example', undefined)).not.toThrow();
  const listed = new OriginPolicy('::', { allowHosts: ['slate.example'] });
  expect(() => listed.admitRequest('192.0.2.1:4455', undefined)).not.toThrow();
  expect(() => listed.admitRequest('any.example', undefined)).toThrow(/--allow-host/);
  expect(() => new OriginPolicy('::1', {}).admitRequest('any.example', undefined)).toThrow(/--allow-host/);
});

test('a socket from a foreign page or host is closed for good, and one from a local page is served', async () => {
  const { world } = await serve();
  const open = (headers: Record<string, string>) =>
    new WebSocket(`${world.url.replace('http', 'ws')}/sync/job/shared?token=${world.tokens.bot}`, { headers });
  for (const headers of [{ origin: 'https://other.example' }, { host: 'other.example' }]) {
    const [code, reason] = await once(open(headers), 'close');
    expect([code, String(reason)]).toEqual([4403, expect.stringContaining('--allow-')]);
  }
  const local = open({ origin: 'http://localhost:5173' });
  await once(local, 'open');
  // Sync step 1, with an empty state vector.
  local.send(Uint8Array.of(0, 0, 1, 0));
  await once(local, 'message');
  local.terminate();
});

test('health needs no key, and readiness follows the store', async () => {
  let down = false;
  const { world } = await serve({
    wrapStore(store) {
      const storedAnswer = store.storedAnswer.bind(store);
      store.storedAnswer = (id) => (down ? Promise.reject(new Error('no disk')) : storedAnswer(id));
      return store;
    },
  });
  const statuses = () =>
    Promise.all(['healthz', 'readyz'].map(async (path) => (await fetch(`${world.url}/${path}`)).status));
  expect(await statuses()).toEqual([200, 200]);
  down = true;
  expect(await statuses()).toEqual([200, 503]);
});

test("metrics are the operator's, count every transport, and hold no name that a user chose", async () => {
  const { world, send } = await serve();
  await callAs(world, 'bot')('value.set', { name: 'chosen', value: 1 });
  await (await world.join('bot')).call('value.set', { name: 'chosen', value: 2 });
  await send('/v1/workspaces/job/chosen');
  await send('/chosen');

  expect((await send('/metrics', { method: 'GET' })).status).toBe(403);
  const { text } = await send('/metrics', { method: 'GET', headers: { authorization: `Bearer ${ADMIN_KEY}` } });

  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'coslate_operations_total{operation="value.set",code="ok"} 2',
      'coslate_operations_total{operation="unknown",code="not_found"} 1',
      'coslate_http_request_duration_seconds_count{route="/v1/workspaces/:workspace/:operation",status="200"} 1',
      'coslate_sockets 1',
      'coslate_workspaces_loaded 1',
      expect.stringMatching(/^coslate_commits_total [1-9]/),
      expect.stringMatching(/^process_resident_memory_bytes /),
    ]),
  );
  expect(text).not.toMatch(/chosen|\bjob\b|\bbot\b/);
});
