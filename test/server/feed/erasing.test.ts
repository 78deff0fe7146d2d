import { expect, test } from 'vitest';
import { eventually, subscribe, told } from '../../support/receiver.js';
import { everyByteIn } from '../../support/rows.js';
import { workspaceWith } from '../../support/world.js';

test("a purge takes names out of the feed and of what waits to be sent, and a deletion takes a workspace's events", async () => {
  const { world, ann } = await workspaceWith('ann');
  const receiver = await subscribe(world.admin);
  receiver.answer = (response) => response.writeHead(503).end();
  const published = await ann.shared.documents.create('layoffs-one.md', 'x');
  await eventually(() => expect(receiver.requests[0].body).toContain('layoffs'));
  await published.delete();
  await (await ann.shared.documents.create('layoffs-two.md', 'x')).delete();
  await ann.call('counter.add', { name: 'kept' });
  await world.workspace.call('partition.purge', { partition: 'shared' });

  const { events } = await world.admin.feed.read();
  expect(new Set(events.map(told))).toEqual(new Set(['ann', '@admin'].map((by) => `content.changed shared ${by}`)));
  if (!world.database) expect(everyByteIn(world.data).includes('layoffs')).toBe(false);
  await eventually(() => expect(receiver.requests.some(({ event }) => event.data.author === '@admin')).toBe(true));
  receiver.answer = (response) => response.end();
  await eventually(() => expect(receiver.accepted).toHaveLength(events.length));
  expect(receiver.accepted).toEqual(expect.arrayContaining([...events]));

  receiver.answer = (response) => response.writeHead(503).end();
  await ann.call('counter.add', { name: 'layoffs' });
  await eventually(async () => expect(await receiver.state()).toMatchObject({ status: 'failing' }));
  await ann.call('counter.add', { name: 'layoffs-too' });
  await world.admin.deleteWorkspace('job');
  expect((await world.admin.feed.read()).events).toEqual([]);
  if (!world.database) expect(everyByteIn(world.data).includes('layoffs')).toBe(false);
  await eventually(async () => expect(await receiver.state()).toMatchObject({ status: 'ok', pending: 0, missed: 0 }));
}, 60_000);
