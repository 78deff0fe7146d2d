import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { churn, compactionsIn, itemsIn, smallWorld, watch } from '../../support/compaction.js';
import { joinStock, stockClient, until } from '../../support/stock.js';
import { callAs, rawReplica } from '../../support/wire.js';
import { settle, WORKSPACE } from '../../support/world.js';

test('a status and a counter that are written in turn never fill a partition, and nobody notices', async () => {
  const { world, ann, bob } = await smallWorld();
  const [heard, { doc }] = [watch(ann, bob), bob.shared];
  const totals: number[] = [];
  bob.shared.counter('steps').subscribe((total) => totals.push(total));

  await churn(ann, 3000);
  await settle(ann, bob);

  expect(heard).toEqual([]);
  expect(bob.shared.doc).toBe(doc);
  expect(totals).toEqual(totals.toSorted((a, b) => a - b));
  await world.restart();
  for (const one of [ann, bob, await world.join('bob')]) {
    expect([one.shared.counter('steps').get(), one.shared.value('status').get()]).toEqual([3000, 'step 2999']);
    expect(itemsIn(one.shared.doc)).toBeLessThan(500);
  }
});

test('a backlog that would fill the partition many times over is saved', async () => {
  const { ann, bob } = await smallWorld();
  await churn(ann, 2500, Infinity);
  await settle(ann, bob);
  expect(bob.shared.counter('steps').get()).toBe(2500);
});

test('deleted keys, removed items, rewritten words, claims and messages leave nothing behind', async () => {
  const { world, ann, bob } = await smallWorld(200);
  for (let step = 0; step < 250; step++) {
    ann.shared.map('jobs').set(`job ${step}`, step);
    ann.shared.list('queue').push(step);
    ann.shared.map('jobs').delete(`job ${step - 2}`);
    ann.shared.list('queue').remove((item) => item === step - 2);
    await Promise.all([
      bob.shared.text('plan').rewrite(() => `Step ${step} of the plan is next. Then ${step + 1}.`),
      ann.claim(`task ${step}`).then((claim) => claim?.release()),
      ann.send({ to: 'bob', content: step }).then(() => ann.deleteMessages({ all: true })),
    ]);
  }
  await settle(ann, bob);

  expect((await world.join('bob')).shared.toJSON()).toMatchObject({
    maps: { jobs: { 'job 248': 248, 'job 249': 249 } },
    lists: { queue: [248, 249] },
    texts: { plan: 'Step 249 of the plan is next. Then 250.' },
  });
  expect(bob.shared.map('jobs').keys()).toEqual(['job 248', 'job 249']);
  expect(compactionsIn(world)).toEqual(expect.arrayContaining(['shared', 'ledger']));
});

test('the ledger of a busy workspace is compacted long before it has many tombstones itself', async () => {
  const { world, ann } = await smallWorld();
  for (const round of [1, 2]) {
    for (let task = 0; task < 40; task++) await (await ann.claim(`task ${round}.${task}`))?.release();
    await churn(ann, 200);
    await ann.refresh();
    expect(compactionsIn(world).filter((partition) => partition === 'ledger')).toHaveLength(round);
    expect(itemsIn(ann.ledger.doc)).toBeLessThan(20);
  }
});

test('authors, conflicts, versions, claims and anchors hold', async () => {
  const { world, ann, bob } = await smallWorld();
  const { draft, feedback } = ann.article.add('Intro');
  draft.append('Seas rise twice a day. Boats wait.');
  feedback.add('Always?', 'rise twice');
  await settle(ann, bob);
  ann.shared.value('topic').set('tides');
  bob.shared.value('topic').set('waves');
  await settle(ann, bob);
  const claim = await bob.claim('job');
  // The comment's first and last characters end up deep among tombstones.
  for (let round = 0; round < 150; round++) {
    const words = round % 2 === 0 ? ['rise twice', 'fall once'] : ['fall once', 'rise twice'];
    await bob.article.section('intro').draft.replace(words[0] ?? '', words[1] ?? '');
  }
  const read = (me: typeof ann) => ({
    blame: me.article.section('intro').draft.blame(),
    threads: me.article.section('intro').feedback.get(),
    topic: [me.shared.value('topic').get(), me.shared.value('topic').conflicts()],
  });
  await settle(ann, bob);
  const before = read(ann);
  const { version } = (await callAs(world, 'ann', 'value.get', { name: 'topic' })).body;

  await churn(ann, 600);
  await settle(ann, bob);

  expect(before.threads[0]?.passage?.text).toBe('rise twice');
  expect(before.topic[1]).toHaveLength(1);
  for (const one of [ann, bob, await world.join('ann')]) expect(read(one)).toEqual(before);
  expect((await callAs(world, 'ann', 'value.swap', { name: 'topic', version, value: 'seas' })).status).toBe(200);
  await bob.call('list.push', { name: 'log', items: [1] }, { claim: claim ?? undefined });
  expect(claim?.signal.aborted).toBe(false);
});

test('a comment follows a passage that was moved many times before a compaction', async () => {
  const { world, ann } = await smallWorld(2000);
  const paragraphs = [
    'The moon pulls the sea toward it.',
    'Boats wait in the harbour for water.',
    'Gulls sleep on the pier all night.',
  ];
  const { draft, feedback } = ann.article.add('Intro');
  draft.append(paragraphs.join('\n\n'));
  feedback.add('Which?', 'the harbour');
  for (let round = 0; round < 30; round++) {
    paragraphs.push(paragraphs.shift() ?? '');
    await draft.rewrite(() => paragraphs.join('\n\n'));
    for (let edit = 0; edit < 20; edit++) {
      draft.splice(0, 0, 'x');
      ann.shared.counter('edits').add(1);
      draft.splice(0, 1);
    }
  }
  await churn(ann, 600);
  expect(compactionsIn(world)).toContain('shared');
  expect((await world.join('bob')).article.section('intro').feedback.get()[0]?.passage?.text).toBe('the harbour');
});

test('streams stay in one piece, on a replica and over HTTP', async () => {
  const { world, ann, bob } = await smallWorld();
  const stream = (text: string, anchor?: string) =>
    callAs(world, 'bob', 'text.stream', { name: 'notes', text, anchor });
  const scribble = async () => {
    for (let round = 0; round < 400; round++) {
      bob.shared.text('notes').splice(0, 0, 'x');
      bob.shared.counter('edits').add(1);
      bob.shared.text('notes').splice(0, 1);
    }
    bob.shared.text('notes').append('!');
    await settle(bob, ann);
  };
  const { anchor } = (await stream('One')).body;
  await ann.refresh();
  await ann.shared.text('notes').stream(
    (async function* () {
      yield ' Tides';
      await settle(ann, bob);
      await scribble();
      yield ' turn';
    })(),
  );
  await stream(' two.', anchor);
  await settle(ann, bob);
  expect(compactionsIn(world)).toContain('shared');
  expect(bob.shared.text('notes').get()).toBe('One two. Tides turn!');
});

test('history, checkpoints, conditions and rewrites by revision reach across compactions', async () => {
  const { world, owner, ann } = await smallWorld();
  ann.shared.text('notes').append('Tides rise.\n\nBoats wait.');
  await churn(ann, 10);
  const { revision } = await ann.checkpoint('start');
  await churn(ann, 700);
  await ann.shared.text('notes').replace('wait', 'leave');
  await churn(ann, 700);
  expect(compactionsIn(world).length).toBeGreaterThan(2);

  expect((await owner.at('start')).shared.counter('steps').get()).toBe(10);
  const changes = [];
  for await (const change of owner.history({ since: 'start', name: 'notes' })) changes.push(change);
  expect(changes).toMatchObject([{ author: 'ann', edits: [{ before: 'wait', after: 'leave' }] }]);
  const write = (reads: string[]) =>
    owner.call('list.push', { name: 'log', items: [1] }, { ifUnchanged: { revision, reads } });
  await write(['shared:topic']);
  await expect(write(['shared:notes'])).rejects.toMatchObject({ code: 'changed' });
  await owner.call('text.rewrite', { name: 'notes', read: revision, proposed: 'Tides fall.\n\nBoats wait.' });
  expect(owner.shared.text('notes').get()).toBe('Tides fall.\n\nBoats leave.');

  await world.workspace.prune(owner.revision);
  await owner.restore('start');
  expect(owner.shared.toJSON()).toMatchObject({
    counters: { steps: 10 },
    texts: { notes: 'Tides rise.\n\nBoats wait.' },
  });
});

test('a revert brings back what a compaction has collected, and keeps what others wrote since', async () => {
  const { world, owner, ann, bob } = await smallWorld();
  const keys = Array.from({ length: 300 }, (_, key) => `key ${key}`);
  bob.shared.text('notes').append(keys.join(','));
  for (const key of keys) (key.endsWith('0') ? ann : bob).shared.map('jobs').set(key, 'first');
  await settle(bob, ann);
  const [before, { revision }] = [bob.shared.toJSON(), bob];

  ann.shared.map('jobs').clear();
  for (let left = 299; left > 0; left--) ann.shared.text('notes').splice(left * 3, 1);
  ann.shared.text('notes').splice(0, 9999, 'Gone.');
  await churn(ann, 600);
  await bob.refresh();
  expect(itemsIn(bob.shared.doc)).toBeLessThan(300);
  bob.shared.text('notes').splice(0, 0, 'Keep: ');
  for (const key of ['key 7', 'key 10']) bob.shared.map('jobs').set(key, 'second');
  await bob.saved();
  const compactions = compactionsIn(world).length;
  // One more compaction comes while the revert reads the log.
  await Promise.all([owner.revert('ann', revision), churn(bob, 600, 100, 'other')]);

  await owner.refresh();
  expect(compactionsIn(world).length).toBeGreaterThan(compactions);
  expect(owner.shared.map('jobs').toJSON()).toEqual({ ...before.maps.jobs, 'key 7': 'second', 'key 10': 'second' });
  expect(owner.shared.text('notes').get().replace('Keep: ', '')).toBe(before.texts.notes);
  expect([owner.shared.counter('steps').get(), owner.shared.counter('other steps').get()]).toEqual([0, 600]);
});

test('forks and snapshots hold the content, its authors and its past, and are compacted in their turn', async () => {
  const { world, ann } = await smallWorld();
  ann.shared.text('notes').append('Tides.');
  await churn(ann, 600);
  await ann.checkpoint('middle');
  await churn(ann, 600);
  await world.admin.forkWorkspace(WORKSPACE, 'fork', { at: 'middle' });
  await world.admin.loadWorkspace(await world.workspace.snapshot({ history: true }), { as: 'loaded' });

  for (const workspace of ['fork', 'loaded']) {
    const { token } = await world.admin.workspace(workspace).tokens.create('bob');
    const me = await world.join('bob', { workspace, token: token ?? '' });
    await churn(me, 1200);
    expect(me.shared.counter('steps').get()).toBe(workspace === 'fork' ? 1800 : 2400);
    expect(me.shared.text('notes').blame()).toMatchObject([{ text: 'Tides.', author: 'ann' }]);
  }
  expect((await world.admin.workspace('loaded').at('middle')).shared.counter('steps').get()).toBe(600);
});

test('search forgets a note that was deleted and compacted away before it looked again', async () => {
  const { world, ann } = await smallWorld();
  const notes = ann.private.map('memory/notes');
  for (let nth = 0; nth < 150; nth++) ann.private.remember(`Tide number ${nth}`);
  ann.private.remember('The moon is kept');
  expect(await ann.recall('tide')).not.toEqual([]);
  await world.restart();
  for (const [id, note] of Object.entries(notes.toJSON())) if (JSON.stringify(note).includes('Tide')) notes.delete(id);
  await churn(ann, 300, 100, '', ann.private);
  expect(compactionsIn(world)).toContain('private/ann');
  expect(await ann.recall('tide')).toEqual([]);
  expect(await ann.recall('moon')).toHaveLength(1);
});

test('a stock client is left alone until the partition is full, even while it is away', async () => {
  const { world, ann } = await smallWorld();
  await churn(ann, 1);
  const away = await joinStock(world, 'viewer');
  away.provider.disconnect();
  await world.restart();
  await churn(ann, 399);
  const editor = await joinStock(world, 'bob');
  editor.text().insert(0, 'Tides.');
  await until(() => ann.shared.text('notes').get());
  expect(compactionsIn(world)).toEqual([]);

  const heard = watch(ann);
  await churn(ann, 200);
  expect([heard, ann.shared.counter('steps').get()]).toEqual([[], 600]);
  const closing = { code: 4409, reason: expect.stringContaining('compacted') };
  expect(await editor.closed()).toMatchObject(closing);
  for (const { doc } of [editor, away])
    expect(await stockClient(world, 'bob', 'shared', { doc }).closed()).toMatchObject(closing);

  const doc = new Y.Doc();
  doc.getText('text:more').insert(0, 'New.');
  const fresh = await joinStock(world, 'bob', 'shared', { doc });
  expect(fresh.text().toString()).toBe('Tides.');
  await until(() => ann.shared.text('more').get() === 'New.');
});

test('a write that would not fit even after a compaction disturbs no stock client', async () => {
  const { world, ann } = await smallWorld();
  await joinStock(world, 'viewer');
  await churn(ann, 200);
  ann.transact(() => {
    for (let key = 0; key < 1200; key++) ann.shared.map('jobs').set(`${key}`, key);
  });
  await expect(ann.saved()).rejects.toMatchObject({ code: 'too_large' });
  expect(compactionsIn(world)).toEqual([]);
});

test('a replica that cannot carry its writes over is left alone until the partition is full', async () => {
  const { world, ann } = await smallWorld();
  const old = await rawReplica(world, 'bob');
  await churn(ann, 400);
  await churn(ann, 400, 100, '', ann.private);
  expect(new Set(compactionsIn(world))).toEqual(new Set(['private/ann']));

  // Operations make room too.
  for (let step = 0; step < 400; step++)
    await callAs(world, 'ann', step % 2 ? 'value.set' : 'counter.add', {
      name: 'steps',
      ...(step % 2 && { value: step }),
    });
  await ann.refresh();
  expect(ann.shared.counter('steps').get()).toBe(600);
  const told = await until(() => old.all('commit').find(({ access }) => access));
  expect(told.access?.partitions[0]).toEqual({ name: 'shared', generation: told.head.revision, writable: true });
  old.say(old.push(1, { shared: Uint8Array.of(0, 0) }));
  expect((await old.first('refused')).error).toMatchObject({
    code: 'stale',
    message: expect.stringContaining('compacted'),
  });
});

test('a partition that is full of live content still refuses, and no client can send a compaction', async () => {
  const { world, ann } = await smallWorld(200);
  for (let key = 0; key < 300; key++) ann.shared.map('jobs').set(`${key}`, key);
  await expect(ann.saved()).rejects.toMatchObject({ code: 'too_large' });
  const raw = await rawReplica(world, 'bob');
  raw.say(raw.push(1, { 'private/bob': Uint8Array.of(2, 0, 0, 0, 1, 7, 0, 0, 1, 0) }));
  expect((await raw.first('refused')).error.code).toBe('malformed');
  expect(compactionsIn(world)).toEqual([]);
});
