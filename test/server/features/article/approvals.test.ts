import { describe, expect, test } from 'vitest';
import type { Replica } from '../../../../client/index.js';
import { serveFolder, WRITTEN } from '../../../compatibility/fixtures.js';
import { toolsOf } from '../../../support/tools.js';
import { settle, WORKSPACE, workspaceWith } from '../../../support/world.js';

const DOSE = 'Take 10 mg.';
const introOf = (replica: Pick<Replica, 'article'>) => replica.article.section('intro');

/** The section "intro", which `writer` wrote and `ann` approved. */
async function approved() {
  const team = await workspaceWith('owner', 'writer', 'ann', 'bob');
  const { owner, writer, ann, bob } = team;
  await writer.article.importMarkdown('## Intro\n');
  const empty = await writer.refresh();
  introOf(writer).draft.splice(0, introOf(writer).draft.get().length, DOSE);
  await introOf(writer).send('submit');
  await ann.refresh();
  expect(introOf(ann).approval).toBeUndefined();
  const { revision } = await introOf(ann).approve(DOSE);
  await settle(owner, writer, bob);
  const time = introOf(ann).transitions.at(-1)?.time;
  return { ...team, empty, revision, byAnn: (changed: boolean) => ({ by: 'ann', time, changed }) };
}

test('an edit shows as a change since the approval, until it is undone', async () => {
  const { writer, byAnn } = await approved();
  const intro = introOf(writer);
  expect([intro.approval, intro.allowed]).toEqual([byAnn(false), ['reopen']]);
  await expect(intro.approve(DOSE)).rejects.toMatchObject({ code: 'invalid_transition' });

  intro.draft.splice(7, 0, '0');
  expect([intro.status, intro.approval, intro.toJSON().approval]).toEqual(['complete', byAnn(true), byAnn(true)]);
  intro.draft.splice(7, 1);
  expect(intro.approval).toEqual(byAnn(false));
  await intro.send('reopen');
  expect([intro.approval, 'approval' in intro.toJSON()]).toEqual([undefined, false]);
});

test('a changed section can be approved again, but only as it was read', async () => {
  const { bob } = await approved();
  const intro = introOf(bob);
  intro.draft.append(' Daily.');
  expect(intro.allowed).toEqual(['approve', 'reopen']);
  await expect(intro.approve(DOSE)).rejects.toMatchObject({ code: 'conflict' });
  await intro.approve(intro.draft.get());
  expect([intro.approval, intro.approvedVersion]).toMatchObject([{ by: 'bob', changed: false }, 2]);
  expect(bob.article.status).toBe('complete');
});

test('where only people approve, an agent cannot approve a change either', async () => {
  const { owner, writer } = await approved();
  await owner.configure({ humanApproval: true });
  introOf(writer).draft.append(' Daily.');
  await expect(introOf(writer).approve(`${DOSE} Daily.`)).rejects.toMatchObject({ code: 'forbidden' });
  expect(introOf(writer).allowed).toEqual(['reopen']);
});

test('reverting the writer of an approved section shows as a change since the approval', async () => {
  const { owner, empty, byAnn } = await approved();
  await owner.revert('writer', empty);
  expect([introOf(owner).draft.get().trim(), introOf(owner).approval]).toEqual(['', byAnn(true)]);
});

describe.each(['revert', 'restore'])('a %s brings the earlier approval back', (how) => {
  const steps = {
    'approved a change': ['approve'],
    'reopened, submitted and approved': ['reopen', 'submit', 'approve'],
    'reopened and submitted': ['reopen', 'submit'],
  } as const;
  test.each(Object.entries(steps))('after a member %s', async (_name, events) => {
    const { owner, bob, revision, byAnn } = await approved();
    const intro = introOf(bob);
    await intro.draft.replace('10', '100');
    for (const event of events) await (event === 'approve' ? intro.approve(intro.draft.get()) : intro.send(event));
    for (const _ of 'twice') {
      await (how === 'revert' ? owner.revert('bob', revision) : owner.restore(revision));
      expect([introOf(owner).approval, introOf(owner).approvedVersion]).toEqual([byAnn(false), 1]);
    }
  });
});

test.each(['revert', 'restore'])(
  'an approval that release 0.1.0 stored shows a change, and comes back by a %s',
  async (how) => {
    const world = await serveFolder('0.1.0');
    const human = await world.join('human');
    const { revision } = human;
    const intro = introOf(human);
    intro.draft.append(' Boats wait.');
    expect(intro.approval).toEqual({ by: 'human', time: WRITTEN, changed: true });
    await intro.approve(intro.draft.get());
    expect(intro.approval?.time).toBeGreaterThan(WRITTEN);

    await (how === 'revert' ? world.workspace.revert('human', revision) : world.workspace.restore(revision));
    await human.refresh();
    expect(intro.approval).toEqual({ by: 'human', time: WRITTEN, changed: false });
  },
);

test('a reviewer whose first restore changed nothing is still named as the one who approved', async () => {
  const { owner, bob, revision } = await approved();
  await owner.restore(revision);
  await introOf(owner).draft.replace('10', '100');
  await introOf(owner).approve('Take 100 mg.');
  await bob.refresh();
  expect([introOf(bob).approval?.by, introOf(bob).draft.blame()[1]?.author]).toEqual(['owner', 'owner']);
});

test('a fork, a view of the past and a purge tell the truth about an approval', async () => {
  const { world, owner, revision, byAnn } = await approved();
  await owner.purge('shared');
  expect(introOf(owner).approval).toEqual(byAnn(false));
  const before = await owner.refresh();
  await introOf(owner).draft.replace('10', '[…]');
  expect([before > revision, introOf(await owner.at(before)).approval]).toEqual([true, byAnn(false)]);

  // The purge makes the approved version read just as the draft does.
  await owner.purge('shared');
  expect([introOf(owner).versions[0]?.text, introOf(owner).approval]).toEqual(['Take […] mg.', byAnn(true)]);
  const { tokens } = await world.admin.forkWorkspace(WORKSPACE, 'copy');
  const copy = await world.join('bob', { workspace: 'copy', token: tokens.bob });
  expect(introOf(copy).approval).toEqual(byAnn(true));
  await introOf(copy).approve('Take […] mg.');
  expect(introOf(copy).approval).toMatchObject({ by: 'bob', changed: false });
});

test('a listener to the outline hears when a draft leaves its approval or returns to it, and no other typing', async () => {
  const { writer, bob } = await approved();
  const heard: unknown[] = [];
  const stop = bob.article.subscribeToOutline((article) => heard.push(introOf({ article }).approval?.changed));
  const { draft } = introOf(writer);
  for (const edit of [() => draft.append('a'), () => draft.append('b'), () => draft.splice(DOSE.length, 2)]) {
    edit();
    await settle(writer, bob);
  }
  expect(heard).toEqual([true, false]);
  stop();
  introOf(bob).draft.append('c');
  expect(heard).toHaveLength(2);
});

test('operations, tools and prompts show a change since the approval', async () => {
  const { world, writer, bob, byAnn } = await approved();
  const prompt = await bob.context();
  expect(prompt.text).toContain('Section intro is complete. You may send: reopen.');
  await introOf(writer).draft.replace('10', '100');

  const approval = byAnn(true);
  expect((await bob.call('article.get', {})).sections).toMatchObject([{ status: 'complete', approval }]);
  expect(await bob.call('section.get', { section: 'intro' })).toMatchObject({ approval, approvedVersion: 1 });
  expect((await bob.context()).text).toContain('is complete, but its draft has changed since ann approved it.');
  const { use } = toolsOf(world, 'bob');
  expect((await use('read', { kind: 'outline' })).items[1]).toMatchObject({ approval });
  const read = await use('read', { kind: 'section', section: 'intro' });
  expect(read).toMatchObject({ status: 'complete', approval });
  await use('transition', { section: 'intro', event: 'approve', version: read.version });
  expect((await use('read', { kind: 'section', section: 'intro' })).approval).toMatchObject({
    by: 'bob',
    changed: false,
  });
});
