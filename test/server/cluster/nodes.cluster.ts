import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as Y from 'yjs';
import { createAdmin } from '../../../client/index.js';
import { scratchDatabase } from '../../support/postgres.js';
import { joinStock, until, updateOf } from '../../support/stock.js';
import { callAs, crossed, notesIn, post, rawReplica, revisionOf, serverClock } from '../../support/wire.js';
import { ADMIN_KEY, settle, startWorld, WORKSPACE } from '../../support/world.js';
import { nodesWith, startProxy } from './nodes.js';
import { sql } from './services.mjs';

const everything = async (database: string) => {
  const tables = ['entries', 'states'].map((table) => `SELECT encode(bytes, 'escape') AS text FROM coslate.${table}`);
  const rest = ['receipts', 'passages'].map((table) => `SELECT t::text FROM coslate.${table} t`);
  return JSON.stringify(await sql(database, [...tables, ...rest].join(' UNION ALL ')));
};

test.each([
  ['with Redis', {}],
  ['without Redis', { redis: undefined }],
])('%s, writes on three nodes reach every replica unasked, under their true authors', async (_, options) => {
  const { a, b, c } = await nodesWith(['ann', 'bob', 'cy'], options);
  const replicas = [await a.join('ann'), await b.join('bob'), await c.join('cy')];
  await Promise.all(
    replicas.map(async (me, at) => {
      for (let round = 0; round < 10; round++) {
        me.shared.counter('n').add(1);
        me.shared.text('notes').append(`${at}`);
        await me.shared.value<number>('total').update((old) => (old ?? 0) + 1);
      }
    }),
  );
  for (const me of replicas) await me.waitFor(() => me.shared.value('total').get() === 30);
  for (const me of replicas) expect(me.shared.toJSON()).toEqual(await a.workspace.read());
  expect(replicas[0]?.shared.counter('n').get()).toBe(30);

  replicas[1]?.shared.text('signed').append('by Bob');
  await settle(...replicas);
  const changes = [];
  for await (const change of c.workspace.history({})) changes.push(change);
  expect(JSON.stringify(changes.find((change) => JSON.stringify(change).includes('by Bob')))).toContain('"bob"');
});

test('a read on any node sees what was just saved on another', async () => {
  const { a, b, c } = await nodesWith(['ann', 'bob'], { redis: undefined });
  const [ann, bob] = [await a.join('ann'), await b.join('bob')];
  for (let round = 0; round < 20; round++) {
    ann.shared.value('round').set(round);
    await ann.saved();
    const [{ values }] = await Promise.all([c.workspace.read(), bob.refresh()]);
    expect([values.round, bob.shared.value('round').get()]).toEqual([round, round]);
  }
});

test('reads, new stock clients and presence go on while another node holds the lock', async () => {
  const { a, b, database } = await nodesWith(['ann', 'bob']);
  const [ann, bob] = [await a.join('ann'), await b.join('bob')];
  const holder = new pg.Client(database);
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query("SELECT pg_advisory_lock(x'636f736c'::int, id) FROM coslate.workspaces");

  await Promise.all([bob.refresh(), callAs(b, 'bob', 'state.read'), joinStock(b, 'bob')]);
  ann.presence.set({ status: 'working' });
  await until(() => bob.presence.get().some(({ status }) => status === 'working'));
  ann.shared.text('notes').append('waits');
  const waiting =
    "SELECT count(*)::int AS n FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
  await expect.poll(() => sql(database, waiting)).toEqual([{ n: 1 }]);
  await holder.query('SELECT pg_advisory_unlock_all()');
  await ann.saved();
});

test('a claim and a transition have one winner among three nodes', async () => {
  const { a, b, c } = await nodesWith(['ann', 'bob', 'cy']);
  const replicas = [await a.join('ann'), await b.join('bob'), await c.join('cy')];
  const definition = { initial: 'idle', transitions: [{ event: 'start', from: 'idle', to: 'open' }] };
  for (let round = 0; round < 5; round++) {
    const claims = await Promise.all(replicas.map((me) => me.claim(`task ${round}`)));
    expect(claims.filter(Boolean)).toHaveLength(1);
    const machines = await Promise.all(replicas.map((me) => me.machine(`order ${round}`, definition)));
    const sent = await Promise.allSettled(machines.map((machine) => machine.send('start')));
    expect(sent.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  }
});

test("a claim renewed on one node ends on the others at its true expiry, by the database's clock", async () => {
  const { a, b, database } = await nodesWith(['ann', 'bob']);
  const bob = await b.join('bob');
  // The nodes' own clocks are an hour ahead, which would end the claim at once.
  const now = Date.now;
  const skew = vi.spyOn(Date, 'now').mockImplementation(() => now() + 3_600_000);
  onTestFinished(() => skew.mockRestore());
  const { fence } = (await callAs(a, 'ann', 'claim.take', { name: 'task', ttlMs: 3000 })).body;
  // A renewal is a commit each time the claim's age doubles, so the count starts at a known age, however fast the machine.
  for (const end = now() + 100; now() < end; ) await callAs(a, 'ann', 'claim.renew', { fence });
  const before = await revisionOf(a);
  let renewals = 0;
  for (const end = now() + 4000; now() < end; renewals++) {
    expect((await callAs(a, 'ann', 'claim.renew', { fence })).status).toBe(200);
    expect(await bob.claim('task')).toBeNull();
  }
  expect((await revisionOf(a)) - before).toBeLessThan(Math.min(renewals, 8));
  await a.stop();

  const [{ expiries }] = await sql(database, 'SELECT expiries FROM coslate.workspaces');
  const expiry = new Map<number, number>(expiries).get(fence) ?? Number.NaN;
  expect(expiry).toBeLessThanOrEqual(now() + 3000 + 100);
  await vi.waitUntil(() => bob.claim('task'), { timeout: 30_000, interval: 20 });
  const [{ time }] = await sql(
    database,
    "SELECT max(time)::float8 AS time FROM coslate.commits WHERE operation = 'claim.take'",
  );
  expect(time).toBeGreaterThanOrEqual(expiry);
  expect((await callAs(b, 'ann', 'claim.renew', { fence })).body.code).toBe('claim_lost');
});

test('one request sent to three nodes at once takes effect once, in a workspace or on the set of them', async () => {
  const { a, b, c } = await nodesWith(['ann']);
  const thrice = async (send: (node: typeof a) => ReturnType<typeof post>) => {
    const answers = await Promise.all([a, b, c].map(send));
    expect(answers).toEqual(Array(3).fill({ status: 200, body: answers[0]?.body }));
  };
  for (let round = 0; round < 5; round++) {
    await thrice((node) => callAs(node, 'ann', 'claim.take', { name: `task ${round}` }, `take ${round}`));
    await thrice((node) => post(node, 'workspace.create', { name: 'new' }, { id: `create ${round}` }));
    await thrice((node) => post(node, 'workspace.delete', { name: 'new' }, { id: `delete ${round}` }));
    const made = await Promise.all(
      [a, b, c].map(({ admin }) => admin.createWorkspace(`w${round}`, { ifMissing: true })),
    );
    expect(made.filter(({ created }) => created)).toHaveLength(1);
    expect(new Set(made.map(({ epoch }) => epoch)).size).toBe(1);
  }
});

test('a token revoked on one node is cut off on another, before anything more goes in or out', async () => {
  const { a, b } = await nodesWith(['ann', 'bob'], { redis: undefined });
  const [ann, bob] = [await a.join('ann'), await b.joinThroughRelay('bob')];
  const refused = new Promise((resolve) => bob.replica.on('error', resolve));
  const [token] = await a.workspace.tokens.list('bob');
  await a.workspace.tokens.revoke(token?.id ?? '');
  bob.replica.shared.text('notes').append('too late');
  ann.shared.text('notes').append('secret');
  await ann.saved();
  expect(await refused).toMatchObject({ code: 'unauthorized' });
  expect(bob.replica.shared.text('notes').get()).not.toContain('secret');
  expect(await notesIn(b)).toBe('secret');
});

test.each(['to', 'from'])('no presence passes %s a revoked token whose node has not been told', async (way) => {
  // The nodes have no Redis, and with their clock stopped they do not poll.
  serverClock();
  const { a, b } = await nodesWith(['ann', 'bob'], { redis: undefined });
  const [ann, bob] = [await rawReplica(b, 'ann'), await rawReplica(b, 'bob')];
  const [token] = await a.workspace.tokens.list('bob');
  await a.workspace.tokens.revoke(token?.id ?? '');

  const [speaker, listener] = way === 'to' ? [ann, bob] : [bob, ann];
  speaker.say({ type: 'awareness', partition: 'shared', entries: [{ client: 7, clock: 1, state: '{"at":"secret"}' }] });
  await until(() => bob.all('error').length > 0 || listener.heard().includes('secret'));
  await crossed(ann);

  expect(listener.heard()).not.toContain('secret');
  expect((await bob.first('error')).error.code).toBe('unauthorized');
});

test("a push on a replica's old connection does not land after it has said hello on another node", async () => {
  const { a, b } = await nodesWith(['ann'], { redis: undefined });
  const old = await rawReplica(a, 'ann');
  const doc = new Y.Doc();
  doc.clientID = old.welcome.client;
  const late = updateOf(doc, () => doc.getText('text:notes').insert(0, 'late'));
  const fresh = await rawReplica(b, 'ann', old.session);
  old.say(old.push(1, { shared: late }));

  expect((await old.first('error')).error.code).toBe('unavailable');
  expect([fresh.welcome.saved, await notesIn(a)]).toEqual([0, undefined]);
  fresh.say(fresh.push(1, { shared: late }));
  await fresh.first('saved');
  expect(await notesIn(a)).toBe('late');
});

test('presence crosses nodes to those who may read it, reaches a late node, and leaves with its member', async () => {
  const { a, b, c } = await nodesWith(['ann', 'bob', 'cy']);
  await a.workspace.teams.add('editors', ['ann', 'bob']);
  const [ann, bob, outsider] = [await a.join('ann'), await b.join('bob'), await rawReplica(b, 'cy')];
  const heard = () => JSON.stringify([...bob.presence.awareness('team/editors').getStates().values()]);
  heard();
  ann.presence.awareness('team/editors').setLocalState({ cursor: 'team secret' });
  ann.presence.set({ status: 'working' });
  await until(() => heard().includes('team secret'));
  await until(() => JSON.stringify(outsider.all('awareness')).includes('working'));
  expect(JSON.stringify(outsider.all('awareness'))).not.toContain('team secret');

  const cy = await c.join('cy');
  await until(() => cy.presence.get().some(({ status }) => status === 'working'));
  await ann.close();
  await until(() => [bob, cy].every((me) => !me.presence.get().some(({ name }) => name === 'ann')));
  await b.stop();
  await until(() => cy.presence.get().length === 1);
});

test('presence set over HTTP is replaced from any node, and ends when any node removes its member', async () => {
  const { a, b, c } = await nodesWith(['ann', 'bot']);
  const ann = await c.join('ann');
  const bot = () => ann.presence.get().find(({ name }) => name === 'bot');
  await callAs(a, 'bot', 'presence.set', { status: 'reading', task: 'intro' });
  await until(() => bot()?.status === 'reading');
  await callAs(b, 'bot', 'presence.set', { status: 'idle' });
  await expect.poll(bot).toEqual({ name: 'bot', kind: 'agent', status: 'idle', connections: 1 });
  await c.workspace.members.remove('bot');
  await until(() => bot() === undefined);
});

test('a wait on one node ends at a write on another', async () => {
  const { a, b } = await nodesWith(['ann', 'bob']);
  const ann = await a.join('ann');
  const since = await revisionOf(b);
  const waiting = callAs(b, 'bob', 'workspace.wait', { since });
  await callAs(b, 'bob', 'state.read');
  ann.shared.value('topic').set('tides');
  expect((await waiting).body.changed).toEqual([expect.stringContaining('topic')]);
});

test('a workspace deleted and made anew on one node is the new one on every other', async () => {
  const { a, b, c } = await nodesWith(['ann'], { redis: undefined });
  const ann = await b.join('ann');
  const refused = new Promise((resolve) => ann.on('error', resolve));
  await c.workspace.read();
  await a.admin.deleteWorkspace(WORKSPACE);
  await a.create(['bob'], { state: { texts: { notes: 'new' } } });
  expect((await post(c, `workspaces/${WORKSPACE}/state.read`)).body.state.texts).toEqual({ notes: 'new' });
  expect(await refused).toMatchObject({ code: expect.stringMatching(/not_found|unauthorized/) });
});

test('what one node purges or prunes is gone for nodes that were behind, and they do not store it again', async () => {
  const { a, b, c, database } = await nodesWith(['ann', 'bob'], { redis: undefined });
  const [ann, bob] = [await a.join('ann'), await b.join('bob')];
  ann.shared.text('notes').append('keep xyzzy');
  ann.private.remember('the word is plugh');
  await settle(ann, bob);
  expect((await callAs(c, 'ann', 'memory.recall', { query: 'plugh' })).body.results).toHaveLength(1);
  expect(await everything(database)).toMatch(/xyzzy/);

  await ann.shared.text('notes').replace(' xyzzy', '');
  await a.workspace.purge('shared');
  await a.workspace.members.remove('ann');
  await c.stop();
  expect(await everything(database)).not.toMatch(/xyzzy|plugh/);

  await bob.refresh();
  await c.restart();
  await c.workspace.read();
  bob.shared.text('notes').append(' on');
  await b.workspace.prune(await bob.saved());
  expect([await notesIn(a), await notesIn(c)]).toEqual(['keep on', 'keep on']);
  await Promise.all([a.stop(), b.stop(), c.stop()]);
  expect(await everything(database)).not.toMatch(/xyzzy|plugh/);
});

test('notes written on one node are recalled on another', async () => {
  const { a, b } = await nodesWith(['ann']);
  const [here, there] = [await a.join('ann'), await b.join('ann')];
  for (const [at, drink] of ['oat milk', 'green tea', 'cocoa'].entries()) {
    here.private.remember(`Likes ${drink}`);
    await here.saved();
    for (const found of await Promise.all([there.recall('likes'), here.recall('likes')]))
      expect(found).toHaveLength(at + 1);
  }
});

test.each(['arrives', 'is lost'])(
  'when the connection breaks at a COMMIT that %s, the write lands once',
  async (fate) => {
    const direct = await scratchDatabase();
    let armed = false;
    const database = await startProxy(() => direct, {
      forward(chunk, near, far) {
        if (!armed || !chunk.includes('COMMIT\0')) return true;
        armed = false;
        if (fate === 'arrives') far.write(chunk);
        near.destroy();
        return false;
      },
    });
    const world = await startWorld({ database });
    await world.create(['ann']);
    const ann = await world.join('ann');

    armed = true;
    ann.shared.text('notes').append('a');
    await ann.saved();
    expect(armed).toBe(false);
    armed = true;
    await ann.shared.text('notes').replace('a', 'aa');
    expect(armed).toBe(false);
    expect(await notesIn(world)).toBe('aa');
    armed = true;
    const admin = createAdmin({ url: world.url, adminKey: ADMIN_KEY });
    await admin.createWorkspace('another');
    expect([armed, (await admin.listWorkspaces()).length]).toEqual([false, 2]);
    expect(world.logs.join()).not.toContain(new URL(direct).password);
  },
);
