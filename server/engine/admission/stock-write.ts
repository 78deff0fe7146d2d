import * as Y from 'yjs';
import { CoslateError } from '../../../shared/base/errors.js';
import type { Work } from '../../../shared/base/slices.js';
import { PIECE_BYTES } from '../../../shared/yjs/split-update.js';
import { nextClock, overlapping, structsIn } from '../../../shared/yjs/structs.js';
import { enclosingItem } from '../../../shared/yjs/types.js';

// Two things that only a stock client does: it picks its own client id, and it tidies format marks even as a reader.

type Struct = Y.Item | Y.GC | Y.Skip;

/** Yjs puts this in place of half a character, so two true copies of a text may differ by it. */
const REPLACEMENT = '\uFFFD';

const originAt = ({ id, origin }: Y.Item, clock: number): Y.ID | null =>
  clock === id.clock ? origin : Y.createID(id.client, clock - 1);

/** The root's name, or the id of the item that holds the nested type. A decoded item names it only if it has no origin. */
function parentOf({ parent }: Y.Item): string {
  if (!(parent instanceof Y.AbstractType)) return JSON.stringify(parent);
  return JSON.stringify(enclosingItem(parent)?.id ?? Y.findRootTypeKey(parent));
}

function samePlace(a: Y.Item, b: Y.Item, clock: number): boolean {
  const origin = originAt(a, clock);
  if (!Y.compareIDs(origin, originAt(b, clock)) || !Y.compareIDs(a.rightOrigin, b.rightOrigin)) return false;
  return origin !== null || a.rightOrigin !== null || (a.parentSub === b.parentSub && parentOf(a) === parentOf(b));
}

function sameContent(a: Y.Item, b: Y.Item, from: number, to: number): boolean {
  const [first, second] = [a.content, b.content];
  if (first instanceof Y.ContentDeleted || second instanceof Y.ContentDeleted) return true;
  if (first.getRef() !== second.getRef()) return false;
  if (first instanceof Y.ContentString && second instanceof Y.ContentString) {
    for (let clock = from; clock < to; clock++) {
      const [one, other] = [first.str[clock - a.id.clock], second.str[clock - b.id.clock]];
      if (one !== other && one !== REPLACEMENT && other !== REPLACEMENT) return false;
    }
  }
  if (!(first instanceof Y.ContentAny && second instanceof Y.ContentAny)) return true;
  const text = ({ id }: Y.Item, { arr }: Y.ContentAny): string =>
    JSON.stringify(arr.slice(from - id.clock, to - id.clock), (_key, part) =>
      typeof part === 'bigint' ? `${part}` : part,
    );
  return text(a, first) === text(b, second);
}

/**
 * Throws if an item differs from what already stands under its id, in the document or in an update that waits to be
 * applied. Yjs would drop it as a repeat, and its writer would differ from everyone else for good.
 */
export function assertTrueRepeat(item: Y.Item, doc: Y.Doc, waiting: WaitingStructs): void {
  const { client, clock } = item.id;
  const end = clock + item.length;
  const lists = [
    structsIn(doc, client, clock, end),
    overlapping(end > nextClock(doc, client) ? waiting.of(client) : [], clock, end),
  ];
  for (const structs of lists) {
    for (const held of structs) {
      if (!(held instanceof Y.Item)) continue;
      const [from, to] = [Math.max(clock, held.id.clock), Math.min(end, held.id.clock + held.length)];
      if (samePlace(item, held, from) && sameContent(item, held, from, to)) continue;
      throw new CoslateError(
        'stale',
        `Another Y.Doc has written under the client id ${client}. Start from a new Y.Doc.`,
      );
    }
  }
}

/** The structs of the updates that are admitted but not applied. Each is decoded once, and only if one is asked for. */
export class WaitingStructs {
  readonly #updates: readonly { readonly bytes: Uint8Array }[];
  readonly #byClient = new Map<number, Struct[]>();
  #decoded = 0;

  constructor(updates: readonly { readonly bytes: Uint8Array }[]) {
    this.#updates = updates;
  }

  of(client: number): Struct[] {
    for (const { bytes } of this.#updates.slice(this.#decoded)) {
      // Decoding a large update in one go would keep other workspaces waiting.
      for (const struct of bytes.length > PIECE_BYTES ? [] : Y.decodeUpdate(bytes).structs) {
        const structs = this.#byClient.get(struct.id.client) ?? [];
        const last = structs.at(-1);
        if (!last || last.id.clock + last.length === struct.id.clock) structs.push(struct);
        this.#byClient.set(struct.id.client, structs);
      }
    }
    this.#decoded = this.#updates.length;
    return this.#byClient.get(client) ?? [];
  }
}

export type Range = readonly [client: number, from: number, to: number];

/** Whether all that is live in these ranges is format marks of rich text. */
export function* onlyMarks(doc: Y.Doc, ranges: readonly Range[]): Work<boolean> {
  for (const [client, from, to] of ranges) {
    if (to > nextClock(doc, client)) return false;
    for (const struct of structsIn(doc, client, from, to)) {
      if (struct instanceof Y.Item && !struct.deleted && !(struct.content instanceof Y.ContentFormat)) return false;
      yield;
    }
  }
  return true;
}
