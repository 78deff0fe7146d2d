import assert from 'node:assert/strict';
import { longLog, openCold } from '../rig/long-log.js';

export default async function opening(bench) {
  for (const count of bench.size([10_000, 100_000], [1000])) {
    const server = await bench.server();
    const room = await longLog(server, 'job', count, { unload: false });
    for (const [row, signal] of [
      ['After `kill -9`', 'SIGKILL'],
      ['After a clean stop', 'SIGTERM'],
    ]) {
      for (let round = 0; round < bench.size(3, 1); round++) {
        const { ms, state } = await openCold(server, room, signal);
        assert.equal(state.counters.steps, count / 10);
        bench.record(row, 'ms', `${count.toLocaleString('en')} commits`, ms);
      }
    }
  }
}
