// Starts its own Postgres (with fsync on), Redis and nodes on loopback. Each writer makes one write, waits until it
// is saved, and makes the next.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect, createAdmin } from 'coslate';
import { newDatabase, sql, startPostgres, startRedis } from '../../server/cluster/services.mjs';
import { ADMIN_KEY, CLI } from '../rig/systems.js';
import { median, quantile } from '../rig/timing.js';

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
  const env = { ...process.env, COSLATE_ADMIN_KEY: ADMIN_KEY, COSLATE_DATABASE: database, COSLATE_REDIS: redis };
  const args = [CLI, 'serve', '--port', '0', '--log-level', 'warn'];
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  process.on('exit', () => child.kill('SIGKILL'));
  const failed = once(child, 'exit').then(() => Promise.reject(new Error('A node ended.')));
  const [line] = await Promise.race([once(child.stdout, 'data'), failed]);
  return { child, url: `${line}`.trim() };
}

async function measure(bench, { postgres, database, nodes }, name, workspaces, count) {
  const admin = createAdmin({ url: nodes[0].url, adminKey: ADMIN_KEY });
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

  await write(bench.size(2000, 100));
  saved.length = seen.length = 0;
  const before = await usage();
  const start = performance.now();
  await write(bench.size(5000, 300));
  const elapsed = (performance.now() - start) / 1000;
  const after = await usage();
  await Promise.all(replicas.map((me) => me.close()));

  const commits = after.commits - before.commits;
  const record = (what, unit, value) => bench.record(what, unit, `${nodes.length} node(s), ${name}`, value);
  const each = (key) => (after[key] - before[key]) / commits;
  record('Writes', 'per s', saved.length / elapsed);
  record('Commits', 'per s', commits / elapsed);
  for (const [what, times] of Object.entries({ Saved: saved, Seen: seen })) {
    if (times.length === 0) continue;
    record(`${what}, median`, 'ms', median(times));
    record(`${what}, 99th percentile`, 'ms', quantile(times, 0.99));
  }
  record("Nodes' CPU per commit", 'ms', each('node'));
  record("Postgres's CPU per commit", 'ms', each('postgres'));
  record('Tables per commit', 'bytes', each('disk'));
  record('WAL per commit', 'bytes', each('wal'));
}

export default async function cluster(bench) {
  const writers = bench.size(24, 6);
  const [postgres, redis] = await Promise.all([startPostgres({ durable: true }), startRedis()]);
  const started = [];
  try {
    for (const size of [1, 3]) {
      const database = await newDatabase(postgres.url);
      const nodes = await Promise.all(Array.from({ length: size }, () => startNode(database, redis.url)));
      started.push(...nodes);
      const setup = { postgres, database, nodes };
      await measure(bench, setup, '1 writer', 1, 2);
      await measure(bench, setup, `${writers} writers, 1 workspace`, 1, writers);
      await measure(bench, setup, `${writers} writers, ${writers / 2} workspaces`, writers / 2, writers);
      for (const { child } of nodes) child.kill('SIGKILL');
    }
  } finally {
    for (const { child } of started) child.kill('SIGKILL');
    await Promise.all([postgres.close(), redis.close()]);
  }
}
