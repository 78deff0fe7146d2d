import { describe, expect, test } from 'vitest';
import type { Replica, TakenTask, TakeOptions } from '../../../../client/index.js';
import { settle, workspaceWith } from '../../../support/world.js';

const ids = (tasks: readonly { id: string }[]) => tasks.map(({ id }) => id);
const named = (...names: string[]) => names.map((id) => ({ id, title: id }));

async function take(member: Replica, options?: TakeOptions): Promise<TakenTask> {
  const taken = await member.tasks.take(options);
  if (!taken) throw new Error('No task was ready.');
  return taken;
}

describe('adding', () => {
  test('a task shows on every replica with what it was given', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    const given = { title: 'Fix it', description: 'Soon.', priority: 2, labels: ['db'], assignee: 'bob' };
    const task = await ada.tasks.add({ ...given, input: { host: 'a' }, review: 'peer' });
    await bob.refresh();
    const seen = bob.tasks.get(task.id);
    expect(seen.toJSON()).toMatchObject({ ...given, input: { host: 'a' }, status: 'ready', createdBy: 'ada' });
    expect([seen.status, seen.holder, seen.attempts, seen.review]).toEqual(['ready', undefined, 0, 'peer']);
  });

  test('an id that exists gives that task, unchanged', async () => {
    const { ada } = await workspaceWith('ada');
    await ada.tasks.add({ id: 'a', title: 'First' });
    const again = await ada.tasks.add([{ id: 'a', title: 'Second' }, ...named('b', 'b', '__proto__')]);
    expect(again.map(({ title }) => title)).toEqual(['First', 'b', 'b', '__proto__']);
    expect(ids(ada.tasks.list())).toEqual(['a', 'b', '__proto__']);
  });

  test('a circle is named, and nothing of the call is added', async () => {
    const { ada } = await workspaceWith('ada');
    const ring = ['a', 'b', 'c'].map((id, nth, all) => ({ id, title: id, after: [all[(nth + 1) % 3] ?? ''] }));
    await expect(ada.tasks.add([...named('free'), ...ring])).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining('"a" after "b" after "c" after "a"'),
    });
    await expect(ada.tasks.add({ id: 'me', title: 'Me', after: ['me'] })).rejects.toThrow('"me" after "me"');
    expect(ada.tasks.list()).toEqual([]);
    await ada.tasks.add([{ id: 'late', title: 'Late', after: ['early'] }, ...named('early')]);
    await expect(ada.tasks.get('early').update({ after: ['late'] })).rejects.toThrow('"early" after "late" after');
  });

  test('an unknown task or assignee is refused with what there is', async () => {
    const { ada, world } = await workspaceWith('ada');
    await ada.tasks.add(named('reproduce'));
    await expect(ada.tasks.add({ title: 'Fix', after: ['reprodce'] })).rejects.toThrow('Did you mean "reproduce"?');
    await expect(ada.tasks.add([...named('x'), { title: 'Fix', assignee: 'zed' }])).rejects.toThrow('one of: ada');
    await world.admin.workspace('job').members.add('guest', { role: 'viewer' });
    await expect(ada.tasks.add({ title: 'Fix', assignee: 'guest' })).rejects.toThrow('guest is a viewer');
    await expect(ada.tasks.take({ id: 'nope' })).rejects.toMatchObject({ code: 'not_found' });
    expect(() => ada.tasks.get('nope')).toThrow('There is no task "nope"');
    expect(() => ada.tasks.list({ status: 'open' as never })).toThrow('Use blocked, ready');
    expect(ids(await world.admin.workspace('job').tasks.list())).toEqual(['reproduce']);
  });

  test('a link to a document follows a rename, even if the document came later', async () => {
    const { ada } = await workspaceWith('ada');
    ada.shared.document('plan.md').append('Ship.');
    const task = await ada.tasks.add({ title: 'Write', documents: ['plan.md', 'notes/new.md'] });
    ada.shared.document('notes/new.md').append('New.');
    await ada.shared.document('plan.md').rename('launch.md');
    await ada.shared.documents.rename('notes', 'old');
    expect(task.documents).toEqual(['launch.md', 'old/new.md']);
    await expect(ada.tasks.add({ title: 'Bad', documents: ['../x'] })).rejects.toMatchObject({ code: 'invalid_input' });
  });
});

describe('taking', () => {
  test('goes by priority, then age, among the tasks that are for the taker', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    await ada.tasks.add([
      { id: 'old', title: 'Old' },
      { id: 'low', title: 'Low', priority: -1, labels: ['db', 'web'] },
      { id: 'blocked', title: 'Blocked', priority: 9, after: ['low'] },
      { id: 'bobs', title: 'For Bob', priority: 5, assignee: 'bob' },
      { id: 'urgent', title: 'Urgent', priority: 1 },
      { id: 'new', title: 'New', assignee: 'ada' },
    ]);
    expect(await ada.tasks.take({ labels: ['ops'] })).toBeNull();
    expect((await take(ada, { labels: ['ops', 'web'] })).id).toBe('low');
    expect(ids([await take(ada), await take(ada), await take(ada)])).toEqual(['urgent', 'old', 'new']);
    expect(await ada.tasks.take()).toBeNull();
    await expect(ada.tasks.take({ id: 'bobs' })).rejects.toThrow('assigned to bob');
    await expect(bob.tasks.take({ id: 'blocked' })).rejects.toThrow('It waits for "low"');
    expect(await bob.tasks.take({ id: 'old' })).toBeNull();
    expect((await take(bob)).holder?.member).toBe('bob');
  });

  test('takers that race never get the same task', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    await ada.tasks.add(named(...'abcdefghij'));
    const taken = await Promise.all(Array.from({ length: 30 }, (_, nth) => (nth % 2 ? ada : bob).tasks.take()));
    expect(ids(taken.filter((task) => task !== null)).sort()).toEqual([...'abcdefghij']);
  });

  test('a waiting taker gets a task once what it comes after is done, with the results', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    await ada.tasks.add([...named('a'), { id: 'b', title: 'B', after: ['a'] }, { id: 'c', title: 'C', after: ['a'] }]);
    const first = await take(ada);
    const onReplica = take(bob, { id: 'b', waitMs: Infinity });
    const onServer = bob.call('task.take', { id: 'c', waitMs: 60_000 });
    await bob.refresh();
    await first.finish({ cause: 'disk' });
    expect((await onReplica).results).toEqual({ a: { cause: 'disk' } });
    expect((await onServer).results).toEqual({ a: { cause: 'disk' } });
    expect([first.status, first.result, first.signal.aborted]).toEqual(['done', { cause: 'disk' }, true]);
  });

  test('a wait ends with null, by its signal, or when the replica closes', async () => {
    const { ada } = await workspaceWith('ada');
    expect(await ada.tasks.take({ waitMs: 20 })).toBeNull();
    expect((await ada.call('task.take', { waitMs: 20 })).task).toBeNull();
    const stopped = ada.tasks.take({ waitMs: Infinity, signal: AbortSignal.timeout(20) });
    await expect(stopped).rejects.toMatchObject({ code: 'aborted' });
    const closed = expect(ada.tasks.take({ waitMs: Infinity })).rejects.toMatchObject({ code: 'closed' });
    await ada.refresh();
    await ada.close();
    await closed;
  });

  test('a task that keeps killing its worker ends as failed, and a late finish is refused', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    await ada.tasks.add([
      { id: 'a', title: 'A', maxAttempts: 2 },
      { id: 'b', title: 'B', after: ['a'] },
    ]);
    const [last] = await ada.tasks.add([{ id: 'c', title: 'C', after: ['b'] }]);
    // Nothing renews the claim of a bare call.
    const { fence } = await bob.call('task.take', { ttlMs: 100 });
    const second = await bob.call('task.take', { ttlMs: 100, waitMs: 60_000 });
    expect(second.task).toMatchObject({ id: 'a', attempts: 2, reason: 'The claim of bob ran out on attempt 1.' });
    await expect(bob.call('task.finish', { id: 'a', fence: fence ?? 0 })).rejects.toMatchObject({ code: 'claim_lost' });
    await ada.waitFor(() => ada.tasks.get('a').status === 'failed');
    await expect(bob.call('task.finish', { id: 'a' })).rejects.toMatchObject({ code: 'claim_lost' });
    expect(last?.reason).toMatch(/waits for "b".*"a" has failed \("The claim of bob ran out on attempt 2/);
    expect(ada.tasks.get('b').blockedBy).toEqual([{ id: 'a', status: 'failed' }]);
    await ada.tasks.get('a').retry();
    expect([ada.tasks.get('a').attempts, last?.reason]).toEqual([0, 'It waits for "b".']);
  });

  test('giving back, handing over and closing cost no attempt, and failing does', async () => {
    const { ada, bob, world } = await workspaceWith('ada', 'bob');
    const task = await ada.tasks.add({ title: 'A', maxAttempts: 2 });
    await (await take(ada)).release();
    const other = await world.join('ada');
    await take(other);
    await other.close();
    const mine = await take(ada);
    await expect(mine.handOver('zed')).rejects.toMatchObject({ code: 'not_found' });
    await expect(bob.call('task.finish', { id: task.id })).rejects.toThrow('ada holds it');
    await mine.handOver('bob', 'Try the cache.');
    await expect(mine.finish(1)).rejects.toMatchObject({ code: 'claim_lost' });
    expect(await ada.tasks.take()).toBeNull();
    const theirs = await take(bob);
    expect([theirs.attempts, theirs.note]).toMatchObject([1, { author: 'ada', text: 'Try the cache.' }]);
    await theirs.fail('Flaky.', { retry: true });
    await (await take(bob)).fail(new Error('Broken.'), { retry: true });
    await ada.refresh();
    expect([task.status, task.reason]).toEqual(['failed', 'Broken.']);
  });

  test('cancelling stops the holder, and what comes after says why it is blocked', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    await ada.tasks.add([...named('a'), { id: 'b', title: 'B', after: ['a'] }]);
    const mine = await take(bob);
    await ada.tasks.get('a').cancel('Not needed.');
    await bob.refresh();
    expect(mine.signal.aborted).toBe(true);
    await expect(bob.call('value.set', { name: 'x', value: 1 }, { claim: mine.claim })).rejects.toThrow('is lost');
    await expect(mine.finish()).rejects.toThrow('the task is now cancelled');
    expect(ada.tasks.get('b').reason).toContain('"a" was cancelled ("Not needed.")');
    await ada.tasks.get('b').update({ after: [] });
    expect(ada.tasks.get('b').status).toBe('ready');
  });

  test("a removed member's tasks go to whoever is left", async () => {
    const { ada, bob, world } = await workspaceWith('ada', 'bob');
    bob.on('error', () => {});
    await ada.tasks.add(named('a', 'b').map((task) => ({ ...task, assignee: 'bob' })));
    await take(bob);
    await world.admin.workspace('job').members.remove('bob');
    expect([await take(ada), await take(ada)].map(({ id, attempts }) => [id, attempts])).toEqual([
      ['a', 1],
      ['b', 1],
    ]);
  });

  test.each(['viewer', 'commenter'] as const)('the tasks of a member who becomes a %s go to others', async (role) => {
    const { ada, bob, world } = await workspaceWith('ada', 'bob');
    bob.on('error', () => {});
    await ada.tasks.add(named('a', 'b', 'c').map((task) => ({ ...task, assignee: 'bob' })));
    await take(bob);
    await ada.tasks.get('c').cancel();
    await ada.tasks.archive();
    await world.workspace.call('member.setRole', { name: 'bob', role: 'owner' });
    expect(await ada.tasks.take()).toBeNull();
    await world.workspace.call('member.setRole', { name: 'bob', role });
    await world.workspace.call('task.retry', { id: 'c' });
    for (const id of ['a', 'b', 'c']) expect(await ada.tasks.take()).toMatchObject({ id, attempts: 1 });
  });

  test('a task that one member holds loses an assignee that is removed meanwhile', async () => {
    const { ada, bob, world } = await workspaceWith('ada', 'bob');
    bob.on('error', () => {});
    await ada.tasks.add(named('a'));
    const mine = await take(ada);
    await mine.update({ assignee: 'bob' });
    await world.admin.workspace('job').members.remove('bob');
    await mine.release();
    expect(ada.tasks.get('a').assignee).toBeUndefined();
    expect((await take(ada)).id).toBe('a');
  });

  test('a held task outlasts a restart of the server', async () => {
    const { ada, world } = await workspaceWith('ada');
    await ada.tasks.add(named('a'));
    const mine = await take(ada);
    await world.restart();
    await mine.finish('kept');
    expect(ada.tasks.get('a').result).toBe('kept');
  });
});

describe('review', () => {
  test('by a peer sends the task back with the text, and blocks what follows until it is approved', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    await ada.tasks.add([
      { id: 'a', title: 'A', review: 'peer', documents: ['plan.md'] },
      { id: 'b', title: 'B', after: ['a'] },
    ]);
    const mine = await take(ada);
    ada.shared.document('plan.md').append('Draft.');
    await mine.finish('one');
    await expect(mine.approve()).rejects.toThrow('another member than ada');
    await bob.refresh();
    const task = bob.tasks.get('a');
    expect(
      await bob.diff(task.takenAt ?? 0, task.finishedAt, { partition: 'shared', name: task.documents[0] }),
    ).toMatchObject([{ name: 'plan.md' }]);
    const read = task.finishedAt;
    await task.requestChanges('Say when.');
    const again = await take(ada);
    expect([again.note?.text, again.result, bob.tasks.get('b').status]).toEqual(['Say when.', 'one', 'blocked']);
    await again.finish('two');
    await expect(bob.call('task.approve', { id: 'a', finishedAt: read })).rejects.toThrow('a newer result');
    const tooLate = bob.call('task.requestChanges', { id: 'a', text: 'Say when.', finishedAt: read });
    await expect(tooLate).rejects.toThrow('a newer result');
    await task.approve();
    expect((await take(bob)).results).toEqual({ a: 'two' });
    await expect(task.approve()).rejects.toMatchObject({ code: 'invalid_transition', details: { state: 'done' } });
    await expect(task.update({ title: 'Other' })).rejects.toThrow('That is final');
  });

  test('by a person cannot be given or taken away by an agent', async () => {
    const { ada, bob, world } = await workspaceWith('ada', 'bob');
    const task = await ada.tasks.add({ title: 'A', review: 'human' });
    await expect(task.approve()).rejects.toThrow('it is ready. From there you can: take, cancel.');
    await expect(task.update({ review: null })).rejects.toMatchObject({ code: 'forbidden' });
    await (await take(bob)).finish();
    await ada.refresh();
    await expect(task.approve()).rejects.toThrow('Only a person');
    await world.admin.workspace('job').tasks.approve(task.id);
    await ada.refresh();
    expect(task.moves.map(({ event, by }) => `${event} ${by}`)).toEqual(['take bob', 'finish bob', 'approve @admin']);
  });
});

test('a commenter comments and a viewer only reads', async () => {
  const { ada, world } = await workspaceWith('ada');
  const { id } = await ada.tasks.add({ title: 'A' });
  const as = async (role: 'commenter' | 'viewer') =>
    world.join(
      role,
      await world.admin
        .workspace('job')
        .members.add(role, { role })
        .then(({ token }) => ({ token })),
    );
  const [commenter, viewer] = [await as('commenter'), await as('viewer')];
  await commenter.tasks.get(id).comments.add('Why?');
  await expect(commenter.tasks.take()).rejects.toMatchObject({ code: 'forbidden' });
  await expect(viewer.tasks.get(id).comments.add('Hm.')).rejects.toMatchObject({ code: 'forbidden' });
  expect(viewer.tasks.get(id).comments.get()).toMatchObject([{ author: 'commenter', text: 'Why?' }]);
});

test('subscribers hear once of each commit, and of a task whose dependency moved', async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  await ada.tasks.add([...named('a'), { id: 'b', title: 'B', after: ['a'] }]);
  await settle(ada, bob);
  const heard: string[] = [];
  bob.tasks.subscribe((ready) => heard.push(`ready: ${ids(ready)}`), { status: 'ready' });
  bob.tasks.get('b').subscribe(({ status }) => heard.push(`b: ${status}`));
  await (await take(ada)).handOver('ada');
  await (await take(ada)).finish();
  await bob.refresh();
  expect(heard.filter((line) => line.startsWith('ready'))).toEqual(['ready: ', 'ready: a', 'ready: ', 'ready: b']);
  expect(heard.filter((line) => line.startsWith('b'))).toEqual(['b: blocked', 'b: blocked', 'b: blocked', 'b: ready']);
});

test('the latest order follows moves, and a worker’s results can be listed', async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  await ada.tasks.add([...named('a', 'b', 'c'), { id: 'd', title: 'd', after: ['c'], priority: 9 }]);
  const done = (worker?: string) => ids(ada.tasks.list({ status: 'done', order: 'latest', worker }));
  await (await take(ada, { id: 'b' })).finish();
  expect(done()).toEqual(['b']);
  await (await take(bob, { id: 'a' })).finish();
  await (await take(ada, { id: 'c' })).finish();
  await ada.tasks.get('b').comments.add('A comment is no move.');
  expect([done(), done('ada')]).toEqual([
    ['c', 'a', 'b'],
    ['c', 'b'],
  ]);
  expect(ids(ada.tasks.list({ order: 'latest' }))).toEqual(['c', 'a', 'b', 'd']);
  await ada.tasks.archive(['a']);
  await (await take(ada)).finish();
  expect(ids(ada.tasks.list({ order: 'latest' }))).toEqual(['d', 'c', 'b']);
  expect(() => ada.tasks.list({ order: 'newest' as 'latest' })).toThrow('"order"');
});

test('a limit gives the first tasks that pass the filter', async () => {
  const { ada } = await workspaceWith('ada');
  await ada.tasks.add(named('a1', 'b1', 'a2', 'a3'));
  expect(ids(ada.tasks.list({ text: 'a', limit: 2 }))).toEqual(['a1', 'a2']);
  expect(ada.tasks.list({ limit: 0 })).toEqual([]);
  expect(() => ada.tasks.list({ limit: -1 })).toThrow('"limit"');
});
