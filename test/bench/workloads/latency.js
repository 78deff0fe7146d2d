import { Crowd, warmUp } from '../rig/crowd.js';
import { median, quantile } from '../rig/timing.js';

export default async function latency(bench) {
  const count = bench.size(250, 10);
  const crowds = new Map();
  for (const server of await bench.servers()) {
    await warmUp(server, bench.size(0.2, 0));
    const crowd = await Crowd.gather(server, 'steady', { writers: 8, listeners: 32 });
    await crowd.trickle(1000, (sent) => sent < count * 2);
    crowds.set(server, crowd);
  }
  for (let round = 0; round < bench.size(3, 1); round++) {
    for (const [server, crowd] of crowds) {
      const before = await server.usage();
      const times = await crowd.trickle(200, (sent) => sent < count);
      const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
      crowd.verify();
      bench.record('Median', 'ms', server.label, median(times));
      bench.record('99th percentile', 'ms', server.label, quantile(times, 0.99));
      bench.record('Server CPU per update', 'ms', server.label, cpuMs / count);
    }
  }
}
