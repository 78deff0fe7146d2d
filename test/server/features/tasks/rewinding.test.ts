import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Replica } from '../../../../client/index.js';
import { workspaceWith } from '../../../support/world.js';

const LARGE = 'x'.repeat(50_000);
const statuses = (me: Replica) => Object.fromEntries(me.tasks.list().map(({ id, status }) => [id, status]));

/** `old` is archived and `held` is active at the checkpoint. After it, everything is done and archived. */
async function workedBoard() {
  const team = await workspaceWith('owner', 'ada');
  const { owner, ada } = team;
  await owner.tasks.add(['old', 'held', 'open'].map((id) => ({ id, title: id, input: id + LARGE })));
  await (await ada.tasks.take())?.finish(LARGE);
  await owner.tasks.archive();
  const held = await ada.tasks.take();
  await owner.checkpoint('before');
  await held?.finish('late');
  await owner.tasks.get('open').update({ input: `new${LARGE}` });
  await owner.tasks.add({ id: 'later', title: 'Later' });
  await (await ada.tasks.take())?.finish(LARGE);
  await owner.tasks.archive();
  await owner.tasks.delete('old');
  return team;
}

async function expectAsAtCheckpoint(me: Replica) {
  expect(statuses(me)).toEqual({ held: 'ready', open: 'ready' });
  expect(me.tasks.counts().archived).toBe(1);
  expect((await me.tasks.fetch('old')).result).toBe(LARGE);
  const open = await me.tasks.take({ id: 'open' });
  expect([open?.input, open?.result]).toEqual([`open${LARGE}`, undefined]);
  expect((await me.tasks.take())?.attempts).toBe(1);
  const archived: string[] = [];
  for await (const { id } of me.tasks.archived()) archived.push(id);
  expect(archived).toEqual(['old']);
}

test('a restore leaves tasks as they are, but ends their claims at no cost in attempts', async () => {
  const { owner, ada } = await workedBoard();
  const mine = await ada.tasks.take();
  await owner.restore('before');
  await expect(mine?.finish()).rejects.toMatchObject({ code: 'claim_lost' });
  expect([statuses(owner), owner.tasks.get('later').attempts]).toEqual([{ later: 'ready' }, 0]);
  expect((await owner.tasks.fetch('held')).result).toBe('late');
});

test('a restore with tasks brings back the board, the archive and large content, even after a prune', async () => {
  const { owner, world } = await workedBoard();
  await world.workspace.prune(owner.revision);
  await expect(owner.restore('before', { tasks: true, partition: owner.private })).rejects.toThrow('only together');
  expect(await owner.restore('before', { tasks: true })).toMatchObject({ tasks: true });
  await expectAsAtCheckpoint(owner);
});

test('a fork and a snapshot have the tasks of their time, with none held', async () => {
  const { world } = await workedBoard();
  const { tokens } = await world.admin.forkWorkspace('job', 'fork', { at: 'before' });
  const snapshot = await world.admin.workspace('fork').snapshot();
  const inFork = await world.join('ada', { workspace: 'fork', token: tokens.ada });
  await expectAsAtCheckpoint(inFork);
  for (const [as, files] of [
    ['idle', snapshot],
    ['busy', await world.admin.workspace('fork').snapshot()],
  ] as const) {
    await world.admin.loadWorkspace(files, { as });
    const { token } = await world.admin.workspace(as).tokens.create('ada');
    await expectAsAtCheckpoint(await world.join('ada', { workspace: as, token }));
  }
});

test('a purge of shared keeps the board and the archive', async () => {
  const { owner, ada } = await workedBoard();
  ada.shared.document('plan.md').append('Ship.');
  await ada.call('document.saveVersion', { path: 'plan.md' });
  expect((await owner.purge('shared')).purged).toContain('ledger');
  expect((await owner.tasks.fetch('open')).result).toBe(LARGE);
  expect((await owner.tasks.take())?.id).toBe('later');
});

test("a revert with tasks undoes a member's last moves, and cancels what it alone added", async () => {
  const { owner, ada, bob } = await workspaceWith('owner', 'ada', 'bob');
  const reviewed = ['approved', 'waiting'].map((id) => ({ id, title: id, review: 'peer' as const }));
  await owner.tasks.add([...['botched', 'cancelled', 'bobs'].map((id) => ({ id, title: id })), ...reviewed]);
  const since = owner.revision;
  for (const id of ['botched', 'approved']) await (await ada.tasks.take({ id }))?.finish(LARGE);
  for (const id of ['bobs', 'waiting']) await (await bob.tasks.take({ id }))?.finish('good');
  await bob.tasks.get('approved').approve();
  await ada.call('task.approve', { id: 'waiting' });
  await ada.tasks.get('cancelled').cancel();
  await ada.tasks.add({ id: 'junk', title: 'Junk' });
  await owner.tasks.archive('botched');

  await owner.revert('ada', since);
  expect(statuses(owner)).toMatchObject({ cancelled: 'cancelled', junk: 'ready' });
  await owner.revert('ada', since, { tasks: true });
  expect(statuses(owner)).toEqual({
    botched: 'ready',
    cancelled: 'ready',
    bobs: 'done',
    approved: 'done',
    waiting: 'review',
    junk: 'cancelled',
  });
  expect([(await owner.tasks.fetch('botched')).result, owner.tasks.get('waiting').result]).toEqual([undefined, 'good']);
  expect(await owner.revert('ada', since, { tasks: true })).toMatchObject({ tasks: false });
});

test("a revert with tasks undoes a member's updates, hand-overs and comments, and keeps those of others", async () => {
  const { owner, ada, bob } = await workspaceWith('owner', 'ada', 'bob');
  const [task, passed] = await ada.tasks.add([
    { id: 'task', title: 'First', input: LARGE, review: 'peer', after: ['passed'] },
    { id: 'passed', title: 'Passed' },
  ]);
  await task?.comments.add('Before.');
  await task?.update({ labels: ['early'] });
  const since = ada.revision;
  await bob.call('task.update', { id: 'task', description: 'By Bob.' });
  await task?.update({ title: 'Second', description: 'Junk', input: `${LARGE}!`, priority: 3, after: [], labels: [] });
  await task?.update({ title: 'Third' });
  await task?.comments.add('Junk.');
  await bob.call('task.update', { id: 'task', priority: 5 });
  await bob.call('task.comment', { id: 'task', text: 'Sound.' });
  await (await ada.tasks.take({ id: 'passed' }))?.handOver('bob', 'Junk.');

  expect(await owner.revert('ada', since, { tasks: true })).toMatchObject({ tasks: true });
  await ada.refresh();
  expect((await task?.load())?.toJSON()).toMatchObject({
    ...{ title: 'First', description: 'By Bob.', input: LARGE, priority: 5, labels: ['early'] },
    ...{ after: ['passed'], status: 'blocked', commentCount: 2 },
  });
  expect(task?.comments.get().map(({ text }) => text)).toEqual(['Before.', 'Sound.']);
  expect([passed?.assignee, passed?.note, passed?.comments.get()]).toEqual([undefined, undefined, []]);
  expect(await owner.revert('ada', since, { tasks: true })).toMatchObject({ tasks: false });
});

test('neither a fork nor a revert leaves a task assigned to a member who is gone', async () => {
  const { owner, ada, world } = await workspaceWith('owner', 'ada', 'bob');
  await owner.tasks.add({ id: 'fix', title: 'Fix', assignee: 'ada' });
  await owner.checkpoint('before');
  ada.shared.text('log').append('Taking it.');
  await (await ada.tasks.take())?.finish();
  await world.workspace.call('member.remove', { name: 'ada' });
  await world.admin.forkWorkspace('job', 'fork', { at: 'before' });
  await owner.revert('ada', 'before', { tasks: true });
  for (const name of ['fork', 'job'])
    expect((await world.admin.workspace(name).call('task.take', {})).task?.id, name).toBe('fix');
});

test('no fork, revert or restore gives a task back to a member who can no longer take it', async () => {
  const { owner, bob, world } = await workspaceWith('owner', 'ada', 'bob');
  await owner.tasks.add({ id: 'fix', title: 'Fix', assignee: 'ada' });
  await owner.checkpoint('before');
  await bob.refresh();
  await bob.tasks.get('fix').update({ assignee: 'bob' });
  await world.workspace.call('member.setRole', { name: 'ada', role: 'viewer' });
  await world.admin.forkWorkspace('job', 'fork', { at: 'before' });
  expect((await world.admin.workspace('fork').tasks.get('fix')).assignee).toBeUndefined();
  await owner.revert('bob', 'before', { tasks: true });
  expect((await world.workspace.tasks.get('fix')).assignee).toBeUndefined();
  await owner.restore('before', { tasks: true });
  expect((await world.workspace.tasks.get('fix')).assignee).toBeUndefined();
});

test('a purge of shared erases a deleted task from the past', async () => {
  const { owner, world } = await workspaceWith('owner');
  const task = await owner.tasks.add({ id: 'leak', title: 'The key is hunter2', input: `hunter2${LARGE}` });
  await task.update({ title: 'Oops' });
  await task.cancel();
  await owner.tasks.delete('leak');
  expect((await owner.purge('shared')).purged).toEqual(['shared', 'ledger']);
  await world.stop();
  for (const file of readdirSync(world.data, { recursive: true, withFileTypes: true }).filter((one) => one.isFile()))
    expect(readFileSync(join(file.parentPath, file.name)).includes('hunter2'), file.name).toBe(false);
});
