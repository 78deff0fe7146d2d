import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Crowd, warmUp } from '../rig/crowd.js';
import { inBench } from '../rig/systems.js';
import { inParallel, timed } from '../rig/timing.js';

/** The load of `many` on two servers in turn, of which one has a webhook for all events. */
export default async function webhooks(bench) {
  const [jobs, each] = bench.size([100, 300], [4, 3]);
  const receiver = fork(inBench('rig/receiver.js'), { execArgv: [] });
  const [port] = await once(receiver, 'message');
  const sides = [];
  for (const column of ['No webhook', 'A webhook']) {
    const server = await bench.server();
    await warmUp(server, bench.size(0.1, 0));
    if (sides.length > 0) await server.admin.webhooks.create(`http://127.0.0.1:${port}/`);
    const crowds = await inParallel(jobs, 8, (job) => Crowd.gather(server, `job${job}`, { writers: 1, listeners: 1 }));
    sides.push({ column, server, crowds });
  }
  for (let round = 0; round < bench.size(8, 2); round++) {
    for (const { column, server, crowds } of round % 2 ? sides : sides.toReversed()) {
      const floods = crowds.map((crowd) => crowd.prepareFlood(each, 1));
      const before = await server.usage();
      const ms = await timed(() => Promise.all(floods.map((flood) => flood())));
      // The last deliveries count for this server's CPU, and must not fall into the other's turn.
      await server.admin.feed.read({ cursor: 'now' });
      while ((await server.admin.webhooks.list()).some(({ pending }) => pending > 0)) await sleep(20);
      const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
      for (const crowd of crowds) crowd.verify();
      if (round === 0) continue;
      bench.record('Updates delivered', 'per s', column, ((jobs * each) / ms) * 1000);
      bench.record('Server CPU per update', 'µs', column, (cpuMs / (jobs * each)) * 1000);
    }
  }
  receiver.send('count');
  const [requests] = await once(receiver, 'message');
  receiver.disconnect();
  const [{ delivered, missed }] = await sides[1].server.admin.webhooks.list();
  assert.deepEqual([delivered, missed, requests >= jobs], [requests, 0, true]);
}
