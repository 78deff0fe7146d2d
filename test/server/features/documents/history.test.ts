import { describe, expect, test } from 'vitest';
import type { HistoryEntry, Partition, Replica } from '../../../../client/index.js';
import { formatDifference } from '../../../../server/cli/history-format.js';
import { documentAction } from '../../../../shared/features/documents/wording.js';
import { failureOf } from '../../../support/offline-team.js';
import { settle, startWorld, workspaceWith } from '../../../support/world.js';

const contentsOf = (partition: Partition) =>
  Object.fromEntries(partition.documents.list().map(({ path }) => [path, partition.document(path).get()]));

async function all(entries: AsyncIterable<HistoryEntry>) {
  const list: HistoryEntry[] = [];
  for await (const entry of entries) list.push(entry);
  return list;
}

/** `owner`, `ada` and `bob` are a team. */
async function team() {
  const world = await startWorld();
  await world.create(['owner', 'ada', 'bob', 'eve'], { teams: { inner: ['owner', 'ada', 'bob'] } });
  const [owner, ada, bob, eve] = await Promise.all([
    world.join('owner'),
    world.join('ada'),
    world.join('bob'),
    world.join('eve'),
  ]);
  return { world, owner, ada, bob, eve };
}

describe.each(['shared', 'team/inner'])('in %s', (partition) => {
  const planOf = (me: Pick<Replica, 'partition'>, path = 'plan.md') => me.partition(partition).document(path);

  test('an approval covers what was read, and shows a later change', async () => {
    const { ada, bob } = await team();
    const plan = await ada.partition(partition).documents.create('plan.md', 'Take 10 mg.');
    expect([(await plan.saveVersion()).version, (await plan.saveVersion()).version]).toEqual([1, 1]);
    await plan.replace('10', '20');
    await bob.refresh();
    expect((await failureOf(planOf(bob).approve('Take 10 mg.'))).code).toBe('conflict');
    expect(plan.approval).toBeUndefined();
    await planOf(bob).approve('Take 20 mg.');
    await plan.rename('dose.md');
    expect(plan.approval).toEqual({ by: 'bob', time: expect.any(Number), changed: false });
    plan.append('!');
    expect(plan.approval?.changed).toBe(true);
    await plan.saveVersion();
    expect(await plan.deleteVersions({ keep: 0 })).toBe(2);
    expect(await ada.call('document.get', { partition, path: 'dose.md' })).toMatchObject({
      versions: [{ number: 2, text: 'Take 20 mg.', author: 'bob' }],
      approval: { by: 'bob', changed: true },
      approvedVersion: 2,
    });
  });

  test("nobody can stretch another's approval over other words", async () => {
    const { ada, bob } = await team();
    const plan = await bob.partition(partition).documents.create('plan.md', 'Take 10 mg.');
    await plan.approve('Take 10 mg.');
    await ada.refresh();
    await planOf(ada).replace('10', '90');
    const versions = ada.partition(partition).list('@documents/versions/plan.md');
    versions.clear();
    versions.push(7, { text: 'Take 90 mg.', time: 1 }, { gaps: 3 });
    await settle(ada, bob);
    expect(plan.approval).toMatchObject({ by: 'bob', changed: true });
    expect(plan.versions).toHaveLength(1);
  });

  test('a restore brings back paths, deletions, comments and the approval', async () => {
    const { owner, ada } = await team();
    const { documents } = ada.partition(partition);
    const plan = await documents.create('plan.md', 'Ship on Friday.');
    await documents.create('other.md', 'Other.');
    plan.comments.add('Which?', 'Friday');
    const { revision } = await plan.approve('Ship on Friday.');
    await plan.rewrite(() => 'Never.');
    await plan.approve('Never.');
    await plan.rename('never.md');
    await documents.delete('other.md');
    const again = await documents.create('plan.md', 'Again.');
    expect(contentsOf((await owner.at(revision)).partition(partition))).toEqual({
      'other.md': 'Other.',
      'plan.md': 'Ship on Friday.',
    });

    await owner.restore(revision, { partition });
    await ada.refresh();
    expect(contentsOf(ada.partition(partition))).toEqual({ 'other.md': 'Other.', 'plan.md': 'Ship on Friday.' });
    expect([plan.path, plan.approval?.changed, plan.versions.length]).toEqual(['plan.md', false, 1]);
    expect([plan.comments.get()[0]?.passage?.text, again.get()]).toEqual(['Friday', 'Ship on Friday.']);
  });

  test("a revert undoes one member's renames, deletions, documents and approvals, and keeps the others' edits", async () => {
    const { owner, ada, bob } = await team();
    const plan = await ada.partition(partition).documents.create('plan.md', 'One.');
    await ada.partition(partition).documents.create('kept.md', 'Kept.');
    const { revision } = await plan.approve('One.');
    const { documents } = bob.partition(partition);
    await documents.rename('plan.md', 'bad.md');
    await documents.delete('kept.md');
    await documents.create('spam.md', 'Spam.');
    await planOf(bob, 'bad.md').approve('One.');
    plan.append(' Two.');
    await ada.saved();
    await owner.revert('bob', revision, { partition });
    expect(contentsOf(owner.partition(partition))).toEqual({ 'kept.md': 'Kept.', 'plan.md': 'One. Two.' });
    expect(planOf(owner).approval).toMatchObject({ by: 'ada', changed: true });
  });

  test('a purge erases deleted documents with their names, and deleted words from versions', async () => {
    const { world, owner } = await team();
    const { documents } = owner.partition(partition);
    const gone = await documents.create('SECRET-name.md', 'SECRET text');
    gone.comments.add('SECRET comment', 'text');
    await gone.approve('SECRET text');
    await gone.rename('SECRET-moved.md');
    await gone.delete();
    const plan = await documents.create('plan.md', 'Ship. The key is SECRET.');
    await plan.approve(plan.get());
    await plan.replace(' The key is SECRET.', '');
    await plan.rename('launch.md');
    await documents.create('empty.md');

    await owner.purge(partition);
    const { parts } = await world.workspace.call('history.at', { at: await owner.refresh() });
    const stored = parts.flatMap(({ updates }) => updates.map((update) => atob(update))).join();
    expect([stored.includes('launch.md'), stored.includes('SECRET')]).toEqual([true, false]);
    expect(contentsOf(owner.partition(partition))).toEqual({ 'empty.md': '', 'launch.md': 'Ship.' });
    expect([documents.entries({ deleted: true }), plan.approval?.changed]).toEqual([[], true]);
    await plan.rename('final.md');
    expect((await owner.call('document.list', { partition })).documents.at(-1)?.path).toBe('final.md');
  });

  test('a purge of old paths erases the first paths of renamed documents, which keep all else', async () => {
    const { world, owner, ada } = await team();
    const { documents } = ada.partition(partition);
    const plan = await documents.create('SECRET/plan.md', 'Ship on Friday.');
    await documents.upload('SECRET/shot.png', Uint8Array.of(1, 2));
    await (await documents.create('open/plan.md', 'Deleted.')).delete();
    plan.comments.resolve(plan.comments.add('Which?', 'Friday'));
    const suggestion = plan.suggestions.add('Ship', 'Sail');
    await plan.approve(plan.get());
    await documents.rename('SECRET', 'open');
    ada.partition(partition).text('a:b').append('Named.');
    await (await documents.create('one.md', 'One.')).rename('two.md');
    await documents.create('one.md', 'Again.');
    await owner.call('text.get', { partition, name: 'two.md' });
    await owner.refresh();
    const shown = () => {
      const one = planOf(owner, 'open/plan.md');
      const listed = owner.partition(partition).documents.list();
      return [listed, one.blame(), one.comments.get(), one.suggestions.get(), one.versions, one.approval];
    };
    const before = shown();

    await owner.purge(partition, { oldPaths: true });
    expect(shown()).toEqual(before);
    await world.restart();
    const { parts } = await world.workspace.call('history.at', { at: await owner.refresh() });
    expect(parts.flatMap(({ updates }) => updates.map((update) => atob(update))).join()).not.toContain('SECRET');
    expect(await world.workspace.documents.download('open/shot.png', { partition })).toEqual(Uint8Array.of(1, 2));
    await ada.refresh();
    const moved = planOf(ada, 'open/plan.md');
    await moved.suggestions.accept(suggestion);
    expect([moved.get(), ada.partition(partition).text('a:b').get()]).toEqual(['Sail on Friday.', 'Named.']);
  });

  test('a fork has the documents as they were, with authors and approvals', async () => {
    const { world, ada } = await team();
    const plan = await ada.partition(partition).documents.create('plan.md', 'Ship.');
    await plan.rename('launch.md');
    const { revision } = await plan.approve('Ship.');
    await plan.delete();
    const { tokens } = await world.admin.forkWorkspace('job', 'copy', { at: revision });
    const copy = planOf(await world.join('ada', { workspace: 'copy', token: tokens.ada ?? '' }), 'launch.md');
    expect([copy.blame(), copy.approval]).toMatchObject([[{ text: 'Ship.', author: 'ada' }], { changed: false }]);
  });

  test("a document's history has all that was done to it, under its present path", async () => {
    const { world, ada, bob } = await team();
    const plan = await ada.partition(partition).documents.create('plan.md', 'Ship.');
    const since = ada.revision;
    await plan.rename('launch.md');
    await bob.partition(partition).documents.create('plan.md', 'Another.');
    await planOf(bob, 'launch.md').replace('Ship', 'Go');
    const thread = plan.comments.add('Now?');
    await plan.approve('Go.');
    await plan.delete();
    const lines = [
      `ada ${partition} text launch.md at 0: +"Ship."`,
      `ada ${partition} created "launch.md"`,
      `ada ${partition} renamed "launch.md" from "plan.md"`,
      `bob ${partition} text launch.md at 0: -"Ship" +"Go"`,
      `ada ${partition} commented on "launch.md": "Now?" (thread "${thread}")`,
      expect.stringMatching(/^ada \S+ saved a version of "launch.md"$/),
      expect.stringMatching(/^ada \S+ approved "launch.md"$/),
      `ada ${partition} deleted "launch.md"`,
    ];
    const told = (entries: HistoryEntry[]) => entries.map((entry) => `${entry.author} ${formatDifference(entry, {})}`);
    expect(told(await all(plan.history()))).toEqual(lines);
    const differences = await ada.diff(since, undefined, { partition, path: 'plan.md' });
    expect(differences.map((one) => [one.path, documentAction(one)?.verb])).toEqual([
      ['plan.md', 'created'],
      ['plan.md', undefined],
    ]);
    await world.restart();
    expect(told(await all(world.workspace.history({ partition, path: 'launch.md' })))).toEqual(lines);
  });
});

test("a team's versions, approvals and paths never reach the ledger", async () => {
  const { ada, eve } = await team();
  for (const partition of [ada.private, ada.team('inner')]) {
    const plan = await partition.documents.create('SECRET.md', 'SECRET');
    await plan.approve('SECRET');
    await plan.rename('SECRET-2.md');
  }
  const seen = [await all(eve.history()), await eve.call('state.read', { partition: 'ledger' })];
  expect(JSON.stringify(seen)).not.toContain('SECRET');
});

test('a reading of a document goes stale, and a wait ends, by any path that it had', async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  const plan = await bob.shared.documents.create('a.md', 'One.');
  await plan.rename('b.md');
  const stale = async (revision: number, path: string) => {
    const ifUnchanged = { revision, reads: [`shared:${path}`] };
    return ada.call('counter.add', { name: 'n' }, { ifUnchanged }).then(
      () => false,
      (error) => error.details.path,
    );
  };
  const first = bob.revision;
  await plan.replace('One', 'Two');
  expect([await stale(first, 'a.md'), await stale(first, 'b.md'), await stale(first, 'c.md')]).toEqual([
    'shared:b.md',
    'shared:b.md',
    false,
  ]);
  const waited = await ada.call('workspace.wait', { since: first, paths: ['shared:b.md'] });
  expect(waited.changed).toEqual(['shared:b.md']);
  const second = await bob.refresh();
  await plan.rename('c.md');
  expect(await stale(second, 'b.md')).toBe('shared:b.md');
  const third = await bob.refresh();
  await plan.delete();
  expect(await stale(third, 'c.md')).toBe('shared:c.md');
});
