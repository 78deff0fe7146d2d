// A stock Yjs client that puts every kind of content where handles expect JSON text, and cuts characters in half.
import WebSocket from 'ws';
import { WebsocketProvider } from 'y-websocket';
import * as Y from 'yjs';

const { URL: url, WORKSPACE: workspace, TOKEN: token } = process.env;
const doc = new Y.Doc();
const options = { params: { token }, disableBc: true, WebSocketPolyfill: WebSocket };
const provider = new WebsocketProvider(`${url.replace('http', 'ws')}/sync`, `${workspace}/shared`, doc, options);
await new Promise((resolve) => provider.once('sync', resolve));

const plain = [Number.NaN, -1.5, null, true, { a: [undefined, 2n ** 60n, { b: 1e300 }] }, new Uint8Array([1])];
const oddities = () => [...plain, new Y.Map([['a', 1]]), new Y.Text('nested'), new Y.XmlElement('p'), new Y.Doc()];
doc.getArray('list:odd').push([...oddities(), ...Array(40).fill('{'), '"fine"']);
for (const [nth, odd] of oddities().entries()) doc.getMap('map:odd').set(`${doc.clientID}:${nth}`, odd);
doc.getMap('map:odd').set(`${doc.clientID}:fine`, '[1,1]');
doc.getMap('value:odd').set(`${doc.clientID}`, new Y.Array());
doc.getMap('counter:odd').set(`${doc.clientID}`, '[1,1e999]');

const rich = doc.getText('text:odd');
rich.insert(0, 'bold é', { bold: true });
rich.insertEmbed(2, new Y.Map());
rich.insertEmbed(4, { image: 'a.png' });
rich.insert(rich.length, ' plain 🌊.', {});
rich.setAttribute('note', 1);

const halves = doc.getText('text:halves');
halves.insert(0, 'a🌊b🌊c🌊d end');
// With this, the cuts arrive after the characters. Without, both may arrive in one update.
if (process.env.PAUSE) await new Promise((resolve) => process.stdin.once('data', resolve));
halves.delete(2, 1);
halves.insert(4, 'x');
doc.getText('text:done').insert(0, 'yes');
process.stdin.on('end', () => process.exit()).resume();
