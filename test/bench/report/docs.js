// npm run bench:docs
// Rewrites the chart, and what stands between <!-- bench:name --> and <!-- /bench --> in the docs and the README.
// The block `cluster` comes from a run of its own: see sizing.js.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { chart } from './chart.js';
import { goalTable, medianOf } from './goals.js';
import { figure, markdownTable, resultTable } from './tables.js';

const inRoot = (path) => join(import.meta.dirname, '../../..', path);
const [given] = process.argv.slice(2);
const file = given ? resolve(process.env.INIT_CWD ?? '.', given) : inRoot('test/bench/results.json');

const HEADLINES = [
  ['Updates a second, from 8 writers to 32 listeners', 'fan-out', 'Updates delivered to all'],
  ['Median latency, ms', 'latency', 'Median'],
  ['Joining a long document that is not loaded, ms', 'join', 'On a warm server'],
  ['Memory for an open workspace of 20 kB, kB', 'memory', 'Heap and buffers, each'],
  ['Updates that a client saw, lost at `kill -9`, %', 'crash', 'Of those, lost'],
];
const RIVALS = ['Coslate, replica', 'Coslate, stock', 'Hocuspocus', 'y-websocket'];

function block(name, { machine, versions, traces, workloads }) {
  const hardware = `${machine.cores} cores of an ${machine.cpu}`;
  if (name === 'chart')
    return '![Bar charts of fan-out, latency, joining, memory, many workspaces and loss at a crash](performance.svg)';
  if (name === 'goals') return goalTable(workloads);
  if (name === 'setup') {
    const seconds = Object.values(workloads).reduce((sum, workload) => sum + workload.seconds, 0);
    return [
      `- Hardware: ${hardware}, ${Math.round(machine.memory / 2 ** 30)} GiB.`,
      `- Load average before the run: ${figure(machine.loadBefore)}. The run took ${seconds} s.`,
      `- Versions: ${Object.entries(versions)
        .map(([what, version]) => `\`${what}\` ${version}`)
        .join(', ')}.`,
      `- Traces: ${traces}.`,
    ].join('\n');
  }
  if (name === 'headline') {
    const cell = (workload, row, column) => {
      const median = medianOf(workloads, workload, row, column);
      if (median === undefined) throw new Error(`it has no "${workload}" for ${column}`);
      return figure(median);
    };
    const body = HEADLINES.map(([title, ...where]) => [title, ...RIVALS.map((column) => cell(...where, column))]);
    return markdownTable([[`Node ${versions.Node}, ${machine.cores} cores`, ...RIVALS], ...body]);
  }
  if (!workloads[name]) throw new Error(`it has no "${name}"`);
  return resultTable(workloads[name].rows);
}

try {
  const results = JSON.parse(readFileSync(file, 'utf8'));
  const files = ['README.md', 'docs/reference/performance.md'].map((page) => [
    page,
    readFileSync(inRoot(page), 'utf8').replace(
      /(<!-- bench:(?!cluster )([\w-]+) -->).*?(<!-- \/bench -->)/gs,
      (_, open, name, close) => `${open}\n\n${block(name, results)}\n\n${close}`,
    ),
  ]);
  files.push(['docs/reference/performance.svg', chart(results.workloads)]);
  for (const [path, text] of files) writeFileSync(inRoot(path), text);
} catch (error) {
  console.error(`Cannot use ${file}: ${error.message}. Make it with a full run: npm run bench -- --out <file>.`);
  process.exitCode = 1;
}
