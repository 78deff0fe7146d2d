import { Crowd, warmUp } from '../rig/crowd.js';

/** One flood, of this many updates. Gives their rate, and the CPU time that each took on both sides. */
async function measure(server, room, updates, backwards) {
  const crowd = await Crowd.gather(server, room, { writers: 8, listeners: 32, backwards });
  const flood = crowd.prepareFlood(updates, 64);
  const before = await server.usage();
  const [start, own] = [performance.now(), process.cpuUsage()];
  const count = await flood();
  const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(own)];
  crowd.verify();
  server.hangUp();
  // What a server puts off, such as storing, is part of its cost.
  await server.idle();
  const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
  return { rate: (count / ms) * 1000, serverUs: (cpuMs / count) * 1000, generatorUs: (user + system) / count };
}

export default async function fanOut(bench) {
  const seconds = bench.size(1, 0.05);
  const servers = await bench.servers();
  for (const server of servers) await warmUp(server, bench.size(0.7, 0));

  for (let round = 0; round < bench.size(5, 1); round++) {
    for (const server of servers) {
      const { rate, serverUs, generatorUs } = await measure(server, `round${round}`, server.pace * seconds, false);
      bench.record('Updates delivered to all', 'per s', server.label, rate);
      bench.record('Server CPU per update', 'µs', server.label, serverUs);
      bench.record('Load generator CPU per update', 'µs', server.label, generatorUs);
    }
  }
  for (let round = 0; round < bench.size(3, 1); round++) {
    for (const server of servers) {
      const { rate, serverUs } = await measure(server, `backwards${round}`, (server.pace * seconds) / 2, true);
      bench.record('Not in a run: delivered', 'per s', server.label, rate);
      bench.record('Not in a run: server CPU', 'µs', server.label, serverUs);
    }
  }
}
