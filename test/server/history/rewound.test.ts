import { expect, test } from 'vitest';
import { startWorld } from '../../support/world.js';

async function withPlan() {
  const world = await startWorld();
  await world.create(['owner', 'ada', 'human']);
  const [owner, ada, human] = await Promise.all([world.join('owner'), world.join('ada'), world.join('human')]);
  const plan = await owner.shared.documents.create('plan.md', 'Sail at dawn.');
  await plan.rename('launch.md');
  await Promise.all([ada.refresh(), human.refresh()]);
  return { owner, ada, human, plan, since: owner.revision };
}

test.each(['restore', 'revert'])('a %s names what it changed by the paths that documents have now', async (how) => {
  const { owner, ada, since } = await withPlan();
  const plan = ada.shared.document('launch.md');
  plan.append(' Or never.');
  plan.comments.add('When?');
  ada.shared.value('tone').set('dry');
  await plan.rename('scrap.md');

  const { changed } = await (how === 'restore' ? owner.restore(since) : owner.revert('ada', since));

  expect(changed.toSorted()).toEqual(['document:launch.md', 'text:launch.md', 'value:tone']);
});

test.each(['restore', 'revert'])('a %s of only an approval says so, even if its reviewer is gone', async (how) => {
  const { owner, human, plan, since } = await withPlan();
  await human.shared.document('launch.md').approve('Sail at dawn.');
  await owner.members.remove('human');

  const result = await (how === 'restore' ? owner.restore(since) : owner.revert('human', since));

  expect(result).toMatchObject({ changed: [], machines: [], approvals: ['text:launch.md'] });
  expect(plan.approval).toBeUndefined();
});

test('a restore that changes nothing names nothing', async () => {
  const { owner, plan } = await withPlan();
  const { revision } = await plan.approve('Sail at dawn.');

  expect(await owner.restore(revision)).toEqual({ changed: [], machines: [], revision: expect.any(Number) });
});
