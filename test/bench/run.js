// `npm run bench -- --help` says how to use this.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, totalmem } from 'node:os';
import { basename, resolve } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { goalTable } from './report/goals.js';
import { resultTable } from './report/tables.js';
import { Bench } from './rig/bench.js';
import { inBench, SYSTEMS } from './rig/systems.js';
import { median } from './rig/timing.js';
import { generateConcurrent, generateSequential, readTrace } from './rig/traces.js';

/** Each is a file in workloads/. */
const WORKLOADS = [
  'fan-out',
  'latency',
  'python-replica',
  'join',
  'memory',
  'crash',
  'cycles',
  'steps',
  'checkpoints',
  'board',
  'workers',
  'archive',
  'rewrite',
  'folder',
  'one-file',
  'handles',
  'documents',
  'small-calls',
  'opening',
  'connections',
  'members',
  'neighbour',
  'stalls',
  'many',
  'webhooks',
  'feed',
  'fleet',
  'snapshot',
  'files',
  'page',
  'start-up',
  'typing',
  'traces',
  'context',
  'recall',
  'history',
  'sessions',
  'refusals',
  'soak',
];
/** A workload that takes longer is stuck, unless it exports a `limitMs` of its own. */
const LIMIT_MS = 600_000;

const fromUser = (path) => resolve(process.env.INIT_CWD ?? '.', path);

const program = new Command('npm run bench --')
  .description('Runs the workloads named, or all of them.')
  .addArgument(new Argument('[workloads...]').choices(WORKLOADS))
  .option('--trace <files...>', 'editing traces to use instead of generated ones: one sequential, one concurrent')
  .addOption(new Option('--systems <names...>').choices(Object.keys(SYSTEMS)).default(Object.keys(SYSTEMS), 'all'))
  .addOption(new Option('--brief', 'use tiny sizes, to check correctness only').conflicts('out'))
  .option('--postgres', 'run `files` on Postgres too, which it starts as the cluster suite does')
  .option(
    '--python <program>',
    'run `checkpoints` and `python-replica` in Python too, with coslate[langgraph,live] and langgraph-checkpoint-sqlite',
  )
  .option('--out <file>', 'write the results as JSON, for `npm run bench:docs`', fromUser)
  .option('--profile <folder>', "write the CPU profiles of Coslate's servers", fromUser)
  .parse();
const { trace: paths = [], out, ...options } = program.opts();

function loadTraces() {
  try {
    const given = paths.map((path) => readTrace(fromUser(path)));
    const [sequential, concurrent] = [false, true].map((kind) => given.filter((trace) => trace.concurrent === kind));
    if (sequential.length > 1 || concurrent.length > 1) throw new Error('Give at most one trace of each kind.');
    // Only some workloads need them, and generating takes a while.
    return {
      get sequential() {
        sequential[0] ??= generateSequential(options.brief ? 2000 : 100_000);
        return sequential[0];
      },
      get concurrent() {
        concurrent[0] ??= generateConcurrent(options.brief ? 500 : 20_000);
        return concurrent[0];
      },
    };
  } catch (error) {
    return program.error(error.message);
  }
}

function versions() {
  const versionOf = (folder) => JSON.parse(readFileSync(inBench(`${folder}/package.json`))).version;
  const { dependencies } = JSON.parse(readFileSync(inBench('peers/package.json')));
  const own = ['yjs', 'ws', 'better-sqlite3'].map((name) => [name, versionOf(`../../node_modules/${name}`)]);
  return { Node: process.versions.node, Coslate: versionOf('../..'), ...dependencies, ...Object.fromEntries(own) };
}

function summarize(rows) {
  const round = (value) => Number(value.toPrecision(4));
  for (const { cells } of Object.values(rows)) {
    for (const [column, samples] of Object.entries(cells)) {
      const [min, max] = [Math.min(...samples), Math.max(...samples)];
      const exact = samples.every(Number.isInteger) ? Number : round;
      cells[column] = { median: exact(median(samples)), min: exact(min), max: exact(max), samples: samples.length };
    }
  }
  return rows;
}

const traces = loadTraces();
const results = {
  machine: { cpu: cpus()[0].model.trim(), cores: cpus().length, memory: totalmem(), loadBefore: loadavg()[0] },
  versions: versions(),
  traces: paths.map((path) => basename(path)).join(', ') || 'generated',
  // A run of some workloads replaces only their results.
  workloads: program.args.length > 0 && out && existsSync(out) ? JSON.parse(readFileSync(out)).workloads : {},
};

for (const name of program.args.length > 0 ? program.args : WORKLOADS) {
  const bench = new Bench({ ...options, traces });
  const start = performance.now();
  let timer;
  try {
    const { default: workload, limitMs = LIMIT_MS } = await import(`./workloads/${name}.js`);
    const stuck = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`It did not end within ${limitMs / 1000} s.`)), limitMs);
      for (const signal of ['SIGINT', 'SIGTERM'])
        process.removeAllListeners(signal).once(signal, () => reject(new Error('It was interrupted.')));
    });
    await Promise.race([workload(bench), stuck]);
  } catch (error) {
    console.error(`${name} failed:`, error);
    await bench.dispose();
    process.exit(1);
  }
  clearTimeout(timer);
  await bench.dispose();
  const seconds = Math.round((performance.now() - start) / 1000);
  results.workloads[name] = { seconds, rows: summarize(bench.rows) };
  console.log(options.brief ? `${name}: correct` : `## ${name} (${seconds} s)\n\n${resultTable(bench.rows)}\n`);
  if (out) writeFileSync(out, `${JSON.stringify(results, null, 2)}\n`);
}
if (!options.brief) console.log(goalTable(results.workloads) ?? '');
