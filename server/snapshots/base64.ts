import type { Work } from '../../shared/base/slices.js';

/** Whole groups of bytes and of characters alike. It takes under a millisecond. */
const STEP = 12 * 16 * 1024;

/** The base64 of some bytes, in pieces. */
export function* toBase64({ buffer, byteOffset, length }: Uint8Array): Generator<string> {
  const bytes = Buffer.from(buffer, byteOffset, length);
  for (let at = 0; at < length; at += STEP) yield bytes.toString('base64', at, at + STEP);
}

/** Decodes base64 from a text or its bytes. Like `Buffer.from`, it passes over line breaks and other strays. */
export function* fromBase64(text: string | Buffer): Work<Uint8Array> {
  const bytes = Buffer.alloc(Math.ceil(text.length * 0.75));
  let [filled, rest] = [0, ''];
  for (let at = 0; at < text.length; at += STEP, yield) {
    const piece = typeof text === 'string' ? text.slice(at, at + STEP) : text.toString('latin1', at, at + STEP);
    const digits = rest + piece.replace(/[^\w+/-]/g, '');
    const whole = digits.length - (digits.length % 4);
    filled += bytes.write(digits.slice(0, whole), filled, 'base64');
    rest = digits.slice(whole);
  }
  return bytes.subarray(0, filled + bytes.write(rest, filled, 'base64'));
}
