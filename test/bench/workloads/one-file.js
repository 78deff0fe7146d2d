import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderIn, read, startSync } from '../rig/folders.js';
import { MEMORY, runAgents, tally, typeDuring } from '../rig/memory-team.js';
import { until } from '../rig/timing.js';

export default async function oneFile(bench) {
  const server = await bench.server();
  const [agents, changes] = [bench.size(10, 2), bench.size(50, 3)];
  const names = Array.from({ length: agents }, (_, nth) => `agent-${nth}`);
  const room = await server.room('memory', ['person', ...names]);
  const me = await server.connect(room, 'person');
  const document = await me.shared.documents.create('MEMORY.md', MEMORY);
  const folders = names.map((name) => folderIn(server, name));
  const syncs = await Promise.all(names.map((name, nth) => startSync(server, room, name, folders[nth])));
  const work = runAgents(folders, changes);
  const [lines, typed] = await Promise.all([work, typeDuring(document, work)]);
  await until(() => folders.every((folder) => read(join(folder, 'MEMORY.md')) === document.get()));
  const synced = tally(document.get(), [...lines, typed]);
  assert.deepEqual(synced, { lost: 0, doubled: 0 });
  await Promise.all(syncs.map((sync) => sync.stop()));

  const plain = folderIn(server, 'plain');
  writeFileSync(join(plain, 'MEMORY.md'), MEMORY);
  await runAgents(Array(agents).fill(plain), changes);
  for (const [column, { lost }] of [
    ['Synced folders', synced],
    ['One plain folder', tally(read(join(plain, 'MEMORY.md')), lines)],
  ])
    bench.record(`Lost of ${lines.length} changes`, 'changes', column, lost);
}
