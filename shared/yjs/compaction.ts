import * as decoding from 'lib0/decoding';
import * as encoding from 'lib0/encoding';
import * as Y from 'yjs';
import type { Work } from '../base/slices.js';
import { type Ranges, STRIDE } from './chains.js';
import { collect } from './collect.js';
import { addRange, writeDeletions } from './encode-update.js';
import { assignOrigins, rankItems } from './origins.js';
import { readDeletions, splitUpdate } from './split-update.js';
import { hasPending } from './structs.js';

// In the log a compaction is one Yjs update, which deletes the ranges to collect and adds a mark: one empty item that
// shows in the state vector of every copy made since. Whoever replays it must also collect, or later writes would meet
// tombstones that their writers did not have.

/** Two clients, of which the first has no items. Yjs reads that and never writes it, and admission refuses it. */
const PREFIX = [2, 0, 0, 0];
const MARK_FIELDS = 5;

export const isCompaction = (update: Uint8Array): boolean => PREFIX.every((byte, place) => update[place] === byte);

export function* encodeCompaction(mark: Y.ID, ranges: Ranges): Work<Uint8Array> {
  const encoder = encoding.createEncoder();
  // One struct from the mark's clock: collected content of length 1.
  for (const field of [...PREFIX, 1, mark.client, mark.clock, 0, 1]) encoding.writeVarUint(encoder, field);
  yield* writeDeletions(encoder, ranges.clients);
  return encoding.toUint8Array(encoder);
}

function* rangesIn(update: Uint8Array): Work<Ranges> {
  const decoder = decoding.createDecoder(update);
  for (let field = 0; field < PREFIX.length + MARK_FIELDS; field++) decoding.readVarUint(decoder);
  const ranges = Y.createDeleteSet();
  let steps = 0;
  for (const { client, clock, len } of readDeletions(decoder)) {
    addRange(ranges, client, clock, len);
    if (++steps % STRIDE === 0) yield;
  }
  return ranges;
}

/** Applies a compaction as the Yjs update that it is, and gives the ranges that are then to be collected. */
export function* applyDeletions(doc: Y.Doc, update: Uint8Array): Work<Ranges> {
  yield* splitUpdate(update, doc, (piece) => Y.applyUpdate(doc, piece));
  if (hasPending(doc)) throw new Error('it compacts something that is missing');
  return yield* rangesIn(update);
}

export function* applyCompaction(doc: Y.Doc, update: Uint8Array): Work {
  const shortened: (readonly Y.Item[])[] = [];
  yield* collect(doc, yield* applyDeletions(doc, update), ({ after }) => after.length > 0 && shortened.push(after));
  const rankOf = yield* rankItems(doc);
  for (const items of shortened) {
    yield* assignOrigins(items, rankOf);
    yield;
  }
}
