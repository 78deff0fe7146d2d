import { atOnce, type Work } from './slices.js';

const LINE_FEED = 0x0a;

export const joinBytes = (parts: readonly Uint8Array[]): Uint8Array => atOnce(joiningBytes(parts));

/** `joinBytes` as work, which may pause after each part. */
export function* joiningBytes(parts: readonly Uint8Array[]): Work<Uint8Array> {
  if (parts.length === 1 && parts[0]) return parts[0];
  const whole = new Uint8Array(parts.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
    yield;
  }
  return whole;
}

/** Reads lines and runs of bytes from chunks that are cut anywhere. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Uint8Array>;
  #rest: Uint8Array = new Uint8Array();

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** From one byte up to `most`, or undefined at the end. */
  async some(most: number): Promise<Uint8Array | undefined> {
    return this.#rest.length > 0 || (await this.#fill()) ? this.#take(most) : undefined;
  }

  /** The next line with its line feed, or undefined at the end. It gives up on a line once that is over `most` bytes. */
  async line(most: number): Promise<Uint8Array | undefined> {
    const parts = await this.lineParts(most);
    return parts && joinBytes(parts);
  }

  /** `line`, cut as it came. */
  async lineParts(most: number): Promise<Uint8Array[] | undefined> {
    const parts: Uint8Array[] = [];
    for (let length = 0; length <= most && (this.#rest.length > 0 || (await this.#fill())); ) {
      const end = this.#rest.indexOf(LINE_FEED) + 1;
      const part = this.#take(end || Infinity);
      parts.push(part);
      length += part.length;
      if (end > 0) break;
    }
    return parts.length > 0 ? parts : undefined;
  }

  /** Lets go of the chunks' source. */
  async close(): Promise<void> {
    await this.#chunks.return?.();
  }

  #take(length: number): Uint8Array {
    const taken = this.#rest.subarray(0, length);
    this.#rest = this.#rest.subarray(taken.length);
    return taken;
  }

  async #fill(): Promise<boolean> {
    while (this.#rest.length === 0) {
      const next = await this.#chunks.next();
      if (next.done) return false;
      this.#rest = next.value;
    }
    return true;
  }
}
