import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { systemRuntime } from '../../../client/replica/runtime.js';
import { runCli, serveCli } from '../../support/cli.js';
import { post, startIssuer, worldWithIssuer } from '../../support/issuer.js';
import { page } from '../../support/manual.js';
import { mcpAs } from '../../support/mcp.js';
import { joinStock, stockClient, until } from '../../support/stock.js';
import { ADMIN_KEY, scratchFolder, settle } from '../../support/world.js';

const inMs = (ms: number) => ({ exp: (Date.now() + ms) / 1000 });

test.each(['expiry', 'removal'])('%s ends a replica, a stock client and long polls', async (cause) => {
  const { issuer, world } = await worldWithIssuer();
  const { name } = await world.workspace.members.enroll('ann');
  const token = await issuer.sign({ sub: 'ann', ...(cause === 'expiry' && inMs(3000)) });
  const [replica, stock] = await Promise.all([world.join('', { token }), joinStock(world, '', 'shared', { token })]);
  replica.on('error', () => {});
  const polls = [
    post(world.url, token, 'workspace.wait', { timeoutMs: 60_000, paths: ['shared:never'] }),
    post(world.url, token, 'task.take', { waitMs: 60_000 }),
  ];
  stock.doc.getText('text:notes').insert(0, 'Hello');
  await replica.waitFor(() => replica.shared.text('notes').get() === 'Hello');
  if (cause === 'removal') await world.workspace.members.remove(name);
  expect((await Promise.all(polls)).map(({ status }) => status)).toEqual([401, 401]);
  await until(() => replica.status === 'closed' && stock.closes.length > 0);
  expect(stock.closes[0].code).toBe(4401);
});

test('a replica with a token function writes through several expiries, and loses or repeats nothing', async () => {
  const { issuer, world } = await worldWithIssuer();
  let fetched = 0;
  const ann = await world.join('', { token: () => issuer.joining('ann', inMs(++fetched < 4 ? 1500 : 600_000)) });
  let writes = 0;
  while (fetched < 4) {
    ann.shared.list('log').push(writes++);
    await ann.call('counter.add', { name: 'count', amount: 1 });
  }
  const owner = await world.join('owner');
  await settle(ann, owner);
  expect(owner.shared.list('log').get()).toEqual(Array.from({ length: writes }, (_, nth) => nth));
  expect(owner.shared.counter('count').get()).toBe(writes);
});

test("a token function may keep a JWT until it expires by a clock that is behind the server's", async () => {
  const { issuer, world } = await worldWithIssuer();
  const clock = vi.spyOn(systemRuntime, 'now').mockImplementation(() => Date.now() - 60_000);
  onTestFinished(() => clock.mockRestore());
  const [kept, fresh] = [await issuer.joining('ann', inMs(1500)), await issuer.joining('ann')];
  let fetched = 0;
  const ann = await world.join('', { token: () => (++fetched < 4 ? kept : fresh) });
  await ann.waitFor(() => ann.status === 'offline');
  ann.shared.value('late').set(true);
  await ann.saved();
  expect(fetched).toBe(4);
});

test('a token function that never gives another JWT ends the replica', async () => {
  const { issuer, world } = await worldWithIssuer();
  const kept = await issuer.joining('ann', inMs(1500));
  const ann = await world.join('', { token: () => kept });
  expect(await new Promise((resolve) => ann.on('error', resolve))).toMatchObject({ code: 'unauthorized' });
});

test('a stock client that renews its JWT as the guide says keeps what it wrote meanwhile', async () => {
  const { issuer, world } = await worldWithIssuer();
  const { provider, doc } = stockClient(world, '', 'shared', { token: await issuer.joining('ann', inMs(2000)) });
  const [, renewing] = /```js\n(let worked.*?)```/s.exec(page('guides/sign-in.md')) ?? [];
  new Function('provider', 'fetchJwt', renewing)(provider, () => {
    doc.getText('text:notes').insert(0, 'Meanwhile');
    return issuer.joining('ann');
  });
  const owner = await world.join('owner');
  await owner.waitFor(() => owner.shared.text('notes').get() !== '');
  expect(owner.shared.text('notes').get()).toBe('Meanwhile');
});

test('an upload that its JWT does not outlast is sent again with the next', async () => {
  const { issuer, world } = await worldWithIssuer();
  let fetched = 0;
  const ann = await world.join('', { token: () => issuer.joining('ann', inMs(++fetched === 1 ? 2000 : 600_000)) });
  const send = fetch;
  const slow = vi.spyOn(globalThis, 'fetch').mockImplementationOnce(async (...request) => {
    await until(() => fetched > 1);
    return send(...request);
  });
  onTestFinished(() => slow.mockRestore());
  const bytes = new Uint8Array([0, 1, 2, 255]);
  await ann.shared.documents.upload('a.bin', bytes);
  expect(await ann.shared.documents.download('a.bin')).toEqual(bytes);
});

test('a token that a member makes for itself ends with its JWT', async () => {
  const { issuer, world } = await worldWithIssuer();
  const exp = Math.floor(Date.now() / 1000) + 600;
  const ann = await world.join('', { token: await issuer.joining('ann', { exp }) });
  expect((await ann.tokens.create(ann.member.name)).expiresAt).toBe(exp * 1000);
});

test('the commands serve, manage and act with JWTs', async () => {
  const issuer = await startIssuer();
  const { jwksUrl, jwtIssuer, jwtAudience } = issuer.options;
  const { url } = await serveCli(['--jwks-url', jwksUrl, '--jwt-issuer', jwtIssuer], {
    env: { COSLATE_JWT_AUDIENCE: jwtAudience, COSLATE_ADMIN_KEY: ADMIN_KEY },
  });
  const run = async (env: Record<string, string>, ...args: string[]) =>
    (await runCli(args, { env: { COSLATE_URL: url, ...env } })).stdout.trim();
  const admin = (...args: string[]) => run({ COSLATE_ADMIN_KEY: ADMIN_KEY }, ...args);
  await admin('token', 'job', 'owner');
  const name = await admin('members', 'enroll', 'job', 'ann@example.com', '--display-name', 'Ann');
  expect(await admin('members', 'find', 'job', 'ann@example.com')).toBe(name);

  const jwt = await issuer.joining('ann@example.com');
  const host = await mcpAs({ url, tokens: { jwt } }, 'jwt', 'stdio');
  await host.use('rewrite', { path: 'a.md', text: 'Hello' });
  const member = { COSLATE_TOKEN: await issuer.sign({ sub: 'ann@example.com' }) };
  const folder = scratchFolder();
  await run(member, 'sync', 'job', folder, '--once');
  expect(readFileSync(join(folder, 'a.md'), 'utf8')).toBe('Hello');
  expect(await run(member, 'documents', 'list', 'job')).toContain('a.md');

  await admin('members', 'remove', 'job', name);
  expect(await admin('members', 'removed', 'job')).toBe(name);
  await admin('members', 'allow', 'job', name);
  expect((await post(url, jwt)).status).toBe(200);
}, 120_000);
