import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Replica } from '../../../client/index.js';
import { settle, WORKSPACE, workspaceWith } from '../../support/world.js';

const passagesOf = (replica: Pick<Replica, 'article'>) =>
  replica.article
    .section('intro')
    .feedback.get()
    .map(({ passage, comments }) => [passage?.text, comments[0]?.author]);

test('restoring a checkpoint shows the old content to all, and keeps the later work in history', async () => {
  const { owner, ann } = await workspaceWith('owner', 'ann');
  const { shared } = ann;
  shared.value('topic').set('tides');
  shared.map('prefs').set('tone', 'dry');
  shared.counter('tries').add(2);
  shared.list('found').push(1, 2, 3);
  shared.text('notes').append('Tides rise. Boats wait.');
  shared.doc.getXmlFragment('page').push([new Y.XmlText('old')]);
  const before = shared.toJSON();
  const cursor = Y.createRelativePositionFromTypeIndex(shared.doc.getText('text:notes'), 12);
  await ann.checkpoint('before');

  shared.value('topic').delete();
  shared.value('extra').set(true);
  shared.map('prefs').set('tone', 'warm');
  shared.counter('tries').add(5);
  shared.list('found').remove(1);
  shared.list('found').push(4);
  shared.doc.getXmlFragment('page').delete(0);
  ann.private.value('mine').set('stays');
  await shared.text('notes').replace('Tides rise.', 'Nothing moves at all.');
  const later = await ann.saved();
  await owner.restore('before');
  await settle(owner, ann);

  expect([shared.toJSON(), owner.shared.toJSON()]).toEqual([before, before]);
  expect(shared.doc.getXmlFragment('page').toString()).toBe('old');
  expect(Y.createAbsolutePositionFromRelativePosition(cursor, shared.doc)?.index).toBe(12);
  expect(shared.text('notes').blame()).toMatchObject([{ author: 'ann' }]);
  expect(ann.private.value('mine').get()).toBe('stays');
  expect((await ann.at(later)).shared.value('extra').get()).toBe(true);
  expect((await ann.history({ since: later }).next()).value).toMatchObject({
    author: 'owner',
    operation: 'history.restore',
  });
  expect((await owner.restore('before')).changed).toEqual([]);
});

test('a restore brings a removed section back with its feedback and status, and voids claims', async () => {
  const { owner, ann, bob } = await workspaceWith('owner', 'ann', 'bob');
  await ann.article.importMarkdown('## Intro\n\nTides rise. Boats wait.\n');
  await bob.refresh();
  bob.article.section('intro').feedback.add('Why?', 'Boats wait');
  await bob.checkpoint('drafted');
  await ann.article.section('intro').send('submit');
  ann.article.section('intro').remove();
  await ann.article.add('Later').send('research');
  const claim = await ann.claim('job');

  await owner.restore('drafted');
  await settle(owner, ann);
  expect(ann.article.sections.map(({ id, status, versions }) => [id, status, versions])).toEqual([
    ['intro', 'drafting', []],
  ]);
  expect(passagesOf(ann)).toEqual([['Boats wait', 'bob']]);
  expect(ann.article.section('intro').transitions.at(-1)).toMatchObject({ event: '@restore', author: 'owner' });
  expect(ann.article.add('Later').status).toBe('pending_research');
  expect((await bob.claim('job'))?.fence).toBeGreaterThan(claim?.fence ?? Infinity);
});

test("only owners restore shared state, any member its own, and nobody another's", async () => {
  const { owner, ann, viewer } = await workspaceWith('owner', 'ann', 'viewer');
  viewer.private.value('goal').set('first');
  await viewer.saved();
  await ann.checkpoint('one');
  viewer.private.value('goal').set('second');
  await viewer.private.restore('one');
  expect(viewer.private.value('goal').get()).toBe('first');

  const head = await owner.refresh();
  await expect(ann.restore('one')).rejects.toThrow('Only an owner may restore "shared"');
  await expect(ann.revert('owner', 'one')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(viewer.checkpoint('two')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(owner.restore('one', { partition: 'private/ann' })).rejects.toThrow('There is no partition');
  await expect(owner.revert('ann', 0, { partition: 'private/ann' })).rejects.toThrow('There is no partition');
  await expect(owner.restore('one', { partition: 'ledger' })).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(owner.restore('two')).rejects.toThrow('There is no checkpoint "two". There are: "one".');
  await expect(owner.restore(head + 1)).rejects.toThrow('the latest is');
  await expect(owner.revert('nobody', 0)).rejects.toThrow('There is no member "nobody"');
  await expect(ann.checkpoint('one')).rejects.toMatchObject({ code: 'already_exists' });
  for (const name of ['', '12']) await expect(ann.checkpoint(name)).rejects.toMatchObject({ code: 'invalid_input' });
  expect(await owner.refresh()).toBe(head);
  expect(await viewer.checkpoints()).toMatchObject([{ name: 'one', author: 'ann' }]);
});

test('a restore sent twice under one id takes effect once', async () => {
  const { owner } = await workspaceWith('owner');
  await owner.checkpoint('empty');
  owner.shared.counter('n').add(1);
  const [first, twin] = await Promise.all([1, 2].map(() => owner.restore('empty', { id: 'once' })));
  owner.shared.counter('n').add(5);
  expect([twin, await owner.restore('empty', { id: 'once' })]).toEqual([first, first]);
  expect(owner.shared.counter('n').get()).toBe(5);
});

test("reverting a member brings back what it destroyed, and keeps everyone else's work", async () => {
  const { owner, rogue, ann } = await workspaceWith('owner', 'rogue', 'ann');
  await ann.article.importMarkdown('# Tides\n\n## Intro\n\nTides rise. Boats wait.\n');
  const draftOf = (replica: Replica) => replica.article.section('intro').draft;
  const inDraft = (quote: string) => draftOf(ann).get().indexOf(quote);
  ann.article.section('intro').feedback.add('Why?', 'Boats wait');
  for (const name of ['overwritten', 'deleted', 'taken over']) ann.shared.value(name).set('good');
  ann.shared.list('found').push('kept');
  ann.shared.counter('tries').add(1);
  rogue.shared.counter('tries').add(10);
  await settle(ann, rogue);
  const since = ann.revision;

  rogue.shared.value('overwritten').set('bad');
  rogue.shared.value('overwritten').set('worse');
  rogue.shared.value('deleted').delete();
  rogue.shared.value('taken over').set('bad');
  rogue.shared.value('added').set('bad');
  rogue.shared.list('found').clear();
  rogue.shared.list('found').push('junk');
  rogue.shared.counter('tries').add(100);
  await draftOf(rogue).replace('Boats wait.', 'Junk more junk.');
  await rogue.article.section('intro').send('submit');
  await settle(rogue, ann);
  draftOf(ann).splice(inDraft('more'), 0, '(sic)');
  draftOf(ann).splice(inDraft('rise'), 0, 'do ');
  ann.shared.value('taken over').set('better');
  ann.shared.list('found').push('new');
  ann.shared.counter('tries').add(2);
  await ann.saved();

  await owner.revert('rogue', since);
  const state = owner.shared.toJSON();
  expect(state.values).toMatchObject({ overwritten: 'good', deleted: 'good', 'taken over': 'better' });
  expect([state.values.added, state.lists.found, state.counters.tries]).toEqual([undefined, ['kept', 'new'], 13]);
  expect(draftOf(owner).get().replace('(sic)', '')).toContain('Tides do rise. Boats wait.');
  expect(draftOf(owner).get()).toContain('(sic)');
  expect(draftOf(owner).blame()).toMatchObject([{ author: 'ann' }]);
  expect(passagesOf(owner)[0]?.[0]?.replace('(sic)', '')).toBe('Boats wait');
  expect(owner.article.section('intro').status).toBe('drafting');

  await owner.revert('rogue', since);
  await owner.revert('rogue', since + 1);
  expect(owner.shared.toJSON()).toEqual(state);
});

test('a revert undoes neither what a restore already has, nor additions that another has reset', async () => {
  const { owner, rogue } = await workspaceWith('owner', 'rogue');
  owner.shared.text('t').append('Kept once.');
  rogue.shared.counter('n').add(1);
  await settle(owner, rogue);
  await owner.checkpoint('good');
  await rogue.shared.text('t').replace('Kept once.', '');
  await owner.restore('good');
  rogue.shared.counter('n').add(5);
  await settle(rogue, owner);
  owner.shared.counter('n').reset();
  await owner.revert('rogue', 'good');
  expect([owner.shared.text('t').get(), owner.shared.counter('n').get()]).toEqual(['Kept once.', 0]);
});

test('whatever one member does, a revert and a restore both give back the earlier state', async () => {
  const { owner, rogue } = await workspaceWith('owner', 'rogue');
  const step = fc.tuple(fc.nat(7), fc.nat(200), fc.constantFrom('a ', 'Word. ', '😀', '\n\n', 'bc'));
  const act = ({ shared }: Replica, [kind, n, word]: [number, number, string]) => {
    if (kind === 0) shared.map('m').set(`${n % 3}`, n);
    else if (kind === 1) shared.map('m').delete(`${n % 3}`);
    else if (kind === 2) n % 5 ? shared.counter('c').add(n) : shared.counter('c').reset();
    else if (kind === 3) n % 3 ? shared.list('l').push(n % 4) : shared.list('l').remove((item) => item === n % 4);
    else if (kind === 4) n % 3 ? shared.doc.getMap('own').set(`${n % 2}`, n) : shared.doc.getMap('own').clear();
    else shared.text('t').splice(n % (shared.text('t').get().length + 1), n % 4, word);
  };
  const stateOf = ({ shared }: Replica) => [shared.toJSON(), shared.doc.getMap('own').toJSON()];
  const rounds = fc.tuple(fc.array(step, { size: 'medium', maxLength: 25 }), fc.array(step, { maxLength: 25 }));
  for (const [round, [good, bad]] of fc.sample(rounds, { seed: 3, numRuns: 40 }).entries()) {
    for (const one of good) act(owner, one);
    await settle(owner, rogue);
    const [since, before] = [owner.revision, stateOf(owner)];
    for (const one of bad) act(rogue, one);
    await rogue.saved();
    await (round % 2 ? owner.restore(since) : owner.revert('rogue', since));
    await rogue.refresh();
    expect([stateOf(owner), stateOf(rogue)]).toEqual([before, before]);
  }
});

test('a fork has the content at its point, for the present members, and then goes its own way', async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob', 'gone');
  await world.workspace.teams.add('ops', ['ann', 'bob']);
  await ann.article.importMarkdown('# Tides\n\n## Intro\n\nBoats wait.\n');
  ann.article.section('intro').feedback.add('Why?', 'wait');
  ann.private.value('diary').set('mine');
  ann.team('ops').value('plan').set('ours');
  await ann.claim('job');
  await ann.checkpoint('drafted');
  ann.shared.value('later').set(true);
  await ann.saved();
  await world.workspace.teams.remove('ops', ['bob']);
  await world.workspace.members.remove('gone');

  const { tokens } = await world.admin.forkWorkspace(WORKSPACE, 'copy', { at: 'drafted' });
  expect(Object.keys(tokens)).toEqual(['ann', 'bob']);
  await world.restart();
  const copy = await world.join('ann', { workspace: 'copy', token: tokens.ann });
  expect(passagesOf(copy)).toEqual([['wait', 'ann']]);
  expect([copy.private.value('diary').get(), copy.team('ops').value('plan').get()]).toEqual(['mine', 'ours']);
  expect([copy.shared.value('later').get(), await copy.checkpoints()]).toEqual([undefined, []]);
  expect(await copy.claim('job')).not.toBeNull();
  expect((await world.join('bob', { workspace: 'copy', token: tokens.bob })).partitions).not.toContain('team/ops');
  await copy.article.section('intro').draft.replace('wait', 'leave');
  await bob.refresh();
  expect(bob.article.section('intro').draft.get()).toContain('wait');
  await expect(copy.at(1)).rejects.toMatchObject({ code: 'not_found' });

  await world.admin.forkWorkspace(WORKSPACE, 'bare', { private: false });
  expect((await world.admin.workspace('bare').read('private/ann')).values).toEqual({});
  await expect(world.admin.forkWorkspace(WORKSPACE, 'copy')).rejects.toMatchObject({ code: 'already_exists' });
  await expect(world.admin.forkWorkspace('missing', 'new')).rejects.toMatchObject({ code: 'not_found' });
});
