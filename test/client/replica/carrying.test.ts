import { expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Replica } from '../../../client/index.js';
import { churn, compactionsIn, itemsIn, smallWorld, watch } from '../../support/compaction.js';
import { storageOf } from '../../support/storage.js';
import { settle } from '../../support/world.js';

const notes = (me: Replica) => me.shared.text('notes');
const quit = (me: Replica) => me.close({ timeoutMs: 1 }).catch(() => {});

/** Replaces a word so often that the text is compacted, with the word's first characters. */
async function wearOut(me: Replica, word: string, last: string) {
  const at = notes(me).get().indexOf(word);
  for (let round = 0, old = word; round < 400; round++) {
    const next = round === 399 ? last : `w${round}`;
    notes(me).splice(at, 0, next);
    notes(me).splice(at + next.length, old.length);
    me.shared.counter('edits').add(1);
    old = next;
    if (round % 50 === 49) await me.saved();
  }
}

test('writes of every kind that were made offline land after several compactions', async () => {
  const { world, ann } = await smallWorld();
  const { replica: cy, offline, online } = await world.joinThroughRelay('cy');
  notes(ann).append('Tides rise slowly. Boats wait.');
  ann.shared.list('queue').push('a', 'b', 'c');
  cy.shared.value('status').set('early');
  cy.shared.counter('steps').add(5);
  await settle(ann, cy);
  const [heard, { doc }] = [watch(cy), cy.shared];
  await offline();
  notes(cy).splice('Tides rise slo'.length, 0, '[inside]');
  notes(cy).splice(0, 'Tides'.length, 'Seas');
  notes(cy).append(' Gulls fly.');
  cy.shared.list('queue').remove(0);
  cy.shared.list('queue').push('d');
  cy.shared.value('status').set('offline');
  cy.shared.counter('steps').add(7);
  const decided = cy.shared.text('notes').replace('Gulls', 'Terns');

  await wearOut(ann, 'slowly', 'fast');
  await churn(ann, 600);
  await online();
  await decided;
  await settle(cy, ann);

  expect(compactionsIn(world).length).toBeGreaterThan(2);
  expect([heard, cy.shared.doc === doc, itemsIn(doc) < 500]).toEqual([[], true, true]);
  for (const one of [cy, ann, await world.join('bob')]) {
    expect(notes(one).get()).toMatch(/^Seas rise (\[inside\]fast|fast\[inside\])\. Boats wait\. Terns fly\.$/);
    expect(one.shared.toJSON()).toMatchObject({ lists: { queue: ['b', 'c', 'd'] }, counters: { steps: 612 } });
    expect(one.shared.value('status').conflicts()).toEqual([{ value: 'offline', author: 'cy' }]);
    expect(notes(one).blame()[0]).toMatchObject({ text: 'Seas', author: 'cy' });
  }
});

test("an editor keeps its Y.Text, its cursor and its undo, and hears of others' changes as edits", async () => {
  const { world, ann } = await smallWorld();
  const { replica: cy, offline, online } = await world.joinThroughRelay('cy');
  const [text, page] = [cy.shared.doc.getText('text:notes'), cy.shared.doc.getXmlFragment('page')];
  const words = new Y.XmlText('Rich');
  page.insert(0, [words]);
  text.insert(0, 'Tides rise. Boats wait.');
  const undo = new Y.UndoManager(text, { captureTimeout: 0 });
  const cursor = Y.createRelativePositionFromTypeIndex(text, 'Tides rise. '.length);
  await settle(cy, ann);
  const shown = new Y.Doc().getText();
  shown.insert(0, text.toString());
  text.observe(({ delta }) => shown.applyDelta(delta));
  await offline();
  text.delete(0, 'Tides '.length);
  words.insert(4, ' text', { bold: true });
  notes(ann).splice('Tides rise'.length, 0, ' again');
  await churn(ann, 600);
  await online();
  await settle(cy, ann);

  expect(compactionsIn(world)).toContain('shared');
  expect(shown.toString()).toBe('rise again. Boats wait.');
  undo.undo();
  words.insert(0, 'Very ');
  await settle(cy, ann);
  expect(notes(ann).get()).toBe('Tides rise again. Boats wait.');
  expect(ann.shared.doc.getXmlFragment('page').toString()).toBe('Very Rich<bold> text</bold>');
  expect(Y.createAbsolutePositionFromRelativePosition(cursor, cy.shared.doc)?.index).toBe('Tides rise again. '.length);
});

test.each(['its copy', 'no copy', "another replica's later copy"])(
  'writes in storage are carried over by the next replica, with %s beside them',
  async (copy) => {
    const { world, ann } = await smallWorld();
    const records = new Map<string, Uint8Array>();
    const storage = storageOf(records);
    const { replica, offline } = await world.joinThroughRelay('cy', { storage });
    const other = copy.includes('later') ? await world.join('cy', { storage }) : undefined;
    notes(ann).append('Tides rise slowly. Boats wait.');
    replica.shared.counter('steps').add(5);
    await settle(ann, replica);
    await offline();
    notes(replica).splice('Tides rise slowly'.length, 0, ' today');
    replica.shared.counter('steps').add(7);
    await quit(replica);
    await wearOut(ann, 'slowly', 'fast');
    await churn(ann, 300);
    await other?.refresh();
    await other?.close();
    if (copy === 'no copy') records.delete('v1/state');

    const next = await world.join('cy', { storage });
    await settle(next, ann);
    for (const one of [next, ann]) {
      expect(notes(one).get()).toMatch(/^Tides rise (fast today| todayfast)\. Boats wait\.$/);
      expect(one.shared.counter('steps').get()).toBe(312);
    }
    await next.close();
    expect([...records.keys()]).toEqual(['v1/state']);
  },
);

test('a comment that was made offline finds its passage, though the words were replaced and collected', async () => {
  const { world, ann } = await smallWorld();
  const { replica: cy, offline, online } = await world.joinThroughRelay('cy');
  const { draft } = ann.article.add('Intro');
  draft.append('Seas rise twice a day.');
  await settle(ann, cy);
  await offline();
  cy.article.section('intro').feedback.add('Always?', 'rise twice');
  for (let round = 0; round < 150; round++) {
    const [from, to] = round % 2 === 0 ? ['rise twice', 'fall once'] : ['fall once', 'rise twice'];
    await draft.replace(from, to);
  }
  await churn(ann, 300);
  await online();
  await settle(cy, ann);
  for (const one of [cy, ann]) expect(one.article.section('intro').feedback.get()[0]?.passage?.text).toBe('rise twice');
});

test('a write that was made offline still conflicts with a deletion, in a map that is overwritten all the time', async () => {
  const { world, ann } = await smallWorld();
  const { replica: cy, offline, online } = await world.joinThroughRelay('cy');
  const jobs = ann.shared.map('jobs');
  await offline();
  cy.shared.map('jobs').set('sail', 'mine');
  jobs.set('sail', 'hers');
  jobs.delete('sail');
  for (let step = 0; step < 600; step++) jobs.set(`${step % 2}`, step);
  await ann.saved();
  await online();
  await settle(cy, ann);
  expect(compactionsIn(world)).toContain('shared');
  for (const map of [jobs, cy.shared.map('jobs')])
    expect([map.get('sail'), map.conflicts('sail')]).toEqual([undefined, [{ value: 'mine', author: 'cy' }]]);
});

test('private writes land though shared was purged while their writer was offline', async () => {
  const { world, owner } = await smallWorld();
  const { replica: cy, offline, online } = await world.joinThroughRelay('cy');
  await offline();
  notes(cy).append('Lost.');
  cy.private.value('plan').set('sail');
  const decided = cy.private.text('diary').rewrite(() => 'Calm.');
  await owner.purge('shared');
  const saving = cy.saved();
  await online();

  await expect(saving).rejects.toMatchObject({ code: 'stale', unsaved: [{ content: 'Lost.' }] });
  await decided;
  expect((await world.join('cy')).private.toJSON()).toMatchObject({
    values: { plan: 'sail' },
    texts: { diary: 'Calm.' },
  });
});

test.each(['running', 'stored'])(
  'a %s write still conflicts with a deletion whose record was dropped, unless it had seen that',
  async (how) => {
    const { world, ann } = await smallWorld();
    const storage = storageOf(new Map());
    const { replica, offline, online } = await world.joinThroughRelay('cy', how === 'stored' ? { storage } : {});
    const jobs = (me: Replica) => me.shared.map('jobs');
    for (const key of ['sail', 'row', 'moor', 'seen']) jobs(ann).set(key, 'hers');
    jobs(ann).delete('seen');
    await settle(ann, replica);
    await offline();
    for (const key of ['sail', 'row', 'row', 'seen', 'new', 'new']) jobs(replica).set(key, 'mine');
    jobs(replica).delete('moor');
    const told: unknown[] = [];
    const sail = jobs(replica).entry('sail');
    sail.subscribe(() => told.push(sail.conflicts()));
    if (how === 'stored') await quit(replica);
    for (let key = 0; key < 200; key++) jobs(ann).set(`${key}`, key);
    jobs(ann).clear();
    await churn(ann, 300);
    expect(ann.shared.doc.getMap('map:jobs').size).toBe(0);
    if (how === 'running') await online();
    const cy = how === 'stored' ? await world.join('cy', { storage }) : replica;
    await settle(cy, ann);

    const deletion = [{ value: undefined, author: '@unknown' }];
    if (how === 'running') expect(told).toEqual([deletion]);
    for (const map of [cy, ann, await world.join('bob')].map(jobs)) {
      expect(map.toJSON()).toEqual({ sail: 'mine', row: 'mine', seen: 'mine', new: 'mine' });
      const conflicts = ['sail', 'row', 'moor', 'seen', 'new'].map((key) => map.conflicts(key));
      expect(conflicts).toEqual([deletion, deletion, [], [], []]);
    }
    jobs(ann).set('sail', 'settled');
    expect(jobs(ann).conflicts('sail')).toEqual([]);
  },
);

test('a comment and edits that were made offline follow a passage that moved between compactions', async () => {
  const { world, ann } = await smallWorld();
  const { replica: cy, offline, online } = await world.joinThroughRelay('cy');
  const moving = 'Boats wait in the harbour for water.';
  const others = [
    'The moon pulls the sea toward it, and the sun does the same from much further away.',
    'Gulls sleep on the pier all night, and wake only when the first nets are hauled in.',
  ];
  const { draft } = ann.article.add('Intro');
  draft.append([moving, ...others].join('\n\n'));
  await settle(ann, cy);
  await offline();
  cy.article.section('intro').feedback.add('Which?', 'the harbour');
  cy.article.section('intro').draft.splice('Boats wait'.length, 0, ' calmly');
  cy.article.section('intro').draft.splice('Boats wait calmly in the harbour'.length, ' for water'.length);
  for (const place of [1, 2]) {
    await draft.rewrite(() => others.toSpliced(place, 0, moving).join('\n\n'));
    for (let edit = 0; edit < 200; edit++) {
      draft.splice(0, 0, 'x');
      ann.shared.counter('edits').add(1);
      draft.splice(0, 1);
    }
    await churn(ann, 200);
  }
  await online();
  await settle(cy, ann);
  await settle(cy, ann);

  expect(compactionsIn(world).length).toBeGreaterThan(1);
  for (const section of [cy, ann].map(({ article }) => article.section('intro'))) {
    expect(section.draft.get()).toBe([...others, 'Boats wait calmly in the harbour.'].join('\n\n'));
    expect(section.feedback.get()[0]?.passage?.text).toBe('the harbour');
  }
});

test('writes that another replica left in the storage are carried over a compaction by one that was running', async () => {
  const { world, ann } = await smallWorld();
  const storage = storageOf(new Map());
  notes(ann).append('Tides rise slowly. Boats wait.');
  await ann.saved();
  const stays = await world.joinThroughRelay('cy', { storage });
  const leaves = await world.joinThroughRelay('cy', { storage });
  await Promise.all([stays.offline(), leaves.offline()]);
  notes(leaves.replica).splice(0, 'Tides'.length, 'Seas');
  notes(leaves.replica).append(' Gulls fly.');
  await quit(leaves.replica);
  await wearOut(ann, 'slowly', 'fast');
  await churn(ann, 600);

  await stays.online();
  await settle(stays.replica, ann);

  expect(compactionsIn(world)).toContain('shared');
  for (const me of [ann, stays.replica]) expect(notes(me).get()).toBe('Seas rise fast. Boats wait. Gulls fly.');
});
