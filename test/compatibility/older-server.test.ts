import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { createAdmin } from '../../client/index.js';
import { post } from '../support/wire.js';
import { ADMIN_KEY, startWorld, WORKSPACE, type World } from '../support/world.js';

/** The server as release 0.1.0 answers: it ignores `Accept`, and `workspace.list` takes no input. */
async function adminOfOlderServer(world: World) {
  const server = createServer(async (request, response) => {
    const [path, input] = [request.url?.slice('/v1/'.length) ?? '', Object(await json(request))];
    const keys = path === 'workspace.list' ? Object.keys(input).map((key) => `"${key}"`) : [];
    const detail = `Cannot run workspace.list: Unrecognized key${keys.length > 1 ? 's' : ''}: ${keys.join(', ')}.`;
    const { status, body } =
      keys.length > 0 ? { status: 400, body: { code: 'invalid_input', detail } } : await post(world, path, input);
    response.writeHead(status, { 'content-type': status === 200 ? 'application/json' : 'application/problem+json' });
    response.end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return createAdmin({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, adminKey: ADMIN_KEY });
}

test('the workspaces of an older server are listed, in the same pages', async () => {
  const world = await startWorld();
  for (const name of ['job-2', 'Job-1', 'job_3', 'notes', 'art']) await world.admin.createWorkspace(name);
  const admin = await adminOfOlderServer(world);
  for (const page of [{}, { limit: 2 }, { prefix: 'JOB' }, { prefix: 'job', after: 'JOB-1', limit: 1 }])
    expect(await admin.listWorkspaces(page)).toEqual(await world.admin.listWorkspaces(page));
});

test("an older server's snapshot is taken, and loads", async () => {
  const world = await startWorld();
  await world.create(['ann'], { state: { texts: { notes: 'Tides' } } });
  const snapshot = await (await adminOfOlderServer(world)).workspace(WORKSPACE).snapshot({ history: true });
  await world.admin.loadWorkspace(snapshot, { as: 'copy' });
  expect([snapshot.revision, (await world.admin.workspace('copy').read()).texts]).toEqual([1, { notes: 'Tides' }]);
});
