import { expect, onTestFinished, test } from 'vitest';
import { connectThrough } from '../../../client/connect.js';
import { type Dial, systemDial } from '../../../client/replica/dial.js';
import { systemRuntime } from '../../../client/replica/runtime.js';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { HEARTBEAT_MS } from '../../../shared/protocol/messages.js';
import { startRelay } from '../../support/relay.js';
import { rawStock, stockFrame } from '../../support/stock.js';
import { notesIn, revisionOf, serverClock } from '../../support/wire.js';
import { startWorld, WORKSPACE } from '../../support/world.js';

/** Twenty heartbeats' worth. */
const LONG = 'Tides rise. '.repeat(330_000);
const BYTES_PER_BEAT = 200_000;

/** A server and a link to it that is about to turn slow. Both ends run on a clock that only `beats` moves. */
async function slowLink() {
  const clock = serverClock();
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const relay = await startRelay(world.url);
  const realDial = await systemDial();
  const seen = { dials: 0 };
  let opened = () => {};
  const open = new Promise<void>((resolve) => {
    opened = resolve;
  });
  const dial: Dial = (url, protocols, events) => {
    seen.dials++;
    return realDial(url, protocols, {
      ...events,
      opened() {
        events.opened();
        opened();
      },
    });
  };
  async function join() {
    const options = { url: relay.url, workspace: WORKSPACE, token: world.tokens.ann };
    const replica = await connectThrough(dial, { ...systemRuntime, after: nodeRuntime.after }, options);
    onTestFinished(async () => {
      const closed = replica.close({ timeoutMs: 0 }).catch(() => {});
      relay.cut();
      clock.advance(0);
      await closed;
    });
    return replica;
  }
  async function beats(count: number, bytes = BYTES_PER_BEAT) {
    for (let beat = 0; beat < count; beat++) {
      // Each request takes the event loop round several times, in which the relay's bytes arrive and are answered.
      for (let step = 0; step < 4; step++) {
        relay.trickle(bytes / 4);
        await revisionOf(world);
      }
      clock.advance(HEARTBEAT_MS);
    }
  }
  async function write(...texts: string[]) {
    const bob = await world.join('bob');
    for (const text of texts) {
      bob.shared.text('notes').append(text);
      await bob.saved();
    }
    await bob.close();
  }
  return { world, relay, seen, open, join, beats, write };
}

test('a welcome that takes minutes to arrive is not taken for silence at either end', async () => {
  const { relay, seen, open, join, beats, write } = await slowLink();
  await write(LONG);
  const joining = join();
  await open;
  relay.slow();
  await beats(30);

  expect(seen.dials).toBe(1);
  const ann = await joining;
  expect([ann.status, ann.shared.text('notes').get() === LONG]).toEqual(['connected', true]);
});

test('nor is a burst of commits, behind which the heartbeats wait', async () => {
  const { relay, seen, join, beats, write } = await slowLink();
  const ann = await join();
  relay.slow();
  await write(...Array.from({ length: 40 }, () => LONG.slice(0, LONG.length / 40)));
  await beats(30);

  expect([seen.dials, ann.status, ann.shared.text('notes').get() === LONG]).toEqual([1, 'connected', true]);
});

test('nor is a push that takes minutes to leave', async () => {
  const { world, relay, seen, join, beats } = await slowLink();
  const ann = await join();
  relay.slow();
  ann.shared.text('notes').append(LONG);
  await beats(50);

  expect([seen.dials, ann.hasUnsaved, (await notesIn(world)) === LONG]).toEqual([1, false, true]);
});

test("the server waits for a stock client's long first sync, which is still one message", async () => {
  const { world, relay, beats, write } = await slowLink();
  await write(LONG);
  const stock = await rawStock({ ...world, url: relay.url }, 'ann');
  relay.slow();
  stock.send(stockFrame.step1());
  await beats(30);

  expect(stock.ws.readyState).toBe(stock.ws.OPEN);
  expect(stock.frames.some((frame) => frame.includes(LONG))).toBe(true);
});

test('a link that stops in the middle of a long message is given up at both ends', async () => {
  const { world, relay, join, beats, write } = await slowLink();
  const ann = await join();
  ann.presence.set({ status: 'working' });
  const present = async () => (await world.workspace.call('presence.list', {})).members.length;
  await expect.poll(present).toBe(1);
  relay.slow();
  await write(LONG);
  await beats(5);
  expect([ann.status, await present()]).toEqual(['connected', 1]);

  await beats(6, 0);
  expect(ann.status).toBe('offline');
  await expect.poll(present).toBe(0);
  expect(ann.shared.text('notes').get()).toBe('');
});
