import assert from 'node:assert/strict';
import { inParallel, repeated } from '../rig/timing.js';

/** Every member is connected, and a change of anyone's access makes the server check each connection. */
export default async function members(bench) {
  const server = await bench.server();
  const runs = bench.size(9, 1);
  for (const [column, count] of bench.size(
    [
      [undefined, 100],
      ['200 members', 200],
      ['2,000 members', 2000],
    ],
    [['10 members', 10]],
  )) {
    const record = (row, ...times) => column && bench.record(row, 'ms', column, ...times);
    const names = Array.from({ length: count }, (_, index) => `member${index}`);
    let start = performance.now();
    const room = await server.room(`job${count}`, names);
    record('Creating the workspace', performance.now() - start);
    start = performance.now();
    await inParallel(count, 32, async (index) => (await server.join(room, { member: names[index] })).deafen());
    record('All have joined', performance.now() - start);

    const me = await server.connect(room, names[0]);
    const write = () => {
      me.private.counter('steps').add(1);
      return me.saved();
    };
    record('A private write, until saved', ...(await repeated(runs, write)));
    const workspace = server.admin.workspace(room.name);
    record('A new token', ...(await repeated(runs, () => workspace.call('token.create', { member: names[0] }))));
    record('A new member', ...(await repeated(runs, (run) => workspace.members.add(`late${run}`))));
    await me.refresh();
    assert.equal(me.ledger.map('members').keys().length, count + runs);
    await me.close();
    server.hangUp();
    await server.idle();
  }
}
