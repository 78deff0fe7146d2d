import * as encoding from 'lib0/encoding';
import * as Y from 'yjs';
import { mapping, type Work } from '../base/slices.js';
import { eachStruct, type Ranges } from './chains.js';
import { isHighSurrogate } from './characters.js';

type Range = { clock: number; len: number };

/** The bits of an item's first byte, in Yjs's V1 encoding. */
export const HAS_ORIGIN = 0x80;
export const HAS_RIGHT_ORIGIN = 0x40;
export const HAS_KEY = 0x20;

/** The items, ranges or characters of one value that are encoded between two chances to pause. */
const STRIDE = 256;
/** The characters of a long text that are encoded in one step. */
const TEXT_STEP = 128 * 1024;

const holdsValues = (struct: Y.AbstractStruct | undefined): struct is Y.Item =>
  struct instanceof Y.Item && struct.content instanceof Y.ContentAny;

/** Whether a struct carries on the values of the one before. Other Yjs clients join such items at quadratic cost. */
function carriesOn(structs: readonly Y.AbstractStruct[], index: number): boolean {
  const item = structs[index];
  const last = structs[index - 1];
  return (
    holdsValues(item) &&
    holdsValues(last) &&
    last.right === item &&
    last.deleted === item.deleted &&
    Y.compareIDs(item.origin, last.lastId) &&
    Y.compareIDs(item.rightOrigin, last.rightOrigin)
  );
}

function writeHeader(encoder: Y.UpdateEncoderV1, item: Y.Item, offset: number, rootName: (type: unknown) => string) {
  const { id, rightOrigin, parent, parentSub } = item;
  const origin = offset > 0 ? Y.createID(id.client, id.clock + offset - 1) : item.origin;
  const flags = (origin ? HAS_ORIGIN : 0) | (rightOrigin ? HAS_RIGHT_ORIGIN : 0) | (parentSub === null ? 0 : HAS_KEY);
  encoder.writeInfo(item.content.getRef() | flags);
  if (origin) encoder.writeLeftID(origin);
  if (rightOrigin) encoder.writeRightID(rightOrigin);
  if (origin || rightOrigin) return;
  const holder = parent instanceof Y.AbstractType ? parent._item : null;
  encoder.writeParentInfo(!holder);
  if (holder) encoder.writeLeftID(holder.id);
  else encoder.writeString(rootName(parent));
  if (parentSub !== null) encoder.writeString(parentSub);
}

function* writeText(encoder: encoding.Encoder, text: string): Work {
  const utf8 = new TextEncoder();
  const parts: Uint8Array[] = [];
  for (let from = 0; from < text.length; yield) {
    const to = from + TEXT_STEP + (isHighSurrogate(text.charCodeAt(from + TEXT_STEP - 1)) ? 1 : 0);
    parts.push(utf8.encode(text.slice(from, to)));
    from = to;
  }
  encoding.writeVarUint(
    encoder,
    parts.reduce((sum, { length }) => sum + length, 0),
  );
  yield* mapping(parts, (part) => encoding.writeUint8Array(encoder, part));
}

function* writeStructs(
  encoder: Y.UpdateEncoderV1,
  structs: (Y.Item | Y.GC)[],
  { client, clock }: Y.ID,
  rootName: (type: unknown) => string,
): Work {
  const first = Y.findIndexSS(structs, clock);
  let count = 1;
  for (let index = first + 1; index < structs.length; index++) {
    if (!carriesOn(structs, index)) count++;
    if (index % STRIDE === 0) yield;
  }
  encoding.writeVarUint(encoder.restEncoder, count);
  encoder.writeClient(client);
  encoding.writeVarUint(encoder.restEncoder, clock);
  for (let index = first, struct = structs[index]; struct; struct = structs[++index]) {
    const offset = index === first ? clock - struct.id.clock : 0;
    if (struct instanceof Y.GC) struct.write(encoder, offset);
    else if (!(struct.content instanceof Y.ContentAny)) {
      writeHeader(encoder, struct, offset, rootName);
      const { content } = struct;
      if (content instanceof Y.ContentString && struct.length > TEXT_STEP)
        yield* writeText(encoder.restEncoder, content.str.slice(offset));
      else content.write(encoder, offset);
    } else {
      if (index === first || !carriesOn(structs, index)) {
        let length = struct.length - offset;
        for (let next = index + 1; carriesOn(structs, next); next++) length += structs[next]?.length ?? 0;
        writeHeader(encoder, struct, offset, rootName);
        encoder.writeLen(length);
      }
      const { arr: values } = struct.content;
      for (let nth = offset; nth < values.length; nth++) {
        const value = values[nth];
        encoder.writeAny(value);
        if (value?.length > STRIDE) yield;
      }
    }
    if (index % 16 === 0 || struct.length > 16) yield;
  }
}

/** Adds a range after those that a client has, joining it to the last if they touch. */
export function addRange({ clients }: Ranges, client: number, clock: number, len: number): void {
  const ranges = clients.get(client) ?? [];
  const last = ranges.at(-1);
  if (last && last.clock + last.len === clock) last.len += len;
  else ranges.push({ clock, len });
  clients.set(client, ranges);
}

/** What several transactions deleted, in order. */
export function* joinDeletions(sets: readonly Ranges[]): Work<Ranges> {
  const joined = Y.createDeleteSet();
  for (const { clients } of sets) {
    for (const [client, ranges] of clients) for (const { clock, len } of ranges) addRange(joined, client, clock, len);
    yield;
  }
  return Y.mergeDeleteSets([joined]);
}

function* allDeletions(doc: Y.Doc): Work<Ranges> {
  const deletions = Y.createDeleteSet();
  yield* eachStruct(doc, ({ deleted, id, length }) => deleted && addRange(deletions, id.client, id.clock, length));
  return deletions;
}

const highestFirst = <T>(byClient: Iterable<[number, T]>): [number, T][] => [...byClient].sort(([a], [b]) => b - a);

export function* writeDeletions(encoder: encoding.Encoder, clients: ReadonlyMap<number, readonly Range[]>): Work {
  encoding.writeVarUint(encoder, clients.size);
  let written = 0;
  for (const [client, ranges] of highestFirst(clients)) {
    encoding.writeVarUint(encoder, client);
    encoding.writeVarUint(encoder, ranges.length);
    for (const { clock, len } of ranges) {
      encoding.writeVarUint(encoder, clock);
      encoding.writeVarUint(encoder, len);
      if (++written % STRIDE === 0) yield;
    }
  }
}

/**
 * `Y.encodeStateAsUpdate` as work: the items past the `known` clocks, with the given deletions or else all. The document
 * must not change meanwhile. It writes a list's chunks as one item, and looks up the roots' names once, where Yjs
 * searches them for each key.
 */
export function* encodeUpdate(
  doc: Y.Doc,
  known: ReadonlyMap<number, number> = new Map(),
  deletions?: Ranges,
): Work<Uint8Array> {
  let names: Map<unknown, string> | undefined;
  const rootName = (type: unknown): string => {
    if (!names) {
      names = new Map();
      for (const [name, root] of doc.share) names.set(root, name);
    }
    return names.get(type) ?? '';
  };
  const encoder = new Y.UpdateEncoderV1();
  const news = highestFirst(doc.store.clients).filter(
    ([client]) => Y.getState(doc.store, client) > (known.get(client) ?? 0),
  );
  encoding.writeVarUint(encoder.restEncoder, news.length);
  for (const [client, structs] of news)
    yield* writeStructs(encoder, structs, Y.createID(client, known.get(client) ?? 0), rootName);
  yield* writeDeletions(encoder.restEncoder, (deletions ?? (yield* allDeletions(doc))).clients);
  return encoder.toUint8Array();
}
