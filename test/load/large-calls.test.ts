import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as Y from 'yjs';
import { nodeRuntime } from '../../server/base/runtime.js';
import { SqliteStore } from '../../server/storage/sqlite/store.js';
import { prose } from '../bench/rig/prose.js';
import { ADMIN_KEY, scratchFolder, settle, WORKSPACE, type World, workspaceWith } from '../support/world.js';

const times = <T>(count: number, make: (nth: number) => T) => Array.from({ length: count }, (_, nth) => make(nth));

/**
 * How many calls of another workspace are answered during an action. The server's clock moves by being read, so work
 * is cut into the same slices on any machine.
 */
async function servedDuring(world: World, action: () => Promise<unknown>) {
  const { tokens } = await world.admin.createWorkspace('other', { members: ['neighbour'] });
  const neighbour = await world.join('neighbour', { workspace: 'other', token: tokens.neighbour ?? '' });
  const start = Date.now();
  let readings = 0;
  const clock = vi.spyOn(nodeRuntime, 'now').mockImplementation(() => start + Math.floor(++readings / 20));
  onTestFinished(() => clock.mockRestore());
  let [busy, served] = [true, 0];
  const done = action().finally(() => {
    busy = false;
  });
  for (; busy; served++) await neighbour.refresh();
  await done;
  return served;
}

describe('another workspace is served', () => {
  test('while a viewer purges a long conversation', async () => {
    const { world, viewer } = await workspaceWith('viewer');
    const turns = times(6000, (nth) => ({ role: 'user' as const, content: `Turn ${nth}` }));
    for (const turn of turns) viewer.conversation().append(turn);
    await viewer.saved();
    expect(await servedDuring(world, () => viewer.purge('private/viewer'))).toBeGreaterThan(20);
    expect(viewer.conversation().get()).toEqual(turns);
  });

  test('while a large write is taken, which readers get whole and history tells as one change', async () => {
    const { world, writer, reader } = await workspaceWith('writer', 'reader');
    writer.shared.list('log').push('first', 'second');
    writer.shared.map('facts').set('key 1', 'old');
    const since = await writer.saved();
    const items = times(20_000, (nth) => `item ${nth}`);
    const served = await servedDuring(world, () => {
      writer.transact(() => {
        writer.shared.list('log').remove(0);
        for (const item of items) writer.shared.list('log').push(item);
        for (let nth = 0; nth < 3; nth++) writer.shared.map('facts').set(`key ${nth}`, nth);
      });
      return writer.saved();
    });
    expect(served).toBeGreaterThan(2);
    await settle(writer, reader);
    expect(reader.shared.list('log').get()).toEqual(['second', ...items]);

    await world.restart();
    const { entries } = await world.workspace.call('history.list', { since });
    expect(entries.find(({ kind }) => kind === 'list')).toMatchObject({
      edits: [
        { index: 0, before: ['first'], after: [] },
        { index: 2, before: [], after: items },
      ],
    });
    expect(entries.filter(({ kind }) => kind === 'map')).toMatchObject([
      { key: 'key 0', after: 0 },
      { key: 'key 1', before: 'old', after: 1 },
      { key: 'key 2', after: 2 },
    ]);
    await world.workspace.call('history.revert', { member: 'writer', since });
    const { state } = await world.workspace.call('state.read', {});
    expect(state).toMatchObject({ lists: { log: ['first', 'second'] } });
    expect(state.maps).toEqual({ facts: { 'key 1': 'old' } });
  });

  test('while a long text is rewritten, which merges as a short one does', async () => {
    const { world, agent, human } = await workspaceWith('agent', 'human');
    const { text, below, word } = prose(1);
    const base = text(150_000);
    const proposed = base.replace(/\b[a-z]+/g, (old: string) => (below(20) ? old : word()));
    agent.shared.text('draft').append(`${base}\n\nThe end.`);
    await settle(agent, human);
    const rewrite = () =>
      agent.shared.text('draft').rewrite(async () => {
        human.shared.text('draft').append('\n\nA postscript.');
        await human.saved();
        return `${proposed}\n\nThe end.`;
      });
    expect(await servedDuring(world, rewrite)).toBeGreaterThan(20);
    await settle(agent, human);
    expect(human.shared.text('draft').get() === `${proposed}\n\nThe end.\n\nA postscript.`).toBe(true);
  });

  test('while a partition is built for its first call, which then takes effect once', async () => {
    const { world, writer } = await workspaceWith('writer');
    for (let nth = 0; nth < 20_000; nth++) writer.shared.map('facts').set(`${nth}`, nth);
    await writer.close();
    await world.restart();
    const steps = [
      { operation: 'counter.add', input: { partition: 'private/writer', name: 'calls' } },
      { operation: 'counter.add', input: { name: 'calls' } },
    ] as const;
    let results: unknown;
    const call = async () => {
      ({ results } = await world.workspace.call('workspace.batch', { steps: [...steps] }));
    };
    expect(await servedDuring(world, call)).toBeGreaterThan(1);
    expect(results).toMatchObject([{ output: { total: 1 } }, { output: { total: 1 } }]);
  });
});

test('a large update that is refused leaves nothing behind', async () => {
  const { world, writer } = await workspaceWith('writer');
  const refused = expect(async () => {
    writer.shared.doc.transact((transaction) => {
      transaction.doc.getArray('list:log').push(times(20_000, (nth) => `${nth}`));
      transaction.doc.getArray('list:log').push([`"${'x'.repeat(5 * 2 ** 20)}"`]);
    });
    await writer.saved();
  }).rejects;
  await refused.toMatchObject({ code: 'too_large' });
  expect((await world.workspace.call('state.read', {})).state.lists).toEqual({});
  expect(Y.encodeStateAsUpdate(writer.shared.doc).length).toBeLessThan(100);
});

describe('a value of very many keys', () => {
  const wide = Object.fromEntries(times(20_000, (nth) => [`key ${nth}`, nth % 100 ? nth : { nested: [nth] }]));

  test('is set, swapped and read back over HTTP and the socket, and its request counts once', async () => {
    const { world, writer } = await workspaceWith('writer');
    const set = (value: object) =>
      world.workspace.call('value.set', { name: 'wide', value: { ...value } }, { id: 'one' });
    const first = await set(wide);
    expect(await set(Object.fromEntries(Object.entries(wide).reverse()))).toEqual(first);
    await expect(set({ ...wide, more: 1 })).rejects.toMatchObject({ code: 'id_reused' });

    await writer.refresh();
    await writer.shared.value<object>('wide').update((old) => ({ ...old, more: 1 }));
    const expected = JSON.stringify({ ...wide, more: 1 });
    expect(JSON.stringify((await world.workspace.call('value.get', { name: 'wide' })).value) === expected).toBe(true);
    const { entries } = await world.workspace.call('history.list', { since: first.revision });
    expect(JSON.stringify(entries.at(-1)).includes(`"after":${expected}`)).toBe(true);
    expect(JSON.stringify(await writer.history({ since: first.revision }).next()).includes(expected)).toBe(true);
  });

  test.each([
    ['a lone surrogate', '"\\ud800"', 'invalid_input'],
    ['too deep a nest', `${'['.repeat(64)}${']'.repeat(64)}`, 'too_large'],
    ['broken JSON', '1,', 'malformed'],
  ])('is refused for %s at its end', async (_what, last, code) => {
    const { world } = await workspaceWith();
    const response = await fetch(`${world.url}/v1/workspaces/${WORKSPACE}/value.set`, {
      method: 'POST',
      headers: { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json' },
      body: `{"name":"wide","value":${JSON.stringify(wide).slice(0, -1)},"last":${last}}}`,
    });
    expect(await response.json()).toMatchObject({ code });
  });
});

test('a long log is read whole, and without what was erased while it was being read', async () => {
  const store = new SqliteStore(scratchFolder());
  onTestFinished(() => store.close());
  const commit = (revision: number, erases: string[] = []) => ({
    revision,
    id: `${revision}`,
    time: revision,
    operation: null,
    erases,
    entries: [{ stream: 'a', bytes: Uint8Array.of(revision % 256) }],
  });
  const commits = times(5000, (nth) => commit(nth + 1));
  await store.create({ name: 'job', epoch: 'one', createdAt: 1, commits, states: [] });
  const log = await store.open('job');
  expect((await log?.stream('a', 4000))?.entries.map(({ revision }) => revision)).toEqual(
    times(4000, (nth) => nth + 1),
  );

  const reading = log?.stream('a', 5000);
  await log?.append({ commits: [commit(5001, ['a'])], answers: [], states: [] });
  expect(await reading).toEqual({ state: undefined, entries: [] });
});
