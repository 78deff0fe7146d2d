import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PostgresStore } from '../../../server/storage/postgres/store.js';
import { refusal, runCli, serveCli } from '../../support/cli.js';
import { startMockEmbeddings } from '../../support/mock-embeddings.js';
import { POSTGRES, REDIS, scratchDatabase } from '../../support/postgres.js';
import { joinAt } from './nodes.js';
import { freePort, PASSWORD, sql } from './services.mjs';

const env = { COSLATE_ADMIN_KEY: 'the-admin-key' };
const SECRET = 's3cr3t';

const changed = (url: string, change: Partial<URL>) => Object.assign(new URL(url), change).href;

async function expectRefusal(args: string[], message: RegExp, options = { env } as { env?: typeof env }) {
  const result = await runCli(['serve', '--port', '0', ...args], options);
  expect(result).toEqual(refusal(message));
  expect(result.stderr).not.toMatch(new RegExp(`${SECRET}|${PASSWORD}|the-admin-key`));
}

test('a wrong URL or password stops the server with the cause, and shows no secret', async () => {
  const database = await scratchDatabase();
  const port = `${await freePort()}`;
  const withRedis = (url: string) => ['--database', database, '--redis', url];
  for (const [args, message] of [
    [['--database', ''], /Postgres URL is not valid/],
    [['--database', `postgres://me:12/${SECRET}@127.0.0.1/db`], /percent-encode/],
    [
      ['--database', changed(database, { password: SECRET })],
      /Postgres at 127.0.0.1:\d+: password authentication failed/,
    ],
    [['--database', changed(database, { port })], /ECONNREFUSED/],
    [['--database', changed(database, { pathname: '/missing' })], /database "missing" does not exist/],
    [withRedis(database), /Redis URL is not valid/],
    [withRedis(changed(REDIS, { password: SECRET })), /Redis at 127.0.0.1:\d+: WRONGPASS/],
    [withRedis(changed(REDIS, { port })), /Redis at .*ECONNREFUSED/],
    [['--redis', REDIS], /need --database/],
  ] as const) {
    await expectRefusal([...args], message);
  }
});

test('so do a missing admin key and a schema from a newer release', async () => {
  const url = await scratchDatabase();
  await expectRefusal(['--database', url], /needs an admin key.*COSLATE_ADMIN_KEY/, {});
  await (await PostgresStore.open({ url })).close();
  await sql(url, 'UPDATE coslate.format SET version = 99');
  await expectRefusal(['--database', url], /format 99.*Upgrade Coslate/);
});

test('a user needs only to own the schema, and pgvector only for embeddings', async () => {
  const asSuperuser = await scratchDatabase();
  const username = `user_${crypto.randomUUID().slice(0, 8)}`;
  await sql(POSTGRES, `CREATE ROLE ${username} LOGIN PASSWORD '${SECRET}'`);
  const args = ['--database', changed(asSuperuser, { username, password: SECRET })];
  await expectRefusal(args, /permission denied.*must own that schema/);
  await sql(asSuperuser, `CREATE SCHEMA coslate AUTHORIZATION ${username}`);

  const { url: endpoint, apiKey } = await startMockEmbeddings();
  const embeddings = ['--embeddings', 'mock', '--embeddings-url', endpoint];
  await expectRefusal([...args, ...embeddings], /pgvector.*CREATE EXTENSION vector/);
  const alone = await serveCli(args, { env });
  const token = await runCli(['token', 'job', 'ann'], { env: { ...env, COSLATE_URL: alone.url } });
  const ann = await joinAt(alone.url, token.stdout.trim());
  ann.private.remember('Prefers oat milk');
  expect(await ann.recall('milk')).toMatchObject([{ match: 'keyword' }]);
  expect(readdirSync(alone.cwd)).toEqual([]);

  await sql(asSuperuser, 'CREATE EXTENSION vector');
  const hybrid = await joinAt(
    (await serveCli([...args, ...embeddings], { env: { ...env, COSLATE_EMBEDDINGS_KEY: apiKey } })).url,
    token.stdout.trim(),
  );
  expect(await hybrid.recall('oat milk', { mode: 'hybrid' })).toMatchObject([{ similarity: expect.any(Number) }]);
});
