import assert from 'node:assert/strict';
import * as Y from 'yjs';
import { applyAll, Crowd } from '../rig/crowd.js';
import { until } from '../rig/timing.js';

export default async function crash(bench) {
  const seconds = bench.size(2.5, 0.1);
  for (const server of await bench.servers(({ forgets }) => !forgets)) {
    const count = server.pace * seconds;
    const crowd = await Crowd.gather(server, 'job', { writers: 8, listeners: 32 });
    const flood = crowd.prepareFlood(count * 1.2 + 4096, 64);
    const start = performance.now();
    const cutOff = flood().catch(() => {});
    await until(() => crowd.countIn(crowd.doc) >= count);
    const lasted = (performance.now() - start) / 1000;
    await server.stop('SIGKILL');
    await Promise.all([cutOff, crowd.witness.closed]);

    await server.start();
    const kept = new Y.Doc();
    await server.join(crowd.room, { onUpdates: (updates) => applyAll(kept, updates) });
    await server.idle();
    const seen = crowd.countIn(crowd.doc);
    applyAll(crowd.doc, [Y.encodeStateAsUpdate(kept)]);
    const lost = crowd.countIn(crowd.doc) - crowd.countIn(kept);
    if (server.isCoslate) assert.equal(lost, 0, `${server.label} lost updates that a listener saw.`);
    bench.record('The load had lasted', 's', server.label, lasted);
    bench.record('Seen by a listener', 'updates', server.label, seen);
    bench.record('Of those, lost', '%', server.label, (lost / seen) * 100);
    await server.dispose();
  }
}
