import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { ADMIN_KEY, bytesIn, CLI } from '../rig/systems.js';
import { timed } from '../rig/timing.js';

const ITEM = 'The tide comes in, and the tide goes out. '.repeat(24);

/** A large workspace through `coslate snapshot` and `coslate load`, while another is asked for its revision. */
export default async function snapshot(bench) {
  const [partitions, thousands] = bench.size([6, 26], [2, 1]);
  const server = await bench.server();
  const members = Array.from({ length: partitions }, (_, index) => `agent${index}`);
  await server.room('large', members);
  await server.room('quiet');
  const items = Array.from({ length: 1000 }, (_, index) => `${index} ${ITEM}`);
  for (const member of members)
    for (let step = 0; step < thousands; step++)
      await server.admin.workspace('large').call('list.push', { partition: `private/${member}`, name: 'pages', items });

  const folder = join(server.data, 'snapshot');
  const env = { COSLATE_URL: server.url, COSLATE_ADMIN_KEY: ADMIN_KEY };
  const commands = { Taking: ['snapshot', 'large', folder, '--history'], Loading: ['load', folder, '--as', 'copy'] };
  for (const [column, command] of Object.entries(commands)) {
    await server.restart();
    const ask = () => server.admin.workspace('quiet').call('workspace.head', {});
    await ask();
    const before = (await server.usage()).rss;
    const most = { rss: 0, ms: 0 };
    let running = true;
    const watching = (async () => {
      for (; running; await sleep(5)) {
        most.ms = Math.max(most.ms, await timed(ask));
        most.rss = Math.max(most.rss, (await server.usage()).rss - before);
      }
    })();
    const run = () => promisify(execFile)(process.execPath, [CLI, ...command], { env });
    const ms = await timed(run).finally(() => (running = false));
    await watching;
    bench.record('The folder', 'MB', column, bytesIn(folder) / 1e6);
    bench.record('Time', 'ms', column, ms);
    bench.record("Most growth of the server's resident memory", 'MB', column, most.rss / 1e6);
    bench.record('Longest wait in another workspace', 'ms', column, most.ms);
  }
}
