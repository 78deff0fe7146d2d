import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** A TCP relay on loopback, between one client and the test's server. */
export async function startRelay(target: string) {
  const sockets = new Set<Socket>();
  const heard: Buffer[] = [];
  let state: 'open' | 'deaf' | 'cut' = 'open';
  const server = createServer({ noDelay: true }, (near) => {
    if (state === 'cut') return void near.destroy();
    const far = connect({ port: Number(new URL(target).port), host: '127.0.0.1', noDelay: true });
    near.pipe(far);
    far.on('data', (chunk: Buffer) => {
      heard.push(chunk);
      if (state === 'open') near.write(chunk);
    });
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(socket);
      socket.on('error', () => {});
      socket.on('close', () => sockets.delete(socket) && other.end());
    }
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const cut = () => {
    state = 'cut';
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    cut();
    server.close();
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Drops the connections and refuses new ones. */
    cut,
    /** What the client sends still arrives, but the answers are lost. */
    deafen() {
      state = 'deaf';
    },
    mend() {
      state = 'open';
    },
    /** Every byte that the server has sent. Its frames are not masked, so text can be searched for. */
    heard: () => Buffer.concat(heard).toString('latin1'),
  };
}
