import { expect, test } from 'vitest';
import { post, startIssuer } from '../../support/issuer.js';
import { until } from '../../support/stock.js';
import { nodesWith } from './nodes.js';

test('a subject that joins on all nodes at once is one member, whom a removal on one node shuts out of all', async () => {
  const issuer = await startIssuer();
  const { a, b, c } = await nodesWith(['owner'], issuer.options);
  const token = await issuer.joining('ann', { name: 'Ann' });
  const selves = () => Promise.all([a, b, c, a, b, c].map(({ url }) => post(url, token)));
  const names = new Set((await selves()).map(({ body }) => body.name));
  const { name = '' } = (await c.workspace.members.find('ann')) ?? {};
  expect([...names]).toEqual([name]);
  expect(await a.workspace.members.list()).toHaveLength(2);

  const poll = post(c.url, token, 'workspace.wait', { timeoutMs: 60_000, paths: ['shared:never'] });
  const replica = await b.join('', { token });
  replica.on('error', () => {});
  await a.workspace.members.remove(name);
  expect((await selves()).map(({ status }) => status)).toEqual(Array(6).fill(401));
  expect((await poll).status).toBe(401);
  await until(() => replica.status === 'closed');

  await b.workspace.members.allow(name);
  expect((await selves()).map(({ body }) => body.name)).toEqual(Array(6).fill(name));
});
