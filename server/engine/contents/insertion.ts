import * as decoding from 'lib0/decoding';
import * as Y from 'yjs';
import { readText } from '../../../shared/protocol/pack.js';
import { applyItem } from '../../../shared/yjs/apply.js';

/** The first byte of a Yjs item that is a string with something to its left, and the bit for something to its right. */
const STRING_WITH_ORIGIN = 0x84;
const HAS_RIGHT_ORIGIN = 0x40;
const NONE = -1;
/** A longer update gains little by being joined, and joining reads it byte by byte. */
const LONGEST_JOINED = 1024;

/** An update that inserts one string and does nothing else. */
export interface StringInsertion {
  readonly client: number;
  readonly clock: number;
  /** Whether it goes straight after the last character that its client wrote. */
  readonly follows: boolean;
  readonly leftClient: number;
  readonly leftClock: number;
  readonly rightClient: number;
  readonly rightClock: number;
  /** Where the string's length begins, and then its UTF-8, which runs up to the update's last byte. */
  readonly lengthAt: number;
  readonly textAt: number;
}

export const continuesCharacter = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

export function readInsertion(bytes: Uint8Array): StringInsertion | undefined {
  if (bytes.length > LONGEST_JOINED) return undefined;
  // One client with one item first, and no deletions last.
  if (bytes[0] !== 1 || bytes[1] !== 1 || bytes[bytes.length - 1] !== 0) return undefined;
  const decoder = decoding.createDecoder(bytes);
  decoder.pos = 2;
  try {
    const client = decoding.readVarUint(decoder);
    const clock = decoding.readVarUint(decoder);
    const info = decoding.readUint8(decoder);
    if ((info & ~HAS_RIGHT_ORIGIN) !== STRING_WITH_ORIGIN) return undefined;
    const leftClient = decoding.readVarUint(decoder);
    const leftClock = decoding.readVarUint(decoder);
    const rightClient = info & HAS_RIGHT_ORIGIN ? decoding.readVarUint(decoder) : NONE;
    const rightClock = info & HAS_RIGHT_ORIGIN ? decoding.readVarUint(decoder) : NONE;
    const lengthAt = decoder.pos;
    const length = decoding.readVarUint(decoder);
    const textAt = decoder.pos;
    // If no piece starts inside a character, the joined string is valid UTF-8 only if every piece is.
    if (length === 0 || textAt + length !== bytes.length - 1 || continuesCharacter(bytes[textAt])) return undefined;
    const follows = leftClient === client && leftClock === clock - 1;
    return { client, clock, follows, leftClient, leftClock, rightClient, rightClock, lengthAt, textAt };
  } catch {
    // Admission says what is wrong with it.
    return undefined;
  }
}

/** The item that Yjs would decode from an update that only inserts one string. Its own way costs several times more. */
export function insertedItem(bytes: Uint8Array): Y.Item | undefined {
  const insertion = readInsertion(bytes);
  if (!insertion) return undefined;
  const { client, clock, leftClient, leftClock, rightClient, rightClock, lengthAt } = insertion;
  const decoder = decoding.createDecoder(bytes);
  decoder.pos = lengthAt;
  const left = Y.createID(leftClient, leftClock);
  const right = rightClient === NONE ? null : Y.createID(rightClient, rightClock);
  try {
    const content = new Y.ContentString(readText(decoder));
    return new Y.Item(Y.createID(client, clock), null, left, null, right, null, null, content);
  } catch {
    return undefined;
  }
}

/** Does what `Y.applyUpdate` would, if the update only inserts one string just where its client's items end. */
export function applyInsertion(bytes: Uint8Array, transaction: Y.Transaction): boolean {
  const item = insertedItem(bytes);
  return item !== undefined && applyItem(item, transaction);
}
