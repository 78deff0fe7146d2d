import * as encoding from 'lib0/encoding';
import { continuesCharacter, readInsertion, type StringInsertion } from '../contents/insertion.js';
import type { Push } from './push.js';

// A stream of tokens, like a person's typing, is many updates that each carry on where the last one ended. Yjs would
// merge their items in the end. Joining them first means that a run is admitted, applied and logged once.

interface Insertion extends Omit<StringInsertion, 'leftClient' | 'leftClock'> {
  readonly push: Push;
  readonly part: Push['parts'][number];
}

function insertionIn(push: Push): Insertion | undefined {
  const part = push.parts.length === 1 ? push.parts[0] : undefined;
  const found = part && readInsertion(part.bytes);
  if (!found) return undefined;
  const { client, clock, follows, rightClient, rightClock, lengthAt, textAt } = found;
  return { push, part, client, clock, follows, rightClient, rightClock, lengthAt, textAt };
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
  if (pushes.length < 2) return pushes.slice();
  const joined: Push[] = [];
  let run: Insertion[] = [];
  const endRun = (): void => {
    const [first, last] = [run[0], run.at(-1)];
    if (!first || !last) return;
    joined.push(first === last ? first.push : join(first, last, run));
    run = [];
  };
  for (const push of pushes) {
    const insertion = insertionIn(push);
    const last = run.at(-1);
    if (last && !(insertion && carriesOn(last, insertion))) endRun();
    if (insertion) run.push(insertion);
    else joined.push(push);
  }
  endRun();
  return joined;
}
