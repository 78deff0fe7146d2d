import * as decoding from 'lib0/decoding';
import { decodeWhole } from '../../../shared/protocol/messages.js';
import { pack } from '../../../shared/protocol/pack.js';

/** A Yjs update as it was admitted, and the member whose connection or operation it came from. */
export interface AuthoredUpdate {
  readonly author: string;
  readonly bytes: Uint8Array;
}

const ENTRY_VERSION = 1;

/** What one commit did to one partition. The updates stay apart, since merging drops what was written and deleted. */
export function encodeEntry(updates: readonly AuthoredUpdate[]): Uint8Array {
  const fields: (number | string | Uint8Array)[] = [ENTRY_VERSION];
  let previous = '';
  for (const { author, bytes } of updates) {
    // A name of no length repeats the one before.
    fields.push(author === previous ? 0 : author, bytes);
    previous = author;
  }
  return pack(fields);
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
