import * as decoding from 'lib0/decoding';
import * as encoding from 'lib0/encoding';
import { decodeWhole } from '../../shared/protocol/messages.js';

/** A Yjs update as it was admitted, and the member whose connection or operation it came from. */
export interface AuthoredUpdate {
  readonly author: string;
  readonly bytes: Uint8Array;
}

const ENTRY_VERSION = 1;

/** What one commit did to one partition. The updates stay apart, since merging drops what was written and deleted. */
export function encodeEntry(updates: readonly AuthoredUpdate[]): Uint8Array {
  return encoding.encode((encoder) => {
    encoding.writeVarUint(encoder, ENTRY_VERSION);
    let previous = '';
    for (const { author, bytes } of updates) {
      // An empty name repeats the one before.
      if (author === previous) encoding.writeUint8(encoder, 0);
      else encoding.writeVarString(encoder, author);
      encoding.writeVarUint8Array(encoder, bytes);
      previous = author;
    }
  });
}

export function decodeEntry(entry: Uint8Array): AuthoredUpdate[] {
  return decodeWhole(entry, 'log entry', (decoder) => {
    if (decoding.readVarUint(decoder) !== ENTRY_VERSION) throw new Error('it has a newer format');
    const updates: AuthoredUpdate[] = [];
    let author = '';
    while (decoder.pos < entry.length) {
      author = decoding.readVarString(decoder) || author;
      updates.push({ author, bytes: decoding.readVarUint8Array(decoder) });
    }
    return updates;
  });
}
