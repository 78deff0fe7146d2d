import { expect, test, vi } from 'vitest';
import * as Y from 'yjs';
import type { Replica } from '../../../client/index.js';
import { callAs } from '../../support/http-caller.js';
import { stockClient } from '../../support/stock.js';
import { serverClock } from '../../support/wire.js';
import { settle, startWorld, workspaceWith } from '../../support/world.js';

const seen = (observer: Replica, name: string) => observer.presence.get().find((member) => member.name === name);
const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 30_000, interval: 5 });

test('presence shows who is online and doing what, under true names, and makes no commit', async () => {
  const { world, agent, human } = await workspaceWith('agent', 'human');
  const revision = await agent.refresh();
  agent.presence.set({ status: 'working', error: 'Rate limited', name: 'human', kind: 'human' });
  agent.presence.set({ task: 'Drafting', error: null });
  await human.waitFor(() => seen(human, 'agent')?.task);

  const expected = { name: 'agent', kind: 'agent', status: 'working', task: 'Drafting', connections: 1 };
  expect(seen(human, 'agent')).toEqual(expected);
  expect((await callAs(world, 'human')('presence.list', {})).members).toContainEqual(expected);
  expect(await agent.refresh()).toBe(revision);
  expect(seen(await world.join('human'), 'agent')).toEqual(expected);
  await agent.close();
  await human.waitFor(() => !seen(human, 'agent'));
});

test('presence comes back after a lost connection, and what is too large or no JSON is refused', async () => {
  const { world, watcher } = await workspaceWith('watcher', 'agent');
  const { replica, offline, online } = await world.joinThroughRelay('agent');
  const statuses: unknown[] = [];
  watcher.presence.subscribe((members) => statuses.push(members.find(({ name }) => name === 'agent')?.status));
  await offline();
  replica.presence.set({ status: 'back' });
  expect(replica.presence.get().map(({ name }) => name)).toEqual(['agent']);
  expect(() => replica.presence.set({ task: 'x'.repeat(70_000) })).toThrow(/awarenessBytes/);
  expect(() => replica.presence.set({ status: 5 as never })).toThrow(/status is not valid/);
  await online();

  await replica.waitFor(() => seen(replica, 'watcher'));
  await eventually(() => expect(statuses).toContain('back'));
});

test('a replica and a stock client see each other, and a stream shows where it writes', async () => {
  const { world, agent } = await workspaceWith('agent', 'human');
  const { awareness, doc } = stockClient(world, 'human', 'shared');
  awareness.setLocalState({ user: { name: 'boss', color: 'red' } });
  const mine = agent.presence.awareness();
  await eventually(() => expect(mine.getStates().get(doc.clientID)).toEqual({ user: { name: 'human', color: 'red' } }));
  expect(mine.memberOf(doc.clientID)).toMatchObject({ name: 'human', kind: 'human' });

  const cursor = () => awareness.getStates().get(mine.clientID)?.cursor;
  const index = () =>
    Y.createAbsolutePositionFromRelativePosition(Y.createRelativePositionFromJSON(cursor().head), doc)?.index;
  await agent.shared.text('notes').stream(
    (async function* () {
      yield 'Tides';
      await eventually(() => expect(index()).toBe(5));
      yield ' rise';
      await eventually(() => expect(index()).toBe(10));
    })(),
  );
  await eventually(() => expect(cursor()).toBeNull());
});

test("a team's awareness stops at once for a member that leaves the team", async () => {
  const { world, a } = await workspaceWith('a', 'b');
  await world.workspace.call('team.add', { team: 't', members: ['a', 'b'] });
  const { replica: b, relay } = await world.joinThroughRelay('b');
  await a.refresh();
  const [ours, theirs] = [a.presence.awareness('team/t'), b.presence.awareness('team/t')];
  await eventually(() => expect([ours.getStates().size, theirs.getStates().size]).toEqual([2, 2]));

  await world.workspace.call('team.remove', { team: 't', members: ['b'] });
  ours.setLocalStateField('note', 'only-for-the-team');
  a.presence.set({ status: 'done' });
  await b.waitFor(() => seen(b, 'a')?.status);
  await settle(a, b);
  expect(relay.heard()).not.toContain('only-for-the-team');
  expect([ours.getStates().size, theirs.getStates().size]).toEqual([1, 1]);
  expect(() => b.presence.awareness('team/t')).toThrow(/no partition/);
});

test('an HTTP caller is present until its time runs out, or it is removed', async () => {
  const { world, watcher } = await workspaceWith('watcher');
  for (const name of ['a', 'b']) {
    world.tokens[name] = (await world.workspace.call('member.add', { name })).token ?? '';
    await callAs(world, name)('presence.set', { status: 'working' });
  }
  expect(await watcher.waitFor(() => seen(watcher, 'b') && seen(watcher, 'a'))).toMatchObject({ status: 'working' });

  await callAs(world, 'a')('presence.set', { status: 'leaving', ttlMs: 1 });
  await world.workspace.call('member.remove', { name: 'b' });
  await watcher.waitFor(() => watcher.presence.get().length === 1);
});

test("an HTTP caller's presence outlasts a quiet spell, and a refused one does not prolong it", async () => {
  const clock = serverClock();
  const world = await startWorld({ idleMs: 1000, limits: { awarenessBytes: 100 } });
  await world.create(['a']);
  const call = callAs(world, 'a');
  const statuses = async () => (await call('presence.list', {})).members.map(({ status }) => status);
  await call('presence.set', { status: 'working', ttlMs: 5000 });
  clock.advance(4000);
  expect(await statuses()).toEqual(['working']);

  await expect(call('presence.set', { status: 'x'.repeat(100) })).rejects.toMatchObject({ code: 'too_large' });
  clock.advance(1000);
  await eventually(async () => expect(await statuses()).toEqual([]));
});
