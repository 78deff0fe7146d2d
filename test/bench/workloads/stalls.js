import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { longLog } from '../rig/long-log.js';
import { ADMIN_KEY } from '../rig/systems.js';
import { Walk } from '../rig/walk.js';

export const limitMs = 1_200_000;

/** The walk enrolls a member, which needs an issuer. Nobody signs in, so it has no keys. */
async function issuerFlags() {
  const keys = createServer((_, response) => response.setHeader('connection', 'close').end('{"keys":[]}')).unref();
  await once(keys.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${keys.address().port}`;
  return ['--jwks-url', url, '--jwt-issuer', url, '--jwt-audience', 'bench'];
}

export default async function stalls(bench) {
  const server = await bench.server();
  const walk = new Walk({ url: server.url, adminKey: ADMIN_KEY }, bench.size(1, 0.01));
  const others = [];

  function record(row, ...stalls) {
    bench.record(row, 'ms', 'Longest stall', Math.max(...stalls.map(({ stallMs }) => stallMs)));
    bench.record(row, 'ms', 'Longest garbage collection', Math.max(...stalls.map(({ collectionMs }) => collectionMs)));
  }

  async function measure(row, action) {
    await server.usage('start metering');
    const result = await action();
    // The full states that a call made due are stored after its answer, and before the next one.
    await walk.call('admin', 'workspace.head', {});
    const stall = await server.usage('stop metering');
    if (row) record(row, stall);
    else others.push(stall);
    return result;
  }

  await measure('Fill the workspace, from replicas', () => walk.fill());
  await server.restart('SIGKILL');
  await measure('A replica joins after a crash', async () => {
    const me = await walk.connect('agent');
    assert.equal(me.shared.list('log').get().length, walk.sizes.items);
    await me.close();
  });
  await server.stop();
  await server.start(await issuerFlags());
  await walk.run(({ about }, call) => measure(about, call));
  record('Any other operation', ...others);

  const steps = bench.size(50_000, 500);
  await longLog(server, 'steps', steps, { unload: false });
  const long = server.admin.workspace('steps');
  await measure('After 50,000 commits: load', () => long.call('counter.get', { name: 'steps' }));
  await measure('After 50,000 commits: diff', () => long.call('history.diff', { from: steps / 2 }));
  await measure('After 50,000 commits: fork', () =>
    walk.call('admin', 'workspace.fork', { from: 'steps', name: 'copy' }),
  );
  await measure('After 50,000 commits: revert', () => long.call('history.revert', { member: 'bob', since: 1 }));
}
