import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** A TCP relay on loopback, between one client and the test's server. */
export async function startRelay(target: string) {
  const sockets = new Set<Socket>();
  const heard: Buffer[] = [];
  let state: 'open' | 'deaf' | 'cut' = 'open';
  /** What waits on a slow link, in order. */
  let slowed: { to: Socket; chunk: Buffer }[] | undefined;
  const carry = (to: Socket, chunk: Buffer) => (slowed ? slowed.push({ to, chunk }) : to.write(chunk));
  const server = createServer({ noDelay: true }, (near) => {
    if (state === 'cut') return void near.destroy();
    const far = connect({ port: Number(new URL(target).port), host: '127.0.0.1', noDelay: true });
    near.on('data', (chunk: Buffer) => carry(far, chunk));
    far.on('data', (chunk: Buffer) => {
      heard.push(chunk);
      if (state === 'open') carry(near, chunk);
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
    /** From now on, bytes pass only when `trickle` lets them. */
    slow() {
      slowed ??= [];
    },
    /** Lets this many bytes pass in each direction. */
    trickle(bytes: number) {
      const passed = new Map<Socket, number>();
      slowed = slowed?.flatMap(({ to, chunk }) => {
        const part = chunk.subarray(0, bytes - (passed.get(to) ?? 0));
        passed.set(to, (passed.get(to) ?? 0) + part.length);
        if (part.length > 0) to.write(part);
        return part.length < chunk.length ? { to, chunk: chunk.subarray(part.length) } : [];
      });
    },
    /** Every byte that the server has sent. Its frames are not masked, so text can be searched for. */
    heard: () => Buffer.concat(heard).toString('latin1'),
  };
}
