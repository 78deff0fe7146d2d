import { once } from 'node:events';
import * as encoding from 'lib0/encoding';
import { onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { WebsocketProvider } from 'y-websocket';
import * as Y from 'yjs';
import { WORKSPACE } from './world.js';

// y-websocket adds an exit listener for each provider.
process.setMaxListeners(0);

type Server = { url: string; tokens: Record<string, string> };
export type Closing = { code: number; reason: string };

export interface SocketOptions {
  /** By default the member's first. */
  token?: string;
  workspace?: string;
  epoch?: string;
}

/** Waits until a condition holds. */
export const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 30_000, interval: 2 });

/** An unmodified y-websocket client on one partition. It has only begun to connect. */
export function stockClient(
  world: Server,
  member: string,
  partition = 'shared',
  {
    token = world.tokens[member] ?? '',
    workspace = WORKSPACE,
    epoch,
    doc = new Y.Doc(),
  }: SocketOptions & { doc?: Y.Doc } = {},
) {
  const provider = new WebsocketProvider(`${world.url.replace('http', 'ws')}/sync`, `${workspace}/${partition}`, doc, {
    params: epoch === undefined ? { token } : { token, epoch },
    disableBc: true,
    WebSocketPolyfill: WebSocket as unknown as typeof globalThis.WebSocket,
  });
  onTestFinished(() => {
    provider.destroy();
    doc.destroy();
  });
  /** Every close by the server so far. */
  const closes: Closing[] = [];
  provider.on('connection-close', (event) => event && closes.push({ code: event.code, reason: event.reason }));
  return {
    doc,
    provider,
    awareness: provider.awareness,
    closes,
    /** The text that a replica knows as `text(name)`. */
    text: (name = 'notes') => doc.getText(`text:${name}`),
    synced: () => until(() => provider.synced),
    /** The first close by the server. */
    closed: async () => (await until(() => closes[0])) as Closing,
  };
}

/** A stock client that has synced. */
export async function joinStock(...parameters: Parameters<typeof stockClient>) {
  const client = stockClient(...parameters);
  await client.synced();
  return client;
}

/** An open socket on any path of the test's server, which says nothing by itself and keeps all that it hears. */
export async function rawSocket(world: { url: string }, path: string, protocols: string[] = []) {
  const ws = new WebSocket(`${world.url.replace('http', 'ws')}${path}`, protocols);
  onTestFinished(() => ws.terminate());
  const frames: Buffer[] = [];
  ws.on('message', (frame: Buffer) => frames.push(frame));
  // A close always follows an error.
  ws.on('error', () => {});
  const closing = new Promise<Closing>((resolve) =>
    ws.on('close', (code, reason) => resolve({ code, reason: reason.toString() })),
  );
  await once(ws, 'open');
  return {
    ws,
    frames,
    send: (frame: Uint8Array | string) => ws.send(frame),
    closed: () => closing,
    /** Every byte so far, as text that can be searched. */
    heard: () => Buffer.concat(frames).toString('latin1'),
  };
}

/** A raw socket where a stock client would connect. */
export function rawStock(
  world: Server,
  member: string,
  partition = 'shared',
  { token = world.tokens[member] ?? '', workspace = WORKSPACE, epoch }: SocketOptions = {},
) {
  return rawSocket(world, `/sync/${workspace}/${partition}?token=${token}${epoch ? `&epoch=${epoch}` : ''}`);
}

const frameOf = (types: number[], payload: Uint8Array) =>
  encoding.encode((encoder) => {
    for (const type of types) encoding.writeVarUint(encoder, type);
    encoding.writeVarUint8Array(encoder, payload);
  });

/** The frames of y-websocket's protocol. */
export const stockFrame = {
  step1: (doc = new Y.Doc()) => frameOf([0, 0], Y.encodeStateVector(doc)),
  step2: (update: Uint8Array) => frameOf([0, 1], update),
  update: (update: Uint8Array) => frameOf([0, 2], update),
  awareness: (update: Uint8Array) => frameOf([1], update),
};

/** The Yjs update that a change to a document makes. */
export function updateOf(doc: Y.Doc, change: () => void): Uint8Array {
  let made: Uint8Array = Uint8Array.of(0, 0);
  doc.once('update', (update) => {
    made = update;
  });
  doc.transact(change);
  return made;
}
