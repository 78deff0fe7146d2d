// Whether appending an event costs more as a session grows. Run `npm run build` first.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createEvent } from '@google/adk';
import { CoslateSessionService } from '../../dist/client/adapters/adk/index.js';
import { createServer } from '../../dist/server/index.js';

const EVENTS = 10_000;
const WINDOW = 1000;

const data = mkdtempSync(join(tmpdir(), 'coslate-bench-'));
const server = await createServer({ data, port: 0, adminKey: 'key-for-this-benchmark' });
const service = new CoslateSessionService({ url: server.url, key: 'key-for-this-benchmark', counters: ['turns'] });
const session = await service.createSession({ appName: 'bench', userId: 'ann' });
const content = { role: 'model', parts: [{ text: 'tide '.repeat(60) }] };

let times = [];
for (let turns = 1; turns <= EVENTS; turns++) {
  const event = createEvent({ author: 'agent', content, actions: { stateDelta: { turns } } });
  const start = performance.now();
  await service.appendEvent({ session, event });
  if (times.push(performance.now() - start) < WINDOW) continue;
  console.log(`up to event ${turns}: median ${times.sort((a, b) => a - b)[WINDOW / 2].toFixed(2)} ms`);
  times = [];
}
for (const config of [{ numRecentEvents: 20 }, {}]) {
  const start = performance.now();
  const { events } = await service.getSession({ appName: 'bench', userId: 'ann', sessionId: session.id, config });
  console.log(`getSession with ${events.length} events: ${(performance.now() - start).toFixed(0)} ms`);
}
await server.close();
rmSync(data, { recursive: true });
