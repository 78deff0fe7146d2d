import { setTimeout as pause } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import type { Replica } from '../../../client/index.js';
import { scratchDatabase } from '../../support/postgres.js';
import { until } from '../../support/stock.js';
import { WORKSPACE } from '../../support/world.js';
import { joinAt, startNode, startProxy } from './nodes.js';
import { PASSWORD, sql, startPgbouncer, startPostgres, startRedis } from './services.mjs';

const readiness = async ({ url }: { url: string }) => (await fetch(`${url}/readyz`)).status;

async function ownServices() {
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  onTestFinished(() => Promise.all([postgres.close(), redis.close()]).then(() => {}));
  return { postgres, redis };
}

/** Keeps one member writing, deciding and claiming, and records what the server acknowledged. */
function keepBusy(me: Replica, name: string, running: () => boolean) {
  const done = { written: 0, decided: 0, fences: [] as number[] };
  const repeat = async (step: () => Promise<void>) => {
    while (running()) {
      await step();
      await pause(15);
    }
  };
  const finished = Promise.all([
    repeat(async () => {
      me.transact(() => {
        me.shared.counter('writes').add(1);
        me.shared.list('items').push(`${name} ${done.written}`);
        me.private.counter('own').add(1);
      });
      await me.saved();
      done.written++;
    }),
    // Done twice, this would leave two marks.
    repeat(async () => {
      await me.shared.text(name).replace('$', '.$');
      done.decided++;
    }),
    repeat(async () => {
      const claim = await me.claim('baton', { ttlMs: 1500 });
      if (!claim) return;
      try {
        await me.shared.text('baton').replace('$', `${claim.fence} $`, { claim });
        done.fences.push(claim.fence);
      } catch (error) {
        expect(error).toMatchObject({ code: 'claim_lost' });
      }
      await claim.release();
    }),
  ]);
  return { done, finished };
}

test('through killed, frozen and drained nodes and restarts of Redis and Postgres, every write lands once', async () => {
  const { postgres, redis } = await ownServices();
  const pooler = await startPgbouncer(postgres.url);
  onTestFinished(() => pooler.close());
  // The last node goes through the pooler.
  const start = (at: number) =>
    startNode(at === 2 ? pooler.url : postgres.url, { redis: redis.url, args: ['--lock-timeout', '2s'] });
  const nodes = await Promise.all([start(0), start(1), start(2)]);
  const started = [...nodes];
  const names = ['m0', 'm1', 'm2', 'm3', 'm4', 'm5'];
  const texts = Object.fromEntries([...names, 'baton'].map((name) => [name, '$']));
  const { tokens } = await nodes[0].admin.createWorkspace(WORKSPACE, { members: names, state: { texts } });

  let running = true;
  onTestFinished(() => {
    running = false;
  });
  const members = await Promise.all(
    names.map(async (name, at) => {
      // Each new connection goes to the next node.
      let next = at;
      const me = await joinAt(await startProxy(() => nodes[next++ % 3]?.url ?? ''), tokens[name] ?? '');
      const errors: unknown[] = [];
      me.on('error', (error) => error.retryable || errors.push(error));
      return { name, me, errors, node: () => (next - 1) % 3, ...keepBusy(me, name, () => running) };
    }),
  );
  const progress = async (some = members) => {
    const before = some.map(({ done }) => ({ ...done }));
    await until(() =>
      some.every(
        ({ done }, at) =>
          done.written > (before[at]?.written ?? 0) + 2 && done.decided > (before[at]?.decided ?? 0) + 2,
      ),
    );
  };
  const replace = async (at: 0 | 1 | 2) => {
    nodes[at] = await start(at);
    started.push(nodes[at]);
  };
  await progress();

  await nodes[0].stop('SIGKILL');
  await progress();
  await replace(0);

  // Freezing is tried until it catches the node with the lock in hand.
  const holder = `SELECT pid, state_change FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND state_change < clock_timestamp() - interval '300 ms'`;
  const frozen = members[0]?.node() ?? 0;
  await expect
    .poll(async () => {
      nodes[frozen]?.child.kill('SIGCONT');
      await pause(50);
      nodes[frozen]?.child.kill('SIGSTOP');
      await pause(500);
      return (await sql(postgres.url, holder)).length;
    })
    .toBe(1);
  await progress(members.filter(({ node }) => node() !== frozen));
  nodes[frozen]?.child.kill('SIGCONT');
  await progress();

  await redis.stop();
  await progress();
  await redis.start();
  await progress();

  await postgres.stop();
  await postgres.start();
  await progress();
  // The members may all have found other nodes than the one whose pooler is still waiting to try again.
  for (const node of nodes) await expect.poll(() => readiness(node)).toBe(200);

  expect(await nodes[1].stop('SIGTERM')).toMatchObject({ code: 0 });
  await progress();
  await replace(1);

  running = false;
  await Promise.all(members.map(({ finished }) => finished));
  const state = await nodes[1].admin.workspace(WORKSPACE).read();
  const items = members.flatMap(({ name, done }) => Array.from({ length: done.written }, (_, at) => `${name} ${at}`));
  expect(state.lists.items?.toSorted()).toEqual(items.sort());
  expect(state.counters.writes).toBe(items.length);
  const fences = members.flatMap(({ done }) => done.fences).sort((a, b) => a - b);
  expect(fences.length).toBeGreaterThan(0);
  expect(state.texts.baton).toBe(`${fences.join(' ')} $`);
  for (const { name, me, done, errors } of members) {
    await me.refresh();
    expect(state.texts[name]).toBe(`${'.'.repeat(done.decided)}$`);
    expect([me.shared.toJSON(), me.private.counter('own').get(), errors]).toEqual([state, done.written, []]);
  }
  for (const node of nodes) expect(await node.admin.workspace(WORKSPACE).read()).toEqual(state);
  for (const { output } of started) expect(output.stderr).not.toMatch(new RegExp(`${PASSWORD}|unexpected error`));
}, 180_000);

test('without Redis changes still arrive; without Postgres nothing is acknowledged; both come back unaided', async () => {
  const { postgres, redis } = await ownServices();
  const [a, b] = await Promise.all([0, 1].map(() => startNode(postgres.url, { redis: redis.url })));
  const { tokens } = await a.admin.createWorkspace(WORKSPACE, { members: ['ann', 'bob'] });
  const [ann, bob] = [await joinAt(a.url, tokens.ann), await joinAt(b.url, tokens.bob)];
  const redisUp = async () => {
    const response = await fetch(`${b.url}/metrics`, { headers: { authorization: 'Bearer test-admin-key' } });
    return /^coslate_redis_up (\d)/m.exec(await response.text())?.[1];
  };

  await redis.stop();
  await expect.poll(redisUp).toBe('0');
  ann.shared.value('x').set('polled');
  ann.presence.set({ status: 'unheard' });
  await bob.waitFor(() => bob.shared.value('x').get() === 'polled');
  expect(await readiness(b)).toBe(200);
  await redis.start();
  await until(() => bob.presence.get().some(({ status }) => status === 'unheard'));
  await expect.poll(redisUp).toBe('1');

  await postgres.stop();
  ann.shared.value('x').set('waited');
  let saved = false;
  const saving = ann.saved().then(() => {
    saved = true;
  });
  for (const node of [a, b]) expect(await readiness(node)).toBe(503);
  await until(() => ann.status === 'offline' && bob.status === 'offline');
  expect([saved, bob.shared.value('x').get()]).toEqual([false, 'polled']);
  await postgres.start();
  await saving;
  await bob.waitFor(() => bob.shared.value('x').get() === 'waited');
  for (const node of [a, b]) expect(await readiness(node)).toBe(200);
});

test("a killed node's members leave presence, and their claims pass on", async () => {
  const database = await scratchDatabase();
  const [a, b] = await Promise.all([startNode(database), startNode(database)]);
  const { tokens } = await a.admin.createWorkspace(WORKSPACE, { members: ['ann', 'bob'] });
  const [ann, bob] = [await joinAt(a.url, tokens.ann), await joinAt(b.url, tokens.bob)];
  const claim = await ann.claim('task', { ttlMs: 3000 });
  await until(() => bob.presence.get().length === 2);
  await a.stop('SIGKILL');
  await expect.poll(() => bob.claim('task')).not.toBeNull();
  expect(claim?.held).toBe(false);
  await until(() => bob.presence.get().length === 1);
});
