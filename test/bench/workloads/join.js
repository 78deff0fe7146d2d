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
  const post = documentOf(bench.traces.sequential);
  const note = documentOf(bench.traces.sequential, 1000);
  for (const server of await bench.servers()) {
    const seed = (count, name, { update }) =>
      inParallel(count, 4, (index) => server.seed(`stored-${name}${index}`, update));
    const [first, ...posts] = await seed(bench.size(13, 2), 'post', post);
    const notes = await seed(bench.size(100, 1), 'note', note);
    const downloads = [];
    const measure = async (row, room) => {
      await server.idle();
      const before = await server.usage();
      const start = performance.now();
      downloads.push(await download(server, room, post.update.length));
      bench.record(row, 'ms', server.label, performance.now() - start);
      bench.record(`${row}, server CPU`, 'ms', server.label, (await server.usage()).cpuMs - before.cpuMs);
    };
    for (let round = 0; round < bench.size(5, 1) && !server.forgets; round++) {
      await server.restart();
      await measure('First join after a start', first);
    }
    for (const room of notes) await download(server, room, note.update.length);
    for (const room of posts.splice(1, 3)) await download(server, room, post.update.length);
    for (const room of posts) await measure('On a warm server', room);
    for (const updates of downloads) assert.ok(textIn(updates) === post.text, `${server.label} served the wrong text.`);
    await server.dispose();
  }
}
