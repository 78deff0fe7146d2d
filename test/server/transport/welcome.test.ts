import { expect, test } from 'vitest';
import { rawReplica } from '../../support/wire.js';
import { startWorld } from '../../support/world.js';

test('a replica from another history is refused even if its revision here is not stored yet', async () => {
  const world = await startWorld();
  await world.create(['ann']);
  const ann = await rawReplica(world, 'ann');
  const { epoch, head } = ann.welcome;
  const add = (seq: number) =>
    ({ type: 'request', seq, request: { name: 'counter.add', input: { name: 'n' } } }) as const;
  const known = { epoch, head: { revision: head.revision + 1, id: 'another' } };

  // One frame is one tick.
  ann.say(add(1), add(2), { type: 'hello', session: ann.session, known, parts: [] });

  expect((await ann.first('error')).error.code).toBe('stale');
});
