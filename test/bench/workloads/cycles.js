import assert from 'node:assert/strict';
import * as Y from 'yjs';
import { applyAll } from '../rig/crowd.js';
import { median, repeated } from '../rig/timing.js';

const [FRESH, WORN] = ['Fresh', 'After the cycles'];

/** A document in which each of `visits` clients wrote once under an id of its own, as Yjs has it by default. */
function plainYjs(visits) {
  const doc = new Y.Doc();
  const updates = Array.from({ length: visits }, (_, visit) => {
    const visitor = new Y.Doc();
    visitor.getText(`note ${visit}`).insert(0, 'x');
    return Y.encodeStateAsUpdate(visitor);
  });
  applyAll(doc, updates);
  // A provider listens, which makes Yjs encode each change.
  doc.on('update', () => {});
  return doc;
}

export default async function cycles(bench) {
  const [count, restarts] = bench.size([5000, 4], [20, 1]);
  const server = await bench.server();
  const [fresh, worn] = [await server.room('fresh'), await server.room('worn')];
  for (let cycle = 1; cycle <= count; cycle++) {
    const me = await server.connect(worn);
    me.shared.counter('visits').add(1);
    await me.close();
    if (cycle % (count / (restarts + 1)) === 0 && cycle < count) await server.restart();
  }
  const replicas = { [FRESH]: await server.connect(fresh), [WORN]: await server.connect(worn) };
  assert.equal(replicas[WORN].shared.counter('visits').get(), count);
  const plain = { [FRESH]: plainYjs(1), [WORN]: plainYjs(count) };

  const runs = bench.size(100, 5);
  for (let round = 0; round < 7; round++) {
    for (const [column, me] of Object.entries(replicas)) {
      const write = () => me.shared.text('notes').append('word');
      const saved = await repeated(runs, () => {
        write();
        return me.saved();
      });
      const local = await repeated(runs, write);
      const bare = await repeated(runs / 5, () => plain[column].getText('notes').insert(0, 'word'));
      await me.saved();
      if (round < 2) continue;
      bench.record('Coslate: a write, until saved', 'µs', column, median(saved) * 1000);
      bench.record('Coslate: a write on the replica', 'µs', column, median(local) * 1000);
      bench.record('Plain Yjs: a write', 'µs', column, median(bare) * 1000);
    }
  }
}
