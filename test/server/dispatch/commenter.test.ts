import { describe, expect, test } from 'vitest';
import type { CoslateError } from '../../../client/index.js';
import { storageOf } from '../../support/storage.js';
import { settle, startWorld, WORKSPACE, type WorldOptions } from '../../support/world.js';

const PLAN = 'Ship on Friday.';

async function team(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['owner', 'commenter', 'commenter2', 'viewer']);
  const [owner, commenter] = [await world.join('owner'), await world.join('commenter')];
  owner.shared.document('plan.md').append(PLAN);
  owner.article.add('Intro').draft.append(PLAN);
  await settle(owner, commenter);
  return { world, owner, commenter, plan: owner.shared.document('plan.md') };
}

const code = (code: string) => expect.objectContaining({ code });

describe('a commenter', () => {
  test.each(['document', 'section'])('comments on a %s with the calls that an editor makes', async (kind) => {
    const { owner, commenter } = await team();
    const [mine, theirs] = [commenter, owner].map((me) =>
      kind === 'section' ? me.article.section('intro').feedback : me.shared.document('plan.md').comments,
    );
    if (!mine || !theirs) throw new Error('Two members have two views.');
    const counts = new Set<number | undefined>();
    const thread = mine.add('Which Friday?', 'Friday');
    mine.reply(thread, 'The next?');
    mine.resolve(thread);
    commenter.article.subscribe(() => counts.add(mine.get()[0]?.comments.length));
    const comments = ['Which Friday?', 'The next?'].map((text) => ({ author: 'commenter', text }));
    const expected = [{ id: thread, passage: { text: 'Friday' }, comments, resolvedBy: 'commenter' }];

    expect([mine.get(), commenter.hasUnsaved]).toMatchObject([expected, true]);
    await settle(commenter, owner);
    expect([mine.get(), theirs.get(), commenter.hasUnsaved]).toMatchObject([expected, expected, false]);
    expect([...counts]).toEqual([2]);
  });

  test('deletes only its own comments, and an editor deletes any', async () => {
    const { owner, commenter, plan } = await team();
    const mine = commenter.shared.document('plan.md').comments;
    const [slip, asked, owners] = [mine.add('Oops.'), mine.add('Which?', 'Friday'), plan.comments.add('Ready?')];
    mine.resolve(slip);
    expect(await mine.delete(slip)).toBe(1);
    await settle(commenter, owner);
    plan.comments.reply(asked, 'The next.');
    mine.reply(owners, 'No.');
    await settle(commenter, owner);
    for (const which of [asked, owners, { author: 'commenter' }, { author: 'owner' }])
      await expect(mine.delete(which)).rejects.toEqual(code('forbidden'));
    await expect(mine.delete(slip)).rejects.toEqual(code('not_found'));
    await expect(plan.comments.delete({})).rejects.toEqual(code('invalid_input'));

    expect(await plan.comments.delete({ author: 'commenter' })).toBe(3);
    await commenter.refresh();
    expect(mine.get()).toMatchObject([{ id: owners, comments: [{ text: 'Ready?' }] }]);
    expect(owner.shared.map('@documents/resolved/plan.md').keys()).toEqual([]);
    const { feedback } = commenter.article.section('intro');
    expect([await feedback.delete(feedback.add('Oops.')), feedback.get()]).toEqual([1, []]);
  });

  test('changes no content, by a handle or by any operation', async () => {
    const { owner, commenter, plan } = await team();
    const theirs = commenter.shared.document('plan.md');
    const id = theirs.suggestions.add('Friday', 'Monday');
    const owners = plan.suggestions.add('Ship', 'Sail');
    await settle(commenter, owner);
    const path = 'plan.md';

    expect(() => theirs.append('!')).toThrow(code('forbidden'));
    expect(() => commenter.article.section('intro').remove()).toThrow(code('forbidden'));
    expect(() => theirs.suggestions.dismiss(owners)).toThrow(code('forbidden'));
    const calls = [
      theirs.rewrite(() => 'Mine.'),
      theirs.suggestions.accept(id),
      theirs.approve(PLAN),
      theirs.rename('mine.md'),
      theirs.delete(),
      commenter.call('suggestion.dismiss', { path, ids: [owners] }),
      commenter.call('suggestion.add', { path, quote: 'Ship', proposed: 'Sink', replaces: owners }),
      commenter.call('value.set', { name: 'a', value: 1 }),
      commenter.call('section.send', { section: 'intro', event: 'research' }),
      commenter.call('section.restore', { section: 'intro' }),
      commenter.call('comment.add', { partition: 'ledger', name: 'x', text: 'Hi.' }),
      commenter.claim('plan'),
    ];
    for (const outcome of await Promise.allSettled(calls)) expect(outcome).toMatchObject({ reason: code('forbidden') });
    expect(commenter.article.section('intro').allowed).toEqual([]);

    theirs.suggestions.dismiss(id);
    await settle(commenter, owner);
    expect([plan.get(), plan.suggestions.get()]).toMatchObject([PLAN, [{ id: owners }]]);
  });

  test('is refused when it writes to the Y.Doc itself', async () => {
    const { commenter, owner, plan } = await team();
    commenter.on('error', () => {});
    commenter.shared.doc.getText('text:plan.md').insert(0, 'Never ');
    await expect(commenter.saved()).rejects.toEqual(code('forbidden'));
    await owner.refresh();
    expect(plan.get()).toBe(PLAN);
  });

  test('has rights that a viewer lacks, and that follow a change of role', async () => {
    const { world, owner, commenter } = await team();
    const viewer = await world.join('viewer');
    const input = { section: 'intro', text: 'Why?' };
    await commenter.call('feedback.add', input);
    for (const name of ['feedback.add', 'comment.add'] as const)
      await expect(viewer.call(name, input)).rejects.toEqual(code('forbidden'));
    await expect(viewer.article.section('intro').suggest(() => 'No.')).rejects.toEqual(code('forbidden'));

    await owner.members.setRole('viewer', 'commenter');
    await viewer.waitFor(() => viewer.member.role === 'commenter');
    viewer.article.section('intro').feedback.add('Now I may.');
    await viewer.saved();
    await world.restart();
    expect(await world.workspace.members.list()).toContainEqual({ name: 'viewer', role: 'commenter', kind: 'agent' });
  });

  test('stays one in a fork and in a snapshot', async () => {
    const { world } = await team();
    await world.admin.forkWorkspace(WORKSPACE, 'forked');
    await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'loaded' });
    for (const name of ['forked', 'loaded'])
      expect(await world.admin.workspace(name).members.list()).toContainEqual({
        name: 'commenter',
        role: 'commenter',
        kind: 'agent',
      });
  });

  test('types a suggestion offline, which is sent after a reload and finds its place', async () => {
    const { world, owner, plan } = await team();
    const storage = storageOf(new Map());
    const { replica, offline } = await world.joinThroughRelay('commenter', { storage });
    replica.on('error', () => {});
    await offline();
    const { suggestions, comments } = replica.shared.document('plan.md');
    let id: string | undefined;
    for (const typed of [' a', ' at', ' at noon']) id = suggestions.add({ from: 14, to: 14 }, typed, { replaces: id });
    comments.add('Which?', 'Friday');
    expect(suggestions.get()).toMatchObject([{ id, index: 14, proposed: ' at noon', author: 'commenter' }]);
    await replica.close({ timeoutMs: 1 }).catch(() => {});
    plan.splice(0, 0, 'Not this Friday. ');
    await owner.saved();

    await settle(await world.join('commenter', { storage }), owner);
    expect(plan.comments.get()).toMatchObject([{ passage: { from: 25, text: 'Friday' } }]);
    await plan.suggestions.accept(id ?? '');
    expect([plan.get(), plan.suggestions.get()]).toEqual(['Not this Friday. Ship on Friday at noon.', []]);
  });

  test('hears of a comment that the server refuses, with its text', async () => {
    const { world, plan } = await team();
    const { replica, offline, online } = await world.joinThroughRelay('commenter');
    const errors: CoslateError[] = [];
    replica.on('error', (error) => errors.push(error));
    await offline();
    replica.shared.document('plan.md').comments.add('Too late?');
    await plan.delete();
    const saved = expect(replica.saved()).rejects.toEqual(code('not_found'));
    await online();
    await saved;
    expect(errors).toMatchObject([{ unsaved: [{ content: [{ text: 'Too late?' }] }] }]);
  });

  test('cannot fill a partition, nor take the room of another, and gets room back by withdrawing', async () => {
    const { world, owner, commenter, plan } = await team({ limits: { annotationBytes: 20_000 } });
    const suggest = (letter: string) =>
      commenter.call('suggestion.add', { path: 'plan.md', quote: 'Friday', proposed: `${letter} `.repeat(4000) });
    const [{ id }] = [await suggest('a'), await suggest('b')];
    await expect(suggest('c')).rejects.toThrow(/annotationBytes/);
    const long = { section: 'intro', text: 'x'.repeat(8000) };
    await expect(commenter.call('feedback.add', long)).rejects.toEqual(code('too_large'));

    await (await world.join('commenter2')).call('feedback.add', long);
    await commenter.call('suggestion.dismiss', { path: 'plan.md', ids: [id] });
    await suggest('c');
    await owner.refresh();
    expect(plan.suggestions.get()).toHaveLength(2);
  });

  test("leaves a partition's last quarter to the editors", async () => {
    const { owner, commenter, plan } = await team({ limits: { partitionBytes: 100_000 } });
    plan.append('x'.repeat(80_000));
    await owner.saved();
    await expect(commenter.call('comment.add', { path: 'plan.md', text: 'Hi.' })).rejects.toThrow(/kept for editors/);
    await owner.call('comment.add', { path: 'plan.md', text: 'Hi.' });
  });
});
