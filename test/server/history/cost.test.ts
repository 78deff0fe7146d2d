import { expect, onTestFinished, test, vi } from 'vitest';
import * as Y from 'yjs';
import { Document } from '../../../server/engine/contents/document.js';
import { Leases } from '../../../server/engine/contents/leases.js';
import { callAs } from '../../support/http-caller.js';
import { watchedStore } from '../../support/watched-store.js';
import { settle, startWorld, type WorldOptions } from '../../support/world.js';

const finding = (step: number) => ({ step, text: 'The tide turns twice a day.' });

/** A job that is some way along. */
async function longJob(steps: number, options: WorldOptions = {}) {
  const store = watchedStore();
  const world = await startWorld({ ...options, wrapStore: store.wrapStore });
  await world.create(['owner', 'other']);
  const [me, other] = [await world.join('owner'), await world.join('other')];
  me.shared.text('note').append('hello world');
  me.transact(() => {
    for (let step = 0; step < steps; step++) {
      me.shared.list('findings').push(finding(step));
      me.shared.map('seen').set(`key ${step}`, step);
    }
  });
  await settle(me, other);
  /** Fails if `action` reads a partition's past from the store. */
  async function withoutReplay<T>(action: () => Promise<T>): Promise<T> {
    const mend = store.fail('stream', new Error('it replayed the log'));
    try {
      return await action();
    } finally {
      mend();
    }
  }
  return { world, me, other, call: callAs(world, 'owner'), withoutReplay };
}

test('a rewrite by revision, a condition and the changes since a reading replay nothing', async () => {
  const { me, other, call, withoutReplay } = await longJob(2000);
  const read = await me.saved();
  other.shared.text('note').splice(0, 5, 'goodbye');
  other.shared.list('findings').push('one more');
  other.shared.map('seen').set('key 7', 'again');
  await other.saved();

  await withoutReplay(async () => {
    expect(await call('text.get', { name: 'note', at: read })).toMatchObject({ text: 'hello world' });
    await call('text.rewrite', { name: 'note', read, proposed: 'hello world\n\nMore.' });
    const { text, changed } = await call('context.changes', { since: read });
    expect(changed).toEqual(['shared:note', 'shared:findings', 'shared:seen/key 7']);
    expect(text).toContain('replaced "hello" with "goodbye"');
    expect((await call('workspace.wait', { since: read, own: false, timeoutMs: 0 })).changed).toEqual(changed);
    const { entries } = await call('history.list', { since: read, name: 'findings' });
    expect(entries).toMatchObject([{ edits: [{ index: 2000, before: [], after: ['one more'] }] }]);

    const unless = (path: string) => me.usage.record({ cost: 1 }, { ifUnchanged: { revision: read, reads: [path] } });
    await unless('shared:seen/key 8');
    await expect(unless('shared:seen/key 7')).rejects.toMatchObject({ code: 'changed' });
  });
  expect((await call('text.get', { name: 'note' })).text).toBe('goodbye world\n\nMore.');
});

test('the answers about a revision are the same from the journal and, after a restart, from the log', async () => {
  const { world, me, other, call, withoutReplay } = await longJob(500);
  const revisions = [await me.saved()];
  for (let step = 0; step < 6; step++) {
    const writer = step % 3 ? other : me;
    writer.shared.text('note').splice(step, 2, `<${step}>`);
    writer.shared.list('findings').remove(step * 50);
    writer.shared.map('seen').delete(`key ${step}`);
    writer.shared.counter('steps').add(1);
    await settle(me, other);
    revisions.push(me.revision);
  }
  const answers = () =>
    Promise.all(
      revisions.map(async (since) => ({
        text: (await call('text.get', { name: 'note', at: since })).text,
        changes: (await call('context.changes', { since })).text,
        history: (await call('history.list', { since, partition: 'shared' })).entries,
      })),
    );
  const recent = await withoutReplay(answers);
  await world.restart();
  expect(await answers()).toEqual(recent);

  const last = revisions.at(-1);
  await call('text.append', { name: 'note', text: '!' });
  expect((await withoutReplay(() => call('text.get', { name: 'note', at: last }))).text).toBe(recent.at(-1)?.text);
});

test('what a purge or a prune has taken cannot be read from the journal', async () => {
  const { me, call, world } = await longJob(500);
  const overwrite = async (text: string) => {
    const before = await me.saved();
    await me.shared.text('note').rewrite(() => text);
    return before;
  };
  const pruned = await overwrite('a secret');
  const purged = await overwrite('nothing to see');
  await world.workspace.call('history.prune', { before: purged });
  await expect(call('text.get', { name: 'note', at: pruned })).rejects.toMatchObject({ code: 'not_found' });
  expect((await call('text.get', { name: 'note', at: purged })).text).toBe('a secret');
  await call('partition.purge', { partition: 'shared' });
  await expect(call('text.get', { name: 'note', at: purged })).rejects.toMatchObject({ code: 'not_found' });
});

test('a batch that fails at its last step leaves the same Y.Doc as it was, and later writes reach everyone', async () => {
  const { me, other, call, world } = await longJob(2000);
  const docs = vi.spyOn(Document.prototype, 'doc', 'get');
  onTestFinished(() => docs.mockRestore());
  const before = await world.workspace.read();
  const steps = [
    { operation: 'map.set', input: { name: 'seen', entries: { 'key 1': 'lost', fresh: 'lost' } } },
    { operation: 'list.push', input: { name: 'findings', items: ['lost'] } },
    { operation: 'list.remove', input: { name: 'findings', value: finding(3) } },
    { operation: 'text.replace', input: { name: 'note', quote: 'hello', replacement: 'lost' } },
    { operation: 'map.get', input: { name: 'seen', limit: 1 } },
    { operation: 'text.replace', input: { name: 'note', quote: 'absent', replacement: '' } },
  ] as const;
  await expect(call('workspace.batch', { steps })).rejects.toMatchObject({ code: 'no_match' });
  expect(await world.workspace.read()).toEqual(before);

  await call('text.append', { name: 'note', text: '!' });
  expect(await call('list.push', { name: 'findings', items: ['kept'] })).toMatchObject({ length: 2001 });
  const shared = docs.mock.results.filter((_, nth) => (docs.mock.contexts[nth] as Document).name === 'shared');
  expect(new Set(shared.map(({ value }) => value)).size).toBe(1);
  await settle(me, other);
  expect(other.shared.toJSON()).toEqual(await world.workspace.read());
  await world.restart();
  expect(await world.workspace.read()).toEqual(other.shared.toJSON());
});

test('among many client ids, setting 2,000 keys does not go over the ids for each key', async () => {
  const { me, call } = await longJob(0);
  const crashed = new Y.Doc();
  crashed.transact(() => {
    for (let run = 1; run <= 3000; run++) {
      crashed.clientID = 1000 + run;
      crashed.getMap('map:seen').set(`${crashed.clientID}:run ${run}`, '[1,true]');
    }
  });
  Y.applyUpdate(me.shared.doc, Y.encodeStateAsUpdate(crashed));
  await me.saved();
  const writes = vi.spyOn(Document.prototype, 'write');
  onTestFinished(() => writes.mockRestore());
  await call('value.set', { name: 'seen', key: 'first', value: 0 });
  const { doc } = writes.mock.contexts[0] as Document;
  const [idle] = doc.store.clients.get(4000) ?? [];
  const clockRead = vi.fn(() => 1);
  Object.defineProperty(idle, 'length', { get: clockRead });
  const entries = Object.fromEntries(Array.from({ length: 2000 }, (_, run) => [`run ${run + 1}`, run]));
  await call('map.set', { name: 'seen', entries });
  expect(clockRead.mock.calls.length).toBeLessThan(20);
  await me.refresh();
  expect(me.shared.map('seen').toJSON()).toMatchObject({ ...entries, 'run 3000': true });
  expect(me.shared.map('seen').conflicts('run 5')).toEqual([]);
});

test('many new names, written together among many others, are not each looked for among all names', async () => {
  const { me, other, call } = await longJob(0);
  const write = (prefix: string, count: number) => {
    me.transact(() => Array.from({ length: count }, (_, nth) => me.shared.value(`${prefix}${nth}`).set(nth)));
    return me.saved();
  };
  await write('old', 2000);
  const writes = vi.spyOn(Document.prototype, 'write');
  onTestFinished(() => writes.mockRestore());
  await call('value.set', { name: 'first', value: 0 });
  const searches = vi.spyOn((writes.mock.contexts[0] as Document).doc.share, 'entries');
  await write('new', 1000);
  expect(searches.mock.calls.length).toBe(0);
  await other.refresh();
  expect(other.shared.value('new999').get()).toBe(999);
});

test('removing many items of a list takes several transactions, and is one commit for a replica', async () => {
  const { me, call } = await longJob(0);
  const items = Array.from({ length: 3000 }, (_, nth) => (nth % 3 ? { done: true } : nth));
  const { revision } = await call('list.push', { name: 'jobs', items });
  const writes = vi.spyOn(Document.prototype, 'write');
  onTestFinished(() => writes.mockRestore());
  const answer = await call('list.remove', { name: 'jobs', value: { done: true } });
  expect(answer).toEqual({ removed: 2000, revision: revision + 1 });
  expect(writes.mock.calls.length).toBeGreaterThan(10);
  await me.refresh();
  expect(me.shared.list('jobs').get()).toEqual(items.filter((item) => typeof item === 'number'));
});

test('taking, renewing, using and releasing a claim goes over no other', async () => {
  const { me, call } = await longJob(0);
  await Promise.all(Array.from({ length: 50 }, (_, nth) => me.claim(`held ${nth}`, { ttlMs: 600_000 })));
  const scans = vi.spyOn(Leases.prototype, 'all');
  onTestFinished(() => scans.mockRestore());
  const fence = (await call('claim.take', { name: 'mine', group: 'g' })).fence ?? 0;
  await call('claim.renew', { fence });
  await call('value.set', { name: 'v', value: 1 }, { claim: { fence } });
  await call('claim.release', { fence });
  await call('claim.take', { name: 'next', group: 'g' });
  await call('claim.releaseGroup', { group: 'g' });
  expect(scans).not.toHaveBeenCalled();
  expect((await call('claim.list', {})).claims).toHaveLength(50);
});

test('a full partition is not measured again for each write that it refuses, and deleting makes room at once', async () => {
  const { call } = await longJob(0, { limits: { partitionBytes: 1_000_000 } });
  const push = (length: number) => call('list.push', { name: 'l', items: ['x'.repeat(length)] });
  await call('value.set', { name: 'small', value: 'x'.repeat(3000) });
  await push(995_000);
  await expect(push(3000)).rejects.toMatchObject({ code: 'too_large' });
  const encodings = vi.spyOn(Document.prototype, 'encoding');
  onTestFinished(() => encodings.mockRestore());
  for (let nth = 0; nth < 5; nth++) await expect(push(3000)).rejects.toMatchObject({ code: 'too_large' });
  await call('value.delete', { name: 'small' });
  await push(3000);
  expect(encodings).not.toHaveBeenCalled();
});

test('a page of an event log has the entries and the next index of a whole reading, with strays among them', async () => {
  const { me, call } = await longJob(0);
  for (let event = 0; event < 12; event++) {
    await me.shared.events('log').append(event);
    if (event % 4 === 1) me.shared.doc.getArray('list:events/log').push(['no JSON', '"no event"']);
  }
  const all = me.shared.events('log').entries();
  expect(all).toHaveLength(12);
  for (const from of [0, 2, 3, 9, 17, 40]) {
    const rest = all.filter(({ index }) => index >= from);
    const page = { entries: rest.slice(0, 3), next: rest[3]?.index ?? 18, length: 18 };
    expect(await call('events.get', { name: 'log', from, limit: 3 })).toMatchObject(page);
  }
});
