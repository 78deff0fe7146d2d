import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { startNginx } from '../../support/nginx.js';
import { scratchDatabase } from '../../support/postgres.js';
import { joinStock, until } from '../../support/stock.js';
import { ADMIN_KEY, WORKSPACE } from '../../support/world.js';
import { joinAt, startNode, startProxy } from './nodes.js';

async function gauge({ url }: { url: string }, name: string) {
  const response = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
  return Number(new RegExp(`^coslate_${name} (\\d+)`, 'm').exec(await response.text())?.[1]);
}

test('the nginx example ends TLS, keeps a workspace on one node, and moves it when that node dies', async () => {
  const database = await scratchDatabase();
  const nodes = await Promise.all([0, 1, 2].map(() => startNode(database)));
  const { port, folder, ca } = await startNginx('operating.md', (example) =>
    example.replace(/10\.0\.0\.(\d):4455/g, (_, at) => new URL(nodes[at - 1]?.url ?? '').host),
  );
  const env = { COSLATE_URL: `https://127.0.0.1:${port}`, COSLATE_ADMIN_KEY: ADMIN_KEY, NODE_EXTRA_CA_CERTS: ca };
  const token = (await runCli(['token', WORKSPACE, 'ann'], { env })).stdout.trim();

  // This process cannot be given a certificate to trust once it runs, so its sockets reach TLS through a tunnel.
  const tunnel = await startProxy(() => `http://127.0.0.1:${port}`, {
    dial: (to) => connectTls({ ...to, ca: readFileSync(ca) }),
  });
  const url = new URL(tunnel).origin;
  const replicas = await Promise.all([0, 1, 2].map(() => joinAt(url, token)));
  const { text } = await joinStock({ url, tokens: { ann: token } }, 'ann');
  const spread = async (name: string) => Promise.all(nodes.map((node) => gauge(node, name)));
  const sockets = await spread('sockets');
  expect(sockets.toSorted()).toEqual([0, 0, 4]);
  expect(await spread('workspaces_loaded')).toEqual(sockets.map(Math.sign));

  await nodes[sockets.indexOf(4)]?.stop('SIGKILL');
  for (const me of replicas) me.shared.text('notes').append('x');
  await until(() => text().toString() === 'xxx');
  const exported = await runCli(['export', WORKSPACE, '--format', 'json'], { env });
  expect(JSON.parse(exported.stdout).texts.notes).toBe('xxx');
  const log = readFileSync(join(folder, 'coslate.log'), 'utf8');
  expect(log).toContain(`/sync/${WORKSPACE}/shared`);
  expect(log).not.toContain(token);
});
