// npm run bench:cluster [-- --seconds 3 --writers 48]
// Starts its own Postgres (with fsync on), Redis and nodes on loopback. Each writer makes one write, waits until it
// is saved, and makes the next.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { connect, createAdmin } from '../../dist/client/index.js';
import { newDatabase, sql, startPostgres, startRedis } from '../cluster/services.mjs';

const options = { seconds: { type: 'string', default: '3' }, writers: { type: 'string', default: '24' } };
const { seconds, writers } = Object.fromEntries(
  Object.entries(parseArgs({ options }).values).map(([name, value]) => [name, Number(value)]),
);
const MAIN = fileURLToPath(new URL('../../dist/server/cli/main.js', import.meta.url));
const KEY = 'bench';
const WARM_UP_MS = 1000;

const statOf = (pid) => {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').map(Number);
  } catch {
    return [];
  }
};

/** Milliseconds of CPU that a process and its children have used. It reads Linux's /proc. */
function cpuOf(pid) {
  const children = readdirSync('/proc').filter((entry) => /^\d+$/.test(entry) && statOf(entry)[1] === pid);
  return [pid, ...children].flatMap((each) => statOf(each).slice(11, 15)).reduce((sum, ticks) => sum + ticks * 10, 0);
}

async function startNode(database, redis) {
  const env = { ...process.env, COSLATE_ADMIN_KEY: KEY, COSLATE_DATABASE: database, COSLATE_REDIS: redis };
  const args = [MAIN, 'serve', '--port', '0', '--log-level', 'warn'];
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  process.on('exit', () => child.kill('SIGKILL'));
  const failed = once(child, 'exit').then(() => Promise.reject(new Error('A node ended.')));
  const [line] = await Promise.race([once(child.stdout, 'data'), failed]);
  return { child, url: `${line}`.trim() };
}

const percentile = (sorted, part) => sorted[Math.floor((sorted.length - 1) * part)]?.toFixed(1) ?? '-';

async function measure({ postgres, database, nodes }, name, workspaces, count) {
  const admin = createAdmin({ url: nodes[0].url, key: KEY });
  const replicas = [];
  for (let space = 0; space < workspaces; space++) {
    const members = Array.from({ length: count / workspaces }, (_, at) => `m${at}`);
    const workspace = `w${crypto.randomUUID()}`;
    const { tokens } = await admin.createWorkspace(workspace, { members });
    // Many workspaces are routed by name, as behind nginx. A single one has members on every node.
    for (const [at, member] of members.entries()) {
      const { url } = nodes[(workspaces > 1 ? space : at) % nodes.length];
      replicas.push(await connect({ url, workspace, token: tokens[member] }));
    }
  }
  const [saved, seen] = [[], []];
  const watched = replicas[1].shared.value('0');
  watched.subscribe((at) => seen.push(performance.now() - at));
  const write = (ms) => {
    const end = performance.now() + ms;
    const loop = async (me, at) => {
      for (let start = performance.now(); start < end; start = performance.now()) {
        if (count === 2 && at === 1) return;
        me.shared.value(`${at}`).set(start);
        await me.saved();
        saved.push(performance.now() - start);
      }
    };
    return Promise.all(replicas.map(loop));
  };
  const usage = async () => {
    const [row] = await sql(
      database,
      `SELECT (SELECT count(*) FROM coslate.commits)::float8 AS commits, (pg_current_wal_lsn() - '0/0')::float8 AS wal,
        (pg_total_relation_size('coslate.commits') + pg_total_relation_size('coslate.entries'))::float8 AS disk`,
    );
    return { ...row, node: nodes.reduce((sum, { child }) => sum + cpuOf(child.pid), 0), postgres: cpuOf(postgres.pid) };
  };

  await write(WARM_UP_MS);
  saved.length = seen.length = 0;
  const before = await usage();
  const start = performance.now();
  await write(seconds * 1000);
  const elapsed = (performance.now() - start) / 1000;
  const after = await usage();
  await Promise.all(replicas.map((me) => me.close()));

  const commits = after.commits - before.commits;
  const each = (key, digits) => ((after[key] - before[key]) / commits).toFixed(digits);
  for (const times of [saved, seen]) times.sort((a, b) => a - b);
  const cells = [
    nodes.length,
    name,
    Math.round(saved.length / elapsed),
    Math.round(commits / elapsed),
    ...[saved, seen].map((times) => `${percentile(times, 0.5)} / ${percentile(times, 0.99)}`),
    `${each('node', 2)} / ${each('postgres', 2)}`,
    `${each('disk', 0)} / ${each('wal', 0)}`,
  ];
  console.log(`| ${cells.join(' | ')} |`);
}

if (!(seconds > 0 && seconds <= 300 && writers >= 6 && writers % 6 === 0))
  throw new Error('Give up to 300 --seconds, and a multiple of 6 as --writers.');
process.on('SIGINT', () => process.exit(130));
const [postgres, redis] = await Promise.all([startPostgres({ durable: true }), startRedis()]);
const started = [];
try {
  const [{ server_version: version }] = await sql(postgres.url, 'SHOW server_version');
  const load = () => loadavg()[0].toFixed(1);
  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, Postgres ${version}, load ${load()}\n`);
  console.log(
    '| Nodes | Load | Writes/s | Commits/s | Saved, ms (p50 / p99) | Seen, ms (p50 / p99) | CPU per commit, ms (nodes / Postgres) | Bytes per commit (tables / WAL) |',
  );
  console.log(`|${' --- |'.repeat(8)}`);
  for (const size of [1, 3]) {
    const database = await newDatabase(postgres.url);
    const nodes = await Promise.all(Array.from({ length: size }, () => startNode(database, redis.url)));
    started.push(...nodes);
    const cluster = { postgres, database, nodes };
    await measure(cluster, '1 writer', 1, 2);
    await measure(cluster, `${writers} writers, 1 workspace`, 1, writers);
    await measure(cluster, `${writers} writers, ${writers / 2} workspaces`, writers / 2, writers);
    for (const { child } of nodes) child.kill('SIGKILL');
  }
  console.log(`\nLoad at the end: ${load()}`);
} finally {
  for (const { child } of started) child.kill('SIGKILL');
  await Promise.all([postgres.close(), redis.close()]);
}
