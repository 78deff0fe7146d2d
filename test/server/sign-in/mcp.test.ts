import {
  Client,
  type OAuthClientProvider,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { expect, onTestFinished, test } from 'vitest';
import { post, worldWithIssuer } from '../../support/issuer.js';
import { mcpAs } from '../../support/mcp.js';
import { rawHttp } from '../../support/raw-http.js';

/** The official client, which is given only the address, and signs in as a host does. */
async function hostAt(url: string) {
  const kept: Record<string, never> = {};
  const keep = (name: string) => (value: unknown) => void Object.assign(kept, { [name]: value });
  const authProvider: OAuthClientProvider = {
    redirectUrl: new URL('/callback', url).href,
    clientMetadata: { redirect_uris: [new URL('/callback', url).href] },
    clientInformation: () => kept.client,
    saveClientInformation: keep('client'),
    tokens: () => kept.tokens,
    saveTokens: keep('tokens'),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep('verifier'),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep('discovery'),
    redirectToAuthorization: async (address) => keep('code')((await (await fetch(address)).json()).code),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const first = transport();
  await expect(new Client({ name: 'host', version: '1' }).connect(first)).rejects.toThrow(UnauthorizedError);
  await first.finishAuth(kept.code);
  const client = new Client({ name: 'host', version: '1' });
  onTestFinished(() => client.close());
  await client.connect(transport());
  const use = async (name: string, input = {}) =>
    Object((await client.callTool({ name, arguments: input })).structuredContent);
  return { use, jwt: Object(kept.tokens).access_token };
}

const listTools = (url: string, jwt?: string, headers = {}) =>
  rawHttp(url, {
    headers: {
      ...headers,
      ...(jwt && { authorization: `Bearer ${jwt}` }),
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
  });

test('a host finds the issuer, signs in and joins the workspace in its address, and its JWT opens nothing else', async () => {
  const { issuer, world } = await worldWithIssuer();
  issuer.user = { sub: 'ann', workspace: 'job', role: 'editor' };
  const { use, jwt } = await hostAt(`${world.url}/mcp/job`);
  expect(await use('rewrite', { path: 'a.md', text: 'Hello' })).not.toHaveProperty('error');
  expect(await world.workspace.members.find('ann')).toMatchObject({ role: 'editor', kind: 'human' });

  expect((await post(world.url, jwt)).status).toBe(401);
  await expect(world.join('', { token: jwt })).rejects.toMatchObject({ code: 'unauthorized' });
  const headers = { authorization: `Bearer ${jwt}` };
  expect((await fetch(`${world.url}/v1/workspaces/job/file?path=a.md`, { headers })).status).toBe(401);
  const both = await issuer.sign({ sub: 'ann', aud: ['coslate', `${world.url}/mcp/job`] });
  expect((await post(world.url, both)).status).toBe(401);

  await world.admin.createWorkspace('other');
  await world.admin.workspace('other').members.enroll('ann');
  const statusWith = async (aud: string) =>
    (await listTools(`${world.url}/mcp/other`, await issuer.sign({ sub: 'ann', aud }))).status;
  expect(await statusWith(`${world.url}/mcp/job`)).toBe(401);
  for (const aud of [`${world.url}/mcp/other`, `${world.url}/mcp`, 'coslate']) expect(await statusWith(aud)).toBe(200);
});

test("a host gives no approval in its person's name, and cannot take the need for one away", async () => {
  const { issuer, world } = await worldWithIssuer();
  const { name } = await world.workspace.members.enroll('ann', { role: 'owner' });
  const ann = await world.join('', { token: await issuer.sign({ sub: 'ann' }) });
  const worker = await world.join('owner');
  const gates = { person: 'human', boss: 'owner', named: { members: [name] } } as const;
  for (const [gate, by] of Object.entries(gates)) {
    const transitions = [{ event: 'pass', from: 'shut', to: 'open', by }];
    await ann.call('machine.declare', { name: gate, definition: { initial: 'shut', transitions } });
  }
  const reviews = ['human', 'peer'] as const;
  await ann.call('task.add', { tasks: reviews.map((review) => ({ id: review, title: review, review })) });
  for (const id of reviews) await (await worker.tasks.take({ id }))?.finish('Done');
  await ann.call('task.add', { tasks: [{ id: 'later', title: 'Later', review: 'human' }] });
  await ann.call('section.add', { id: 'intro', title: 'Intro' });

  issuer.user = { sub: 'ann' };
  const host = await hostAt(`${world.url}/mcp/job`);
  expect(JSON.stringify(await host.use('get_context', {}))).toContain('with the role editor');
  await host.use('rewrite', { path: 'a.md', text: 'Hello' });
  await host.use('rewrite', { section: 'intro', text: 'Hello' });
  expect(await host.use('transition', { section: 'intro', event: 'submit' })).not.toHaveProperty('error');
  const [document, section] = [
    await host.use('read', { path: 'a.md' }),
    await host.use('read', { kind: 'draft', section: 'intro' }),
  ];
  const calls: [string, Record<string, unknown>][] = [
    ['transition', { path: 'a.md', event: 'approve', version: document.version }],
    ['transition', { section: 'intro', event: 'approve', version: section.version }],
    ['task', { action: 'update', id: 'later', json: '{"review":"peer"}' }],
    ...reviews.map((id): [string, Record<string, unknown>] => ['task', { action: 'approve', id }]),
    ...Object.keys(gates).map((machine): [string, Record<string, unknown>] => [
      'transition',
      { machine, event: 'pass' },
    ]),
  ];
  const withOwnJwt = await mcpAs({ url: world.url, tokens: { ann: await issuer.joining('ann') } }, 'ann');
  for (const use of [host.use, withOwnJwt.attempt])
    for (const call of calls)
      expect((await use(...call)).error, JSON.stringify(call)).toMatchObject({ code: 'forbidden' });

  // The same calls go through for the person.
  const person = await mcpAs({ url: world.url, tokens: { ann: (await ann.tokens.create(name)).token } }, 'ann');
  for (const call of calls) await person.use(...call);
});

test('the metadata names the address that was configured, whatever Host a request claims', async () => {
  const mcpUrl = 'https://app.example.com/memory/mcp';
  const { issuer, world } = await worldWithIssuer({ mcpUrl, allowHosts: ['other.example.com'] });
  const where = 'resource_metadata="https://app.example.com/.well-known/oauth-protected-resource/memory/mcp/job"';
  const challenge = async (jwt?: string) =>
    (await listTools(`${world.url}/mcp/job`, jwt, { host: 'other.example.com' })).headers['www-authenticate'];
  expect(await challenge()).toBe(`Bearer ${where}`);
  const foreign = await issuer.joining('ann', { aud: 'https://other.example.com/mcp/job' });
  expect(await challenge(foreign)).toBe(`Bearer error="invalid_token", ${where}`);
  expect(await challenge(await issuer.joining('ann', { aud: `${mcpUrl}/job` }))).toBeUndefined();
  expect(await (await fetch(`${world.url}/.well-known/oauth-protected-resource/mcp/job`)).json()).toMatchObject({
    resource: `${mcpUrl}/job`,
    authorization_servers: [issuer.url],
  });
});

test("without an MCP URL, the metadata uses whichever of the server's names was asked", async () => {
  const { world } = await worldWithIssuer({ allowHosts: ['coslate.example.com'] });
  const local = `localhost:${new URL(world.url).port}`;
  for (const [host, origin] of [
    ['coslate.example.com', 'https://coslate.example.com'],
    [local, `http://${local}`],
  ]) {
    const url = `${world.url}/.well-known/oauth-protected-resource/mcp/job`;
    expect(JSON.parse((await rawHttp(url, { method: 'GET', headers: { host } })).text).resource).toBe(
      `${origin}/mcp/job`,
    );
  }
});
