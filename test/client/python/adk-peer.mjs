// Reads a session that Python made, adds to it with the TypeScript services, and prints what it saw.
import { json } from 'node:stream/consumers';
import { createEvent } from '@google/adk';
import {
  appWorkspace,
  CoslateArtifactService,
  CoslateMemoryService,
  CoslateSessionService,
  userWorkspace,
} from 'coslate/adk';

const { app, user, ids } = await json(process.stdin);
const server = { url: process.env.COSLATE_URL, adminKey: process.env.COSLATE_ADMIN_KEY };
const sessions = new CoslateSessionService({ ...server, counters: ['count'] });

const session = await sessions.getSession({ appName: app, userId: user, sessionId: 's1' });
const [picture] = session.events[0].content.parts;
const event = createEvent({
  author: 'peer',
  timestamp: 1_900_000_000_500,
  content: { role: 'model', parts: [{ text: 'Tides turn.' }, picture] },
  actions: { stateDelta: { items: [...session.state.items, 'typescript'], count: session.state.count + 1 } },
});
await sessions.appendEvent({ session, event });
await new CoslateMemoryService(server).addSessionToMemory(session);

const artifacts = new CoslateArtifactService();
const where = { appName: app, userId: user, sessionId: 's1', filename: 'Shot.png' };
const { inlineData } = await artifacts.loadArtifact(where);
const data = Buffer.from(inlineData.data, 'base64').reverse().toString('base64url');
await artifacts.saveArtifact({ ...where, artifact: { inlineData: { ...inlineData, data } } });

const names = ids.map((id) => [appWorkspace(id), userWorkspace(id, id)]);
const bytes = [...Buffer.from(picture.inlineData.data, 'base64')];
console.log(JSON.stringify({ names, bytes, mode: session.state['app:mode'] }));
