import assert from 'node:assert/strict';
import * as Y from 'yjs';
import { addTasks, finishTasks } from '../rig/board.js';

/** Large enough that the goal is missed by far if finished tasks stay in memory. */
const RESULT = 'x'.repeat(1000);

/** Tasks are added, finished and archived a batch at a time, and the board is measured while it is empty. */
export default async function archive(bench) {
  const [batch, marks] = bench.size([250, [1500, 15_000]], [5, [10, 20]]);
  const server = await bench.server();
  const me = await server.connect(await server.room('job'));
  let archived = 0;
  for (const mark of marks) {
    const column = `${mark.toLocaleString('en')} archived`;
    for (; archived < mark; archived += batch) {
      await addTasks(me, batch);
      await finishTasks(me, batch, RESULT);
      await me.tasks.archive();
      // The ledger grows until it is compacted, so one sample would only tell where in that cycle it fell.
      if (mark - archived > batch * 3) continue;
      bench.record("The server's heap and buffers", 'MB', column, (await server.usage('memory')).live / 1e6);
      bench.record("A replica's ledger", 'kB', column, Y.encodeStateAsUpdate(me.ledger.doc).length / 1000);
    }
  }
  assert.deepEqual(me.tasks.list(), []);
}
