import * as decoding from 'lib0/decoding';
import { pack } from './pack.js';

// A browser says nothing of a WebSocket message until all of it is there, so a long one would look like silence.

/** The subprotocol with which a replica asks for long frames in pieces. */
export const PIECES_PROTOCOL = 'pieces';
/** A link counts as alive while it carries this much in the heartbeats that either end waits. */
export const PIECE_BYTES = 128 * 1024;

/** Follows the types of message, and is a frame's only one. */
const ANNOUNCEMENT = 2;

/** Says that the next WebSocket messages, up to this length, are the pieces of one frame. */
export const announcePieces = (frameBytes: number): Uint8Array => pack([ANNOUNCEMENT, frameBytes]);

/** Puts the frames of one connection together again. */
export class Pieces {
  #frame: Uint8Array | undefined;
  #filled = 0;

  /** Gives a frame once it is whole. */
  take(received: Uint8Array): Uint8Array | undefined {
    const frame = this.#frame;
    if (!frame) {
      if (received[0] !== ANNOUNCEMENT) return received;
      this.#frame = new Uint8Array(decoding.readVarUint(decoding.createDecoder(received.subarray(1))));
      this.#filled = 0;
      return undefined;
    }
    frame.set(received, this.#filled);
    this.#filled += received.length;
    if (this.#filled < frame.length) return undefined;
    this.#frame = undefined;
    return frame;
  }
}
