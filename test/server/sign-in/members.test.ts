import { expect, test } from 'vitest';
import { connect } from '../../../client/index.js';
import { post, startIssuer, worldWithIssuer } from '../../support/issuer.js';
import { settle, startWorld } from '../../support/world.js';

test('a JWT with a workspace and a role joins once, and its role counts only then', async () => {
  const { issuer, world } = await worldWithIssuer();
  const jwt = await issuer.joining('auth0|1', { role: 'commenter', name: 'Åsa 林' });
  const answers = await Promise.all(Array.from({ length: 8 }, () => post(world.url, jwt)));
  const { name } = answers[0].body;
  expect(name).toMatch(/^user-[\da-f]{12}$/);
  for (const { body } of answers) expect(body).toMatchObject({ name, role: 'commenter', kind: 'human' });
  expect(await world.workspace.members.list()).toHaveLength(2);
  expect(await world.workspace.tokens.list(name)).toEqual([]);

  const { revision } = answers[0].body;
  const later = await issuer.joining('auth0|1', { role: 'owner', kind: 'agent', name: 'Åsa 林' });
  expect((await post(world.url, later)).body).toMatchObject({ name, role: 'commenter', kind: 'human', revision });
  await world.workspace.members.setRole(name, 'viewer');
  await world.restart();
  expect(await world.workspace.members.find('auth0|1')).toEqual({
    name,
    role: 'viewer',
    kind: 'human',
    displayName: 'Åsa 林',
  });
  expect((await post(world.url, later)).body).toMatchObject({ name, role: 'viewer' });
  expect((await post(world.url, await issuer.joining('bot', { kind: 'agent' }))).body.kind).toBe('agent');
});

test('any text is a subject of its own, and none stands for a member that was made for a token', async () => {
  const { issuer, world } = await worldWithIssuer();
  const subjects = [
    'owner',
    'OWNER',
    '@admin',
    '../x',
    '__proto__',
    '林',
    'é',
    'e\u0301',
    '\ud800',
    '\ud801',
    ' ',
    '\0',
  ];
  const names = new Set(['owner']);
  for (const sub of [...subjects, 'x'.repeat(4000)])
    names.add((await post(world.url, await issuer.joining(sub))).body.name);
  expect(names.size).toBe(subjects.length + 2);

  const { name = '' } = (await world.workspace.members.find('owner')) ?? {};
  await world.admin.createWorkspace('other', { members: [{ name: name.toUpperCase(), role: 'owner' }] });
  expect((await post(world.url, await issuer.sign({ sub: 'owner' }), 'member.self', {}, 'other')).status).toBe(401);
  const jwt = await issuer.joining('owner', { workspace: 'other' });
  expect((await post(world.url, jwt, 'member.self', {}, 'other')).body).toMatchObject({
    name: `${name}-2`,
    role: 'editor',
  });
});

test('the same subject of another issuer is someone else', async () => {
  const { issuer, world } = await worldWithIssuer();
  await post(world.url, await issuer.joining('ann'));
  await world.stop();
  const other = await startIssuer();
  const { url } = await startWorld({ ...other.options, data: world.data, database: world.database });
  expect((await post(url, await other.sign({ sub: 'ann' }))).status).toBe(401);
});

test('without both claims, a JWT opens only the workspaces that its subject belongs to', async () => {
  const { issuer, world } = await worldWithIssuer();
  await world.admin.createWorkspace('other');
  const plain = await issuer.sign({ sub: 'ann', role: 'authenticated' });
  const refusal = await post(world.url, plain);
  expect(refusal.status).toBe(401);
  for (const claims of [{ workspace: undefined }, { role: undefined }, { role: 'admin' }, { kind: 'robot' }])
    expect(await post(world.url, await issuer.joining('ann', claims))).toEqual(refusal);

  await post(world.url, await issuer.joining('ann'));
  expect((await post(world.url, plain)).status).toBe(200);
  for (const name of ['other', 'missing'])
    expect(await post(world.url, plain, 'member.self', {}, name)).toEqual(refusal);
  const missing = await issuer.joining('ann', { workspace: 'missing' });
  expect((await post(world.url, missing, 'member.self', {}, 'missing')).status).toBe(404);
});

test('an owner enrolls a subject ahead of its first sign-in', async () => {
  const { issuer, world } = await worldWithIssuer();
  const owner = await world.join('owner');
  expect(await owner.members.find('ann')).toBeUndefined();
  const ann = await owner.members.enroll('ann', { role: 'viewer', displayName: 'Ann' });
  expect(ann).toMatchObject({ role: 'viewer', kind: 'human', displayName: 'Ann' });
  expect(await owner.members.enroll('ann', { role: 'owner' })).toEqual(ann);
  const jwt = await issuer.sign({ sub: 'ann' });
  expect((await post(world.url, jwt)).body).toMatchObject(ann);

  const editor = await issuer.joining('bob');
  for (const operation of ['member.enroll', 'member.find'])
    expect((await post(world.url, editor, operation, { subject: 'ann' })).status).toBe(403);
  expect((await post(world.url, editor, 'member.allow', { name: ann.name })).status).toBe(403);
});

test('an agent that is an owner cannot enroll a human where humans must approve', async () => {
  const { world } = await worldWithIssuer({}, { humanApproval: true });
  await expect((await world.join('owner')).members.enroll('ann')).rejects.toMatchObject({ code: 'forbidden' });
});

test('the display name follows the newest JWT, and a bad one does not keep anyone out', async () => {
  const { issuer, world } = await worldWithIssuer();
  const shown = async (name: unknown, iat: number) =>
    (await post(world.url, await issuer.joining('ann', { name, iat }))).body.displayName;
  for (const bad of [7, {}, ' \u202e ']) expect(await shown(bad, 1)).toBeUndefined();
  expect(await shown('x'.repeat(500), 1)).toHaveLength(128);
  expect(await shown(`${'y'.repeat(127)}😀`, 1)).toBe('y'.repeat(127));
  expect(await shown('Ann', 2)).toBe('Ann');
  expect(await shown('Ann Lee', 3)).toBe('Ann Lee');
  expect(await shown('Ann', 2)).toBe('Ann Lee');
  const { name = '' } = (await world.workspace.members.find('ann')) ?? {};
  await world.workspace.members.setDisplayName(name, 'Ann (legal)');
  expect(await shown('Ann Lee', 4)).toBe('Ann (legal)');
  expect(await shown('owner', 5)).toBe(`owner (${name})`);
});

test('a removed member cannot join again until an owner allows it, and then starts afresh', async () => {
  const { issuer, world } = await worldWithIssuer();
  const owner = await world.join('owner');
  const jwt = await issuer.joining('ann');
  const { name } = (await post(world.url, jwt)).body;
  const secret = { partition: `private/${name}`, name: 'diary' };
  expect((await post(world.url, jwt, 'value.set', { ...secret, value: 'x' })).status).toBe(200);
  await owner.members.remove(name);
  await world.restart();
  expect((await post(world.url, await issuer.joining('ann', { role: 'owner' }))).status).toBe(401);
  expect(await owner.members.find('ann')).toBeUndefined();
  expect(await owner.members.listRemoved()).toEqual([name]);

  await owner.members.allow(name);
  await expect(owner.members.allow(name)).rejects.toMatchObject({ code: 'not_found' });
  expect((await post(world.url, await issuer.sign({ sub: 'ann' }))).status).toBe(401);
  const again = await issuer.joining('ann', { role: 'viewer' });
  expect((await post(world.url, again)).body).toMatchObject({ name, role: 'viewer' });
  expect((await post(world.url, again, 'value.get', secret)).body).not.toHaveProperty('value', 'x');
});

test("a member for a token that takes a removed member's name is not opened by that member's JWT", async () => {
  const { issuer, world } = await worldWithIssuer();
  const { members } = world.workspace;
  const { name } = await members.enroll('ann');
  await members.remove(name);
  await members.add(name, { role: 'owner' });
  expect((await post(world.url, await issuer.joining('ann'))).status).toBe(401);
  expect((await members.enroll('ann')).name).toBe(`${name}-2`);
  expect(await members.listRemoved()).toEqual([]);
});

test('a full workspace refuses a join, and keeps nothing of it', async () => {
  const { issuer, world } = await worldWithIssuer({ limits: { members: 1 } });
  expect((await post(world.url, await issuer.joining('ann'))).body.code).toBe('too_large');
  expect(await world.workspace.members.find('ann')).toBeUndefined();
});

test('forks, snapshots and restores keep sign-ins and removals, and a workspace that is made anew has neither', async () => {
  const { issuer, world } = await worldWithIssuer();
  const { admin, workspace, url } = world;
  const bob = await workspace.members.enroll('bob@example.com');
  const { revision } = await workspace.call('workspace.head', {});
  const ann = await world.join('', { token: await issuer.joining('ann', { name: 'Ann' }) });
  ann.shared.value('x').set(1);
  await settle(ann);
  await workspace.members.remove(bob.name);

  const { tokens } = await admin.forkWorkspace('job', 'fork', { at: revision });
  expect(Object.keys(tokens)).toEqual(['owner']);
  for (const [name, options] of Object.entries({
    whole: { history: true },
    open: { private: false, history: false },
  })) {
    const { files } = await workspace.snapshot(options);
    for (const bytes of Object.values(files)) expect(Buffer.from(bytes).includes('bob@example.com')).toBe(false);
    await admin.loadWorkspace({ files }, { as: name });
  }
  await workspace.call('history.restore', { to: revision });
  for (const name of ['job', 'fork', 'whole', 'open']) {
    const self = async (jwt: Promise<string>) => post(url, await jwt, 'member.self', {}, name);
    expect((await self(issuer.sign({ sub: 'ann' }))).body).toMatchObject(ann.member);
    expect((await self(issuer.joining('bob@example.com', { workspace: name }))).status).toBe(401);
  }
  expect((await post(url, await issuer.joining('ann'), 'member.self', {}, 'fork')).status).toBe(401);

  await ann.close();
  await admin.deleteWorkspace('job');
  await admin.createWorkspace('job');
  expect((await post(url, await issuer.sign({ sub: 'ann' }))).status).toBe(401);
  expect((await post(url, await issuer.joining('bob@example.com'))).status).toBe(200);
});

test('a server with no issuer refuses JWTs, and says what enrolling needs', async () => {
  const [issuer, world] = [await startIssuer(), await startWorld()];
  await world.create([]);
  const token = await issuer.joining('ann');
  expect((await post(world.url, token)).status).toBe(401);
  await expect(connect({ url: world.url, workspace: 'job', token })).rejects.toMatchObject({ code: 'unauthorized' });
  await expect(world.workspace.members.enroll('ann')).rejects.toThrow(/--jwks-url/);
  expect((await fetch(`${world.url}/.well-known/oauth-protected-resource/mcp/job`)).status).toBe(404);
});
