import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { nodeRuntime } from '../../server/base/runtime.js';
import {
  type ClientMessage,
  decodeServerFrame,
  encodeMessage,
  joinMessages,
  PROTOCOL,
  type ServerMessage,
  TOKEN_PROTOCOL_PREFIX,
} from '../../shared/protocol/messages.js';
import { rawSocket, stockFrame, until } from './stock.js';
import { ADMIN_KEY, WORKSPACE, type World } from './world.js';

type Raw = Awaited<ReturnType<typeof rawSocket>>;

/** A socket that speaks the replica's protocol by hand, and has been welcomed. */
export async function rawReplica(world: World, member: string, session = randomBytes(12).toString('hex')) {
  const socket = await rawSocket(world, `/replica/${WORKSPACE}`, [
    PROTOCOL,
    TOKEN_PROTOCOL_PREFIX + world.tokens[member],
  ]);
  const say = (...messages: ClientMessage[]) => socket.send(joinMessages(messages.map(encodeMessage)));
  const all = <T extends ServerMessage['type']>(type: T) =>
    socket.frames
      .flatMap(decodeServerFrame)
      .filter((one): one is Extract<ServerMessage, { type: T }> => one.type === type);
  async function first<T extends ServerMessage['type']>(type: T) {
    await until(() => all(type).length > 0);
    return all(type)[0] as Extract<ServerMessage, { type: T }>;
  }
  say({ type: 'hello', session, parts: [] });
  const welcome = await first('welcome');
  const push = (seq: number, updates: Record<string, Uint8Array>): ClientMessage => ({
    type: 'push',
    seq,
    parts: Object.entries(updates).map(([partition, bytes]) => ({
      partition,
      generation: welcome.access.partitions.find(({ name }) => name === partition)?.generation ?? 1,
      bytes,
    })),
  });
  return { ...socket, session, welcome, say, push, all, first };
}

/** Waits until the server has read all that was sent on a socket, and the socket all that the server had sent. */
export async function crossed({ ws }: Pick<Raw, 'ws'>) {
  ws.ping();
  await once(ws, 'pong');
}

/** Syncs a raw stock socket, and so waits until the server has dealt with all that it sent before. */
export async function synced(socket: Raw) {
  const answers = () => socket.frames.filter((frame) => frame[0] === 0 && frame[1] === 1).length;
  const before = answers();
  socket.send(stockFrame.step1());
  await until(() => answers() > before);
  return socket;
}

/** Posts to a path under `/v1`, by default with the admin key. */
export async function post(
  world: { url: string },
  path: string,
  input: unknown = {},
  { secret = ADMIN_KEY, id }: { secret?: string | undefined; id?: string } = {},
) {
  const headers = {
    authorization: `Bearer ${secret}`,
    'content-type': 'application/json',
    ...(id !== undefined && { 'idempotency-key': id }),
  };
  // With no agent it has a connection of its own, never one that a restart has closed.
  const sent = request(`${world.url}/v1/${path}`, { method: 'POST', headers, agent: false });
  sent.end(input instanceof Uint8Array ? input : JSON.stringify(input));
  const [response] = await once(sent, 'response');
  // A server that refuses a body may hang up before all of it is sent.
  sent.on('error', () => {});
  return { status: response.statusCode as number, body: JSON.parse(await text(response)) };
}

/** Runs an operation over HTTP, as a member of the test's workspace. */
export const callAs = (world: World, member: string, operation: string, input: unknown = {}, id?: string) =>
  post(world, `workspaces/${WORKSPACE}/${operation}`, input, { secret: world.tokens[member] ?? 'missing', id });

export const revisionOf = async (world: World) => (await world.workspace.call('workspace.head', {})).revision;

export const notesIn = async (world: World, partition = 'shared') =>
  (await world.workspace.read(partition)).texts.notes;

/** Takes over the clock of servers that start after this call. It stands still until the test moves it. */
export function serverClock() {
  let now = Date.now();
  const timers = new Set<{ at: number; action: () => void }>();
  const spies = [
    vi.spyOn(nodeRuntime, 'now').mockImplementation(() => now),
    vi.spyOn(nodeRuntime, 'after').mockImplementation((delayMs, action) => {
      const timer = { at: now + delayMs, action };
      timers.add(timer);
      return () => void timers.delete(timer);
    }),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  return {
    timers,
    /** Jumps ahead, and fires each timer that is then due, once. */
    advance(ms: number) {
      now += ms;
      for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.action();
    },
  };
}
