// The ceiling: it forwards what each turn of the event loop brought to everyone, as one frame, and reads none of it.
import { WebSocketServer } from 'ws';

const rooms = new Map();
const server = new WebSocketServer({ host: '127.0.0.1', port: Number(process.env.PORT) }, () =>
  console.log('listening'),
);
server.on('connection', (socket, { url }) => {
  const room = rooms.get(url) ?? { sockets: new Set(), frames: [] };
  rooms.set(url, room);
  room.sockets.add(socket);
  const forward = () => {
    const batch = Buffer.concat(room.frames.splice(0));
    for (const member of room.sockets) member.send(batch);
  };
  socket.on('message', (frame) => room.frames.push(frame) === 1 && setImmediate(forward));
  socket.on('close', () => room.sockets.delete(socket));
  socket.on('error', () => {});
});
