import { Crowd, warmUp } from '../rig/crowd.js';
import { inParallel, timed } from '../rig/timing.js';

/** Many jobs at once, each with one update in flight: a workspace has nothing of its own to batch. */
export default async function many(bench) {
  const [jobs, each] = bench.size([100, 100], [4, 3]);
  for (const server of await bench.servers(({ forgets }) => !forgets)) {
    await warmUp(server, bench.size(0.1, 0));
    const crowds = await inParallel(jobs, 8, (job) => Crowd.gather(server, `job${job}`, { writers: 1, listeners: 1 }));
    for (let round = 0; round < bench.size(8, 2); round++) {
      const floods = crowds.map((crowd) => crowd.prepareFlood(each, 1));
      const before = await server.usage();
      const ms = await timed(() => Promise.all(floods.map((flood) => flood())));
      const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
      for (const crowd of crowds) crowd.verify();
      if (round === 0) continue;
      bench.record('Updates delivered', 'per s', server.label, ((jobs * each) / ms) * 1000);
      bench.record('Server CPU per update', 'µs', server.label, (cpuMs / (jobs * each)) * 1000);
    }
    await server.dispose();
  }
}
