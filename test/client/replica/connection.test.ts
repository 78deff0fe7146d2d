import { describe, expect, test, vi } from 'vitest';
import { connectThrough } from '../../../client/connect.js';
import { type Dial, systemDial } from '../../../client/replica/dial.js';
import { systemRuntime } from '../../../client/replica/runtime.js';
import { errorsOf, failureOf, offlineTeam } from '../../support/offline-team.js';
import { until } from '../../support/stock.js';
import { startWorld, WORKSPACE, workspaceWith } from '../../support/world.js';

/** Timers that run only when the test says that their time has passed, and then in a later turn. */
function manualTimers() {
  const timers = new Set<{ at: number; action: () => void }>();
  let now = 0;
  const runtime: typeof systemRuntime = {
    ...systemRuntime,
    after(delayMs, action) {
      const timer = { at: now + delayMs, action };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  };
  const pass = (ms: number) =>
    setImmediate(() => {
      now += ms;
      for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.action();
    });
  return { runtime, pass };
}

describe('connect', () => {
  test('of two replicas in one process, the one with a bad token gets one attempt and a clear error', async () => {
    const { world } = await workspaceWith('a');
    const token = vi.fn(async () => 'wrong');
    expect(await failureOf(world.join('a', { token }))).toMatchObject({ code: 'unauthorized', retryable: false });
    expect(token).toHaveBeenCalledTimes(1);
  });

  test('bad options and a server that is down are named', async () => {
    const world = await startWorld();
    await world.create(['a']);
    await expect(world.join('a', { url: 'localhost:4455' })).rejects.toThrow("not a server's address");
    await expect(world.join('a', { workspace: '../x' })).rejects.toThrow('workspace');
    await expect(world.join('a', { token: undefined as never })).rejects.toThrow('not a token');
    await expect(world.join('a', { token: () => Promise.reject(new Error('vault')) })).rejects.toThrow('vault');
    expect(await failureOf(world.join('a', { signal: AbortSignal.abort() }))).toMatchObject({ code: 'aborted' });
    const { relay } = await world.joinThroughRelay('a');
    relay.cut();
    expect(await failureOf(world.join('a', { url: relay.url, timeoutMs: 20 }))).toMatchObject({
      code: 'unavailable',
      retryable: true,
    });
  });

  test('by default it gives up on a server that is down after 3 s, but waits 10 s for one that is slow', async () => {
    const world = await startWorld();
    await world.create(['a']);
    const clock = manualTimers();
    const dial = await systemDial();
    const attempt = (through: Dial) =>
      connectThrough(through, clock.runtime, { url: world.url, workspace: WORKSPACE, token: world.tokens.a });
    const hanging = { send() {}, close() {} };
    const down = failureOf(
      attempt((_url, _protocols, events) => {
        queueMicrotask(() => events.closed(1006, 'ECONNREFUSED'));
        return hanging;
      }),
    );
    const mute = failureOf(attempt(() => hanging));
    const slow = attempt((url, protocols, events) => {
      const wire = dial(url, protocols, events);
      clock.pass(3000);
      return wire;
    });

    expect((await down).message).toContain('ECONNREFUSED');
    await (await slow).close();
    clock.pass(7000);
    expect((await mute).message).toContain('did not answer within 10000 ms');
  });

  test('a token that expires while offline is replaced, and offline writes land', async () => {
    const world = await startWorld();
    await world.create(['a']);
    let issued = await world.workspace.tokens.create('a', { ttlMs: 1500 });
    const expired = () => Date.now() > (issued.expiresAt ?? Infinity) - 500;
    const token = async () => {
      if (expired()) issued = await world.workspace.tokens.create('a');
      return issued.token;
    };
    const { expiresAt } = issued;
    const { replica, offline, online } = await world.joinThroughRelay('a', { token });
    await offline();
    replica.shared.value('v').set('offline');
    await until(() => Date.now() > (expiresAt ?? 0));
    await online();
    await replica.saved();
    expect((await world.workspace.read()).values).toEqual({ v: 'offline' });
  });

  test('a live token that ends is replaced if there is a token function, and is final if not', async () => {
    const world = await startWorld();
    await world.create(['a']);
    const fixed = await world.join('a');
    const errors = errorsOf(fixed);
    const renewing = await world.join('a', { token: async () => (await world.workspace.tokens.create('a')).token });
    const statuses: string[] = [];
    renewing.on('status', (status) => statuses.push(status));
    for (const { id } of await world.workspace.tokens.list('a')) await world.workspace.tokens.revoke(id);

    await renewing.refresh();
    expect(statuses).toEqual(['offline', 'connected']);
    await fixed.waitFor(() => fixed.status === 'closed');
    expect(errors).toMatchObject([{ code: 'unauthorized' }]);
    expect(await failureOf(() => fixed.shared.value('v').set(1))).toMatchObject({ code: 'unauthorized' });
  });

  test('a token function that fails on reconnecting is reported, and asked again', async () => {
    const world = await startWorld();
    await world.create(['a']);
    const token = vi.fn(async () => world.tokens.a ?? '');
    const { replica, offline, online } = await world.joinThroughRelay('a', { token });
    const errors = errorsOf(replica);
    token.mockRejectedValueOnce(new Error('vault is down'));
    await offline();
    await online();
    expect(errors).toMatchObject([{ message: expect.stringContaining('vault is down') }]);
  });
});

describe('losing the connection', () => {
  test("after refresh(), a replica that was idle shows another's saved write", async () => {
    const { a, b, links } = await offlineTeam(['a', 'b']);
    await links.b.offline();
    a.shared.value('x').set('from a');
    const revision = await a.saved();
    links.b.relay.mend();
    expect(b.shared.value('x').get()).toBeUndefined();
    expect(await b.refresh()).toBeGreaterThanOrEqual(revision);
    expect(b.shared.value('x').get()).toBe('from a');
  });

  test('writes and operations made while the server is down land in order when it returns', async () => {
    const { world, a, b } = await workspaceWith('a', 'b');
    await world.stop();
    await a.waitFor(() => a.status === 'offline');
    const notes = a.shared.text('notes');
    notes.append('Boats wait.');
    const replaced = notes.replace('wait', 'leave');
    notes.append(' Gulls wait.');
    expect(await failureOf(a.saved({ signal: AbortSignal.timeout(1) }))).toMatchObject({ code: 'aborted' });
    await world.restart();
    await Promise.all([replaced, a.saved()]);
    expect(await b.refresh()).toBeGreaterThanOrEqual(a.revision);
    expect(b.shared.text('notes').get()).toBe('Boats leave. Gulls wait.');
  });

  test('writes and operations whose answers were lost take effect once, even across a restart', async () => {
    const { world, a, links } = await offlineTeam(['a']);
    const updater = vi.fn((old = 0) => old + 1);
    links.a.relay.deafen();
    a.shared.text('t').append('wait');
    const replaced = a.shared.text('t').replace('wait', 'wait more');
    const updated = a.shared.value<number>('n').update(updater);
    a.shared.counter('c').add(1);
    await until(async () => (await world.workspace.read()).values.n);
    await links.a.offline();
    await world.restart();
    await links.a.online();

    await Promise.all([replaced, updated, a.saved()]);
    expect(a.shared.toJSON()).toMatchObject({ values: { n: 1 }, counters: { c: 1 }, texts: { t: 'wait more' } });
    expect(updater).toHaveBeenCalledTimes(1);
  });
});

describe('close', () => {
  test('an agent made anew 100 times, never awaiting its writes, counts to 100 under one client id', async () => {
    const world = await startWorld();
    await world.create(['a']);
    for (let n = 0; n < 100; n++) {
      const me = await world.join('a');
      me.shared.counter('requests').add(1);
      me.private.list('history').push(n);
      await me.close();
    }
    const me = await world.join('a');
    expect(me.shared.counter('requests').get()).toBe(100);
    expect(me.private.list('history').get()).toEqual([...Array(100).keys()]);
    expect([...me.shared.doc.store.clients.keys()]).toEqual([me.shared.doc.clientID]);
  });

  test('a client id is not lent again while its holder may come back', async () => {
    const { world, a, apart } = await offlineTeam(['a']);
    await apart(async () => {
      const twin = await world.join('a');
      expect(twin.shared.doc.clientID).not.toBe(a.shared.doc.clientID);
      for (const me of [a, twin]) me.shared.counter('n').add(1);
      await twin.close();
    });
    expect(a.shared.counter('n').get()).toBe(2);
  });

  test('afterwards reads work, writes throw and closing again does nothing', async () => {
    const { a } = await workspaceWith('a');
    a.shared.value('v').set(1);
    await Promise.all([a.close(), a.close()]);
    expect([a.status, a.shared.value('v').get(), await a.saved()]).toEqual(['closed', 1, a.revision]);
    for (const late of [() => a.shared.value('v').set(2), () => a.refresh()])
      expect(await failureOf(late)).toMatchObject({ code: 'closed' });
  });

  test('when it gives up, its error holds the unsaved writes, and saved() never says otherwise', async () => {
    const { a, links } = await offlineTeam(['a']);
    await links.a.offline();
    a.private.map('prefs').set('tone', 'dry');
    a.shared.doc.getText('text:notes').insert(0, 'typed');
    const unsaved = [
      { partition: 'private/a', kind: 'map', name: 'prefs', key: 'tone', action: 'set', content: 'dry' },
      { partition: 'shared', kind: 'doc', content: 'typed' },
    ];
    expect(await failureOf(a.close({ timeoutMs: 1 }))).toMatchObject({ code: 'unavailable', unsaved });
    expect(await failureOf(a.saved())).toMatchObject({ unsaved });
  });

  test('with no time limit it waits for the server to return', async () => {
    const { world, a, links } = await offlineTeam(['a']);
    await links.a.offline();
    a.shared.value('v').set(1);
    const closed = a.close({ timeoutMs: Infinity });
    links.a.relay.mend();
    await closed;
    expect((await world.workspace.read()).values).toEqual({ v: 1 });
  });

  test('it does not wait for a request that was aborted meanwhile', async () => {
    const { a, links } = await offlineTeam(['a']);
    await links.a.offline();
    const refreshed = failureOf(a.refresh({ signal: AbortSignal.timeout(1) }));
    await a.close({ timeoutMs: Infinity });
    expect(await refreshed).toMatchObject({ code: 'aborted' });
  });
});
