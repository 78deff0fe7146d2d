import * as decoding from 'lib0/decoding';

const utf8 = new TextEncoder();

/** Up to this length, copying a text's ASCII is quicker than a call to the encoder. */
const SHORT_TEXT = 256;
const POOL_BYTES = 16 * 1024;
let pool = new ArrayBuffer(0);
let used = 0;

/**
 * Room for bytes that are soon dropped, such as a frame. Short ones share a block of memory, since a block of their own
 * costs more than filling them. One that is kept, or cloned, takes the whole block with it.
 */
export function pooled(size: number): Uint8Array {
  if (size > POOL_BYTES / 8) return new Uint8Array(size);
  if (used + size > pool.byteLength) {
    pool = new ArrayBuffer(POOL_BYTES);
    used = 0;
  }
  used += size;
  return new Uint8Array(pool, used - size, size);
}

const own = (size: number): Uint8Array => new Uint8Array(size);

function sizeOf(number: number): number {
  let size = 1;
  for (let rest = number; rest > 0x7f; rest = Math.floor(rest / 0x80)) size++;
  return size;
}

const BEYOND_ASCII = /[\u0080-\uffff]/;

/**
 * Writes fields as lib0 reads them: a number as a `varUint`, and text or bytes after their length. lib0's own encoder
 * grows in steps and copies at the end, which for a whole partition takes as long as reading it from disk.
 */
export function pack(fields: readonly (number | string | Uint8Array)[], allocate = own): Uint8Array {
  const encoded: (number | string | Uint8Array)[] = [];
  let size = 0;
  for (const given of fields) {
    const plain = typeof given !== 'string' || (given.length <= SHORT_TEXT && !BEYOND_ASCII.test(given));
    const field = plain ? given : utf8.encode(given);
    encoded.push(field);
    size += typeof field === 'number' ? sizeOf(field) : sizeOf(field.length) + field.length;
  }
  const bytes = allocate(size);
  let at = 0;
  for (const field of encoded) {
    let rest = typeof field === 'number' ? field : field.length;
    for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) bytes[at++] = 0x80 | (rest % 0x80);
    bytes[at++] = rest;
    if (typeof field === 'string') {
      for (let index = 0; index < field.length; index++) bytes[at++] = field.charCodeAt(index);
    } else if (typeof field !== 'number') {
      bytes.set(field, at);
      at += field.length;
    }
  }
  return bytes;
}

/** Up to this length V8 joins strings by copying, which for ASCII is quicker than a call to the decoder. */
const SHORT_WORD = 12;

/** lib0's `readVarString`, for what is mostly a short name or a token. */
export function readText(decoder: decoding.Decoder): string {
  const { arr, pos } = decoder;
  const length = arr[pos] ?? Infinity;
  if (length > SHORT_WORD) return decoding.readVarString(decoder);
  let text = '';
  for (let at = pos + 1; at <= pos + length; at++) {
    const byte = arr[at] ?? Infinity;
    if (byte > 0x7f) return decoding.readVarString(decoder);
    text += String.fromCharCode(byte);
  }
  decoder.pos += 1 + length;
  return text;
}
