import * as decoding from 'lib0/decoding';
import * as encoding from 'lib0/encoding';
import type { Push } from './admission.js';

// A stream of tokens, like a person's typing, is many updates that each carry on where the last one ended. Yjs would
// merge their items in the end. Joining them first means that a run is admitted, applied and logged once.

/** The first byte of a Yjs item that is a string with something to its left, and the bit for something to its right. */
const STRING_WITH_ORIGIN = 0x84;
const HAS_RIGHT_ORIGIN = 0x40;
const NONE = -1;

/** An update that inserts one string and does nothing else. */
interface Insertion {
  readonly push: Push;
  readonly part: Push['parts'][number];
  readonly client: number;
  readonly clock: number;
  /** Whether it goes straight after the last character that its client wrote. */
  readonly follows: boolean;
  readonly rightClient: number;
  readonly rightClock: number;
  /** Where the string's length begins, and then its UTF-8, which runs up to the update's last byte. */
  readonly lengthAt: number;
  readonly textAt: number;
}

const continuesCharacter = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

function readInsertion(push: Push): Insertion | undefined {
  const part = push.parts[0];
  if (!part || push.parts.length > 1) return undefined;
  const { bytes } = part;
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
    return { push, part, client, clock, follows, rightClient, rightClock, lengthAt, textAt };
  } catch {
    // Admission says what is wrong with it.
    return undefined;
  }
}

/** Yjs counts UTF-16 units. */
function clockAfter({ part: { bytes }, clock, textAt }: Insertion): number {
  let end = clock;
  for (let at = textAt; at < bytes.length - 1; at++) {
    const byte = bytes[at] ?? 0;
    if (!continuesCharacter(byte)) end += byte >= 0xf0 ? 2 : 1;
  }
  return end;
}

function carriesOn(last: Insertion, next: Insertion): boolean {
  return (
    next.follows &&
    next.client === last.client &&
    next.rightClient === last.rightClient &&
    next.rightClock === last.rightClock &&
    next.push.sender === last.push.sender &&
    next.part.partition === last.part.partition &&
    next.part.generation === last.part.generation &&
    next.clock === clockAfter(last)
  );
}

/** The push that the sender would have made, had it inserted the whole run at once. */
function join(first: Insertion, last: Insertion, run: readonly Insertion[]): Push {
  const length = run.reduce((sum, { part, textAt }) => sum + part.bytes.length - 1 - textAt, 0);
  const bytes = encoding.encode((encoder) => {
    encoding.writeUint8Array(encoder, first.part.bytes.subarray(0, first.lengthAt));
    encoding.writeVarUint(encoder, length);
    for (const { part, textAt } of run)
      for (let at = textAt; at < part.bytes.length - 1; at++) encoding.writeUint8(encoder, part.bytes[at] ?? 0);
    encoding.writeUint8(encoder, 0);
  });
  return { ...last.push, parts: [{ ...last.part, bytes }], pieces: run.map(({ push }) => push) };
}

/** The same writes in the same order, with each run of typing as one push. */
export function joinTyping(pushes: readonly Push[]): Push[] {
  const joined: Push[] = [];
  let run: Insertion[] = [];
  const endRun = (): void => {
    const [first, last] = [run[0], run.at(-1)];
    if (!first || !last) return;
    joined.push(first === last ? first.push : join(first, last, run));
    run = [];
  };
  for (const push of pushes) {
    const insertion = readInsertion(push);
    const last = run.at(-1);
    if (last && !(insertion && carriesOn(last, insertion))) endRun();
    if (insertion) run.push(insertion);
    else joined.push(push);
  }
  endRun();
  return joined;
}
