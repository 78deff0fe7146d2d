import assert from 'node:assert/strict';
import { longLog } from '../rig/long-log.js';

export default async function history(bench) {
  const [commits, points] = bench.size([100_000, 25], [500, 2]);
  const server = await bench.server();
  const room = await longLog(server, 'job', commits, { unload: true });
  const measure = async (row, action) => {
    const [before, own, start] = [await server.usage(), process.cpuUsage(), performance.now()];
    await action();
    const [elapsed, { user, system }] = [performance.now() - start, process.cpuUsage(own)];
    bench.record(
      row,
      'ms',
      'CPU of server and client',
      (await server.usage()).cpuMs - before.cpuMs + (user + system) / 1000,
    );
    bench.record(row, 'ms', 'Elapsed', elapsed);
  };

  let me;
  for (let round = 0; round < bench.size(5, 1); round++) {
    await me?.close();
    await server.restart();
    await measure('Open, and read all', async () => {
      me = await server.connect(room);
      assert.equal(me.shared.toJSON().counters.steps, commits / 10);
    });
  }
  for (let point = 1; point <= points; point++)
    await measure('`at(r)`, and read all', async () => (await me.at((commits * point) / points)).shared.toJSON());

  const workspace = server.admin.workspace('job');
  await measure('`history()` over the last tenth', async () => {
    for await (const entry of workspace.history({ since: commits * 0.9 })) assert.ok(entry);
  });
  await measure("Revert one member's quarter", () => workspace.revert('bob', 1));
  await measure('Restore the midpoint', () => workspace.restore(commits / 2));
  await measure('Prune to the midpoint', () => workspace.prune(commits / 2));
  await measure('Purge', () => workspace.purge('shared'));
}
