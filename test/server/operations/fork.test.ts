import { expect, test } from 'vitest';
import { startWorld, WORKSPACE } from '../../support/world.js';

test('a fork without private content has every team, even one that was purged after its point', async () => {
  const world = await startWorld();
  await world.create(['ann'], { teams: { ops: ['ann'] } });
  const { revision: at } = await world.workspace.call('value.set', { partition: 'team/ops', name: 'plan', value: 1 });
  await world.workspace.call('partition.purge', { partition: 'team/ops' });

  await world.admin.forkWorkspace(WORKSPACE, 'copy', { at, private: false });

  expect((await world.admin.workspace('copy').call('team.list', {})).teams).toEqual([
    { name: 'ops', members: ['ann'] },
  ]);
});
