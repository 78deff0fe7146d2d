import { SignJWT, UnsecuredJWT } from 'jose';
import { expect, onTestFinished, test, vi } from 'vitest';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { createServer } from '../../../server/index.js';
import { AUDIENCE, newKey, post, startIssuer, worldWithIssuer } from '../../support/issuer.js';
import { until } from '../../support/stock.js';
import { scratchFolder, startWorld } from '../../support/world.js';

/** Stops the server's clock, and keeps its refreshes of the keys for the test to run. */
function takeOverTime() {
  const time = { now: Date.now(), refresh: () => {} };
  const { after } = nodeRuntime;
  const spies = [
    vi.spyOn(nodeRuntime, 'now').mockImplementation(() => time.now),
    vi.spyOn(nodeRuntime, 'after').mockImplementation((delayMs, action) => {
      if (delayMs === 300_000) time.refresh = action;
      return after(delayMs, action);
    }),
  ];
  onTestFinished(() => spies.forEach((spy) => void spy.mockRestore()));
  return time;
}

test('every bad JWT gets the same 401 and changes nothing, and the log says why', async () => {
  const { issuer, world } = await worldWithIssuer();
  await world.admin.createWorkspace('other');
  const now = Math.floor(Date.now() / 1000);
  const claims = { iss: issuer.url, aud: AUDIENCE, exp: now + 600, sub: 'ann', workspace: 'job', role: 'owner' };
  const [{ header, jwk }] = issuer.keys;
  const [good, other] = [await issuer.sign(claims), await issuer.sign({ ...claims, sub: 'bob' })];
  const changes = [
    ...[now - 1, now - 3600, undefined, `${now + 600}`].map((exp) => ({ exp })),
    ...[undefined, '', 7].map((sub) => ({ sub })),
    ...['other', ['job'], null].map((workspace) => ({ workspace })),
    ...['elsewhere', undefined].flatMap((value) => [{ iss: value }, { aud: value }]),
    { nbf: now + 600 },
  ];
  const bad = await Promise.all([
    ...changes.map((change) => issuer.sign({ ...claims, ...change })),
    issuer.sign(claims, await newKey()),
    issuer.sign(claims, await newKey(header.kid)),
    new UnsecuredJWT(claims).encode(),
    new SignJWT(claims).setProtectedHeader({ ...header, alg: 'HS256' }).sign(Buffer.from(JSON.stringify(jwk))),
    good.replace(/[^.]+$/, other.split('.')[2]),
    good.replace(/[^.]+$/, ''),
    'a.b.c',
  ]);
  const refusal = await post(world.url, bad[0]);
  expect(refusal).toMatchObject({ status: 401, body: { code: 'unauthorized', retryable: false } });
  for (const token of bad) {
    expect(await post(world.url, token)).toEqual(refusal);
    await expect(world.join('', { token })).rejects.toMatchObject({ message: refusal.body.detail, details: undefined });
  }
  expect(await world.workspace.members.list()).toHaveLength(1);
  const log = world.logs.join('');
  expect(log).toContain('unexpected \\"aud\\" claim value');
  for (const token of bad) expect(log).not.toContain(token);

  const fine = await issuer.sign({ ...claims, aud: ['another', AUDIENCE], nbf: now + 5, exp: 1e300 });
  expect((await world.join('', { token: fine })).member.role).toBe('owner');
});

test('a JWT is not the admin key', async () => {
  const { issuer, world } = await worldWithIssuer();
  const status = async (claims: Record<string, unknown>) => {
    const headers = { authorization: `Bearer ${await issuer.joining('@admin', { role: 'owner', ...claims })}` };
    return (await fetch(`${world.url}/v1/workspace.list`, { method: 'POST', headers })).status;
  };
  expect([await status({}), await status({ exp: 1 })]).toEqual([403, 401]);
});

test('a new key works at once, and a withdrawn one stops at the next refresh', async () => {
  const time = takeOverTime();
  const { issuer, world } = await worldWithIssuer();
  const old = await issuer.joining('ann');
  expect((await post(world.url, old)).status).toBe(200);
  issuer.keys.unshift(await newKey('next', 'RS256'));
  const fresh = await issuer.joining('ann');
  const answers = await Promise.all([fresh, fresh, fresh, old].map((jwt) => post(world.url, jwt)));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect(issuer.fetches).toBe(2);

  issuer.keys.pop();
  time.refresh();
  await until(async () => (await post(world.url, old)).status === 401);
  expect((await post(world.url, fresh)).status).toBe(200);
});

test('keys with no id, and a key that is replaced under its id, work too', async () => {
  const { issuer, world } = await worldWithIssuer();
  await post(world.url, await issuer.joining('ann'));
  issuer.keys = [await newKey(issuer.keys[0].header.kid)];
  expect((await post(world.url, await issuer.joining('ann'))).status).toBe(200);
  issuer.keys = [await newKey(null, 'EdDSA'), await newKey(null, 'EdDSA')];
  for (const key of issuer.keys)
    expect((await post(world.url, await issuer.sign({ sub: 'ann' }, key))).status).toBe(200);
});

test('while the key server is down, known keys work and an unknown one is worth a retry', async () => {
  const time = takeOverTime();
  const { issuer, world } = await worldWithIssuer();
  const known = await issuer.joining('ann');
  await post(world.url, known);
  issuer.down = true;
  time.now += 1800_000;
  time.refresh();
  issuer.keys.unshift(await newKey());
  const token = await issuer.joining('bob');
  expect(await post(world.url, token)).toMatchObject({ status: 503, body: { code: 'unavailable', retryable: true } });
  expect((await post(world.url, known)).status).toBe(200);
  expect((await post(world.url, world.tokens.owner)).status).toBe(200);
  expect(world.logs.filter((line) => line.includes('--jwks-url'))).toHaveLength(1);

  const before = issuer.fetches;
  const joining = world.join('', { token, timeoutMs: 30_000 });
  await until(() => issuer.fetches > before);
  issuer.down = false;
  time.now += 1000;
  expect((await joining).member.role).toBe('editor');
});

test('the server starts before its key server does', async () => {
  const issuer = await startIssuer();
  issuer.down = true;
  const world = await startWorld(issuer.options);
  await world.create([]);
  const jwt = await issuer.joining('ann');
  expect((await post(world.url, jwt)).status).toBe(503);
  issuer.down = false;
  expect((await post(world.url, jwt)).status).toBe(200);
});

test.each([
  { down: false, status: 401, most: 2 },
  { down: true, status: 503, most: 6 },
])('unknown keys cause only a few fetches: %o', async ({ down, status, most }) => {
  const time = takeOverTime();
  const { issuer, world } = await worldWithIssuer();
  await post(world.url, await issuer.joining('ann'));
  Object.assign(issuer, { down, fetches: 0 });
  const key = await newKey();
  for (let nth = 0; nth < 40; nth++) {
    const jwt = await issuer.sign({ sub: 'ann' }, { ...key, header: { alg: 'ES256', kid: `${nth}` } });
    expect((await post(world.url, jwt)).status).toBe(status);
  }
  expect(issuer.fetches).toBe(most);
  Object.assign(issuer, { down: false, keys: [key] });
  time.now += 5000;
  expect((await post(world.url, await issuer.joining('ann'))).status).toBe(200);
});

test('options that are incomplete or malformed keep the server from starting', async () => {
  const issuer = await startIssuer();
  const mcpUrl = `${issuer.url}/mcp`;
  for (const [change, message] of [
    [{ jwtAudience: undefined }, /needs all of/],
    [{ jwtIssuer: '' }, /needs all of/],
    [{ jwksUrl: 'keys.json' }, /JWKS URL must be an http/],
    [{ jwksUrl: issuer.url.replace('//', '//me:secret@') }, /no password/],
    [{ mcpUrl: `${mcpUrl}/job` }, /must end in \/mcp/],
    [{ mcpUrl, jwtAudience: mcpUrl }, /another --jwt-audience/],
  ] as const) {
    const options = { ...issuer.options, ...change, port: 0, data: scratchFolder() };
    await expect(createServer(options)).rejects.toThrow(message);
  }
  expect(issuer.fetches).toBe(0);
});
