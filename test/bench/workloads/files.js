import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startPostgres } from '../../server/cluster/services.mjs';
import { timed } from '../rig/timing.js';

const MiB = 1024 * 1024;

/** Bytes that do not compress, made as they are read. */
async function* noise(mebibytes) {
  const chunk = createHash('shake256', { outputLength: MiB }).update('noise').digest();
  for (let nth = 0; nth < mebibytes; nth++) yield Buffer.concat([Buffer.of(nth), chunk.subarray(1)]);
}

/** The largest file up, down and out of the database again, while another workspace takes writes. */
async function measure(bench, store, flags) {
  const mebibytes = bench.size(100, 2);
  const server = await bench.server();
  const restart = () => server.stop().then(() => server.start(flags));
  await restart();
  await server.room('files');
  await server.room('quiet');
  const { documents } = server.admin.workspace('files');
  let stored;
  const steps = {
    async Uploading() {
      stored = await documents.upload('large.bin', noise(mebibytes));
    },
    async Downloading() {
      const hash = createHash('sha256');
      for await (const chunk of await documents.downloadStream('large.bin')) hash.update(chunk);
      if (hash.digest('hex') !== stored.hash) throw new Error('The file came back changed.');
    },
    Erasing: () => server.admin.deleteWorkspace('files'),
  };
  for (const [name, step] of Object.entries(steps)) {
    const column = `${name}, ${store}`;
    await restart();
    const write = () => server.admin.workspace('quiet').call('counter.add', { name: 'n' });
    await write();
    await server.usage('start metering');
    const before = (await server.usage()).rss;
    const most = { rss: 0, ms: 0 };
    let running = true;
    const watching = (async () => {
      for (; running; await sleep(5)) {
        most.ms = Math.max(most.ms, await timed(write));
        most.rss = Math.max(most.rss, (await server.usage()).rss - before);
      }
    })();
    const ms = await timed(step).finally(() => (running = false));
    await watching;
    const { stallMs } = await server.usage('stop metering');
    bench.record('Time', 'ms', column, ms);
    bench.record("Most growth of the server's resident memory", 'MB', column, most.rss / 1e6);
    bench.record("Longest stall of the server's thread", 'ms', column, stallMs);
    bench.record('Longest write in another workspace', 'ms', column, most.ms);
  }
  await server.stop();
}

export default async function files(bench) {
  await measure(bench, 'SQLite', []);
  if (!bench.postgres) return;
  const postgres = await startPostgres({ durable: true });
  await measure(bench, 'Postgres', ['--database', postgres.url]).finally(() => postgres.close());
}
