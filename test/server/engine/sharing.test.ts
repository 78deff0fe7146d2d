import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../../server/storage/sqlite/database.js';
import { scratchFolder, settle, startWorld, workspaceWith } from '../../support/world.js';

test('work that shares a flush to disk does not share a failure', async () => {
  const db = new Database(scratchFolder());
  onTestFinished(() => db.close());
  const note = (name: string) => db.run('INSERT INTO chores VALUES (?)', name);

  const outcomes = await Promise.allSettled([
    db.grouped(() => note('first')),
    db.grouped(() => {
      note('half');
      throw new Error('no room');
    }),
    db.grouped(() => note('last')),
  ]);

  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(db.all('SELECT name FROM chores ORDER BY name')).toEqual([{ name: 'first' }, { name: 'last' }]);
});

test('many workspaces that write at once each keep their own writes', async () => {
  const world = await startWorld();
  const names = Array.from({ length: 8 }, (_, index) => `job${index}`);
  const replicas = await Promise.all(
    names.map(async (workspace) => {
      const { tokens } = await world.admin.createWorkspace(workspace, { members: ['agent'] });
      return world.join('agent', { workspace, token: tokens.agent });
    }),
  );
  for (const me of replicas) me.shared.value('name').set(me.workspace);
  await settle(...replicas);
  await world.restart();

  const states = await Promise.all(names.map((name) => world.admin.workspace(name).read()));
  expect(states.map(({ values }) => values.name)).toEqual(names);
});

test('a flood is taken in several commits, in order, before the operation behind it', async () => {
  const { writer, reader } = await workspaceWith('writer', 'reader');
  const before = await writer.refresh();
  const tokens = Array.from({ length: 3000 }, (_, index) => `${index} `);

  for (const token of tokens) writer.shared.text('draft').append(token);
  const { revision } = await writer.shared.text('draft').replace(' 2999 ', ' end');
  await settle(writer, reader);

  expect(revision - before).toBeGreaterThan(3);
  expect(reader.shared.text('draft').get()).toBe(tokens.join('').replace(' 2999 ', ' end'));
});
