import { expect, test } from 'vitest';
import { article } from '../../../server/features/article/feature.js';
import { SERVER_FEATURES } from '../../../server/features/index.js';
import { mcpAs } from '../../support/mcp.js';
import { startWorld } from '../../support/world.js';

const refusal = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

async function without(isLeftOut: (feature: unknown) => boolean) {
  const world = await startWorld({ features: SERVER_FEATURES.filter((feature) => !isLeftOut(feature)) });
  await world.create(['owner', 'other']);
  return { world, call: (await world.join('owner')).call };
}

test.each([
  ['the article', (feature: unknown) => feature === article],
  ['any feature', () => true],
])('a server without %s serves plain state, and refuses what only the article knows', async (_, isLeftOut) => {
  const { world, call } = await without(isLeftOut);

  await call('workspace.batch', {
    steps: [{ operation: 'text.append', input: { name: 'plan', text: 'We ship on Monday.' } }],
  });
  const { conflicts } = await call('text.rewrite', {
    name: 'plan',
    base: 'We ship on Friday.',
    proposed: 'We ship on Sunday.',
  });
  expect(conflicts).toHaveLength(1);
  await call('member.add', { name: 'ann', kind: 'human' });
  await call('member.remove', { name: 'other' });
  expect(await call('text.get', { name: 'plan' })).toMatchObject({ text: 'We ship on Monday.' });

  await expect(call('article.get', {})).rejects.toMatchObject(refusal('not_found', /no operation "article.get"/));
  await expect(call('workspace.batch', { steps: [{ operation: 'article.get', input: {} }] })).rejects.toMatchObject(
    refusal('invalid_input', /with one of: (?!.*article)/),
  );
  await expect(call('text.get', { section: 'intro' })).rejects.toMatchObject(
    refusal('invalid_input', /Give only "name"/),
  );
  await expect(call('workspace.configure', { humanApproval: true })).rejects.toMatchObject(
    refusal('invalid_input', /the setting "humanApproval"/),
  );
  await expect(world.admin.createWorkspace('next', { topic: 'Bees' })).rejects.toMatchObject(
    refusal('invalid_input', /the setting "topic"/),
  );
  const { paths } = await (await fetch(`${world.url}/openapi.json`)).json();
  expect(Object.keys(paths).filter((path) => /\/(article\.get|value\.get)$/.test(path))).toEqual([
    '/v1/workspaces/{workspace}/value.get',
  ]);
});

test('a server without the article lists its other MCP resources', async () => {
  const { world } = await without((feature) => feature === article);
  const { client } = await mcpAs(world, 'owner');

  const uris = (await client.listResources()).resources.map(({ uri }) => uri);
  expect(uris).toEqual(expect.arrayContaining(['coslate://state/shared', 'coslate://state/private/owner']));
  expect(uris.filter((uri) => uri.startsWith('coslate://sections/'))).toEqual([]);
});
