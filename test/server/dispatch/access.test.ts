import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { OPERATIONS } from '../../support/operations.js';
import { joinStock, rawStock, stockClient, stockFrame, until, updateOf } from '../../support/stock.js';
import { watchedStore } from '../../support/watched-store.js';
import { callAs, crossed, notesIn, post, rawReplica, revisionOf, serverClock, synced } from '../../support/wire.js';
import { startWorld, type WorldOptions } from '../../support/world.js';

async function team(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['owner', 'ann', 'bob', 'viewer'], { teams: { desk: ['ann', 'bob'] } });
  return world;
}

function writing(text: string, client?: number) {
  const doc = new Y.Doc();
  if (client !== undefined) doc.clientID = client;
  return updateOf(doc, () => doc.getText('text:notes').insert(0, text));
}

describe('roles and names', () => {
  test.each([
    ['member.add', { name: 'new' }],
    ['member.setRole', { name: 'ann', role: 'owner' }],
    ['team.add', { team: 'desk', members: ['viewer'] }],
    ['team.remove', { team: 'desk', members: ['bob'] }],
    ['team.delete', { team: 'desk' }],
    ['member.remove', { name: 'bob' }],
    ['workspace.configure', { humanApproval: true }],
  ] as const)('only an owner may run %s', async (operation, input) => {
    const world = await team();
    expect(OPERATIONS[operation].access).toBe('owner');
    const before = await revisionOf(world);
    for (const member of ['ann', 'viewer']) expect((await callAs(world, member, operation, input)).status).toBe(403);
    expect(await callAs(world, 'owner', operation, input)).toMatchObject({
      status: 200,
      body: { revision: before + 1 },
    });
  });

  test('decided writes obey the same rules as merging ones', async () => {
    const world = await team();
    const rewrite = async (member: string, partition: string) =>
      (await callAs(world, member, 'text.rewrite', { partition, name: 'notes', base: '', proposed: 'x' })).status;
    expect(await rewrite('viewer', 'shared')).toBe(403);
    expect(await rewrite('owner', 'ledger')).toBe(403);
    expect(await rewrite('owner', 'private/ann')).toBe(404);
    expect(await rewrite('viewer', 'private/viewer')).toBe(200);
  });

  test('a change of role takes effect on a live socket', async () => {
    const world = await team();
    const viewer = await joinStock(world, 'viewer');
    await world.workspace.members.setRole('viewer', 'editor');
    viewer.text().insert(0, 'allowed');
    await until(() => notesIn(world));
    await world.workspace.members.setRole('viewer', 'viewer');
    viewer.text().insert(0, 'not ');
    expect((await viewer.closed()).code).toBe(4403);
    expect(await notesIn(world)).toBe('allowed');
  });

  test('a name that differs only by case is refused, for members, teams and workspaces', async () => {
    const { workspace, admin } = await team();
    const taken = { code: 'already_exists' };
    await expect(workspace.members.add('Ann')).rejects.toMatchObject(taken);
    await expect(workspace.teams.add('Desk', ['ann'])).rejects.toMatchObject(taken);
    await expect(admin.createWorkspace('Job')).rejects.toMatchObject(taken);
    await expect(admin.createWorkspace('next', { members: ['Analyst', 'analyst'] })).rejects.toMatchObject(taken);
    expect((await admin.listWorkspaces()).map(({ name }) => name)).toEqual(['job']);
  });

  test('bad names are refused, and names of built-in properties are ordinary', async () => {
    const world = await team();
    for (const name of ['', '@admin', 'a/b', '.a', 'ann\n', 'é', 'a'.repeat(129)]) {
      expect((await callAs(world, 'owner', 'member.add', { name })).body.code).toBe('invalid_input');
    }
    world.tokens.toString = (await world.workspace.members.add('toString')).token as never;
    expect((await callAs(world, 'toString', 'state.read', { partition: 'private/toString' })).status).toBe(200);
  });

  test('a name that is removed and added again inherits nothing', async () => {
    const world = await team();
    const old = await joinStock(world, 'ann', 'private/ann');
    old.text().insert(0, 'diary');
    await until(() => notesIn(world, 'private/ann'));
    await callAs(world, 'ann', 'token.create', { member: 'ann' }, 'one id');
    await callAs(world, 'owner', 'member.remove', { name: 'ann' });
    expect((await old.closed()).code).toBe(4401);
    const { token } = (await callAs(world, 'owner', 'member.add', { name: 'ann' })).body;
    await world.restart();

    expect((await callAs(world, 'ann', 'member.list')).status).toBe(401);
    world.tokens.ann = token;
    const ann = await rawReplica(world, 'ann');
    expect(ann.welcome.access.partitions.map(({ name }) => name).sort()).toEqual(['ledger', 'private/ann', 'shared']);
    expect(ann.heard()).not.toContain('diary');
    expect((await callAs(world, 'ann', 'token.create', { member: 'ann' }, 'one id')).body.token).toMatch(/^cos_/);
    expect((await stockClient(world, 'ann', 'private/ann', { doc: old.doc }).closed()).code).toBe(4409);
  });
});

describe('tokens', () => {
  test('only the member itself and the admin key mint one; others cannot list or revoke it either', async () => {
    const world = await team();
    expect((await callAs(world, 'owner', 'token.create', { member: 'ann' })).status).toBe(403);
    const { id } = (await callAs(world, 'ann', 'token.create', { member: 'ann' })).body;
    expect((await callAs(world, 'bob', 'token.list', { member: 'ann' })).body.tokens).toEqual([]);
    expect((await callAs(world, 'bob', 'token.revoke', { id })).status).toBe(404);
    expect((await callAs(world, 'owner', 'token.revoke', { id })).status).toBe(200);
  });

  test('an owner changes an expiry, on live connections too, but neither revives a token nor outlasts its own', async () => {
    const world = await team();
    const { tokens } = world.workspace;
    const [{ id } = { id: '' }] = await tokens.list('ann');
    const ann = await world.join('ann');
    ann.on('error', () => {});
    const brief = await tokens.create('owner', { ttlMs: 3_600_000 });
    const owner = await world.join('owner', { token: brief.token });

    await expect(ann.tokens.setExpiry(id, 1)).rejects.toMatchObject({ code: 'forbidden' });
    await expect(owner.tokens.setExpiry(brief.id, null)).rejects.toMatchObject({ code: 'forbidden' });
    expect((await owner.tokens.setExpiry(id, 7_200_000)).expiresAt).toBeGreaterThan(brief.expiresAt ?? Infinity);
    expect((await tokens.setExpiry(id, null)).expiresAt).toBeNull();
    await owner.tokens.setExpiry(id, 50);

    await ann.waitFor(() => ann.status === 'closed');
    await expect(tokens.setExpiry(id, null)).rejects.toMatchObject({ code: 'not_found' });
  });

  test('a token is neither stored nor logged nor listed, and opens no other workspace', async () => {
    const store = watchedStore();
    const world = await team(store);
    const { token } = await world.workspace.tokens.create('ann');
    await joinStock(world, 'ann', 'shared', { token });
    await world.admin.createWorkspace('other', { members: ['ann'] });
    expect((await post(world, 'workspaces/other/member.list', {}, { secret: token })).status).toBe(401);

    const stored = JSON.stringify(store.batches, (_, value) =>
      value?.type === 'Buffer' ? `${Buffer.from(value.data)}` : value,
    );
    expect(stored).toContain('expiresAt');
    expect(stored + world.logs.join() + JSON.stringify(await world.workspace.tokens.list())).not.toContain(
      token.slice(4, 52),
    );
  });

  test('expiry closes live sockets, and a token cannot mint one that outlives it', async () => {
    const clock = serverClock();
    const world = await team();
    const first = await world.workspace.tokens.create('ann', { ttlMs: 1000 });
    world.tokens.ann = first.token;
    expect((await callAs(world, 'ann', 'token.create', { member: 'ann' })).body.expiresAt).toBe(first.expiresAt);
    const sockets = [await synced(await rawStock(world, 'ann')), await rawReplica(world, 'ann')];
    clock.advance(1000);
    for (const socket of sockets)
      expect(await socket.closed()).toEqual({ code: 4401, reason: expect.stringContaining('expired') });
    expect((await callAs(world, 'ann', 'member.list')).status).toBe(401);
  });

  test.each([
    ['token.revoke', 4401],
    ['team.remove', 4403],
  ])('after %s nothing reaches a socket or comes from it, even within one tick', async (operation, code) => {
    const store = watchedStore();
    const world = await team(store);
    const [{ id } = { id: '' }] = await world.workspace.tokens.list('bob');
    const [owner, bobsReplica] = [await rawReplica(world, 'owner'), await rawReplica(world, 'bob')];
    const [ann, bob] = [
      await synced(await rawStock(world, 'ann', 'team/desk')),
      await synced(await rawStock(world, 'bob', 'team/desk')),
    ];
    const stalled = store.stall('append');
    ann.send(stockFrame.update(writing('before', 1)));
    await stalled.reached;
    const input = operation === 'token.revoke' ? { id } : { team: 'desk', members: ['bob'] };
    owner.say({ type: 'request', seq: 1, request: { name: operation, input } });
    await crossed(owner);
    ann.send(stockFrame.update(writing('SECRET', 2)));
    bob.send(stockFrame.update(writing('late', 3)));
    bobsReplica.say(bobsReplica.push(1, { 'team/desk': writing('late', bobsReplica.welcome.client) }));
    await Promise.all([ann, bob, bobsReplica].map(crossed));
    stalled.release();

    expect((await bob.closed()).code).toBe(code);
    await bobsReplica.first(code === 4401 ? 'error' : 'refused');
    expect(bob.heard() + bobsReplica.heard()).not.toContain('SECRET');
    expect(await notesIn(world, 'team/desk')).toBe('beforeSECRET');
  });
});

describe('isolation', () => {
  test("an owner's socket, answers and the log hold no byte, name or author id of what it may not read", async () => {
    const world = await team();
    const early = await rawReplica(world, 'owner');
    const ann = await world.join('ann');
    ann.transact(() => {
      ann.shared.text('notes').append('public');
      ann.private.text('SECRET').append('SECRET');
      ann.team('desk').value('plan').set('SECRET');
    });
    await expect(ann.private.text('SECRET').replace('SECRET?', '')).rejects.toMatchObject({ code: 'no_match' });
    const stock = await joinStock(world, 'bob', 'team/desk');
    stock.text().insert(0, 'SECRET');
    await until(() => notesIn(world, 'team/desk'));
    await world.workspace.teams.add('desk', ['viewer']);
    const late = await rawReplica(world, 'owner');
    await crossed(early);
    const answers = await Promise.all(
      ['team.list', 'state.read', 'member.list', 'token.list'].map((name) => callAs(world, 'owner', name)),
    );

    expect(early.heard()).toContain('public');
    const everything = early.heard() + late.heard() + JSON.stringify(answers) + world.logs.join();
    for (const hidden of ['SECRET', 'desk', 'private/ann', `${stock.doc.clientID}`])
      expect(everything).not.toContain(hidden);
  });

  test('an unreadable partition and a missing one give the same answers', async () => {
    const world = await team();
    async function answers(partition: string) {
      const replica = await rawReplica(world, 'viewer');
      replica.say(replica.push(1, { [partition]: Uint8Array.of(9) }));
      const all = [
        await replica.first('refused'),
        await (await rawStock(world, 'viewer', partition)).closed(),
        await callAs(world, 'viewer', 'state.read', { partition }),
        await callAs(world, 'viewer', 'text.replace', { partition, name: 'notes', quote: 'a', replacement: 'b' }),
      ];
      return JSON.stringify(all).replaceAll(partition, '');
    }
    expect(await answers('team/desk')).toBe(await answers('team/none'));
    expect(await answers('private/ann')).toBe(await answers('private/none'));
  });
});

describe('client ids', () => {
  test("a write under another member's id is refused, and that member's writes still land", async () => {
    const world = await team();
    const [replica, stock] = [await world.join('ann'), await joinStock(world, 'ann')];
    stock.awareness.setLocalState({ about: 'to type' });
    const watcher = await rawStock(world, 'viewer');
    await until(() => watcher.heard().includes('to type'));
    for (const client of [replica.shared.doc.clientID, stock.doc.clientID]) {
      const bob = await rawStock(world, 'bob');
      bob.send(stockFrame.update(writing('forged', client)));
      expect((await bob.closed()).code).toBe(4403);
    }
    replica.shared.text('notes').append('a');
    stock.text().insert(0, 'a');
    await expect.poll(() => notesIn(world)).toBe('aa');
  });

  test('the first writer keeps an id across a restart', async () => {
    const world = await team();
    const doc = new Y.Doc();
    const [first, second] = ['a', 'b'].map((text) => updateOf(doc, () => doc.getText('text:notes').insert(0, text)));
    const ann = await rawStock(world, 'ann');
    ann.send(stockFrame.update(first as Uint8Array));
    await synced(ann);
    await world.restart();
    const bob = await rawReplica(world, 'bob');
    expect(bob.welcome.parts.find(({ partition }) => partition === 'shared')?.authors).toEqual([[doc.clientID, 'ann']]);
    bob.say(bob.push(1, { shared: second as Uint8Array }));
    expect((await bob.first('refused')).error.code).toBe('forbidden');
  });

  test('a loan outlives a lost socket and a restart, and ends only with a close', async () => {
    const world = await team();
    const first = await rawReplica(world, 'ann');
    const { client } = first.welcome;
    first.say(first.push(5, { shared: writing('a', client) }));
    await first.first('saved');
    await world.restart();
    expect((await rawReplica(world, 'ann')).welcome.client).not.toBe(client);
    const again = await rawReplica(world, 'ann', first.session);
    expect(again.welcome).toMatchObject({ client, saved: 5 });

    const newest = await rawReplica(world, 'ann', first.session);
    expect((await again.closed()).code).toBe(1013);
    newest.say({ type: 'close' });
    await newest.closed();
    expect((await rawReplica(world, 'bob')).welcome.client).not.toBe(client);
    expect((await rawReplica(world, 'ann')).welcome).toMatchObject({ client, saved: 0 });
  });
});

test('only an owner lists the teams that it is not in', async () => {
  const world = await team();
  await world.workspace.teams.add('night', ['bob']);
  const names = async (member: string, input: object) =>
    (await callAs(world, member, 'team.list', input)).body.teams?.map(({ name }: { name: string }) => name);

  expect(await names('owner', {})).not.toContain('night');
  expect(await names('owner', { all: true })).toContain('night');
  expect((await callAs(world, 'ann', 'team.list', { all: true })).status).toBe(403);
});

test("the admin key reads a member's own context and changes nothing, and no other member may", async () => {
  const world = await team();
  const ann = await world.join('ann');
  const call = { id: 'c1', type: 'function', function: { name: 'look', arguments: '{}' } } as const;
  ann.conversation('side').append({ role: 'assistant', tool_calls: [call] }, { role: 'user', content: 'Well?' });
  ann.goals.add('Chart the bay');
  ann.observations.add('Fog');
  await ann.send({ to: 'ann', content: 'Note to self' });
  const before = await ann.refresh();
  const member = 'ann';
  const { workspace } = world;

  expect(await workspace.call('conversation.get', { member, thread: 'side', last: 1 })).toMatchObject({
    messages: [{ role: 'user', content: 'Well?' }],
    threads: ['side'],
    pending: [call],
  });
  expect(await workspace.call('goal.list', { member })).toMatchObject({ goals: [{ text: 'Chart the bay' }] });
  expect(await workspace.call('observation.list', { member })).toMatchObject({ observations: [{ content: 'Fog' }] });
  expect(await workspace.call('inbox.list', { member })).toMatchObject({ messages: [{ read: false }] });
  expect(await ann.refresh()).toBe(before);
  for (const operation of ['conversation.get', 'goal.list', 'observation.list', 'inbox.list'])
    expect((await callAs(world, 'owner', operation, { member })).status, operation).toBe(403);
});
