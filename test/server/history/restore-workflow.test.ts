import { expect, test } from 'vitest';
import { settle, workspaceWith } from '../../support/world.js';

const chain = (version: number, ...states: string[]) => ({
  version,
  initial: states[0] ?? '',
  transitions: states.slice(1).map((to, index) => ({ event: 'next', from: states[index] ?? '', to })),
});

test("a restore moves a member's machine back, tells its listeners, and ends claims", async () => {
  const { owner, ann } = await workspaceWith('owner', 'ann');
  const order = await ann.machine('order', chain(1, 'idle', 'open', 'placed'));
  await order.send('next');
  await ann.checkpoint('open');
  await order.send('next');
  const late = await ann.machine('late', chain(1, 'off', 'on'));
  await late.send('next');
  const claim = await ann.claim('job');
  const entered: unknown[] = [];
  order.onEnter('open', ({ event, author }) => entered.push([event, author]));

  await owner.restore('open');
  await ann.refresh();
  expect([order.state, late.state, claim?.held, entered]).toEqual(['open', 'off', false, [['@restore', 'owner']]]);
  await expect(order.send('next', { claim: claim ?? undefined })).rejects.toMatchObject({ code: 'claim_lost' });
});

test('going back past a migration gives a state of the present definition, or changes nothing', async () => {
  const { owner } = await workspaceWith('owner');
  const order = await owner.machine('order', chain(1, 'idle', 'open', 'placed'));
  await owner.checkpoint('idle');
  await order.send('next');
  await owner.checkpoint('open');
  await order.send('next');
  await owner.machine('order', chain(2, 'new', 'cart', 'placed'), { migrate: { open: 'cart' } });
  await owner.restore('open');
  expect([order.state, order.allowed]).toEqual(['cart', ['next']]);

  owner.shared.value('v').set(1);
  await expect(owner.restore('idle')).rejects.toThrow('The machine "order" was "idle" then');
  expect([order.state, owner.shared.value('v').get()]).toEqual(['cart', 1]);
  await owner.machine('order', chain(3, 'new', 'cart', 'placed'), { migrate: { idle: 'new' } });
  await owner.restore('idle');
  expect(order.state).toBe('new');
});

test('a restore to before a failure lets workers take the section again', async () => {
  const { owner } = await workspaceWith('owner');
  await owner.article.importMarkdown('## Intro\n\nTides.\n');
  await owner.checkpoint('good');
  await owner.article.section('intro').fail('The draft is garbled.');
  await owner.restore('good');
  expect(owner.article.section('intro').failure).toBeUndefined();
});

test.each([true, false])('a loaded snapshot knows what was reverted already (private: %s)', async (withPrivate) => {
  const { world, owner, rogue } = await workspaceWith('owner', 'rogue');
  owner.shared.text('t').append('Kept once.');
  await settle(owner, rogue);
  await owner.checkpoint('good');
  await rogue.shared.text('t').replace('Kept once.', '');
  await owner.revert('rogue', 'good');
  await rogue.private.restore('good');

  const snapshot = await world.workspace.snapshot({ history: true, private: withPrivate });
  await world.admin.loadWorkspace(snapshot, { as: 'copy' });
  const copy = world.admin.workspace('copy');
  await copy.revert('rogue', 'good');
  expect((await copy.read()).texts.t).toBe('Kept once.');
  const rows = [...snapshot.files.values()].map((bytes) => Buffer.from(bytes).toString()).join();
  expect(rows.includes('private/rogue')).toBe(withPrivate);
});

test('checkpoints outlast a purge elsewhere, a prune, a snapshot, a load and a restart', async () => {
  const { world, owner } = await workspaceWith('owner');
  const order = await owner.machine('order', chain(1, 'idle', 'open', 'placed'));
  owner.private.value('pasted').set('zq7secret');
  for (const word of ['one', 'two']) {
    owner.shared.text('t').append(`${word} `);
    await order.send('next');
    await owner.checkpoint(word);
  }
  owner.private.value('pasted').delete();
  owner.private.value('goal').set('kept');
  await owner.purge('private/owner');
  await owner.checkpoint('purged');
  owner.private.value('goal').set('changed');
  owner.shared.text('t').append('three');
  await world.workspace.prune(await owner.saved());

  const snapshot = await world.workspace.snapshot({ history: true });
  const text = [...snapshot.files.values()].map((bytes) => Buffer.from(bytes).toString()).join();
  const decoded = text.replace(/"bytes":"([^"]*)"/g, (_, base64) => Buffer.from(base64, 'base64').toString());
  expect(decoded).not.toContain('zq7secret');
  await world.admin.loadWorkspace(snapshot, { as: 'copy' });
  await world.restart();
  const copy = world.admin.workspace('copy');
  for (const [name, t, state] of [
    ['one', 'one ', 'open'],
    ['two', 'one two ', 'placed'],
  ] as const) {
    await copy.restore(name);
    expect([(await copy.read()).texts.t, (await copy.call('machine.get', { name: 'order' })).state]).toEqual([
      t,
      state,
    ]);
  }
  const partition = 'private/owner';
  await expect(copy.restore('one', { partition })).rejects.toThrow('was purged at revision');
  await copy.restore('purged', { partition });
  expect((await copy.read(partition)).values).toEqual({ goal: 'kept' });
});

test('a snapshot of a purged workspace loads with the history since the purge', async () => {
  const { world, owner } = await workspaceWith('owner');
  await owner.article.importMarkdown('## Intro\n\nTides zq7secret rise.\n');
  await owner.article.section('intro').send('submit');
  await owner.checkpoint('leaked');
  await owner.article.section('intro').draft.replace('zq7secret ', '');
  await owner.purge('shared');
  await owner.checkpoint('clean');
  await owner.article.section('intro').draft.replace('rise', 'fall');

  await world.admin.loadWorkspace(await world.workspace.snapshot({ history: true }), { as: 'copy' });
  const copy = world.admin.workspace('copy');
  const entries = [];
  for await (const entry of copy.history()) entries.push(entry);
  expect(entries.filter(({ kind }) => kind === 'purge')).toHaveLength(2);
  expect(JSON.stringify(entries)).not.toContain('zq7secret');
  await expect(copy.restore('leaked')).rejects.toThrow('was purged at revision');
  await copy.restore('clean');
  expect(Object.values((await copy.read()).texts).join()).toContain('Tides rise.');
});
