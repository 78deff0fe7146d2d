// Whether appending an event costs more as a session grows. Run `npm run build` first.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createEvent } from '@google/adk';
import { CoslateSessionService, userWorkspace } from '../../dist/client/adapters/adk/index.js';
import { createAdmin } from '../../dist/client/index.js';
import { createServer } from '../../dist/server/index.js';

const EVENTS = 10_000;
const SAMPLES = 300;

const data = mkdtempSync(join(tmpdir(), 'coslate-bench-'));
const key = 'key-for-this-benchmark';
const server = await createServer({ data, port: 0, adminKey: key });
const service = new CoslateSessionService({ url: server.url, key, counters: ['turns'] });
const content = { role: 'model', parts: [{ text: 'tide '.repeat(60) }] };
const turn = (turns) => createEvent({ author: 'agent', content, actions: { stateDelta: { turns } } });
const of = (userId) => ({ appName: 'bench', userId, sessionId: 'chat' });

async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

await service.createSession(of('long'));
const { call } = createAdmin({ url: server.url, key }).workspace(userWorkspace('bench', 'long'));
for (let done = 0; done < EVENTS; done += 50) {
  await Promise.all(
    Array.from({ length: 50 }, (_, at) => call('session.append', { id: 'chat', event: turn(done + at) })),
  );
}

// The two take turns, so other work on the machine slows both alike.
const runs = [await service.createSession(of('new')), await service.getSession(of('long'))].map((session) => ({
  session,
  times: [],
}));
for (let turns = 0; turns < SAMPLES; turns++) {
  for (const { session, times } of runs)
    times.push(await timed(() => service.appendEvent({ session, event: turn(turns) })));
}
for (const { session, times } of runs) {
  console.log(
    `append to the ${session.userId} session: median ${times.sort((a, b) => a - b)[SAMPLES / 2].toFixed(1)} ms`,
  );
}
for (const config of [{ numRecentEvents: 20 }, {}]) {
  const ms = await timed(() => service.getSession({ ...of('long'), config }));
  console.log(`getSession ${JSON.stringify(config)}: ${ms.toFixed(0)} ms`);
}
await server.close();
rmSync(data, { recursive: true });
