import { type AddressInfo, connect as connectTcp, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { connect, createAdmin } from '../../../client/index.js';
import { serveCli } from '../../support/cli.js';
import { REDIS, scratchDatabase } from '../../support/postgres.js';
import { ADMIN_KEY, startWorld, WORKSPACE, type WorldOptions } from '../../support/world.js';

/** Servers in this process on one database, with a workspace of these members. See `World.create`. */
export async function nodesWith(members: string[], options: WorldOptions = {}) {
  const database = options.database ?? (await scratchDatabase());
  const start = () => startWorld({ ...options, database });
  const [a, b, c] = [await start(), await start(), await start()];
  await a.create(members);
  for (const node of [b, c]) Object.assign(node.tokens, a.tokens);
  return { a, b, c, database: database as string };
}

/** A real `coslate serve` process. */
export async function startNode(database: string, { redis = REDIS ?? '', args = [] as string[] } = {}) {
  const env = { COSLATE_ADMIN_KEY: ADMIN_KEY, COSLATE_DATABASE: database, COSLATE_REDIS: redis };
  const node = await serveCli(args, { env });
  return { ...node, admin: createAdmin({ url: node.url, adminKey: ADMIN_KEY }) };
}

export async function joinAt(url: string, token: string, workspace = WORKSPACE) {
  const replica = await connect({ url, workspace, token });
  onTestFinished(() => replica.close({ timeoutMs: 50 }).catch(() => {}));
  return replica;
}

interface ProxyOptions {
  /** Sees each chunk from the near side, and keeps it back by giving false. */
  forward?(chunk: Buffer, near: Socket, far: Socket): boolean;
  dial?(to: { host: string; port: number }): Socket;
}

/** Passes each TCP connection on to the port of the URL that `target` gives then. Gives its first URL, rerouted. */
export async function startProxy(target: () => string, { forward = () => true, dial = connectTcp }: ProxyOptions = {}) {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (near) => {
    const far = dial({ port: Number(new URL(target()).port), host: '127.0.0.1' }).setNoDelay();
    near.on('data', (chunk: Buffer) => forward(chunk, near, far) && far.write(chunk));
    far.on('data', (chunk) => near.write(chunk));
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket) && other.end());
    }
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const url = new URL(target());
  url.port = `${(server.address() as AddressInfo).port}`;
  return url.href;
}
