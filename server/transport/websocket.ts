import type { IncomingMessage, Server } from 'node:http';
import type { Socket as Stream } from 'node:net';
import { WebSocket, WebSocketServer } from 'ws';
import { CoslateError } from '../../shared/base/errors.js';
import { checkName } from '../../shared/base/names.js';
import { closeCodeOf, HEARTBEAT_MS, PROTOCOL, TOKEN_PROTOCOL_PREFIX } from '../../shared/protocol/messages.js';
import { announcePieces, PIECE_BYTES, PIECES_PROTOCOL } from '../../shared/protocol/pieces.js';
import { reportable } from '../base/failure.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import type { Registry } from '../engine/registry.js';
import { type Connection, FrameCache, type Socket } from './connection.js';
import type { OriginPolicy } from './origins.js';
import { errorMessage, ReplicaConnection } from './replica-connection.js';
import type { SignIn } from './sign-in.js';
import { type Address, StockConnection } from './stock-connection.js';

const MAX_CLOSE_REASON_BYTES = 123;
const SHORT_FRAME_BYTES = 16 * 1024;
/** How long the other side has to answer a close before the socket is cut. */
const CLOSE_TIMEOUT_MS = 2000;
/** Heartbeats that may pass with no sign of life. An agent's process may be busy for a while. */
const MAX_MISSED_BEATS = 4;

/** ws closes on an oversized frame with 1009, after which y-websocket would send it again for ever. */
class ServerSocket extends WebSocket {
  override close(code?: number, reason?: string | Buffer): void {
    if (code === 1009)
      super.close(closeCodeOf('too_large'), 'The frame is larger than the server allows (frameBytes).');
    else super.close(code, reason);
  }
}

const protocolsOf = (request: IncomingMessage): string[] =>
  (request.headers['sec-websocket-protocol'] ?? '').split(',').map((protocol) => protocol.trim());

/**
 * A short binary message as one WebSocket frame (RFC 6455, 5.2). `ws` would write its header and its bytes apart, at
 * about twice the cost. With no compression it queues nothing itself, so the two ways keep their order.
 */
function framed(bytes: Uint8Array): Uint8Array {
  const header = bytes.length < 126 ? 2 : 4;
  const frame = Buffer.allocUnsafe(header + bytes.length);
  frame[0] = 0x82;
  frame[1] = header === 2 ? bytes.length : 126;
  if (header === 4) frame.writeUInt16BE(bytes.length, 2);
  frame.set(bytes, header);
  return frame;
}

/**
 * A heartbeat's ping waits behind all that was sent before it, so pings also go in between, and a slow reader answers
 * them as it gets on. A long frame is cut for that: into pieces if the client asked, else into WebSocket fragments.
 */
function senderOn(ws: WebSocket, stream: Stream, frames: FrameCache, inPieces: boolean): (frame: Uint8Array) => void {
  let sincePing = 0;
  function send(bytes: Uint8Array, fin: boolean, whole = false): void {
    if (whole && bytes.length <= SHORT_FRAME_BYTES && ws.readyState === WebSocket.OPEN)
      stream.write(frames.get(framed, bytes));
    else ws.send(bytes, { fin });
    sincePing += bytes.length;
    if (sincePing < PIECE_BYTES) return;
    sincePing = 0;
    ws.ping();
  }
  return (frame) => {
    if (frame.length <= PIECE_BYTES) return send(frame, true, true);
    // One call to the system, instead of one for each piece and ping.
    stream.cork();
    if (inPieces) ws.send(announcePieces(frame.length));
    for (let at = 0; at < frame.length; at += PIECE_BYTES)
      send(frame.subarray(at, at + PIECE_BYTES), inPieces || at + PIECE_BYTES >= frame.length);
    stream.uncork();
  };
}

function closeSocket(ws: WebSocket, code: number, reason: string): void {
  const { read: fitting } = new TextEncoder().encodeInto(reason, new Uint8Array(MAX_CLOSE_REASON_BYTES));
  ws.close(code, reason.slice(0, fitting));
  ws.resume();
}

function socketOf(ws: WebSocket, send: (frame: Uint8Array) => void, backlogBytes: number): Socket {
  // One large frame, such as a first sync, is not a backlog.
  let largest = 0;
  return {
    send(frame) {
      if (ws.bufferedAmount === 0) largest = 0;
      if (ws.bufferedAmount > backlogBytes + largest) return ws.terminate();
      largest = Math.max(largest, frame.length);
      send(frame);
    },
    close: (code, reason) => closeSocket(ws, code, reason),
    pause: () => ws.pause(),
    resume: () => ws.resume(),
  };
}

/** `/replica/<workspace>`, or for a stock client `/sync/<workspace>/<partition>`. */
function parseAddress(request: IncomingMessage): { workspace: string; token: string } & Partial<Address> {
  const [path = '', query] = (request.url ?? '').split('?');
  const [, workspace, partition] = /^\/(?:replica\/([^/]*)|sync\/(.*))$/.exec(path.replaceAll(/%2F/gi, '/')) ?? [];
  const parameters = new URLSearchParams(query);
  const offered = protocolsOf(request);
  const token =
    offered.find((protocol) => protocol.startsWith(TOKEN_PROTOCOL_PREFIX))?.slice(TOKEN_PROTOCOL_PREFIX.length) ??
    (partition === undefined ? null : parameters.get('token'));
  const stock = /^([^/]*)\/(.+)$/.exec(partition ?? '');
  if (workspace === undefined && !stock) {
    throw new CoslateError('malformed', 'Connect to /sync/<workspace>/<partition>, such as /sync/notes/shared.');
  }
  if (workspace !== undefined && !offered.includes(PROTOCOL)) {
    throw new CoslateError(
      'malformed',
      `This server speaks the protocol ${PROTOCOL}. Use a matching release of Coslate.`,
    );
  }
  if (!token)
    throw new CoslateError('unauthorized', 'A token is needed. With y-websocket, pass it as params: { token }.');
  const address = { workspace: checkName(workspace ?? stock?.[1] ?? '', 'workspace'), token };
  return stock?.[2] ? { ...address, partition: stock[2], epoch: parameters.get('epoch') ?? undefined } : address;
}

/** Serves both protocols, and gives a function that cuts the sockets that remain. */
export function serveWebSockets(
  http: Server,
  registry: Registry,
  dispatcher: Dispatcher,
  policy: OriginPolicy,
  signIn: SignIn,
): () => Promise<void> {
  const { limits, logger, runtime, metrics } = registry.environment;
  const options = {
    noServer: true,
    WebSocket: ServerSocket,
    maxPayload: limits.frameBytes,
    closeTimeout: CLOSE_TIMEOUT_MS,
    handleProtocols: (offered: Set<string>) => (offered.has(PROTOCOL) ? PROTOCOL : ([...offered][0] ?? false)),
  };
  const transport = { dispatcher, frames: new FrameCache() };
  const server = new WebSocketServer(options);
  const live = new Map<WebSocket, { connection: Connection; stream: Stream; bytesRead: number; missed: number }>();

  // Only a close code stops a stock client's retries, so even a refused connection is upgraded first.
  async function accept(ws: WebSocket, request: IncomingMessage): Promise<void> {
    const inPieces = ws.protocol === PROTOCOL && protocolsOf(request).includes(PIECES_PROTOCOL);
    const socket = socketOf(ws, senderOn(ws, request.socket, transport.frames, inPieces), limits.backlogBytes);
    ws.pause();
    ws.on('error', (error) => logger.debug({ err: error }, 'socket error'));
    metrics?.socket(1);
    ws.on('close', () => metrics?.socket(-1));
    try {
      policy.admitSocket(request.headers.host, request.headers.origin);
      const { workspace: name, token, partition, epoch } = parseAddress(request);
      const credential = await signIn.credentialFor(token, name);
      const workspace = await registry.get(name);
      if (ws.readyState !== WebSocket.OPEN) return;
      const connection =
        partition === undefined
          ? new ReplicaConnection(transport, workspace, socket, credential)
          : new StockConnection(transport, workspace, socket, credential, { partition, epoch });
      live.set(ws, { connection, stream: request.socket, bytesRead: 0, missed: 0 });
      ws.on('message', (frame: Buffer, isBinary) => connection.receive(isBinary ? frame : undefined));
      ws.on('close', () => {
        live.delete(ws);
        connection.disconnected();
      });
      connection.start();
    } catch (thrown) {
      const error = reportable(thrown, logger);
      if (ws.protocol === PROTOCOL) socket.send(errorMessage(error));
      socket.close(closeCodeOf(error.code), error.message);
    }
  }

  function beat(): void {
    for (const [ws, state] of live) {
      // Any byte is a sign of life: on a slow link a pong waits behind the frame that is on its way.
      // A socket that the server is not reading cannot show one.
      if (state.stream.bytesRead > state.bytesRead || ws.isPaused) state.missed = 0;
      state.bytesRead = state.stream.bytesRead;
      if (state.missed++ >= MAX_MISSED_BEATS) ws.terminate();
      else if (ws.readyState === WebSocket.OPEN) {
        ws.ping();
        state.connection.beat();
      }
    }
    cancelBeat = runtime.after(HEARTBEAT_MS, beat);
  }
  let cancelBeat = runtime.after(HEARTBEAT_MS, beat);

  http.on('upgrade', (request, stream, head) =>
    server.handleUpgrade(request, stream, head, (ws) => void accept(ws, request)),
  );

  return () => {
    cancelBeat();
    for (const ws of server.clients) closeSocket(ws, closeCodeOf('unavailable'), 'The server is shutting down.');
    return new Promise((resolve) => server.close(() => resolve()));
  };
}
