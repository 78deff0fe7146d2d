import { Crowd, warmUp } from '../rig/crowd.js';

export default async function fanOut(bench) {
  const seconds = bench.size(1, 0.05);
  const servers = await bench.servers();
  for (const server of servers) await warmUp(server, bench.size(0.7, 0));

  for (let round = 0; round < bench.size(3, 1); round++) {
    for (const server of servers) {
      const crowd = await Crowd.gather(server, `round${round}`, { writers: 8, listeners: 32 });
      const flood = crowd.prepareFlood(server.pace * seconds, 64);
      const before = await server.usage();
      const [start, own] = [performance.now(), process.cpuUsage()];
      const count = await flood();
      const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(own)];
      crowd.verify();
      server.hangUp();
      // What a server puts off, such as storing, is part of its cost.
      await server.idle();
      const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
      bench.record('Updates delivered to all', 'per s', server.label, (count / ms) * 1000);
      bench.record('Server CPU per update', 'µs', server.label, (cpuMs / count) * 1000);
      bench.record('Load generator CPU per update', 'µs', server.label, (user + system) / count);
    }
  }
}
