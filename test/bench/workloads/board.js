import { addTasks, finishTasks, takeAndFinish } from '../rig/board.js';
import { median, repeated } from '../rig/timing.js';

/** Boards of two sizes take turns, so that a noisy moment falls on both. */
async function boards(bench, finished) {
  const [rounds, runs] = bench.size([7, 50], [3, 2]);
  const sides = [];
  for (const size of bench.size([1000, 10_000], [10, 100])) {
    const server = await bench.server();
    const me = await server.connect(await server.room('job'));
    await addTasks(me, size);
    if (finished) await finishTasks(me, size);
    sides.push({ column: `${size.toLocaleString('en')} tasks`, server, me });
  }
  const others = finished ? 'the others finished' : 'the others ready';
  for (let round = 0; round < rounds; round++) {
    for (const { column, server, me } of sides) {
      await addTasks(me, runs);
      await server.idle();
      const before = await server.usage();
      const times = await repeated(runs, () => takeAndFinish(me));
      const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
      if (round < 2) continue;
      bench.record(`Take and finish, ${others}`, 'µs', column, median(times) * 1000);
      bench.record(`The server's CPU for that, ${others}`, 'µs', column, (cpuMs / runs) * 1000);
    }
  }
  await bench.dispose();
}

export default async function board(bench) {
  await boards(bench, false);
  await boards(bench, true);
}
