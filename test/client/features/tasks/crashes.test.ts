import { fork } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { connect, createAdmin } from '../../../../client/index.js';
import { Random } from '../../../simulation/random.js';
import { serveCli } from '../../../support/cli.js';
import { ADMIN_KEY, scratchFolder, WORKSPACE } from '../../../support/world.js';

const COUNT = 500;
const WORKERS = ['ann', 'bob', 'cy'];
/** A kill at a random moment may meet no run. The first run of each of these tasks is sure to be killed. */
const DOOMED = ['t100', 't250', 't400'];

interface Outcome {
  readonly run: string;
  readonly builtOn: Record<string, string>;
}

test('with the server and the workers killed at random, 500 tasks complete in order, each with one result', {
  timeout: 300_000,
}, async () => {
  const random = new Random(1);
  const options = { cwd: scratchFolder(), env: { COSLATE_ADMIN_KEY: ADMIN_KEY } };
  let server = await serveCli([], options);
  const { url } = server;
  const admin = createAdmin({ url, adminKey: ADMIN_KEY });
  const { tokens } = await admin.createWorkspace(WORKSPACE, { members: ['planner', ...WORKERS] });
  async function join() {
    const me = await connect({ url, workspace: WORKSPACE, token: tokens.planner ?? '' });
    onTestFinished(() => me.close({ timeoutMs: 50 }).catch(() => {}));
    return me;
  }
  async function crashServer() {
    await server.stop('SIGKILL');
    server = await serveCli(['--port', new URL(url).port], options);
  }

  const planner = await join();
  const graph = Array.from({ length: COUNT }, (_, index) => ({
    id: `t${index}`,
    title: `Task ${index}`,
    after: [...new Set(Array.from({ length: index && random.below(4) }, () => `t${random.below(index)}`))],
    priority: random.below(3),
    input: { ms: random.below(20) },
    maxAttempts: 100,
  }));
  await planner.tasks.add(graph);

  /** Every result that the planner ever saw on each task. */
  const seen = new Map<string, Set<string>>();
  planner.tasks.subscribe(() => {
    for (const { id, result } of planner.tasks.list({ status: 'done' }))
      seen.set(id, (seen.get(id) ?? new Set<string>()).add((result as unknown as Outcome).run));
  });
  const runs = new Map<string, string>();
  const doomed = new Set(DOOMED);
  const start = (name: string) => {
    const script = new URL('../../../support/task-worker.mjs', import.meta.url);
    const child = fork(script, [url, WORKSPACE, tokens[name] ?? ''], { execArgv: [] });
    child.on('message', ({ id, run }: { id: string; run: string }) => {
      runs.set(run, id);
      if (doomed.delete(id)) crashWorker(name);
      // The worker may have been killed since it asked.
      else child.send(run, () => {});
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  };
  const workers = new Map(WORKERS.map((name) => [name, start(name)]));
  function crashWorker(name: string) {
    workers.get(name)?.kill('SIGKILL');
    workers.set(name, start(name));
  }

  for (let kill = 1; kill <= 9; kill++) {
    const due = kill * 45 + random.below(45);
    await planner.waitFor(() => seen.size >= due);
    if (kill % 3 === 0) await crashServer();
    else crashWorker(planner.tasks.list({ status: 'active' })[0]?.holder?.member ?? random.pick(WORKERS));
  }
  await planner.waitFor(() => seen.size === COUNT);
  await crashServer();

  const newcomer = await join();
  const stored = (id: string) => newcomer.tasks.get(id)?.result as unknown as Outcome;
  for (const { id, after } of graph) {
    const { run, builtOn } = stored(id);
    expect({ of: runs.get(run), seen: [...(seen.get(id) ?? [])], builtOn }).toEqual({
      of: id,
      seen: [run],
      builtOn: Object.fromEntries(after.map((earlier) => [earlier, stored(earlier).run])),
    });
  }
  const cutShort = [...runs].filter(([run, id]) => run !== stored(id).run).map(([, id]) => id);
  expect(cutShort, 'the tasks that were run again').toEqual(expect.arrayContaining(DOOMED));
});
