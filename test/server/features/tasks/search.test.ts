import { expect, test } from 'vitest';
import { workspaceWith } from '../../../support/world.js';

test('search finds a task by any of its words, for as long as it is on the board, and recall does not', async () => {
  const { ada, bob, viewer, world } = await workspaceWith('ada', 'bob', 'viewer');
  const found = async (query: string) => (await viewer.search(query)).map(({ kind, id }) => `${kind} ${id}`);
  const [disk] = await ada.tasks.add([
    {
      id: 'disk',
      title: 'Check the volume',
      description: 'On the primary.',
      input: { host: 'kestrel' },
      labels: ['db'],
    },
    { id: 'other', title: 'Something else' },
  ]);
  for (const query of ['volume', 'primary', 'kestrel', 'db']) expect(await found(query), query).toEqual(['task disk']);

  await disk?.update({ description: 'On the standby.' });
  await (await bob.tasks.take())?.finish('Inodes ran out.');
  await disk?.comments.add('Rotate the journals.');
  expect(await found('primary')).toEqual([]);
  for (const query of ['standby', 'inodes', 'journals']) expect(await found(query), query).toEqual(['task disk']);
  const [hit] = await viewer.search('inodes', { kinds: ['task'] });
  expect([hit?.partition, hit?.text.split('\n')[0], hit?.start]).toEqual([
    'ledger',
    'disk: Check the volume',
    undefined,
  ]);
  expect(await viewer.recall('inodes')).toHaveLength(0);
  expect(await viewer.search('inodes', { partitions: ['shared'] })).toHaveLength(0);

  await ada.tasks.archive();
  await world.restart();
  expect([await found('inodes'), await found('something')]).toEqual([[], ['task other']]);
});
