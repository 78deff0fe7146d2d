// Opens connections that work and that fail, and prints what the process holds before and after. Run with --expose-gc.
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { connect, createAdmin } from '../../dist/client/index.js';
import { nodeRuntime } from '../../dist/server/base/runtime.js';
import { createServer } from '../../dist/server/index.js';

const WORKSPACES = 50;

// The server's timers do not all keep the process alive, so Node does not list them.
const timers = new Set();
const { after } = nodeRuntime;
nodeRuntime.after = (delayMs, action) => {
  const cancel = after(delayMs, () => timers.delete(cancel) && action());
  timers.add(cancel);
  return () => timers.delete(cancel) && cancel();
};

const server = await createServer({ port: 0, data: process.argv[2], idleMs: 20 });
const { url, adminKey } = server;
const admin = createAdmin({ url, adminKey });
const tokens = [];
for (let n = 0; n < WORKSPACES; n++)
  tokens.push((await admin.createWorkspace(`w${n}`, { members: [{ name: 'ann' }] })).tokens.ann);

const counts = { opened: 0, failed: 0 };
async function open(n, round) {
  const [workspace, token] = [`w${n % WORKSPACES}`, tokens[n % WORKSPACES]];
  const replica = await connect({ url, workspace, token, timeoutMs: 60_000 });
  replica.presence.set({ status: 'here' });
  await replica.close();
  counts.opened++;
  if (n % 3 === 0) {
    const ws = new WebSocket(`${url.replace('http', 'ws')}/sync/${workspace}/private/other${round}?token=${token}`);
    if ((await once(ws, 'close'))[0] === 4403) counts.failed++;
  } else {
    const wrong = n % 3 === 1 ? { workspace: `missing${round}-${n}`, token } : { workspace, token: `${token}x` };
    await connect({ url, ...wrong, timeoutMs: 60_000 }).catch(() => counts.failed++);
  }
}

async function holdings(rounds) {
  for (let round = 0; round < rounds; round++) await Promise.all(Array.from({ length: 100 }, (_, n) => open(n, round)));
  let metrics = '';
  while (!/^coslate_workspaces_loaded 0$/m.test(metrics) || !/^coslate_sockets 0$/m.test(metrics)) {
    await pause(20);
    metrics = await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${adminKey}` } })).text();
  }
  // The feed has no timer while it runs a round, so they are counted twice.
  const earlier = timers.size;
  globalThis.gc();
  await pause(20);
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return { ...counts, timers: Math.max(earlier, timers.size), bytes: heapUsed + arrayBuffers };
}

// Compiled code is on the heap too, and grows by over 1 MB until about a thousand opens have run.
console.log(JSON.stringify({ before: await holdings(10), after: await holdings(10) }));
// The process ends by itself only if no replica has left a timer or socket behind.
await server.close();
