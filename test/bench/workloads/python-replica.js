import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { inBench } from '../rig/systems.js';
import { median, quantile } from '../rig/timing.js';

/** A writer here and a listener in a process of its own, alone in a workspace. */
async function pair(server, name, [program, ...script]) {
  const room = await server.room(name, ['writer', 'listener']);
  const env = { COSLATE_URL: server.url, COSLATE_WORKSPACE: name, COSLATE_TOKEN: room.tokens.listener };
  const child = spawn(program, script, { env: { PATH: process.env.PATH, ...env }, stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(child, 'exit');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  assert.equal((await lines.next()).value, 'ready');
  const sent = (await server.connect(room, 'writer')).shared.value('sent');
  return {
    /** The milliseconds from a write until the listener is called with it. */
    async change() {
      sent.set(`${process.hrtime.bigint()}`);
      const ms = Number((await lines.next()).value) / 1e6;
      assert(ms > 0, 'The listener has ended, or its clock is not this one.');
      return ms;
    },
    stop: () => child.stdin.end() && ended,
  };
}

export default async function pythonReplica(bench) {
  const server = await bench.server();
  const commands = { TypeScript: [process.execPath, inBench('rig/listener.js')] };
  for (const kind of bench.python ? ['AsyncReplica', 'Replica'] : [])
    commands[`Python, ${kind}`] = [bench.python, inBench('rig/listener.py'), kind];
  const pairs = new Map();
  try {
    for (const [column, command] of Object.entries(commands))
      pairs.set(column, await pair(server, `listener-${pairs.size}`, command));
    // The first round warms up. The listeners take turns, so that a noisy moment falls on all alike.
    for (let round = 0; round <= bench.size(3, 1); round++) {
      const times = new Map([...pairs.keys()].map((column) => [column, []]));
      for (let step = 0; step < bench.size(300, 5); step++) {
        for (const [column, { change }] of pairs) {
          times.get(column).push(await change());
          await sleep(2);
        }
      }
      for (const [column, all] of round > 0 ? times : []) {
        bench.record('Median', 'ms', column, median(all));
        bench.record('99th percentile', 'ms', column, quantile(all, 0.99));
      }
    }
  } finally {
    await Promise.all([...pairs.values()].map(({ stop }) => stop()));
  }
}
