// Each test stops one node at the worst moment, and lets another act meanwhile.
import type { Socket } from 'node:net';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { checkStore } from '../../../server/engine/check.js';
import { PostgresLog } from '../../../server/storage/postgres/log.js';
import { PostgresIndex } from '../../../server/storage/postgres/search-index.js';
import { PostgresStore } from '../../../server/storage/postgres/store.js';
import { rowsHolding, scratchDatabase } from '../../support/postgres.js';
import { callAs, revisionOf } from '../../support/wire.js';
import { startWorld, WORKSPACE } from '../../support/world.js';
import { nodesWith, startProxy } from './nodes.js';

afterEach(() => vi.restoreAllMocks());

/** Runs `meanwhile` just before the next call of a method, on whichever node. */
function before(prototype: object, method: string, meanwhile: () => Promise<unknown>) {
  // Every method named here is asynchronous.
  const methods = prototype as Record<string, (...args: unknown[]) => Promise<unknown>>;
  const original = methods[method];
  return vi.spyOn(methods, method).mockImplementationOnce(async function (this: unknown, ...args) {
    await meanwhile();
    return original?.apply(this, args);
  });
}

/** Ann's note is stored, and only a recall will index it. */
async function nodesWithNote() {
  const nodes = await nodesWith(['ann'], { redis: undefined });
  const ann = await nodes.c.join('ann');
  ann.private.remember('the word is plugh');
  await ann.close();
  await nodes.c.stop();
  return nodes;
}

test('a node that is loading a workspace while another prunes it finds no damage', async () => {
  const { a, b } = await nodesWith(['ann', 'bob']);
  const ann = await a.join('ann');
  ann.shared.text('notes').append('one');
  await ann.saved();
  before(PostgresLog.prototype, 'stream', async () => {
    await ann.shared.text('notes').replace('one', 'two');
    await a.workspace.members.add('cy');
    await a.workspace.prune(await revisionOf(a));
  });
  expect((await callAs(b, 'bob', 'state.read')).body).toMatchObject({ state: { texts: { notes: 'two' } } });
});

test('nor does a check', async () => {
  const { a, database } = await nodesWith(['ann']);
  const store = await PostgresStore.open({ url: database });
  onTestFinished(() => store.close());
  await a.workspace.members.add('bob');
  before(PostgresLog.prototype, 'stream', async () => {
    await a.workspace.members.add('cy');
    await a.workspace.prune(await revisionOf(a));
  });
  expect((await checkStore(store).next()).value).toMatchObject({ workspace: WORKSPACE, damage: [] });
});

test.each(['member', 'workspace'])(
  'a note that one node indexes just after another has removed its %s does not stay',
  async (what) => {
    const { a, b, database } = await nodesWithNote();
    const update = before(PostgresIndex.prototype, 'update', async () => {
      if (what === 'workspace') return a.admin.deleteWorkspace(WORKSPACE);
      // The erasure takes this write out of the log, so the indexing node cannot catch up, and must load again.
      const ann = await a.join('ann');
      ann.private.value('last').set(true);
      await ann.close();
      await a.workspace.members.remove('ann');
    });
    expect((await callAs(b, 'ann', 'memory.recall', { query: 'plugh' })).status).not.toBe(200);
    expect(update).toHaveBeenCalled();
    expect(rowsHolding(database, 'plugh')).toEqual([]);
  },
);

test('a note that one node indexes while another is storing its erasure does not stay', async () => {
  const { a, b, database } = await nodesWithNote();
  let found: unknown;
  before(PostgresLog.prototype, 'append', async () => {
    found = (await callAs(b, 'ann', 'memory.recall', { query: 'plugh' })).body.results;
  });
  await a.workspace.members.remove('ann');
  expect(found).toHaveLength(1);
  expect(rowsHolding(database, 'plugh')).toEqual([]);
});

test('a deletion whose answer is lost leaves nothing in the search index', async () => {
  const { a, database: direct } = await nodesWithNote();
  await callAs(a, 'ann', 'memory.recall', { query: 'plugh' });
  let broken = false;
  let deleting = false;
  const database = await startProxy(() => direct, {
    forward(chunk, near, far) {
      deleting ||= chunk.includes('DELETE FROM coslate.workspaces');
      if (broken || !deleting || !chunk.includes('COMMIT\0')) return true;
      broken = true;
      far.write(chunk);
      near.destroy();
      return false;
    },
  });
  await (await startWorld({ database })).admin.deleteWorkspace(WORKSPACE);
  expect([broken, rowsHolding(direct, 'plugh')]).toEqual([true, []]);
});

test('a node is not ready while Postgres is silent without closing its sockets', async () => {
  const direct = await scratchDatabase();
  let held: [Socket, Buffer][] | undefined;
  const database = await startProxy(() => direct, { forward: (chunk, _, far) => !held?.push([far, chunk]) });
  const { url } = await startWorld({ database });
  // A connection that is open already has no time limit for connecting to fall back on.
  await Promise.all(Array.from({ length: 5 }, () => fetch(`${url}/readyz`)));

  held = [];
  const silent = await fetch(`${url}/readyz`, { signal: AbortSignal.timeout(30_000) }).catch(() => undefined);
  for (const [far, chunk] of held) far.write(chunk);
  held = undefined;
  expect(silent?.status).toBe(503);
  await expect.poll(async () => (await fetch(`${url}/readyz`)).status).toBe(200);
});
