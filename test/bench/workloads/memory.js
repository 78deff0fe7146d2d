import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { inParallel } from '../rig/timing.js';
import { documentOf, textIn } from '../rig/traces.js';
import { download } from './join.js';

export default async function memory(bench) {
  const { update, text } = documentOf(bench.traces.sequential, 20_000);
  const [warm, count] = bench.size([20, 1000], [1, 5]);
  let seeded;
  for (const server of await bench.servers(({ forgets }) => !forgets)) {
    // Coslate's second protocol gets a copy of the folder that was filled for the first.
    const copy = server.isCoslate ? seeded : undefined;
    const rooms = copy?.rooms ?? (await inParallel(warm + count, 8, (index) => server.seed(`job${index}`, update)));
    await server.stop();
    if (copy) cpSync(copy.data, server.data, { recursive: true });
    else if (server.isCoslate) seeded = { rooms, data: server.data };
    await server.start();
    const open = (some) => inParallel(some.length, 8, (index) => download(server, some[index], update.length));
    await open(rooms.slice(0, warm));
    const before = await server.usage('memory');
    const downloads = await open(rooms.slice(warm));
    await server.idle();
    const after = await server.usage('memory');
    assert.ok(textIn(downloads.at(-1)) === text, `${server.label} served the wrong text.`);
    bench.record('Heap and buffers, each', 'kB', server.label, (after.live - before.live) / count / 1000);
    bench.record('Resident memory, each', 'kB', server.label, (after.rss - before.rss) / count / 1000);
    bench.record('Resident memory before', 'MB', server.label, before.rss / 1e6);
    await server.stop();
  }
}
