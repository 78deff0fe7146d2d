// Throwaway servers on loopback, for the cluster's tests and its benchmark. A missing program is an error.
import { execFileSync, spawn } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import pg from 'pg';

export const PASSWORD = 'hunter2-of-the-tests';
const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const START_MS = 60_000;

/** Looks in `COSLATE_TEST_BIN`, then on the PATH, then where Debian keeps servers. */
export function program(name) {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).reverse() : [];
  const folders = [process.env.COSLATE_TEST_BIN, process.env.PATH].flatMap((list) => list?.split(delimiter) ?? []);
  const found = [...folders, '/usr/sbin', ...versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin'))]
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
  if (found) return found;
  throw new Error(`These tests need ${name}. Install it, or name its folder in COSLATE_TEST_BIN.`);
}

/** Postgres and PgBouncer refuse to run as root. */
const nobody = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
const user = process.getuid() === 0 ? { uid: nobody('-u'), gid: nobody('-g') } : {};

export function serviceFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'coslate-service-'));
  if (user.uid) chownSync(folder, user.uid, user.gid);
  return folder;
}

/** One below the range that the system gives to outgoing connections, so that it is still free at a restart. */
export async function freePort() {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 10_000);
    const server = createServer();
    const free = await new Promise((resolve) =>
      server.once('error', () => resolve(false)).listen(port, '127.0.0.1', () => server.close(() => resolve(true))),
    );
    if (free) return port;
  }
}

export const listening = (port) =>
  new Promise((resolve, reject) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.destroy())).on('error', reject);
  });

/** Runs one statement on a connection of its own. */
export async function sql(url, text, parameters) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text, parameters)).rows;
  } finally {
    await client.end();
  }
}

/** A server that can be stopped and started again. `ready` rejects until it answers. */
export async function startService({ name, args, folder, ready, signal = 'SIGKILL' }) {
  const path = program(name);
  let child;
  let exited;
  const kill = () => child.kill(signal);
  const service = {
    get pid() {
      return child.pid;
    },
    async start() {
      let output = '';
      child = spawn(path, args, { ...user, cwd: folder, stdio: ['ignore', 'pipe', 'pipe'] });
      for (const stream of [child.stdout, child.stderr])
        stream.on('data', (text) => {
          output = (output + text).slice(-4000);
        });
      process.on('exit', kill);
      exited = new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
      void exited.then(() => process.off('exit', kill));
      const deadline = Date.now() + START_MS;
      while (await ready().then(() => false, Boolean)) {
        if (child.exitCode !== null || Date.now() > deadline) throw new Error(`${name} did not start:\n${output}`);
        await pause(50);
      }
    },
    /** With no chance to tidy up, as in a crash. */
    async stop() {
      kill();
      await exited;
    },
    async close() {
      await service.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await service.start().catch(async (error) => {
    await service.close();
    throw error;
  });
  return service;
}

/** Its superuser is `coslate`. Without `durable` it still survives its own crash, but not the machine's. */
export async function startPostgres({ durable = false, settings: more = [] } = {}) {
  const initdb = program('initdb');
  const folder = serviceFolder();
  const port = await freePort();
  writeFileSync(join(folder, 'password'), PASSWORD);
  const init = '-D data -U coslate -A password --pwfile password -E UTF8 --locale C --no-sync';
  execFileSync(initdb, init.split(' '), { ...user, cwd: folder, stdio: 'pipe' });
  const settings = [
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    'max_connections=300',
    `fsync=${durable}`,
    ...more,
  ];
  const url = `postgres://coslate:${PASSWORD}@127.0.0.1:${port}/postgres`;
  const args = ['-D', 'data', '-p', `${port}`, ...settings.flatMap((setting) => ['-c', setting])];
  // SIGQUIT ends all its processes at once, and the next start recovers from the write-ahead log.
  const ready = () => sql(url, 'SELECT');
  return Object.assign(await startService({ name: 'postgres', args, folder, ready, signal: 'SIGQUIT' }), { url });
}

export async function startRedis() {
  const port = await freePort();
  const args = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '', '--requirepass', PASSWORD];
  const ready = () => listening(port);
  const service = await startService({ name: 'redis-server', args, folder: serviceFolder(), ready });
  return Object.assign(service, { url: `redis://:${PASSWORD}@127.0.0.1:${port}` });
}

/** A transaction-mode pooler in front of a database. It hands out its few connections in rotation. */
export async function startPgbouncer(database) {
  const folder = serviceFolder();
  const url = new URL(database);
  const port = await freePort();
  writeFileSync(join(folder, 'users'), `"coslate" "${PASSWORD}"\n`);
  writeFileSync(
    join(folder, 'pgbouncer.ini'),
    `[databases]\n* = host=127.0.0.1 port=${url.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}
unix_socket_dir =\nauth_type = plain\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 3
server_round_robin = 1\nserver_login_retry = 1\nserver_reset_query_always = 1\n`,
  );
  url.port = `${port}`;
  const ready = () => sql(url.href, 'SELECT');
  const service = await startService({ name: 'pgbouncer', args: ['pgbouncer.ini'], folder, ready });
  return Object.assign(service, { url: url.href });
}

/** Makes an empty database on a server, and gives its URL. */
export async function newDatabase(server) {
  const name = `test_${crypto.randomUUID().replaceAll('-', '')}`;
  await sql(server, `CREATE DATABASE ${name}`);
  return new URL(`/${name}`, server).href;
}

export const dropDatabase = (server, url) =>
  sql(server, `DROP DATABASE ${new URL(url).pathname.slice(1)} WITH (FORCE)`);
