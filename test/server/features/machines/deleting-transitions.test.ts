import { expect, test } from 'vitest';
import type { Replica } from '../../../../client/index.js';
import { settle, startWorld, workspaceWith } from '../../../support/world.js';

const RING = {
  initial: 'a',
  transitions: [
    { event: 'go', from: 'a', to: 'b' },
    { event: 'go', from: 'b', to: 'c' },
    { event: 'go', from: 'c', to: 'a' },
  ],
} as const;

async function submitted(member: Replica, title = 'Intro') {
  const section = member.article.add(title);
  section.draft.append('Tides rise.');
  for (const event of ['research', 'draft', 'submit'] as const) await section.send(event);
  return section;
}

test.each(['stays', 'is removed'])('a ledger that the moves of a section fill is emptied, if it %s', async (fate) => {
  const world = await startWorld({ limits: { partitionBytes: 8000 } });
  await world.create(['ann']);
  const ann = await world.join('ann');
  // With an unfinished section beside it, the article itself makes no moves.
  ann.article.add('Later');
  const section = await submitted(ann);
  async function goRound() {
    for (;;) await section.approve('Tides rise.').then(() => section.send('reopen'));
  }
  await expect(goRound()).rejects.toThrow(/machine\.deleteTransitions/);
  const [status, moves] = [section.status, section.transitions];
  if (fate === 'is removed') section.remove();

  expect(await ann.deleteTransitions({ keep: 2 })).toBe(moves.length - 2);
  expect(JSON.stringify(ann.ledger.toJSON()).length).toBeLessThan(1500);
  if (fate === 'stays') expect([section.status, section.transitions]).toEqual([status, moves.slice(-2)]);
  await submitted(ann, 'Outro');
});

test('an approval and a failure stand, and a revert of the reviewer finds the approval before', async () => {
  const { owner, ann } = await workspaceWith('owner', 'ann');
  const [intro, outro] = [await submitted(owner), await submitted(owner, 'Outro')];
  await outro.fail('No sources');
  await intro.approve('Tides rise.');
  intro.draft.append(' Boats wait.');
  await settle(owner, ann);
  const since = owner.revision;
  await ann.article.section('intro').approve('Tides rise. Boats wait.');

  await owner.deleteTransitions({ keep: 1 });
  expect([intro.approval, outro.failure]).toMatchObject([{ by: 'ann', changed: false }, { message: 'No sources' }]);
  await owner.revert('ann', since);
  expect(intro.approval).toMatchObject({ by: 'owner', changed: true });
});

test.each([0, 1, 2, 3, 4])('a restore finds the state after %i moves, of five of which one is kept', async (made) => {
  const { owner } = await workspaceWith('owner');
  const machine = await owner.machine('ring', RING);
  const revisions = [];
  for (let move = 0; move < 5; move++) {
    revisions.push(owner.revision);
    await machine.send('go');
    await owner.deleteTransitions({ keep: 1, names: ['ring'] });
  }
  await owner.restore(revisions[made] ?? 0);
  expect(machine.state).toBe('abc'[made % 3]);
});

test('a listener hears each move once, and after being offline those that are left', async () => {
  const { world, owner } = await workspaceWith('owner');
  const { replica, offline, online } = await world.joinThroughRelay('owner');
  const machine = await owner.machine('ring', RING);
  const heard: unknown[] = [];
  (await replica.machine('ring', RING)).onEnter('b', ({ payload }) => heard.push(payload));
  async function rounds(...numbers: number[]) {
    for (const payload of numbers) for (const _ of 'abc') await machine.send('go', { payload });
    await owner.deleteTransitions({ keep: 5 });
  }
  await rounds(1, 2);
  await rounds(3);
  await replica.refresh();
  await offline();
  await rounds(4, 5, 6);
  await online();
  await replica.refresh();
  expect(heard).toEqual([1, 2, 3, 6]);
});

test('an editor passes over the machines that limit who may send events', async () => {
  const { owner, ann } = await workspaceWith('owner', 'ann');
  const machine = await owner.machine('gate', {
    initial: 'a',
    transitions: [{ event: 'go', from: 'a', to: 'a', by: 'owner' }],
  });
  for (const _ of 'abc') await machine.send('go');
  await owner.configure({ humanApproval: true });
  await submitted(owner);

  expect(await ann.deleteTransitions({ keep: 1 })).toBe(0);
  await expect(ann.deleteTransitions({ keep: 1, names: ['gate'] })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(owner.deleteTransitions({ keep: 0 })).rejects.toMatchObject({ code: 'invalid_input' });
  expect(await owner.deleteTransitions({ keep: 1 })).toBe(4);
});
