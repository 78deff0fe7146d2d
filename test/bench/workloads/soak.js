import assert from 'node:assert/strict';
import { timed } from '../rig/timing.js';

/** A round has this many steps. Of each hundred, one rewrites, one messages, one claims and the rest overwrite. */
const ROUND = 1000;
const TEXTS = 5;

const plan = (step) => `The plan is at step ${step}.\n\nIts next check comes at ${step + 7}.\n\nNothing else changes.`;

/** Writes from `first` on. Keys, messages and claims all get new names, and only the last few of each stay. */
async function round(lead, helper, first) {
  const { shared } = lead;
  const decided = [];
  const rewrites = Array.from({ length: TEXTS }, () => []);
  for (let step = first; step < first + ROUND; step++) {
    const nth = step % 100;
    if (nth === 0) rewrites[(step / 100) % TEXTS].push(step);
    else if (nth === 1) decided.push(lead.send({ to: 'helper', content: `Take step ${step}.` }));
    else if (nth === 2) decided.push(helper.claim(`task ${step}`).then((claim) => claim.release()));
    else if (nth === 3) shared.map('jobs').set(`job ${step}`, { step });
    else if (nth === 4) shared.map('jobs').delete(`job ${step - 501}`);
    else if (nth % 3 === 0) shared.value('status').set(`step ${step}`);
    else if (nth % 3 === 1) shared.counter('steps').add(1);
    else helper.shared.map('progress').set(`worker ${step % 20}`, step);
  }
  const rewriting = rewrites.map(async (steps, nth) => {
    for (const step of steps) await helper.shared.text(`plan ${nth}`).rewrite(() => plan(step));
  });
  await Promise.all([...decided, ...rewriting, lead.saved(), helper.saved()]);
  await helper.refresh();
  helper.inbox.markRead();
  await Promise.all([helper.inbox.delete({ read: true }), lead.inbox.delete({ all: true })]);
}

/** It takes longer than other workloads may. */
export const limitMs = 3_600_000;

/** `SOAK_STEPS` sets how long it runs. */
export default async function soak(bench) {
  const early = bench.size(100_000, 4000);
  const total = Math.ceil(Number(process.env.SOAK_STEPS ?? bench.size(5_000_000, 12_000)) / ROUND) * ROUND;
  assert(total >= 2 * early, `SOAK_STEPS must be at least ${2 * early}.`);
  const server = await bench.server();
  const room = await server.room('job', ['lead', 'helper', 'visitor']);
  const [lead, helper] = [await server.connect(room, 'lead'), await server.connect(room, 'helper')];
  const heard = [];
  for (const me of [lead, helper]) for (const event of ['error', 'reset']) me.on(event, (what) => heard.push(what));
  let done = 0;
  const runTo = async (steps) => {
    for (; done < steps; done += ROUND) await round(lead, helper, done);
  };

  // Tombstones pile up and are collected, so each figure is taken at several moments of a stretch that has both.
  async function measure(column, end) {
    const [stretch, stride] = [early / 2, bench.size(5000, 2000)];
    await runTo(end - stretch);
    let cpuMs = 0;
    while (done < end) {
      const before = await server.usage();
      await runTo(Math.min(done + stride, end));
      cpuMs += (await server.usage()).cpuMs - before.cpuMs;
      for (let write = 0; write < 20; write++) {
        lead.shared.value('status').set(write);
        bench.record('A write, until saved', 'ms', column, await timed(() => lead.saved()));
      }
      for (let join = 0; join < 3; join++) {
        let visitor;
        bench.record(
          'Joining',
          'ms',
          column,
          await timed(async () => (visitor = await server.connect(room, 'visitor'))),
        );
        assert.equal(visitor.shared.counter('steps').get(), lead.shared.counter('steps').get());
        await visitor.close();
      }
      bench.record("The server's heap and buffers", 'MB', column, (await server.usage('memory')).live / 1e6);
      bench.record("Items in a replica's partitions", 'items', column, itemsOf(helper));
    }
    bench.record("The server's CPU for a step", 'µs', column, (1000 * cpuMs) / stretch);
  }

  await measure('At the start', early);
  await measure('At the end', total);
  bench.record('Steps', 'steps', 'At the start', early);
  bench.record('Steps', 'steps', 'At the end', total);
  await lead.refresh();
  assert.deepEqual(heard, []);
  assert.deepEqual(lead.shared.toJSON(), await server.admin.workspace('job').read());
  assert.equal(lead.shared.counter('steps').get(), (total / 100) * 31);
  assert.equal(lead.shared.text('plan 4').get(), plan(total - 100));
}

const itemsOf = (me) =>
  me.partitions.flatMap((name) => [...me.partition(name).doc.store.clients.values()].flat()).length;
