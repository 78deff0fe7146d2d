import { cpSync, rmSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { errorsOf, failureOf, offlineTeam } from '../../support/offline-team.js';
import { onSqlite } from '../../support/postgres.js';
import { scratchFolder, settle, startWorld, WORKSPACE, workspaceWith } from '../../support/world.js';

describe('refusals', () => {
  test.each([
    ['frameBytes', { frameBytes: 5000 }],
    ['partitionBytes', { partitionBytes: 5000 }],
  ])('a write over %s comes back with those behind it, and the next is stored', async (limit, limits) => {
    const { world, a } = await offlineTeam(['a'], { limits });
    const errors = errorsOf(a);
    const resets: unknown[] = [];
    a.on('reset', ({ partitions }) => resets.push([...partitions].sort()));
    const notes = a.shared.text('notes');
    const heard: string[] = [];
    notes.subscribe((text) => heard.push(text));
    const { doc } = a.shared;
    const big = 'x'.repeat(9000);

    notes.append('Kept.');
    notes.append(big);
    a.private.counter('n').add(1);
    const [error, behind] = await Promise.all([failureOf(a.saved()), failureOf(notes.replace('Kept', 'Lost'))]);
    expect(error).toMatchObject({
      code: 'too_large',
      message: expect.stringContaining(limit),
      unsaved: [{ content: big }, { partition: 'private/a', content: 1 }],
    });
    expect([errors, behind, resets]).toEqual([[error], error, [['private/a', 'shared']]]);
    expect([heard.at(-1), a.private.counter('n').get()]).toEqual(['Kept.', 0]);

    notes.append(' Again.');
    await a.saved();
    expect(heard.at(-1)).toBe('Kept. Again.');
    expect((await world.workspace.read()).texts).toEqual({ notes: 'Kept. Again.' });

    doc.getText('text:notes').insert(0, 'into the old doc');
    expect(errors[1]).toMatchObject({ code: 'stale', unsaved: [{ content: 'into the old doc' }] });
  });

  test('a refusal that nobody listened for is logged, and rejects the next close', async () => {
    const { a } = await offlineTeam(['a'], { limits: { frameBytes: 5000 } });
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    a.shared.text('t').append('x'.repeat(9000));
    await a.waitFor(() => a.shared.text('t').get() === '');
    expect(logged).toHaveBeenCalledOnce();
    expect(await failureOf(a.close())).toMatchObject({ code: 'too_large', unsaved: [{ action: 'append' }] });
  });

  test('a refusal that a listener has heard still rejects the next saved(), unless a new write follows it', async () => {
    const { a } = await offlineTeam(['a'], { limits: { frameBytes: 5000 } });
    const errors = errorsOf(a);
    const notes = a.shared.text('notes');
    notes.append('x'.repeat(9000));
    await a.waitFor(() => errors.length === 1);
    expect(await failureOf(a.saved())).toBe(errors[0]);

    notes.append('x'.repeat(9000));
    await a.waitFor(() => errors.length === 2);
    notes.append('Shorter.');
    await a.saved();
  });

  test('a stream stops at a reset', async () => {
    const { a } = await offlineTeam(['a'], { limits: { frameBytes: 5000 } });
    async function* tokens() {
      yield 'one ';
      yield 'x'.repeat(9000);
      await failureOf(a.saved());
      yield 'three';
    }
    expect(await failureOf(a.shared.text('t').stream(tokens()))).toMatchObject({ code: 'stale' });
    expect(a.shared.text('t').get()).toBe('one ');
  });

  test('an editor made a viewer while offline gets its writes back, and writes again once promoted', async () => {
    const { world, a, links } = await offlineTeam(['a']);
    await links.a.offline();
    a.private.value('before').set(1);
    a.shared.value('v').set('offline');
    await world.workspace.members.setRole('a', 'viewer');
    links.a.relay.mend();
    expect(await failureOf(a.saved())).toMatchObject({ code: 'forbidden', unsaved: [{ content: 'offline' }] });
    expect([a.member.role, a.shared.value('v').get(), a.private.value('before').get()]).toEqual([
      'viewer',
      undefined,
      1,
    ]);

    await world.workspace.members.setRole('a', 'editor');
    await a.refresh();
    a.shared.value('v').set('again');
    await a.saved();
    expect((await world.workspace.read()).values).toEqual({ v: 'again' });
  });

  test("a lost team's handles throw, and work again when it returns", async () => {
    const { world, a, b } = await workspaceWith('a', 'b');
    await world.workspace.teams.add('desk', ['a', 'b']);
    await settle(a, b);
    const plan = a.team('desk').list('plan');
    const heard: unknown[] = [];
    plan.subscribe((items) => heard.push(items));
    plan.push('mine');
    await settle(a, b);

    await world.workspace.teams.remove('desk', ['a']);
    b.team('desk').list('plan').push('theirs');
    await settle(a, b);
    for (const use of [() => plan.get(), () => plan.push('x'), () => a.team('desk')])
      expect(await failureOf(use)).toMatchObject({ code: 'not_found' });

    await world.workspace.teams.add('desk', ['a']);
    await a.refresh();
    plan.push('back');
    await settle(a, b);
    expect(heard).toEqual([['mine'], ['mine', 'theirs'], ['mine', 'theirs', 'back']]);
    expect(b.team('desk').list('plan').get()).toEqual(heard.at(-1));
  });

  test.each([
    ['left', 'not_found'],
    ['made anew', 'stale'],
  ])('offline writes to a team that was %s come back', async (fate, code) => {
    const { world, a, links } = await offlineTeam(['a']);
    await world.workspace.teams.add('desk', ['a']);
    await a.refresh();
    await links.a.offline();
    a.shared.value('before').set(1);
    a.team('desk').value('v').set('offline');
    await world.workspace.teams.delete('desk');
    if (fate === 'made anew') await world.workspace.teams.add('desk', ['a']);
    links.a.relay.mend();

    expect(await failureOf(a.saved())).toMatchObject({ code, unsaved: [{ partition: 'team/desk' }] });
    await a.saved();
    expect((await world.workspace.read()).values).toEqual({ before: 1 });
  });

  test('a replica of a workspace that was deleted and created again is refused, and its work can be read out', async () => {
    const world = await startWorld();
    await world.create(['a']);
    let token = Promise.resolve(world.tokens.a ?? '');
    const { replica, relay, offline } = await world.joinThroughRelay('a', { token: () => token });
    errorsOf(replica);
    // An attempt that began before the relay is mended may get through, so none may carry the old token.
    let provide = (_token: string) => {};
    token = new Promise((resolve) => {
      provide = resolve;
    });
    await offline();
    replica.shared.text('t').append('Unsaved.');
    await world.admin.deleteWorkspace(WORKSPACE);
    await world.create(['a']);
    relay.mend();
    provide(world.tokens.a ?? '');

    await replica.waitFor(() => replica.status === 'closed');
    expect(await failureOf(replica.saved())).toMatchObject({ code: 'stale', unsaved: [{ content: 'Unsaved.' }] });
    expect(replica.shared.text('t').get()).toBe('Unsaved.');
    expect((await world.workspace.read()).texts).toEqual({});
  });

  test.each([0, 5])('a replica ahead of a restored backup is refused, %i commits later', async (commits) => {
    onSqlite();
    const { world, a, links } = await offlineTeam(['a']);
    const backup = scratchFolder();
    await world.stop();
    cpSync(world.data, backup, { recursive: true });
    await world.restart();
    a.shared.value('v').set('after the backup');
    await a.saved();
    await links.a.offline();

    await world.stop();
    rmSync(world.data, { recursive: true });
    cpSync(backup, world.data, { recursive: true });
    await world.restart();
    for (let n = 0; n < commits; n++) await world.workspace.members.add(`m${n}`);
    links.a.relay.mend();
    expect(await failureOf(a.refresh())).toMatchObject({ code: 'stale', message: expect.stringContaining('backup') });
    expect((await world.workspace.read()).values).toEqual({});
  });
});

test("an operation's input that is not JSON is refused, and not changed on the way", async () => {
  const { a } = await workspaceWith('a');
  for (const bad of [Number.NaN, new Date(), new Map([['k', 1]]), 1n]) {
    const call = a.call('value.set', { partition: 'shared', name: 'v', value: { bad } as never });
    expect(await failureOf(call)).toMatchObject({ code: 'invalid_input', details: { path: 'input.value.bad' } });
  }
  await a.refresh();
  expect(a.shared.value('v').get()).toBeUndefined();
});
