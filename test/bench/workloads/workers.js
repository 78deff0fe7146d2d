import assert from 'node:assert/strict';
import { addTasks } from '../rig/board.js';
import { timed } from '../rig/timing.js';

const NAMES = Array.from({ length: 8 }, (_, index) => `worker${index}`);

/** Adding the tasks is not counted. Each worker ends by draining, so every result is stored by then. */
async function emptyTasks(team, count) {
  await addTasks(team[0], count);
  await Promise.all(team.map((me) => me.refresh()));
  return async () => {
    let runs = 0;
    let workers;
    await new Promise((resolve) => {
      workers = team.map((me) => me.tasks.work(() => void (++runs === count && resolve())));
    });
    await Promise.all(workers.map((worker) => worker.stop({ drain: true })));
    assert.equal(runs, count);
  };
}

const plainWrites = (team, count) => () =>
  Promise.all(
    team.map(async (me, index) => {
      for (let write = 0; write < count / team.length; write++)
        await me.call('value.set', { name: `value${index}`, value: write });
    }),
  );

export default async function workers(bench) {
  const [rounds, count] = bench.size([7, 1000], [3, 16]);
  const server = await bench.server();
  const room = await server.room('job', NAMES);
  const team = await Promise.all(NAMES.map((name) => server.connect(room, name)));
  for (let round = 0; round < rounds; round++) {
    for (const [column, prepare] of Object.entries({
      'A plain decided write': plainWrites,
      'An empty task': emptyTasks,
    })) {
      const run = await prepare(team, count);
      await server.idle();
      const before = await server.usage();
      const ms = await timed(run);
      const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
      if (round < 2) continue;
      bench.record('Time', 'µs', column, (ms / count) * 1000);
      bench.record("The server's CPU", 'µs', column, (cpuMs / count) * 1000);
    }
  }
  await team[0].refresh();
  assert.equal(team[0].tasks.list({ status: 'done' }).length, rounds * count);
}
