import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { finding } from '../rig/prose.js';
import { bytesIn, inBench, scratchFolder } from '../rig/systems.js';
import { timed } from '../rig/timing.js';

/** Each step reads the state, adds to it, and waits until that is on disk. */
async function coslate(bench, steps) {
  const server = await bench.server();
  const room = await server.room('job');
  const me = await server.connect(room);
  const findings = me.shared.list('findings');
  const items = Array.from({ length: steps }, (_, step) => finding(step));
  const ms = await timed(async () => {
    for (let step = 0; step < steps; step++) {
      findings.push(items[findings.get().length]);
      await me.saved();
    }
  });
  assert.deepEqual((await server.admin.workspace('job').read()).lists.findings, items);
  await me.close();
  await server.stop();
  return { ms, bytes: bytesIn(server.data) };
}

function langGraph(steps, channel) {
  const data = scratchFolder();
  try {
    // With no environment, no setting of the user's can make LangChain send traces anywhere.
    const output = execFileSync(process.execPath, [inBench('peers/langgraph.js'), data, steps, channel], { env: {} });
    const { ms, stored } = JSON.parse(output);
    assert.equal(stored, steps);
    return { ms, bytes: bytesIn(data) };
  } finally {
    rmSync(data, { recursive: true });
  }
}

export default async function steps(bench) {
  const record = (count, column, { ms, bytes }) => {
    bench.record(`Time, ${count.toLocaleString('en')} steps`, 'ms', column, ms);
    bench.record(`On disk, ${count.toLocaleString('en')} steps`, 'MB', column, bytes / 1e6);
  };
  for (const count of bench.size([100, 1000], [10])) {
    for (let round = 0; round < bench.size(3, 1); round++) {
      record(count, 'Coslate', await coslate(bench, count));
      record(count, 'LangGraph, DeltaChannel', langGraph(count, 'delta'));
    }
    record(count, 'LangGraph', langGraph(count, 'reducer'));
  }
}
