import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { ADMIN_KEY, CLI, inBench } from '../rig/systems.js';
import { repeated } from '../rig/timing.js';

export default async function startUp(bench) {
  const runs = bench.size(5, 1);
  const server = await bench.server();
  const room = await server.room('job');
  const env = { COSLATE_URL: server.url, COSLATE_ADMIN_KEY: ADMIN_KEY };
  const node = (...args) => execFileSync(process.execPath, args, { env, cwd: inBench('.'), encoding: 'utf8' });
  const measure = async (row, action, prepare) =>
    bench.record(row, 'ms', 'Time', ...(await repeated(runs, action, prepare)));
  const options = JSON.stringify(server.optionsFor(room));
  const program = (body) => () => node('--input-type=module', '-e', `import { connect } from 'coslate'; ${body}`);

  await measure('Node with an empty program', () => node('-e', ''));
  await measure('A program that imports `coslate`', program(''));
  await measure('A program that connects and closes', program(`await (await connect(${options})).close();`));
  await measure('`connect` in a running program', () => server.connect(room));
  await measure('`coslate --help`', () => assert.match(node(CLI, '--help'), /serve/));
  await measure('`coslate token`', () => assert.match(node(CLI, 'token', 'job', 'agent'), /^\S+\n$/));
  await measure(
    '`coslate serve`, until it listens',
    () => server.start(),
    () => server.stop(),
  );
}
