import { Crowd, warmUp } from '../rig/crowd.js';
import { median } from '../rig/timing.js';

export default async function connections(bench) {
  for (const server of await bench.servers(({ forgets }) => !forgets)) {
    await warmUp(server, bench.size(0.1, 0));
    for (const listeners of bench.size([100, 1000], [20])) {
      const before = await server.usage('memory');
      const start = performance.now();
      const crowd = await Crowd.gather(server, `job${listeners}`, { writers: 1, listeners });
      const ms = performance.now() - start;
      const after = await server.usage('memory');
      const times = await crowd.trickle(25, (sent) => sent < bench.size(20, 2));
      crowd.verify();
      const size = listeners.toLocaleString('en');
      bench.record(`${size}: all have joined`, 'ms', server.label, ms);
      bench.record(`${size}: an update reaches the last`, 'ms', server.label, median(times));
      bench.record(
        `${size}: heap and buffers, each`,
        'kB',
        server.label,
        (after.live - before.live) / listeners / 1000,
      );
      server.hangUp();
      await server.idle();
    }
    await server.dispose();
  }
}
