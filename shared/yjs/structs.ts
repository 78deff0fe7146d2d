import * as Y from 'yjs';

// A document keeps a list of structs for each client id, in the order of their clocks: items, and collected ranges.

type Struct = Y.Item | Y.GC;

export const structsByClient = (doc: Y.Doc): ReadonlyMap<number, readonly Struct[]> => doc.store.clients;

export function countStructs(doc: Y.Doc): number {
  let count = 0;
  for (const structs of doc.store.clients.values()) count += structs.length;
  return count;
}

/** How many structs a client has from a clock on, which it must have reached. */
export function countStructsFrom(doc: Y.Doc, client: number, clock: number): number {
  const structs = doc.store.clients.get(client) ?? [];
  return structs.length - Y.findIndexSS(structs, clock);
}

/** The clock that a client's next item will have. The document has all the earlier ones. */
export const nextClock = (doc: Y.Doc, client: number): number => Y.getState(doc.store, client);

/** The item that holds an id, which the document must have. If it may be collected, check the class or use `itemAt`. */
export const structAt = (doc: Y.Doc, id: Y.ID): Y.Item => Y.getItem(doc.store, id);

/** The item that holds an id, unless the document lacks the id or has collected it. */
export function itemAt({ store }: Y.Doc, id: Y.ID | null): Y.Item | undefined {
  const struct = id && id.clock < Y.getState(store, id.client) ? Y.getItem(store, id) : undefined;
  return struct instanceof Y.Item ? struct : undefined;
}

/** The item that ends with an id. It splits one that goes on past it. */
export const itemEndingAt = (transaction: Y.Transaction, id: Y.ID): Y.Item =>
  Y.getItemCleanEnd(transaction, transaction.doc.store, id);

/** Whether Yjs has set part of an update aside, to wait for something that it depends on. */
export const hasPending = ({ store }: Y.Doc): boolean => store.pendingStructs !== null || store.pendingDs !== null;

/** The structs that overlap a range of clocks, from a list that is in order and has no gap. */
export function* overlapping<T extends Struct | Y.Skip>(structs: readonly T[], from: number, to: number): Generator<T> {
  const first = structs[0];
  const last = structs.at(-1);
  if (!first || !last || from >= last.id.clock + last.length) return;
  // Yjs only reads the list, and searches for a Skip by its clocks alone, as for the others.
  let at = Y.findIndexSS(structs as unknown as Struct[], Math.max(from, first.id.clock));
  for (let struct = structs[at]; struct && struct.id.clock < to; struct = structs[++at]) yield struct;
}

/** The structs that overlap a range of one client's clocks. Unlike Yjs's own iteration, it splits none. */
export const structsIn = (doc: Y.Doc, client: number, from: number, to = Infinity): Generator<Struct> =>
  overlapping(doc.store.clients.get(client) ?? [], from, to);

/** A client's structs for a range of clocks: some items, which are in order, and collected ranges for all the rest. */
export function fillingGaps(client: number, from: number, to: number, items: readonly Y.Item[]): Struct[] {
  const structs: Struct[] = [];
  let clock = from;
  const fillTo = (end: number): void => {
    if (end > clock) structs.push(new Y.GC(Y.createID(client, clock), end - clock));
  };
  for (const item of items) {
    fillTo(item.id.clock);
    structs.push(item);
    clock = item.id.clock + item.length;
  }
  fillTo(to);
  return structs;
}

/** Whether deleting a range of one client's clocks would be news: some of it is live, or has yet to arrive. */
export function hasLiveItems({ store }: Y.Doc, client: number, from: number, to: number): boolean {
  const structs = store.clients.get(client);
  if (!structs || to > Y.getState(store, client)) return true;
  for (let index = Y.findIndexSS(structs, from); ; index++) {
    const struct = structs[index];
    if (!struct || struct.id.clock >= to) return false;
    if (!struct.deleted) return true;
  }
}

/** The transactions that are open or still calling observers, so an observer may not have heard of their changes. */
export const unfinished = (doc: Y.Doc | null): readonly Y.Transaction[] => doc?._transactionCleanups ?? [];

/** Gathers the slots of a Y.Map that are written or deleted, a rollback's too. */
export class WrittenSlots {
  readonly #map: Y.Map<unknown>;
  #slots = new Set<string>();

  constructor(map: Y.Map<unknown>) {
    this.#map = map;
    map.observe(this.#follow);
  }

  detach(): void {
    this.#map.unobserve(this.#follow);
  }

  /** Those since the last call, and those of any unfinished transaction. */
  take(): ReadonlySet<string> {
    for (const { changed } of unfinished(this.#map.doc))
      for (const [type, keysChanged] of changed) if (Object.is(type, this.#map)) this.#follow({ keysChanged });
    const slots = this.#slots;
    this.#slots = new Set();
    return slots;
  }

  readonly #follow = ({ keysChanged }: { keysChanged: Iterable<string | null> }): void => {
    for (const slot of keysChanged) this.#slots.add(slot ?? '');
  };
}
