import { once } from 'node:events';
import { Sender, WebSocket } from 'ws';
import * as Y from 'yjs';

/** A connection with no document. Its frames can be made ahead of time, so that sending costs next to nothing. */
export class Client {
  #protocol;
  #ws;
  #socket;
  #opened;
  #answered = () => {};

  constructor(origin, protocol, onUpdates = () => {}) {
    this.#protocol = protocol;
    this.#ws = new WebSocket(origin + protocol.path, protocol.subprotocols, { perMessageDeflate: false });
    this.#ws.on('upgrade', ({ socket }) => {
      this.#socket = socket;
    });
    this.#opened = once(this.#ws, 'open').then(() => {
      for (const frame of protocol.opening) this.#ws.send(frame);
    });
    // A server that is killed resets its sockets.
    this.#ws.on('error', () => {});
    this.closed = new Promise((resolve) => this.#ws.on('close', (code, reason) => resolve(`${code} ${reason}`)));
    this.#ws.on('message', (frame) => {
      const { updates, synced } = protocol.read(frame);
      if (updates.length > 0) onUpdates(updates);
      if (synced) this.#answered();
    });
  }

  /** The Yjs client id to write under. */
  get id() {
    return this.#protocol.client;
  }

  get bytesRead() {
    return this.#socket.bytesRead;
  }

  /** Asks for all that the update `known` lacks, and waits for the answer. */
  async sync(known = Uint8Array.of(0, 0)) {
    await this.#opened;
    this.#ws.send(this.#protocol.ask(Y.encodeStateVectorFromUpdate(known)));
    await new Promise((resolve, reject) => {
      this.#answered = resolve;
      void this.closed.then((reason) => reject(new Error(`The server closed the connection: ${reason}`)));
    });
  }

  /** An update as a masked WebSocket frame of its own, for `send`. */
  frame(update) {
    const options = { fin: true, opcode: 2, mask: true, readOnly: true };
    const parts = Sender.frame(this.#protocol.frame(update), options);
    return parts.length === 1 ? parts[0] : Buffer.concat(parts);
  }

  send(frames) {
    this.#socket.write(frames);
  }

  /** From now on it only counts bytes. */
  deafen() {
    this.#socket.removeAllListeners('data');
    this.#socket.on('data', () => {});
    return this;
  }

  close() {
    this.#ws.terminate();
  }
}
