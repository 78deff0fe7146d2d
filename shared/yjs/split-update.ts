import * as decoding from 'lib0/decoding';
import * as encoding from 'lib0/encoding';
import * as Y from 'yjs';
import { atOnce, type Work } from '../base/slices.js';
import { CHUNK_VALUES } from './chunks.js';
import { addRange, HAS_KEY, HAS_ORIGIN, HAS_RIGHT_ORIGIN, writeDeletions } from './encode-update.js';

// Yjs decodes and applies an update in one go, which takes seconds for a large one. This reads just enough of the V1
// encoding to cut it into small updates, each of which depends only on those before it.

/** A piece ends at this many items, values or deleted items, or once it has this many bytes. */
const PIECE_UNITS = 512;
export const PIECE_BYTES = 16 * 1024;
/** Text is quick to apply, so it is cut less finely. */
const TEXT_BYTES = 8 * PIECE_BYTES;

/** To split an item, Yjs moves all of its client's later ones. Moving this many costs as much as applying one. */
const MOVES_PER_UNIT = 2048;

const KIND_BITS = 0x1f;
const KIND = {
  gc: 0,
  deleted: 1,
  json: 2,
  binary: 3,
  string: 4,
  embed: 5,
  format: 6,
  type: 7,
  any: 8,
  doc: 9,
  skip: 10,
};
const ANY_STRING = 119;
/** The nested types that have a name: Y.XmlElement and Y.XmlHook. */
const NAMED_TYPES = [3, 5];

interface Header {
  readonly kind: number;
  readonly rightOrigin: Y.ID | undefined;
  readonly needs: readonly Y.ID[];
}

/** One client's items in the update, and how far they have been taken. */
interface Section {
  readonly client: number;
  readonly decoder: decoding.Decoder;
  clock: number;
  structs: number;
  /** An item that was cut, with its values or bytes of text that are still to be taken. */
  cut: (Header & { readonly rest: number }) | undefined;
}

const readId = (decoder: decoding.Decoder): Y.ID =>
  Y.createID(decoding.readVarUint(decoder), decoding.readVarUint(decoder));

function skipBytes(decoder: decoding.Decoder): void {
  const length = decoding.readVarUint(decoder);
  decoder.pos += length;
  if (decoder.pos > decoder.arr.length) throw new RangeError('The update is cut short.');
}

function skipValue(decoder: decoding.Decoder): void {
  if (decoding.peekUint8(decoder) === ANY_STRING) {
    decoder.pos++;
    skipBytes(decoder);
  } else decoding.readAny(decoder);
}

function readHeader(decoder: decoding.Decoder): Header {
  const info = decoding.readUint8(decoder);
  const kind = info & KIND_BITS;
  const needs: Y.ID[] = [];
  if (kind === KIND.gc || kind === KIND.skip) return { kind, rightOrigin: undefined, needs };
  if (info & HAS_ORIGIN) needs.push(readId(decoder));
  const rightOrigin = info & HAS_RIGHT_ORIGIN ? readId(decoder) : undefined;
  if (rightOrigin) needs.push(rightOrigin);
  if (needs.length === 0) {
    if (decoding.readVarUint(decoder) === 1) skipBytes(decoder);
    else needs.push(readId(decoder));
    if (info & HAS_KEY) skipBytes(decoder);
  }
  return { kind, rightOrigin, needs };
}

/** Passes over any content but values and text, and gives the clocks that it spans. */
function skipContent(decoder: decoding.Decoder, kind: number): number {
  if (kind === KIND.gc || kind === KIND.deleted || kind === KIND.skip) return decoding.readVarUint(decoder);
  if (kind === KIND.json) {
    const length = decoding.readVarUint(decoder);
    for (let nth = 0; nth < length; nth++) skipBytes(decoder);
    return length;
  }
  if (!(kind < KIND.skip)) throw new RangeError('The update has content of an unknown kind.');
  if (kind !== KIND.type || NAMED_TYPES.includes(decoding.readVarUint(decoder))) skipBytes(decoder);
  if (kind === KIND.format) skipBytes(decoder);
  if (kind === KIND.doc) skipValue(decoder);
  return 1;
}

/** Passes over a chunk of the values that an item has left. */
function passValues(decoder: decoding.Decoder, rest: number): { taken: number; clocks: number } {
  const end = decoder.pos + PIECE_BYTES;
  let taken = 0;
  for (; taken < Math.min(rest, CHUNK_VALUES) && decoder.pos < end; taken++) skipValue(decoder);
  return { taken, clocks: taken };
}

/** Passes over some of the bytes of text that an item has left, up to the end of a character. Yjs counts UTF-16 units. */
function passText(decoder: decoding.Decoder, rest: number): { taken: number; clocks: number } {
  const { arr, pos } = decoder;
  let [taken, clocks] = [0, 0];
  for (; taken < rest; taken++) {
    const byte = arr[pos + taken] ?? 0;
    if ((byte & 0xc0) === 0x80) continue;
    if (taken >= TEXT_BYTES) break;
    clocks += byte >= 0xf0 ? 2 : 1;
  }
  decoder.pos += taken;
  return { taken, clocks };
}

/** Finds where each client's items begin, and leaves the decoder at the deletions. */
function* findSections(decoder: decoding.Decoder): Work<Section[]> {
  const sections: Section[] = [];
  for (let clients = decoding.readVarUint(decoder); clients > 0; clients--) {
    const structs = decoding.readVarUint(decoder);
    const { client, clock } = readId(decoder);
    sections.push({ client, clock, structs, decoder: decoding.clone(decoder), cut: undefined });
    for (let nth = 0; nth < structs; nth++) {
      const { kind } = readHeader(decoder);
      if (kind === KIND.string) skipBytes(decoder);
      else if (kind !== KIND.any) skipContent(decoder, kind);
      for (let values = kind === KIND.any ? decoding.readVarUint(decoder) : 0; values > 0; values--) {
        skipValue(decoder);
        if (values % PIECE_UNITS === 0) yield;
      }
      if (nth % PIECE_UNITS === 0) yield;
    }
    yield;
  }
  return sections;
}

/** What it costs, in units, to make one of the document's items begin at a clock. */
function splitCost({ store }: Y.Doc, client: number, clock: number): number {
  const structs = store.clients.get(client);
  if (!structs || structs.length < MOVES_PER_UNIT || clock >= Y.getState(store, client)) return 0;
  const index = Y.findIndexSS(structs, clock);
  return structs[index]?.id.clock === clock ? 0 : Math.floor((structs.length - index) / MOVES_PER_UNIT);
}

/** A small update that is being gathered. */
class Piece {
  readonly #parts = new Map<number, { clock: number; structs: number; encoder: encoding.Encoder }>();
  #units = 0;
  #bytes = 0;

  get full(): boolean {
    return this.#units >= PIECE_UNITS || this.#bytes >= PIECE_BYTES;
  }

  /** Takes a section's next item, or the next part of one that holds values or text. `start` is where its header began. */
  take(section: Section, { kind, rightOrigin, needs }: Header, start: number, doc: Y.Doc): void {
    for (const id of needs) this.#units += splitCost(doc, id.client, id === rightOrigin ? id.clock : id.clock + 1);
    const { client, clock, decoder, cut } = section;
    const part = this.#parts.get(client) ?? { clock, structs: 0, encoder: encoding.createEncoder() };
    this.#parts.set(client, part);
    part.structs++;
    const { encoder } = part;
    const copy = (from: number): void => encoding.writeUint8Array(encoder, decoder.arr.subarray(from, decoder.pos));
    if (kind === KIND.any || kind === KIND.string) {
      if (cut) {
        encoding.writeUint8(encoder, kind | HAS_ORIGIN | (rightOrigin ? HAS_RIGHT_ORIGIN : 0));
        for (const field of [client, clock - 1, ...(rightOrigin ? [rightOrigin.client, rightOrigin.clock] : [])])
          encoding.writeVarUint(encoder, field);
      } else copy(start);
      const rest = cut?.rest ?? decoding.readVarUint(decoder);
      const from = decoder.pos;
      const { taken, clocks } = kind === KIND.any ? passValues(decoder, rest) : passText(decoder, rest);
      encoding.writeVarUint(encoder, taken);
      copy(from);
      section.clock += clocks;
      section.cut = taken < rest ? { kind, rightOrigin, needs: [], rest: rest - taken } : undefined;
      this.#units += kind === KIND.any ? taken : 1;
    } else {
      section.clock += skipContent(decoder, kind);
      copy(start);
      this.#units++;
    }
    if (!section.cut) section.structs--;
    this.#bytes += decoder.pos - start;
  }

  encode(): Uint8Array {
    return encoding.encode((encoder) => {
      encoding.writeVarUint(encoder, this.#parts.size);
      for (const [client, part] of this.#parts) {
        for (const field of [part.structs, client, part.clock]) encoding.writeVarUint(encoder, field);
        encoding.writeBinaryEncoder(encoder, part.encoder);
      }
      encoding.writeVarUint(encoder, 0);
    });
  }
}

function* splitItems(sections: ReadonlyMap<number, Section>, doc: Y.Doc, take: (piece: Uint8Array) => void): Work {
  let piece = new Piece();
  for (const first of sections.values()) {
    /** Each is taken up to and including a clock, which the one below it waits for. */
    const stack = [{ section: first, upTo: Infinity }];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const { section, upTo } = top;
      if (section.structs === 0 || section.clock > upTo) {
        stack.pop();
        continue;
      }
      const { decoder, cut } = section;
      const start = decoder.pos;
      const header = cut ?? readHeader(decoder);
      const waits = header.needs.some(({ client, clock }) => {
        const other = sections.get(client);
        if (!other || other === section || other.structs === 0 || other.clock > clock) return false;
        if (stack.push({ section: other, upTo: clock }) > sections.size)
          throw new RangeError('The items of the update depend on each other.');
        return true;
      });
      if (waits) decoder.pos = start;
      else piece.take(section, header, start, doc);
      if (!piece.full) continue;
      take(piece.encode());
      piece = new Piece();
      yield;
    }
  }
  take(piece.encode());
}

/** The ranges of an update's deletions, from a decoder that stands before them. */
export function* readDeletions(decoder: decoding.Decoder): Generator<{ client: number; clock: number; len: number }> {
  for (let clients = decoding.readVarUint(decoder); clients > 0; clients--) {
    const client = decoding.readVarUint(decoder);
    for (let ranges = decoding.readVarUint(decoder); ranges > 0; ranges--)
      yield { client, clock: decoding.readVarUint(decoder), len: decoding.readVarUint(decoder) };
  }
}

/** One range can cover any number of the document's items, so it is cut where those lie. */
function* splitDeletions(decoder: decoding.Decoder, doc: Y.Doc, take: (piece: Uint8Array) => void): Work {
  let deletions = Y.createDeleteSet();
  let units = 0;
  const flush = (): void => {
    const encoder = encoding.createEncoder();
    encoding.writeVarUint(encoder, 0);
    atOnce(writeDeletions(encoder, deletions.clients));
    take(encoding.toUint8Array(encoder));
    deletions = Y.createDeleteSet();
    units = 0;
  };
  for (let { client, clock, len } of readDeletions(decoder)) {
    const end = clock + len;
    if (end === clock) throw new RangeError('The update has an empty deletion.');
    do {
      const structs = clock < Y.getState(doc.store, client) ? (doc.store.clients.get(client) ?? []) : [];
      let next = structs.length > 0 ? Y.findIndexSS(structs, clock) + 1 : 0;
      for (units++; units < PIECE_UNITS && (structs[next]?.id.clock ?? end) < end; units++) next++;
      const stop = Math.min(end, structs[next]?.id.clock ?? end);
      addRange(deletions, client, clock, stop - clock);
      units += splitCost(doc, client, clock) + splitCost(doc, client, stop);
      clock = stop;
      if (units < PIECE_UNITS) continue;
      flush();
      yield;
    } while (clock < end);
  }
  if (units > 0) flush();
}

/** `left over` is for bytes that Yjs ignores: those after the update, or a client's items if it is listed again. */
export type Reading = 'whole' | 'left over' | 'too many';

/**
 * Gives `take` small updates that together do to `doc` what one of any size would, in an order in which they can be
 * applied. It gives none if the update has more than `most` items and deletions, and throws if it cannot be read.
 */
export function* splitUpdate(
  update: Uint8Array,
  doc: Y.Doc,
  take: (piece: Uint8Array) => void,
  most = Infinity,
): Work<Reading> {
  const decoder = decoding.createDecoder(update);
  const sections = yield* findSections(decoder);
  let count = sections.reduce((sum, { structs }) => sum + structs, 0);
  for (const _range of readDeletions(decoding.clone(decoder))) if (++count % PIECE_UNITS === 0) yield;
  if (count > most) return 'too many';
  const byClient = new Map(sections.map((section) => [section.client, section]));
  yield* splitItems(byClient, doc, take);
  yield* splitDeletions(decoder, doc, take);
  return decoder.pos === update.length && byClient.size === sections.length ? 'whole' : 'left over';
}
