// The ceiling: it forwards what each turn of the event loop brought to everyone, as one frame, and reads none of it.
// A room named stored-… also keeps its largest frame in memory, and gives it to each newcomer.
import { WebSocketServer } from 'ws';

const rooms = new Map();
const server = new WebSocketServer({ host: '127.0.0.1', port: Number(process.env.PORT) }, () =>
  console.log('listening'),
);
server.on('connection', (socket, { url }) => {
  const room = rooms.get(url) ?? { sockets: new Set(), frames: [], kept: '' };
  rooms.set(url, room);
  room.sockets.add(socket);
  const forward = () => {
    const batch = Buffer.concat(room.frames.splice(0));
    if (url.startsWith('/stored-') && batch.length > room.kept.length) room.kept = batch;
    for (const member of room.sockets) member.send(batch);
  };
  socket.on('message', (frame) => room.frames.push(frame) === 1 && setImmediate(forward));
  socket.once('message', () => room.kept && socket.send(room.kept));
  socket.on('close', () => room.sockets.delete(socket));
  socket.on('error', () => {});
});
