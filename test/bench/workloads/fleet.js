import { join } from 'node:path';
import { SqliteStore } from '../../../dist/server/storage/sqlite/store.js';
import { timed } from '../rig/timing.js';

/** Copies a workspace under many names, while the server is stopped. */
async function multiply(data, name, count) {
  const store = new SqliteStore(data);
  const log = await store.open(name);
  const commits = await log.commits(0, log.workspace.head.revision);
  for (let index = 1; index < count; index++) {
    const epoch = index.toString(16).padStart(16, '0');
    await store.create({ name: `${name}-${index}`, epoch, createdAt: Date.now(), commits, states: [] });
  }
  await store.close();
}

/** What must not cost more on a server with many workspaces. */
export default async function fleet(bench) {
  for (const count of bench.size([100, 20_000], [3, 30])) {
    const column = `${count.toLocaleString('en')} workspaces`;
    const server = await bench.server();
    const room = await server.room('job');
    await server.stop();
    await multiply(server.data, room.name, count);
    await server.start(['--snapshot-dir', join(server.data, 'snapshots'), '--snapshot-every', '1h']);
    const me = await server.connect(room);
    for (let round = 0; round < 5; round++) {
      me.private.text('diary').append('Tides rise. '.repeat(100));
      await me.saved();
      bench.record('Erasing a partition', 'ms', column, await timed(() => me.reset()));
      bench.record(
        'Listing a page of 100',
        'ms',
        column,
        await timed(() => server.admin.listWorkspaces({ limit: 100 })),
      );
    }
    bench.record('Listing all', 'ms', column, await timed(() => server.admin.listWorkspaces()));
    await me.close();
    bench.record('Stopping, with no snapshot taken yet', 'ms', column, await timed(() => server.stop()));
    await server.dispose();
  }
}
