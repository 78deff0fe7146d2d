import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createAdmin } from 'coslate';
import { Client } from './client.js';
import { hocuspocus, relayed, replica, stock } from './protocols.js';

export const inBench = (path) => join(import.meta.dirname, '..', path);
export const CLI = inBench('../../dist/server/cli/main.js');
export const ADMIN_KEY = 'a-key-for-this-benchmark';

const coslate = ({ data, port }) => [CLI, 'serve', '--data', data, '--port', `${port}`, '--log-level', 'error'];

/**
 * Coslate is one server, reached by either of its protocols. `pace` is roughly the updates that a system takes in a
 * second. It only sizes floods, so that each lasts about as long and a noisy moment cannot change the work.
 */
export const SYSTEMS = {
  replica: { label: 'Coslate, replica', command: coslate, protocol: replica, pace: 120_000, admits: true },
  stock: { label: 'Coslate, stock', command: coslate, protocol: stock, pace: 120_000, admits: true },
  hocuspocus: {
    label: 'Hocuspocus',
    command: () => [inBench('peers/hocuspocus.js')],
    protocol: hocuspocus,
    pace: 15_000,
  },
  'y-websocket': {
    label: 'y-websocket',
    command: () => [inBench('peers/node_modules/@y/websocket-server/src/server.js')],
    protocol: stock,
    pace: 3000,
  },
  relay: { label: 'Relay', command: () => [inBench('rig/relay.js')], protocol: relayed, pace: 200_000, forgets: true },
};

export const scratchFolder = () => mkdtempSync(join(tmpdir(), 'coslate-bench-'));

export const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** One of the systems, in a process and a data folder of its own. */
export class Server {
  data = scratchFolder();
  #system;
  #flags;
  #child;
  #clients = [];
  #replicas = new Set();

  /** With `profile`, a server that stops cleanly leaves a CPU profile in that folder. */
  constructor(name, profile) {
    this.#system = SYSTEMS[name];
    this.#flags = profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`, '--cpu-prof-interval=500'] : [];
    this.label = this.#system.label;
    this.pace = this.#system.pace;
    this.forgets = this.#system.forgets === true;
    this.isCoslate = this.#system.admits === true;
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  get admin() {
    return createAdmin({ url: this.url, adminKey: ADMIN_KEY });
  }

  /** `more` are flags for the system's own command. */
  async start(more = []) {
    this.port ??= await freePort();
    const { data, port } = this;
    const env = { HOST: '127.0.0.1', PORT: port, DATA: data, YPERSISTENCE: data, COSLATE_ADMIN_KEY: ADMIN_KEY };
    const flags = ['--expose-gc', '--import', new URL('probe.js', import.meta.url).href, ...this.#flags];
    const child = spawn(process.execPath, [...flags, ...this.#system.command(this), ...more], {
      env,
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
    this.#child = child;
    await new Promise((resolve, reject) => {
      child.stdout.on('data', (text) => /listening|running at|http:/.test(text) && resolve());
      child.on('exit', (code) => reject(new Error(`${this.label} ended with code ${code} before it listened.`)));
    });
    return this;
  }

  async stop(signal = 'SIGTERM') {
    const child = this.#child;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    if (signal === 'SIGTERM') {
      this.hangUp();
      // y-websocket has no clean stop, so it gets the time to finish writing.
      if (!this.isCoslate) await this.idle();
    }
    child.kill(signal);
    await once(child, 'exit');
  }

  async restart(signal) {
    await this.stop(signal);
    await this.start();
  }

  async dispose() {
    await Promise.allSettled([...this.#replicas].map((me) => me.close({ timeoutMs: 1000 })));
    this.hangUp();
    await this.stop(this.#flags.length > 0 ? 'SIGTERM' : 'SIGKILL');
    rmSync(this.data, { recursive: true, force: true });
  }

  /** `{ cpuMs, live, rss }`. With `'memory'`, after a full collection. */
  async usage(question = 'cpu') {
    this.#child.send(question);
    return (await once(this.#child, 'message'))[0];
  }

  /** Resolves once the process has next to nothing to do. */
  async idle() {
    // A profiler never rests.
    for (let tries = this.#flags.length > 0 ? 1 : 300; tries > 0; tries--) {
      const before = await this.usage();
      await sleep(60);
      if ((await this.usage()).cpuMs - before.cpuMs < 2) return;
    }
  }

  /** Makes a document: for Coslate, the `shared` partition of a workspace with these members. */
  async room(name, members = ['agent']) {
    if (!this.isCoslate) return { name, path: `/${name}`, tokens: {} };
    const { tokens } = await this.admin.createWorkspace(name, { members });
    return { name, path: `/sync/${name}/shared`, tokens };
  }

  /** A bare client of the system's protocol, once the server has answered its sync. */
  async join(room, { member = 'agent', onUpdates } = {}) {
    const protocol = this.#system.protocol(room, room.tokens[member]);
    const client = new Client(`ws://127.0.0.1:${this.port}`, protocol, onUpdates);
    this.#clients.push(client);
    await client.sync();
    return client;
  }

  /** Makes a document that holds one update. */
  async seed(name, update) {
    const room = await this.room(name);
    const protocol = (this.isCoslate ? stock : this.#system.protocol)(room, room.tokens.agent);
    const client = new Client(`ws://127.0.0.1:${this.port}`, protocol);
    await client.sync();
    client.send(client.frame(update));
    await client.sync(update);
    client.close();
    return room;
  }

  optionsFor({ name, tokens }, member = 'agent') {
    return { url: this.url, workspace: name, token: tokens[member], timeoutMs: 60_000 };
  }

  /** A real replica. */
  async connect(room, member = 'agent') {
    const me = await connect(this.optionsFor(room, member));
    this.#replicas.add(me);
    me.on('status', (status) => status === 'closed' && this.#replicas.delete(me));
    return me;
  }

  /** Cuts every bare client. */
  hangUp() {
    for (const client of this.#clients.splice(0)) client.close();
  }
}
