import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { callAs } from '../../support/http-caller.js';
import { eventually, followFeed, told } from '../../support/receiver.js';
import { watchedStore } from '../../support/watched-store.js';
import { settle, startWorld, type WorldOptions } from '../../support/world.js';

/** `news` gives what has happened since its last call, once all is saved. */
async function watched(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['ann', 'bob'], { teams: { crew: ['ann', 'bob'] } });
  const [ann, bob, next] = [await world.join('ann'), await world.join('bob'), await followFeed(world.admin)];
  const news = async () => {
    await settle(ann, bob);
    return (await next()).map(told);
  };
  return { world, ann, bob, news };
}

test("documents tell of edits, renames, comments, suggestions and approvals, and so do handles and an editor's root", async () => {
  const { ann, bob, news } = await watched();
  const plan = await ann.shared.documents.create('plan.md', 'Sail at dawn.');
  expect(await news()).toEqual(['content.changed shared ann document=plan.md path=plan.md']);
  await plan.rename('route.md');
  const it = 'document=plan.md path=route.md';
  expect(await news()).toEqual([`content.changed shared ann ${it}`]);

  const { thread } = await bob.call('comment.add', { path: 'route.md', text: 'Why?', quote: 'dawn' });
  const { id } = await bob.call('suggestion.add', { path: 'route.md', quote: 'dawn', proposed: 'dusk' });
  expect(await news()).toEqual([`comment.added shared bob ${it}`, `suggestion.added shared bob ${it}`]);
  plan.comments.reply(thread, 'The tide.');
  expect(await news()).toEqual([`comment.added shared ann ${it}`]);
  plan.comments.resolve(thread);
  expect(await news()).toEqual([`comment.changed shared ann ${it}`]);
  await ann.call('suggestion.accept', { path: 'route.md', ids: [id] });
  expect((await news()).sort()).toEqual([`content.changed shared ann ${it}`, `suggestion.closed shared ann ${it}`]);
  await plan.approve(plan.get());
  expect(await news()).toEqual([`review.approved shared ann ${it}`]);

  const paragraph = new Y.XmlElement('paragraph');
  bob.shared.doc.getXmlFragment('default').push([paragraph]);
  await news();
  paragraph.push([new Y.XmlText('Typed')]);
  bob.shared.map('facts').set('key', 1);
  await bob.call('machine.declare', {
    name: 'order',
    definition: { initial: 'a', transitions: [{ event: 'go', from: 'a', to: 'b' }] },
  });
  await bob.call('machine.send', { name: 'order', event: 'go' });
  expect((await news()).map((line) => line.replace('content.changed ', '')).sort()).toEqual([
    'ledger bob kind=machine name=order',
    'shared bob kind=doc name=default document=default path=default',
    'shared bob kind=map name=facts',
  ]);
});

test('the first write to a root counts, though the server learns its kind only in that commit', async () => {
  const { ann, news } = await watched();
  const plan = await ann.shared.documents.create('plan', 'Sail at dawn.');
  await news();
  plan.suggestions.add('dawn', 'dusk');
  expect(await news()).toEqual(['suggestion.added shared ann document=plan path=plan']);
  const { id } = ann.article.add('Intro');
  expect(await news()).toContain(`content.changed shared ann section=${id}`);
});

test('a section tells of its draft, its comments and each step of its review', async () => {
  const { ann, bob, news } = await watched();
  await ann.article.importMarkdown('# Tides\n\n## Intro\n\nThe tide rises.\n');
  await news();
  ann.article.section('intro').draft.append('Twice.');
  await ann.call('section.send', { section: 'intro', event: 'submit' });
  await bob.call('feedback.add', { section: 'intro', text: 'More.' });
  await bob.call('section.send', { section: 'intro', event: 'request_changes' });
  await bob.call('section.send', {
    section: 'intro',
    event: 'approve',
    draft: ann.article.section('intro').draft.get(),
  });
  expect(await news()).toEqual(
    [
      'content.changed shared ann',
      'review.requested shared ann',
      'comment.added shared bob',
      'review.changes_requested shared bob',
      'review.approved shared bob',
    ].map((line) => `${line} section=intro`),
  );
});

test('a message tells whom it reached, and reading or deleting it is no news', async () => {
  const { ann, bob, news } = await watched();
  await ann.send({ to: 'bob', content: 'Row.' });
  await ann.send({ team: 'crew', content: 'Row.' });
  await ann.call('message.send', { everyone: true, content: 'Row.' });
  expect(await news()).toEqual(['private/bob', 'team/crew', 'ledger'].map((to) => `message.sent ${to} ann`));
  await bob.call('inbox.markRead', {});
  await ann.call('message.delete', { all: true });
  await ann.call('claim.take', { name: 'helm' });
  expect(await news()).toEqual([]);
});

test('a task is ready when it is added, sent back, or the last one before it is done', async () => {
  const { ann, bob, news } = await watched();
  const tasks = [
    { id: 'a', title: 'A', review: 'peer' as const },
    { id: 'b', title: 'B' },
    { id: 'c', title: 'C', after: ['a', 'b'], assignee: 'bob' },
  ];
  await ann.call('task.add', { tasks });
  expect(await news()).toEqual([
    'task.ready ledger ann task=a status=ready',
    'task.ready ledger ann task=b status=ready',
    'task.changed ledger ann task=c status=blocked assignee=bob',
  ]);
  await bob.call('task.comment', { id: 'a', text: 'Soon?' });
  expect(await news()).toEqual(['comment.added ledger bob task=a status=ready']);
  const work = async (id: string) => {
    await ann.call('task.take', { id });
    await news();
    await ann.call('task.finish', { id });
    return news();
  };
  expect(await work('b')).toEqual(['task.changed ledger ann task=b status=done']);
  expect(await work('a')).toEqual(
    ['review.requested', 'task.changed'].map((type) => `${type} ledger ann task=a status=review`),
  );
  await bob.call('task.requestChanges', { id: 'a', text: 'Again.' });
  expect(await news()).toEqual(
    ['review.changes_requested', 'comment.added', 'task.ready'].map((type) => `${type} ledger bob task=a status=ready`),
  );
  await work('a');
  await bob.call('task.approve', { id: 'a' });
  expect(await news()).toEqual([
    'review.approved ledger bob task=a status=done',
    'task.changed ledger bob task=a status=done',
    'task.ready ledger bob task=c status=ready assignee=bob',
  ]);
});

test('a claim that runs out makes its task ready, though nobody has opened the workspace since a restart', async () => {
  const world = await startWorld();
  await world.create(['ann']);
  const ann = callAs(world, 'ann');
  await ann('task.add', { tasks: [{ id: 'a', title: 'A' }] });
  await ann('task.take', { ttlMs: 2000 });
  await world.restart();
  await eventually(async () =>
    expect((await world.admin.feed.read()).events.map(told)).toContain('task.ready ledger @server task=a status=ready'),
  );
});

test('writes of two members in one commit are each put down to their own author, and a refused one is no news', async () => {
  const store = watchedStore();
  const { world, ann, bob, news } = await watched({ wrapStore: store.wrapStore });
  ann.shared.text('old').append('Gone soon.');
  await news();
  let together = false;
  for (let round = 0; !together; round++) {
    const stall = store.stall('append');
    const first = world.workspace.call('claim.take', { name: `round${round}` });
    await stall.reached;
    ann.shared.counter('steps').add(1);
    bob.shared.doc.getText('text:old').delete(0, 1);
    await world.admin.listWorkspaces();
    stall.release();
    await first;
    expect((await news()).sort()).toEqual([
      'content.changed shared ann kind=counter name=steps',
      'content.changed shared bob document=old path=old',
    ]);
    together = store.batches.filter(({ events }) => events).at(-1)?.events?.length === 2;
  }
  const steps = [
    { operation: 'counter.add' as const, input: { name: 'undone' } },
    { operation: 'text.replace' as const, input: { name: 'old', quote: 'missing', replacement: '' } },
  ];
  await expect(ann.call('workspace.batch', { steps })).rejects.toMatchObject({ code: 'no_match' });
  expect(await news()).toEqual([]);
});

test('a commit that touches very many things names a hundred, and one event stands for the rest', async () => {
  const { ann, news } = await watched();
  await ann.call('task.add', { tasks: Array.from({ length: 300 }, (_, n) => ({ id: `t${n}`, title: 'Row' })) });
  const events = await news();
  expect([events.length, events.at(-1)]).toEqual([101, 'task.ready ledger ann']);
});
