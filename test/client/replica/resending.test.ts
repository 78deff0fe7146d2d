import { expect, onTestFinished, test, vi } from 'vitest';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { CoslateError } from '../../../shared/base/errors.js';
import { watchedStore } from '../../support/watched-store.js';
import { startWorld } from '../../support/world.js';

const HOUR_MS = 3600 * 1000;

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
  const lookUp = store.stall('storedAnswer');
  relay.mend();
  await lookUp.reached;
  lookUp.release(new CoslateError('storage_failed', 'The disk did not answer.'));

  const { id } = await sending;
  await bob.refresh();
  expect(bob.inbox.get()).toMatchObject([{ id, content: 'hello' }]);
});

test('a request that meets a token just expired is sent again with a fresh one', async () => {
  const clock = vi.spyOn(nodeRuntime, 'now');
  onTestFinished(() => clock.mockRestore());
  const world = await startWorld();
  await world.create(['ann']);
  const { token } = await world.workspace.tokens.create('ann', { ttlMs: HOUR_MS });
  const tokens = [token];
  const ann = await world.join('ann', { token: () => tokens.pop() ?? world.tokens.ann ?? '' });

  // The clock has passed the expiry, and the timer that closes the connection has not yet run.
  clock.mockImplementation(() => Date.now() + HOUR_MS);

  expect(await ann.call('counter.add', { name: 'sent' })).toMatchObject({ total: 1 });
});

test("saved() gives a revision that holds the write, when its acknowledgement is lost and the next write's team is gone", async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  await world.workspace.call('team.add', { team: 'crew', members: ['ann'] });
  const { replica: ann, relay, offline, online } = await world.joinThroughRelay('ann');
  const bob = await world.join('bob');
  const refusals: CoslateError[] = [];
  ann.on('error', (error) => refusals.push(error));

  relay.deafen();
  ann.shared.value('topic').set('tides');
  const saved = ann.saved();
  await bob.waitFor(() => bob.shared.value('topic').get() === 'tides');
  await offline();
  ann.team('crew').value('plan').set('sail');
  await world.workspace.call('team.delete', { team: 'crew' });
  await online();

  expect((await bob.at(await saved)).shared.value('topic').get()).toBe('tides');
  expect(refusals).toMatchObject([{ code: 'not_found', unsaved: [{ name: 'plan' }] }]);
});
