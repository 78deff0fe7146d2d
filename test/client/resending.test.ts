import { expect, test } from 'vitest';
import { CoslateError } from '../../shared/protocol/errors.js';
import { watchedStore } from '../support/watched-store.js';
import { startWorld } from '../support/world.js';

test('a message whose answer was lost does not fail because the store cannot look that answer up', async () => {
  const store = watchedStore();
  const world = await startWorld({ wrapStore: store.wrapStore });
  await world.create(['ann', 'bob']);
  const bob = await world.join('bob');
  const { replica: ann, relay, offline } = await world.joinThroughRelay('ann');
  ann.on('error', () => {});

  relay.deafen();
  const sending = ann.send({ to: 'bob', content: 'hello' });
  await bob.waitFor(() => bob.inbox.get().length > 0);
  await offline();
  const lookUp = store.stall('receipt');
  relay.mend();
  await lookUp.reached;
  lookUp.release(new CoslateError('storage_failed', 'The disk did not answer.'));

  const { id } = await sending;
  await bob.refresh();
  expect(bob.inbox.get()).toMatchObject([{ id, content: 'hello' }]);
});
