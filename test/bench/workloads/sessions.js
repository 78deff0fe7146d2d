// Whether appending an ADK event costs more as a session grows.
import { createEvent } from '@google/adk';
import { CoslateSessionService, userWorkspace } from '../../../dist/client/adapters/adk/index.js';
import { ADMIN_KEY } from '../rig/systems.js';
import { inParallel, timed } from '../rig/timing.js';

const content = { role: 'model', parts: [{ text: 'tide '.repeat(60) }] };
const turn = (turns) => createEvent({ author: 'agent', content, actions: { stateDelta: { turns } } });
const of = (userId) => ({ appName: 'bench', userId, sessionId: 'chat' });

export default async function sessions(bench) {
  const [events, samples] = bench.size([10_000, 300], [50, 3]);
  const server = await bench.server();
  const service = new CoslateSessionService({ url: server.url, adminKey: ADMIN_KEY, counters: ['turns'] });
  await service.createSession(of('long'));
  const { call } = server.admin.workspace(userWorkspace('bench', 'long'));
  await inParallel(events, 50, (index) => call('session.append', { id: 'chat', event: turn(index) }));

  // The two take turns, so other work on the machine slows both alike.
  const both = { New: await service.createSession(of('new')), Long: await service.getSession(of('long')) };
  for (let turns = 0; turns < samples; turns++) {
    for (const [column, session] of Object.entries(both))
      bench.record(
        '`appendEvent`',
        'ms',
        column,
        await timed(() => service.appendEvent({ session, event: turn(turns) })),
      );
  }
  for (const [row, config] of Object.entries({ 'the last 20': { numRecentEvents: 20 }, all: {} }))
    bench.record(
      `\`getSession\`, ${row}`,
      'ms',
      'Long',
      await timed(() => service.getSession({ ...of('long'), config })),
    );
}
