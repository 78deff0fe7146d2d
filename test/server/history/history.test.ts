import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { HistoryOptions, Replica } from '../../../client/index.js';
import { settle, startWorld, workspaceWith } from '../../support/world.js';

async function historyOf(reader: Pick<Replica, 'history'>, options: HistoryOptions = {}) {
  const entries = [];
  for await (const entry of reader.history(options)) entries.push(entry);
  return entries;
}

test('history says who changed what, with before and after', async () => {
  const { ann, bob } = await workspaceWith('ann', 'bob');
  const since = await ann.refresh();
  ann.shared.value('topic').set('tides');
  ann.shared.value('topic').set('waves');
  ann.shared.counter('tries').add(2);
  ann.shared.list('found').push('a', 'b');
  ann.shared.map('prefs').set('a:b', 1);
  ann.shared.text('notes').append(`${'Filler stays. '.repeat(500)}Boats wait.`);
  ann.shared.doc.getMap('custom').set('x', 1);
  await settle(ann, bob);
  const { revision } = await bob.shared.text('notes').replace('wait', 'leave');
  bob.shared.list('found').remove(1);
  bob.shared.value('topic').delete();
  await bob.saved();

  expect(await historyOf(ann, { since, member: 'ann' })).toMatchObject([
    { kind: 'value', name: 'topic', after: 'tides', author: 'ann', partition: 'shared', operation: null },
    { kind: 'value', before: 'tides', after: 'waves' },
    { kind: 'counter', before: 0, after: 2 },
    { kind: 'list', edits: [{ index: 0, before: [], after: ['a', 'b'] }] },
    { kind: 'map', name: 'prefs', key: 'a:b', after: 1 },
    { kind: 'text' },
    { kind: 'doc', name: 'custom' },
  ]);
  expect(await historyOf(ann, { member: 'bob', pageSize: 1 })).toMatchObject([
    { revision, operation: 'text.replace', edits: [{ index: 7006, before: 'wait', after: 'leave' }] },
    { kind: 'list', edits: [{ index: 1, before: ['b'], after: [] }] },
    { kind: 'value', before: 'waves' },
  ]);
  expect(await historyOf(ann, { name: 'topic', until: revision })).toHaveLength(2);
  expect(await ann.diff(revision - 1, revision)).toEqual([
    { partition: 'shared', kind: 'text', name: 'notes', edits: [{ index: 7006, before: 'wait', after: 'leave' }] },
  ]);
});

test('a write that lost to a concurrent one is in history as lost', async () => {
  const { world, bob } = await workspaceWith('ann', 'bob');
  const { replica: ann, offline, online } = await world.joinThroughRelay('ann');
  await offline();
  ann.shared.value('topic').set('late');
  bob.shared.value('topic').set('first');
  bob.shared.value('topic').set('second');
  await bob.saved();
  await online();
  await ann.saved();
  expect(await historyOf(bob, { member: 'ann' })).toMatchObject([{ before: 'second', after: 'late', lost: true }]);
});

test('following goes on with changes made after the call', async () => {
  const { world, ann } = await workspaceWith('ann');
  const following = world.workspace.history({ since: await ann.refresh(), follow: true });
  const next = following.next();
  await ann.refresh();
  await ann.shared.text('notes').stream(['To', 'kens']);
  expect((await next).value).toMatchObject({ author: 'ann', name: 'notes' });
  await following.return();
});

test("blame gives a text's spans by author, now and in the past", async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  ann.shared.text('notes').append('Boats wait here.');
  const at = await ann.saved();
  await bob.shared.text('notes').replace('wait', 'leave');
  const spans = [
    { from: 0, to: 6, text: 'Boats ', author: 'ann' },
    { from: 6, to: 11, text: 'leave', author: 'bob' },
    { from: 11, to: 17, text: ' here.', author: 'ann' },
  ];
  expect(bob.shared.text('notes').blame()).toEqual(spans);
  expect((await world.workspace.call('text.blame', { name: 'notes' })).spans).toEqual(spans);
  expect((await world.workspace.call('text.blame', { name: 'notes', at })).spans).toMatchObject([{ author: 'ann' }]);
  expect((await bob.at(at)).shared.text('notes').blame()).toMatchObject([{ to: 16, author: 'ann' }]);
});

test('a view is found by time, is read-only, and bad points are clear errors', async () => {
  const { ann } = await workspaceWith('ann');
  ann.article.add('Intro').draft.append('Old.');
  const old = await ann.at(await ann.saved());
  await expect.poll(() => Date.now()).toBeGreaterThan(old.time);
  await ann.article.section('intro').draft.replace('Old', 'New');

  const view = await ann.at(new Date(old.time));
  expect(view.article.section('intro').draft.get()).toBe('Old.');
  expect((await ann.at(new Date(0))).shared.toJSON().texts).toEqual({});
  expect(() => view.shared.value('x').set(1)).toThrow(/read-only/);
  await expect(view.shared.text('x').replace('a', 'b')).rejects.toThrow(/read-only/);
  await expect(ann.at(9999)).rejects.toThrow(/no revision 9999 yet/);
  await expect(ann.at('nope')).rejects.toThrow(/no checkpoint "nope"/);
  for (const bad of [-1, 1.5, new Date(Number.NaN)])
    await expect(ann.at(bad)).rejects.toMatchObject({ code: 'invalid_input' });
});

test('a member sees the past only of partitions that it may read now, in their present generation', async () => {
  const { world, owner, ann, bob } = await workspaceWith('owner', 'ann', 'bob');
  await owner.teams.add('ops', ['ann', 'bob']);
  await ann.refresh();
  ann.private.value('diary').set('private-marker');
  ann.team('ops').value('plan').set('team-marker');
  const at = await ann.saved();
  expect(JSON.stringify(await historyOf(bob))).toContain('team-marker');

  await owner.teams.remove('ops', ['bob']);
  await owner.members.remove('ann');
  const again = await world.join('ann', { token: (await owner.members.add('ann')).token });
  for (const reader of [bob, owner, again]) {
    const view = await reader.at(at);
    const seen = [await historyOf(reader), await reader.diff(0), view.partitions.map((name) => view.partition(name))];
    expect(JSON.stringify(seen)).not.toContain('marker');
    await expect(historyOf(reader, { partition: 'team/ops' })).rejects.toThrow('There is no partition "team/ops"');
  }
  expect((await world.workspace.at(at)).team('ops').value('plan').get()).toBe('team-marker');
});

test('at(r) equals what a replica saw at r, across full states and restarts', async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const [ann, bob] = [await world.join('ann'), await world.join('bob')];
  const seen = new Map<number, unknown>();
  const stateOf = ({ shared, private: own }: Pick<Replica, 'shared' | 'private'>) => [shared.toJSON(), own.toJSON()];
  const step = fc.record({ who: fc.boolean(), own: fc.boolean(), kind: fc.nat(5), n: fc.nat(3000) });

  for (const [index, { who, own, kind, n }] of fc.sample(step, { seed: 7, numRuns: 150 }).entries()) {
    const writer = who ? ann : bob;
    const partition = own ? writer.private : writer.shared;
    const text = partition.text('t');
    // Long values make the log outweigh the state often, so that many full states are stored.
    if (kind === 0) partition.value(`v${n % 3}`).set(`${n}`.repeat(2000));
    else if (kind === 1) partition.counter('c').add(n);
    else if (kind === 2) partition.list('l').push(n);
    else if (kind === 3) partition.map('m').set(`${n % 4}`, n);
    else text.splice(n % (text.get().length + 1), n % 5, `${n}😀`);
    await settle(writer, ann);
    seen.set(ann.revision, stateOf(ann));
    if (index % 50 === 49) await world.restart();
  }
  for (const [revision, state] of seen) expect(stateOf(await ann.at(revision))).toEqual(state);

  let replayed = '';
  for (const entry of await historyOf(ann, { partition: 'shared', name: 't', pageSize: 5 })) {
    for (const { index, before, after } of entry.kind === 'text' ? entry.edits.toReversed() : []) {
      expect(replayed.slice(index, index + before.length)).toBe(before);
      replayed = replayed.slice(0, index) + after + replayed.slice(index + before.length);
    }
  }
  expect(replayed).toBe(ann.shared.text('t').get());
});
