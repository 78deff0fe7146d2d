// npm run bench:cluster
// Runs the cluster's workload, and prints what belongs between the marks in docs/reference/performance.md.
import { execFileSync } from 'node:child_process';
import { cpus, loadavg } from 'node:os';
import { program } from '../../server/cluster/services.mjs';
import { Bench } from '../rig/bench.js';
import cluster from '../workloads/cluster.js';
import { figure, markdownTable } from './tables.js';

const CORES = 16;
const SECONDS_A_DAY = 86_400;
const CPU = ["Nodes' CPU per commit", "Postgres's CPU per commit"];
const BYTES = ['Tables per commit', 'WAL per commit'];
const COLUMNS = {
  'Writes/s': ['Writes'],
  'Commits/s': ['Commits'],
  'Saved, ms (p50 / p99)': ['Saved, median', 'Saved, 99th percentile'],
  'Seen, ms (p50 / p99)': ['Seen, median', 'Seen, 99th percentile'],
  'CPU per commit, ms (nodes / Postgres)': CPU,
  'Bytes per commit (tables / WAL)': BYTES,
};

/** An estimate deserves two digits. */
const about = (value) => value.toLocaleString('en', { maximumSignificantDigits: 2 });

function report(rows, setup) {
  const cases = Object.keys(rows.Commits.cells);
  const measured = (row, name) => rows[row].cells[name][0];
  const results = cases.map((name) => [
    ...name.split(' node(s), '),
    ...Object.values(COLUMNS).map((some) => some.map((row) => figure(measured(row, name))).join(' / ')),
  ]);
  const dearest = (row) =>
    Math.max(...cases.filter((name) => name.endsWith('workspaces')).map((name) => measured(row, name)));
  const [node, postgres] = CPU.map(dearest);
  const [tables, wal] = BYTES.map((row) => about((dearest(row) * 1000 * SECONDS_A_DAY) / 1e9));
  const model = [
    ['Estimate', 'From', 'Gives'],
    ['Commits/s for a node', '1 s ÷ node CPU per commit', about(1000 / node)],
    ['Commits/s for a core of Postgres', '1 s ÷ Postgres CPU per commit', about(1000 / postgres)],
    [
      `Commits/s at which ${CORES} cores of Postgres are full`,
      `${CORES} × the row above`,
      about((CORES * 1000) / postgres),
    ],
    ['Busy nodes that fill them', 'That ÷ commits/s for a node', about((CORES * node) / postgres)],
    ['GB a day at 1,000 commits/s (tables / WAL)', 'Bytes per commit, for small values', `${tables} / ${wal}`],
  ];
  return [setup, markdownTable([['Nodes', 'Load', ...Object.keys(COLUMNS)], ...results]), markdownTable(model)];
}

// Exiting runs the handlers that end the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
try {
  const [version] = /\d[\d.]*/.exec(execFileSync(program('postgres'), ['--version'], { encoding: 'utf8' }));
  const hardware = `${cpus().length} cores of an ${cpus()[0].model.trim()}`;
  const setup = `Measured on ${hardware}, with Node ${process.versions.node} and Postgres ${version}.\nThe load average before the run was ${figure(loadavg()[0])}.`;
  const bench = new Bench({});
  await cluster(bench);
  console.log(['<!-- bench:cluster -->', ...report(bench.rows, setup), '<!-- /bench -->'].join('\n\n'));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
