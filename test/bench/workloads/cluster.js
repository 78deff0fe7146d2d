import { execFileSync } from 'node:child_process';
import { inBench } from '../rig/systems.js';

/** It starts Postgres, Redis and several nodes, and prints a table of its own. */
export default function cluster(bench) {
  const sizes = bench.size([], ['--seconds', '0.2', '--writers', '6']);
  execFileSync(process.execPath, [inBench('cluster.mjs'), ...sizes], { stdio: 'inherit' });
}
