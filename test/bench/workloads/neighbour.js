import { Crowd, warmUp } from '../rig/crowd.js';
import { median, quantile } from '../rig/timing.js';

export default async function neighbour(bench) {
  const seconds = bench.size(1, 0.05);
  for (const server of await bench.servers(({ forgets }) => !forgets)) {
    await warmUp(server, bench.size(0.3, 0));
    const quiet = await Crowd.gather(server, 'quiet', { writers: 1, listeners: 1 });
    const record = (row, times) => {
      bench.record(`${row}: median`, 'ms', server.label, median(times));
      bench.record(`${row}: 99th percentile`, 'ms', server.label, quantile(times, 0.99));
    };
    record('Alone', await quiet.trickle(200, (sent) => sent < seconds * 100));
    for (const inFlight of bench.size([64, 640], [64])) {
      const busy = await Crowd.gather(server, `busy${inFlight}`, { writers: 8, listeners: 32 });
      const flood = busy.prepareFlood(Math.max(server.pace * seconds, inFlight * 8), inFlight);
      let flooding = true;
      const flooded = flood().finally(() => {
        flooding = false;
      });
      const [times] = await Promise.all([quiet.trickle(200, () => flooding), flooded]);
      record(`Beside ${inFlight} in flight each`, times);
      for (const crowd of [quiet, busy]) crowd.verify();
    }
    await server.dispose();
  }
}
