// A TypeScript agent and a stock y-websocket client on one draft. Prints what each ends up with.
import { connect } from 'coslate';
import WebSocket from 'ws';
import { WebsocketProvider } from 'y-websocket';
import * as Y from 'yjs';

const { COSLATE_URL: url, WORKSPACE: workspace, AGENT_TOKEN, STOCK_TOKEN } = process.env;

const agent = await connect({ url, workspace, token: AGENT_TOKEN });
const { draft } = agent.article.section('intro');

const doc = new Y.Doc();
const provider = new WebsocketProvider(`${url.replace('http', 'ws')}/sync`, `${workspace}/shared`, doc, {
  params: { token: STOCK_TOKEN },
  disableBc: true,
  WebSocketPolyfill: WebSocket,
});
const typed = doc.getText('text:article/intro/draft');
const shows = (words) =>
  new Promise((resolve) => {
    const look = () => typed.toString().includes(words) && resolve();
    typed.observe(look);
    look();
  });

// Python has read the draft by now, and its model is still at work.
await draft.rewrite(async (read) => {
  await shows('Gulls');
  typed.insert(typed.toString().indexOf('Gulls'), '🐦 ');
  await agent.waitFor(() => draft.get().includes('🐦'));
  return read.replace('rise', 'rise twice');
});
await shows('Fin.');
await agent.waitFor(() => draft.get().includes('Fin.'));
console.log(JSON.stringify([draft.get(), typed.toString()]));
await agent.close();
provider.destroy();
doc.destroy();
