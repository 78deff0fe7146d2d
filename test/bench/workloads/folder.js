import assert from 'node:assert/strict';
import { appendFileSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { folderIn, read, startSync } from '../rig/folders.js';
import { prose } from '../rig/prose.js';
import { timed, until } from '../rig/timing.js';

async function atSize(bench, server, count) {
  const record = (row, unit, ...samples) => bench.record(row, unit, `${count} documents`, ...samples);
  const room = await server.room(`files-${count}`, ['ann', 'bob']);
  const [here, there] = ['here', 'there'].map((name) => folderIn(server, `${name}-${count}`));
  for (let nth = 0; nth < count; nth++) writeFileSync(join(here, `${nth}.md`), `${prose(nth + 1).text(10_000)}\n`);
  const syncs = [];
  for (const [row, member, folder] of [
    ['First sync of a full folder', 'ann', here],
    ['First sync of an empty folder', 'bob', there],
  ]) {
    record(row, 'ms', await timed(async () => syncs.push(await startSync(server, room, member, folder))));
    record(`${row}, its CPU`, 'ms', await syncs.at(-1).cpuMs());
  }
  assert.equal(readdirSync(there).length, count + 1);
  const cpuOf = async (action) => {
    const total = async () => (await Promise.all(syncs.map((sync) => sync.cpuMs()))).reduce((a, b) => a + b);
    const before = await total();
    await action();
    return (await total()) - before;
  };

  const runs = bench.size(30, 2);
  const changes = {
    save: (nth) => appendFileSync(join(here, `${nth}.md`), 'One more line.\n'),
    rename: (nth) => renameSync(join(here, `${nth}.md`), join(here, `${nth}-moved.md`)),
  };
  await sleep(bench.size(3000, 0));
  for (const [name, change] of Object.entries(changes)) {
    const cpuMs = await cpuOf(async () => {
      for (let nth = 0; nth < runs; nth++) {
        change(nth);
        const file = join(there, name === 'save' ? `${nth}.md` : `${nth}-moved.md`);
        record(
          `A ${name} reaches the other folder`,
          'ms',
          await timed(() => until(() => read(file).endsWith('One more line.\n'))),
        );
      }
    });
    record(`A ${name}, CPU of both syncs`, 'ms', cpuMs / runs);
  }
  // The files that were replaced are watched for ten seconds.
  await sleep(bench.size(12_000, 0));
  const idleMs = bench.size(10_000, 50);
  record(
    'Idle, CPU of one sync in a second',
    'ms',
    ((await cpuOf(() => sleep(idleMs))) * 1000) / idleMs / syncs.length,
  );
  await Promise.all(syncs.map((sync) => sync.stop()));
}

export default async function folder(bench) {
  const server = await bench.server();
  for (const count of bench.size([200, 2000], [5])) await atSize(bench, server, count);
}
