import assert from 'node:assert/strict';
import { inParallel } from '../rig/timing.js';
import { documentOf, textIn } from '../rig/traces.js';

/** Joins a room, and resolves once most of a document of `size` bytes has come. y-websocket sends it after "synced". */
export async function download(server, room, size) {
  const updates = [];
  await new Promise((resolve, reject) => {
    const onUpdates = (more) => {
      updates.push(...more);
      if (updates.reduce((sum, { length }) => sum + length, 0) > size / 2) resolve();
    };
    server.join(room, { onUpdates }).catch(reject);
  });
  return updates;
}

export default async function join(bench) {
  const { update, text } = documentOf(bench.traces.sequential);
  const [warm, measured] = bench.size([5, 9], [0, 1]);
  for (const server of await bench.servers(({ forgets }) => !forgets)) {
    const rooms = await inParallel(warm + measured, 1, (index) => server.seed(`post${index}`, update));
    await server.restart();
    for (const [index, room] of rooms.entries()) {
      const before = await server.usage();
      const start = performance.now();
      const updates = await download(server, room, update.length);
      const ms = performance.now() - start;
      const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
      assert.ok(textIn(updates) === text, `${server.label} served the wrong text.`);
      if (index === 0) bench.record('The first join after the server starts', 'ms', server.label, ms);
      if (index < warm) continue;
      bench.record('Until the bytes arrive', 'ms', server.label, ms);
      bench.record('Server CPU', 'ms', server.label, cpuMs);
    }
    await server.dispose();
  }
}
