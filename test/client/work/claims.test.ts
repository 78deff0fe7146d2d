import { expect, onTestFinished, test, vi } from 'vitest';
import type { Claim, Replica } from '../../../client/index.js';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { startWorld, workspaceWith } from '../../support/world.js';

/** Sets the server's clock apart from the replicas'. */
function serverClock(aheadMs: number) {
  const clock = { aheadMs };
  const spy = vi.spyOn(nodeRuntime, 'now').mockImplementation(() => Date.now() + clock.aheadMs);
  onTestFinished(() => spy.mockRestore());
  return clock;
}

async function mustClaim(me: Replica, name: string, ttlMs?: number): Promise<Claim> {
  const claim = await me.claim(name, { ttlMs });
  if (!claim) throw new Error(`${name} is held.`);
  return claim;
}
const free = (me: Replica, name: string) => me.waitFor(() => !me.ledger.map('claims').has(name));

test('50 replicas racing for one claim, or one transition, give exactly one winner every time', async () => {
  const world = await startWorld();
  const names = Array.from({ length: 25 }, (_, index) => `agent${index}`);
  await world.create(names);
  // The server shares this thread with all 50, so on a busy machine the last handshake waits long.
  const replicas = await Promise.all([...names, ...names].map((name) => world.join(name, { timeoutMs: 30_000 })));
  const transitions = [
    { event: 'open', from: 'shut', to: 'ajar' },
    { event: 'shut', from: 'ajar', to: 'shut' },
  ] as const;
  const doors = await Promise.all(replicas.map((me) => me.machine('door', { initial: 'shut', transitions })));
  let lastFence = 0;
  for (let round = 0; round < 10; round++) {
    const claims = (await Promise.all(replicas.map((me) => me.claim('job')))).filter((claim) => claim !== null);
    expect(claims).toHaveLength(1);
    expect(claims[0]?.fence).toBeGreaterThan(lastFence);
    lastFence = claims[0]?.fence ?? 0;
    await claims[0]?.release();

    const sent = await Promise.allSettled(doors.map((door) => door.send(round % 2 ? 'shut' : 'open')));
    expect(sent.flatMap((outcome) => (outcome.status === 'rejected' ? outcome.reason.code : []))).toEqual(
      Array(49).fill('invalid_transition'),
    );
  }
  expect(doors[0]?.transitions).toHaveLength(10);
});

test.each([3_600_000, -3_600_000])(
  'with the server clock off by %i ms, a claim is renewed, and its signal aborts before another can take it',
  async (aheadMs) => {
    serverClock(aheadMs);
    const { world, rival } = await workspaceWith('holder', 'rival');
    const { replica, offline } = await world.joinThroughRelay('holder');
    const claim = await mustClaim(replica, 'job', 1000);
    const { signal } = claim;
    await world.workspace.call('claim.take', { name: 'never renewed', ttlMs: 1100 });
    await rival.refresh();
    await free(rival, 'never renewed');
    expect(await rival.claim('job')).toBeNull();

    await offline();
    while (!(await rival.claim('job'))) await rival.refresh();
    expect(signal.reason).toMatchObject({ code: 'claim_lost' });
  },
);

test('a claim survives a server restart, and fences any operation', async () => {
  const { world, holder, rival } = await workspaceWith('holder', 'rival');
  const claim = await mustClaim(holder, 'job');
  await world.restart();
  expect([await rival.claim('job'), await holder.claim('job')]).toEqual([null, null]);
  const count = holder.shared.value<number>('count');
  await count.update(() => 1, { claim });
  await expect(rival.shared.events('log').append(1, { claim })).rejects.toMatchObject({ code: 'claim_lost' });

  await claim.release();
  await expect(count.update(() => 2, { claim })).rejects.toMatchObject({ code: 'claim_lost' });
  await expect(count.update(() => 3, { claim: null as never })).rejects.toThrow('did not give null');
  expect(count.get()).toBe(1);

  const log = holder.shared.events('log');
  await expect(log.append(1, { claim, id: 'step' })).rejects.toMatchObject({ code: 'claim_lost' });
  await log.append(1, { claim: await mustClaim(holder, 'job'), id: 'step' });
  expect(log.get()).toEqual([1]);
});

test('closing a replica releases its own claims, even one still being asked for', async () => {
  const { world, holder, rival } = await workspaceWith('holder', 'rival');
  const twin = await world.join('holder');
  const claim = await mustClaim(holder, 'a');
  await mustClaim(twin, 'b');
  const asking = holder.claim('c').catch(({ code }) => code);
  await holder.close();
  await rival.refresh();
  expect([claim.held, await asking]).toEqual([false, 'closed']);
  expect(rival.ledger.map('claims').keys()).toEqual(['b']);
});

test('a caller who stops asking leaves no claim behind', async () => {
  const { holder } = await workspaceWith('holder');
  const controller = new AbortController();
  const asking = holder.claim('job', { signal: controller.signal });
  controller.abort();
  await expect(asking).rejects.toMatchObject({ code: 'aborted' });
  await holder.refresh();
  await free(holder, 'job');
  expect(await holder.claim('job')).not.toBeNull();
});

test('a member that is removed or made a viewer loses its claims', async () => {
  const { owner, removed, demoted } = await workspaceWith('owner', 'removed', 'demoted');
  removed.on('error', () => {});
  const claims = [await mustClaim(removed, 'a'), await mustClaim(demoted, 'b')];
  await owner.members.remove('removed');
  await owner.members.setRole('demoted', 'viewer');
  expect(owner.ledger.map('claims').keys()).toEqual([]);
  await vi.waitFor(() => expect(claims.map(({ held }) => held)).toEqual([false, false]));
  await expect(demoted.claim('b')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(owner.claim('a', { ttlMs: 0 })).rejects.toThrow('ttlMs is not valid');
  await expect(owner.claim('')).rejects.toThrow('at least one character');
});

test('an hour of renewals adds few commits and nothing to the ledger, and a restart breaks no promise', async () => {
  const clock = serverClock(0);
  const { world, rival } = await workspaceWith('rival');
  const { fence, revision } = await world.workspace.call('claim.take', { name: 'job' });
  await rival.refresh();
  const changed = vi.fn();
  rival.ledger.subscribe(changed);
  for (let renewals = 0; renewals < 144; renewals++) {
    clock.aheadMs += 25_000;
    await world.workspace.call('claim.renew', { fence: fence ?? 0 });
  }
  expect((await rival.refresh()) - revision).toBeLessThan(20);
  expect(changed).not.toHaveBeenCalled();

  await world.restart();
  clock.aheadMs += 20_000;
  expect(await rival.claim('job')).toBeNull();
  clock.aheadMs += 310_000;
  expect(await rival.claim('job')).not.toBeNull();
});

test("after a restart, a dead holder's claim lasts one ttl more at most", async () => {
  const clock = serverClock(0);
  const { world, rival } = await workspaceWith('rival');
  const { fence } = await world.workspace.call('claim.take', { name: 'job' });
  clock.aheadMs += 25_000;
  await world.workspace.call('claim.renew', { fence: fence ?? 0 });
  await world.restart();
  await rival.refresh();
  expect(await rival.claim('job')).toBeNull();
  clock.aheadMs += 30_001;
  expect(await rival.claim('job')).not.toBeNull();
});

test('the history names the member who took or released a claim', async () => {
  const { ann } = await workspaceWith('ann');
  await (await ann.claim('job'))?.release();
  const operations = [];
  for await (const { operation } of ann.history({ member: 'ann', name: 'claims' })) operations.push(operation);
  expect(operations).toEqual(['claim.take', 'claim.release']);
});

test('a stateless HTTP caller can do all of it', async () => {
  const { world, replica } = await workspaceWith('replica', 'caller');
  async function post(operation: string, input: object, claim?: unknown) {
    const response = await fetch(`${world.url}/v1/workspaces/job/${operation}`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${world.tokens.caller}`,
        'content-type': 'application/json',
        ...(claim !== undefined && { 'coslate-claim': `${claim}` }),
      },
      body: JSON.stringify(input),
    });
    return JSON.parse(await response.text());
  }
  const definition = { initial: 'a', transitions: [{ event: 'go', from: '*', to: 'b' }] };
  await post('machine.declare', { name: 'm', definition });
  const { fence } = await post('claim.take', { name: 'job' });
  expect(await post('claim.renew', { fence })).toMatchObject({ ttlMs: 30_000 });
  expect(await post('claim.list', {})).toMatchObject({ claims: [{ name: 'job', member: 'caller', fence }] });
  expect(await post('machine.send', { name: 'm', event: 'go' }, fence)).toMatchObject({ to: 'b' });
  await post('claim.release', { fence });
  expect(await post('machine.send', { name: 'm', event: 'go' }, fence)).toMatchObject({
    status: 409,
    code: 'claim_lost',
  });
  expect(await post('machine.send', { name: 'm', event: 'go' }, null)).toMatchObject({ code: 'invalid_input' });
  expect(await post('machine.get', { name: 'm' })).toMatchObject({ state: 'b', allowed: ['go'], length: 1 });

  expect(await post('once.begin', { key: 'search' })).toMatchObject({ status: 'yours' });
  expect(await post('once.get', { key: 'search' })).toMatchObject({ status: 'running', member: 'caller' });
  const waiting = replica.once('search', () => 'paid twice');
  expect(await post('once.finish', { key: 'search', value: 'found' })).toMatchObject({ first: true });
  expect(await post('once.finish', { key: 'search', value: 'late' })).toMatchObject({ first: false, value: 'found' });
  expect(await waiting).toBe('found');

  for (const event of ['x', 'y', null]) await post('events.append', { name: 'log', event });
  expect(await post('events.append', { name: 'log' })).toMatchObject({ code: 'invalid_input' });
  expect(await post('events.get', { name: 'log', from: 1, limit: 1 })).toMatchObject({
    entries: [{ index: 1, event: 'y', author: 'caller' }],
    next: 2,
    length: 3,
  });
});
