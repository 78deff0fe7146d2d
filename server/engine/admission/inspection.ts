import type { Decoder } from 'lib0/decoding';
import * as Y from 'yjs';
import { CoslateError } from '../../../shared/base/errors.js';
import { exceedsBytes } from '../../../shared/base/json.js';
import { DEFAULT_LIMITS, type Limits } from '../../../shared/base/limits.js';
import type { Work } from '../../../shared/base/slices.js';
import { PIECE_BYTES, type Reading, splitUpdate } from '../../../shared/yjs/split-update.js';
import { hasLiveItems } from '../../../shared/yjs/structs.js';
import { insertedItem } from '../contents/insertion.js';
import { assertShallow } from './nesting.js';
import { HEADROOM } from './quota.js';

/** What an update would do to a document. */
export interface Effect {
  /** For each client id that gains items, its clock afterwards. */
  readonly clocks: ReadonlyMap<number, number>;
  readonly items: number;
  /** The clocks that its deletions span, leaving out ranges that are deleted already. */
  readonly deletes: number;
}

/** Hears what an inspection finds, as it finds it. To throw ends the inspection. */
export interface Findings {
  /** An item that has clocks which are taken already. */
  repeats?(item: Y.Item): void;
  adds?(): void;
  /** A range of clocks in which something is still live. */
  deletes?(client: number, from: number, to: number): void;
}

/** Room for the Lamport count that wraps a value. */
const VALUE_WRAPPING_BYTES = 32;

const malformed = (reason: string): CoslateError =>
  new CoslateError('malformed', `Cannot read the Yjs update: ${reason}.`);

/** Yjs does not say how far it read, so its decoder leaves that here. */
const reading: { decoder?: Decoder | undefined; room: number } = { room: 0 };

class WatchedDecoder extends Y.UpdateDecoderV1 {
  constructor(decoder: Decoder) {
    super(decoder);
    reading.decoder = decoder;
  }

  // Two bytes can make an item or a deletion, so they are counted before they fill the heap.
  override readInfo(): number {
    if (--reading.room < 0) throw new RangeError();
    return super.readInfo();
  }

  override readDsLen(): number {
    if (--reading.room < 0) throw new RangeError();
    return super.readDsLen();
  }
}

/** A whole document lists its deletions beside its items, and may be from before the limit was lowered. */
const mostItems = ({ partitionItems }: Limits): number =>
  2 * HEADROOM * Math.max(partitionItems, DEFAULT_LIMITS.partitionItems);

const tooManyItems = ({ partitionItems }: Limits): CoslateError =>
  new CoslateError('too_large', `The update has over ${partitionItems} items (partitionItems). Send less.`);

const cutShort = (): CoslateError => malformed('it is cut short or is not one');
const leftOver = (): CoslateError => malformed('it has bytes left over. Send it in the V1 encoding');

const NO_DELETIONS = Y.createDeleteSet();

function decode(update: Uint8Array, limits: Limits): ReturnType<typeof Y.decodeUpdate> {
  const item = insertedItem(update);
  if (item) return { structs: [item], ds: NO_DELETIONS };
  let decoded: ReturnType<typeof Y.decodeUpdate>;
  let end: number | undefined;
  reading.room = mostItems(limits);
  try {
    decoded = Y.decodeUpdateV2(update, WatchedDecoder);
    end = reading.decoder?.pos;
  } catch {
    throw reading.room < 0 ? tooManyItems(limits) : cutShort();
  } finally {
    reading.decoder = undefined;
  }
  // Yjs ignores what follows an update, and one in the V2 encoding often begins like an empty one.
  if (end !== update.length) throw leftOver();
  return decoded;
}

/**
 * Examines an update without touching the document, because Yjs half-applies a truncated update, and parks one that
 * has a gap while applying its deletions. `clockOf` gives each client's clock, counting updates that are admitted but
 * not yet applied. The answer is `'gap'` if the update depends on something that is missing.
 */
export function inspect(
  update: Uint8Array,
  doc: Y.Doc,
  clockOf: (client: number) => number,
  limits: Limits,
  findings?: Findings,
): Effect | 'gap' {
  const { structs, ds } = decode(update, limits);
  const clocks = new Map<number, number>();
  const reached = (client: number): number => clocks.get(client) ?? clockOf(client);
  const needed: Y.ID[] = [];
  let items = 0;

  for (const struct of structs) {
    const { client, clock } = struct.id;
    const end = clock + struct.length;
    if (!(struct.length > 0 && Number.isSafeInteger(end) && Number.isSafeInteger(client)))
      throw malformed('it has an empty or endless item');
    if (struct instanceof Y.Item && clock < reached(client)) findings?.repeats?.(struct);
    if (struct instanceof Y.Skip || end <= reached(client)) continue;
    findings?.adds?.();
    if (clock > reached(client)) return 'gap';
    clocks.set(client, end);
    items++;
    if (!(struct instanceof Y.Item)) continue;
    for (const id of [struct.origin, struct.rightOrigin, struct.parent]) {
      if (!(id instanceof Y.ID)) continue;
      if (id.client !== client) needed.push(id);
      else if (id.clock >= clock) throw malformed('an item refers to a later one');
    }
    for (const value of valuesIn(struct)) assertValueFits(value, limits);
  }
  if (needed.some(({ client, clock }) => clock >= reached(client))) return 'gap';

  let deletes = 0;
  for (const [client, ranges] of ds.clients) {
    for (const { clock, len } of ranges) {
      if (!(len > 0)) throw malformed('it has an empty deletion');
      if (clock + len > reached(client)) return 'gap';
      // A stock client's sync repeats every deletion that it knows of. Only one that is new here is a write.
      if (!hasLiveItems(doc, client, clock, clock + len)) continue;
      deletes += len;
      findings?.deletes?.(client, clock, clock + len);
    }
  }
  return { clocks, items, deletes };
}

/** `inspect` for an update of any size. */
export function* inspectInSlices(
  update: Uint8Array,
  doc: Y.Doc,
  clockOf: (client: number) => number,
  limits: Limits,
  findings?: Findings,
): Work<Effect | 'gap'> {
  if (update.length <= PIECE_BYTES) return inspect(update, doc, clockOf, limits, findings);
  const total = { clocks: new Map<number, number>(), items: 0, deletes: 0 };
  const reached = (client: number): number => total.clocks.get(client) ?? clockOf(client);
  let gap = false;
  const add = (piece: Uint8Array): void => {
    const effect = gap ? 'gap' : inspect(piece, doc, reached, limits, findings);
    if (effect === 'gap') gap = true;
    else {
      for (const [client, clock] of effect.clocks) total.clocks.set(client, clock);
      total.items += effect.items;
      total.deletes += effect.deletes;
    }
  };
  let read: Reading;
  try {
    read = yield* splitUpdate(update, doc, add, mostItems(limits));
  } catch (error) {
    throw error instanceof CoslateError ? error : cutShort();
  }
  if (read === 'too many') throw tooManyItems(limits);
  if (read === 'left over') throw leftOver();
  return gap ? 'gap' : total;
}

function valuesIn({ content }: Y.Item): readonly unknown[] {
  if (content instanceof Y.ContentAny || content instanceof Y.ContentJSON) return content.arr;
  if (content instanceof Y.ContentEmbed) return [content.embed];
  if (content instanceof Y.ContentFormat) return [content.value];
  return content instanceof Y.ContentDoc ? [content.opts] : [];
}

function nestsDeeper(value: unknown, levels: number): boolean {
  let level = [value];
  for (let depth = 0; level.length > 0; depth++) {
    const containers = level.filter((one) => typeof one === 'object' && one !== null && !(one instanceof Uint8Array));
    if (depth === levels) return containers.length > 0;
    level = containers.flatMap((container) => Object.values(container ?? []));
  }
  return false;
}

function assertValueFits(value: unknown, limits: Limits): void {
  const { valueBytes, valueDepth } = limits;
  // Handles keep JSON text, which they parse and the server writes out again, in snapshots too.
  if (typeof value === 'string' && /^\s*[[{]/.test(value)) assertShallow(value, 'A value', limits);
  // Yjs encodes values by recursion, so one that barely fits the stack now could overflow it at a load, or in a reader.
  if (typeof value === 'object' && nestsDeeper(value, valueDepth)) {
    throw new CoslateError('too_large', `A value nests more than ${valueDepth} levels deep (valueDepth). Flatten it.`);
  }
  if (typeof value === 'string' && exceedsBytes(value, valueBytes + VALUE_WRAPPING_BYTES)) {
    throw new CoslateError(
      'too_large',
      `A value is larger than ${valueBytes} bytes (valueBytes). Split it, or keep it in a text.`,
    );
  }
}

export function checkStateVector(bytes: Uint8Array): Uint8Array {
  try {
    Y.decodeStateVector(bytes);
    return bytes;
  } catch {
    throw new CoslateError('malformed', 'Cannot read the Yjs state vector.');
  }
}
