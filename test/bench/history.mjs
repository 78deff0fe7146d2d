// Compares reading past revisions of a long log with opening the workspace.
// Run `npm run build`, then `node test/bench/history.mjs [commits]`.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { connect, createAdmin } from '../../dist/client/index.js';
import { createServer } from '../../dist/server/index.js';
import { Context } from '../../dist/server/operations/context.js';
import { nodeRuntime } from '../../dist/server/runtime.js';
import { SqliteStore } from '../../dist/server/storage/sqlite/store.js';
import { Contents } from '../../dist/server/workspace/contents.js';
import { limitsWith } from '../../dist/shared/protocol/limits.js';

const COMMITS = Number(process.argv[2] ?? 100_000);
const POINTS = 25;
const MEMBERS = ['ann', 'bob', 'cy', 'di'];
const data = mkdtempSync(join(tmpdir(), 'coslate-bench-'));
const adminKey = 'a-key-for-this-benchmark';
const serve = () => createServer({ data, port: 0, adminKey });

/** The CPU time of server and client together, which other load on the machine disturbs less, and the elapsed time. */
async function timed(work) {
  const [used, began] = [process.cpuUsage(), performance.now()];
  await work();
  const { user, system } = process.cpuUsage(used);
  return { cpu: (user + system) / 1000, elapsed: performance.now() - began };
}

const eachClock = (pick) => (times) => ({
  cpu: pick(times.map(({ cpu }) => cpu)),
  elapsed: pick(times.map(({ elapsed }) => elapsed)),
});
const median = eachClock((times) => times.toSorted((a, b) => a - b)[times.length >> 1]);
const longest = eachClock((times) => Math.max(...times));
const ms = ({ cpu, elapsed }) => `${cpu.toFixed(0)} ms CPU (${elapsed.toFixed(0)} ms elapsed)`;

/** Seals commits and stores full states as the server's loop does, but with many commits to a disk transaction. */
async function fill() {
  const store = new SqliteStore(data);
  const log = await store.open('job');
  const contents = await Contents.load(log, log.workspace.head);
  const environment = { runtime: nodeRuntime, limits: limitsWith(), logger: pino({ level: 'silent' }) };
  const commits = [];
  for (let n = 0; n < COMMITS; n++) {
    const caller = { name: MEMBERS[(n >> 5) % MEMBERS.length], role: 'editor', kind: 'agent' };
    const shared = new Context({ name: 'job', contents, environment }, caller).partition('shared');
    const text = shared.text(`draft ${n % 20}`);
    if (n % 10 === 0) shared.map('facts').set(`${n % 700}`, { n });
    else if (n % 10 === 1) shared.counter('steps').add(1);
    else if (n % 10 === 2) text.splice(0, n % 7, 'new ');
    else text.append(`token${n % 97} `);
    commits.push(contents.seal(nodeRuntime, null).commit);
    const states = contents.takeStates(n === COMMITS - 1);
    if (states.length > 0 || n === COMMITS - 1) await log.append({ commits: commits.splice(0), receipts: [], states });
  }
  await store.close();
}

try {
  let server = await serve();
  const admin = () => createAdmin({ url: server.url, key: adminKey });
  const { tokens } = await admin().createWorkspace('job', { members: MEMBERS });
  await server.close();
  await fill();
  console.log(`${COMMITS} commits, ${(statSync(join(data, 'coslate.db')).size / 2 ** 20).toFixed(1)} MiB on disk`);

  let me;
  const opens = [];
  for (let round = 0; round < 5; round++) {
    await me?.close();
    await server.close();
    server = await serve();
    opens.push(
      await timed(async () => {
        me = await connect({ url: server.url, workspace: 'job', token: tokens.ann });
        me.shared.toJSON();
      }),
    );
  }
  const open = median(opens);
  console.log(`open on a server that has just started, and read all: ${ms(open)}`);

  const reads = [];
  for (let point = 1; point <= POINTS; point++) {
    const times = [];
    const revision = Math.round((COMMITS * point) / POINTS);
    for (let round = 0; round < 3; round++)
      times.push(await timed(async () => (await me.at(revision)).shared.toJSON()));
    reads.push(median(times));
  }
  const worst = longest(reads);
  console.log(`at(r) and read all, over ${POINTS} revisions: median ${ms(median(reads))}, worst ${ms(worst)}`);
  console.log(
    `worst / open: ${(worst.cpu / open.cpu).toFixed(2)} CPU (${(worst.elapsed / open.elapsed).toFixed(2)} elapsed)`,
  );

  const workspace = admin().workspace('job');
  let entries = 0;
  const listing = await timed(async () => {
    for await (const _ of workspace.history({ since: COMMITS - Math.min(COMMITS, 10_000) })) entries++;
  });
  console.log(`the history of the last 10,000 commits, ${entries} entries: ${ms(listing)}`);
  console.log(`revert one member's quarter of it: ${ms(await timed(() => workspace.revert('bob', 1)))}`);
  console.log(`restore the midpoint: ${ms(await timed(() => workspace.restore(COMMITS >> 1)))}`);
  console.log(`prune to the midpoint: ${ms(await timed(() => workspace.prune(COMMITS >> 1)))}`);
  console.log(`purge: ${ms(await timed(() => workspace.purge('shared')))}`);
  await me.close();
  await server.close();
} finally {
  rmSync(data, { recursive: true, force: true });
}
