// A webhook's receiver, in a process of its own. It accepts everything, and says how many requests it has had.
import { createServer } from 'node:http';

let requests = 0;
const server = createServer((request, response) => {
  requests++;
  request.resume().on('end', () => response.writeHead(204).end());
});
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('message', () => process.send(requests)).on('disconnect', () => process.exit());
