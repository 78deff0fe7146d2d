import { expect, test, vi } from 'vitest';
import { watchedStore } from '../../support/watched-store.js';
import { startWorld } from '../../support/world.js';

/** An owner with work after a checkpoint, on a server whose next reading of the past waits to be released. */
async function slowPast() {
  const store = watchedStore();
  const world = await startWorld({ wrapStore: store.wrapStore });
  await world.create(['owner', 'ann']);
  const owner = await world.join('owner');
  owner.shared.text('notes').append('Kept.');
  owner.shared.map('m').set('a', 'old');
  await owner.checkpoint('good');
  owner.shared.text('notes').append(' Junk.');
  owner.shared.counter('n').add(10);
  for (const key of ['a', 'b']) owner.shared.map('m').set(key, 'junk');
  await owner.saved();
  return { world, owner, stall: () => store.stall('stream') };
}

test.each(['restore', 'revert'])('an unawaited %s undoes none of the writes that follow it', async (verb) => {
  // Client ids break ties between concurrent values, and each world draws new ones.
  for (let round = 0; round < 4; round++) {
    const { owner } = await slowPast();
    const goneBack = verb === 'restore' ? owner.restore('good') : owner.revert('owner', 'good');
    owner.shared.text('notes').append(' New.');
    owner.shared.counter('n').add(1);
    for (const key of ['a', 'b']) owner.shared.map('m').set(key, 'new');
    const [{ revision }, after] = await Promise.all([goneBack, owner.checkpoint('after')]);

    expect(after.revision).toBeGreaterThan(revision);
    expect(owner.shared.toJSON()).toMatchObject({
      texts: { notes: 'Kept. New.' },
      counters: { n: 1 },
      maps: { m: { a: 'new', b: 'new' } },
    });
  }
});

test('a write stays behind a restore that its sender has stopped waiting for', async () => {
  const { world, owner, stall } = await slowPast();
  const reading = stall();
  const waiting = new AbortController();
  const restored = owner.restore('good', { signal: waiting.signal });
  await reading.reached;
  waiting.abort();
  await expect(restored).rejects.toMatchObject({ code: 'aborted' });
  owner.shared.text('notes').append(' New.');
  await world.join('ann');
  reading.release();
  await owner.saved();
  await vi.waitFor(() => expect(owner.shared.text('notes').get()).toBe('Kept. New.'));
});

test('a write stays behind a restore that is sent again after a lost connection', async () => {
  const { world, stall } = await slowPast();
  const { replica, offline, online } = await world.joinThroughRelay('owner');
  const reading = stall();
  const restored = replica.restore('good');
  replica.shared.text('notes').append(' New.');
  await reading.reached;
  await offline();
  await online();
  reading.release();
  await Promise.all([restored, replica.saved()]);
  expect(replica.shared.text('notes').get()).toBe('Kept. New.');
});

test('claims are renewed while a restore holds back the writes behind it', async () => {
  const { world, owner, stall } = await slowPast();
  const ann = await world.join('ann');
  const claim = await owner.claim('job', { ttlMs: 1000 });
  await world.workspace.call('claim.take', { name: 'never renewed', ttlMs: 1100 });
  await ann.refresh();
  const reading = stall();
  const restored = owner.private.restore('good');
  owner.private.value('v').set(1);
  await reading.reached;
  await ann.waitFor(() => !ann.ledger.map('claims').has('never renewed'));
  reading.release();
  await Promise.all([restored, owner.saved()]);
  expect([claim?.held, owner.private.value('v').get()]).toEqual([true, 1]);
});
