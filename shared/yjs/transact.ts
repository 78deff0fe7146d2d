import * as Y from 'yjs';

// Yjs lists the clock of every client id three times in each transaction: as it begins, as it ends, and to encode its
// update. Each time it calls `forEach` on the document's table of clients. In a document with many ids, that table is
// replaced by one that shows those three calls only the ids which the transaction looked up. Every other caller, such as
// an observer that encodes the document, sees all of it.

type Structs = (Y.Item | Y.GC)[];

/** With no more client ids than this, a transaction is left as Yjs makes it. */
const FEW = 64;

function clockOf(structs: Structs | undefined): number | undefined {
  const last = structs?.at(-1);
  return last && last.id.clock + last.length;
}

class Clients extends Map<number, Structs> {
  /** While it is set, it gets each id that is looked up, with its clock at the first time. Yjs adds no item without that. */
  lookedUp: Map<number, number | undefined> | undefined;
  /** If it is set, the next `forEach` goes over only these. */
  next: Iterable<number> | undefined;

  override get(client: number): Structs | undefined {
    const structs = super.get(client);
    if (this.lookedUp?.has(client) === false) this.lookedUp.set(client, clockOf(structs));
    return structs;
  }

  override forEach(visit: (structs: Structs, client: number, all: this) => void): void {
    const clients = this.next ?? this.keys();
    this.next = undefined;
    for (const client of clients) {
      const structs = super.get(client);
      if (structs) visit(structs, client, this);
    }
  }
}

/** A transaction's `beforeState`. It answers for every id, but lists only those that the transaction looked up. */
class ClocksBefore extends Map<number, number> {
  /** Called when they have been listed. */
  listed: (() => void) | undefined;

  constructor(
    readonly clients: Clients,
    readonly lookedUp: ReadonlyMap<number, number | undefined>,
  ) {
    super();
  }

  override get(client: number): number | undefined {
    return this.lookedUp.has(client) ? this.lookedUp.get(client) : clockOf(this.clients.get(client));
  }

  override has(client: number): boolean {
    return this.get(client) !== undefined;
  }

  override forEach(visit: (clock: number, client: number, all: this) => void): void {
    for (const [client, clock] of this.lookedUp) if (clock !== undefined) visit(clock, client, this);
    this.listed?.();
    this.listed = undefined;
  }
}

/**
 * `Y.transact`, at a cost that does not grow with the document's client ids. The transaction's `afterState` may lack
 * ids that gained no items, and its `beforeState` is only for `get`, until the transaction is over.
 */
export function transact(
  doc: Y.Doc,
  change: (transaction: Y.Transaction) => void,
  origin: unknown = null,
  local = true,
): void {
  const { store } = doc;
  // One that begins inside another, or in an observer, does not end when its function does.
  if (store.clients.size <= FEW || doc._transactionCleanups.length > 0) {
    Y.transact(doc, change, origin, local);
    return;
  }
  const clients = store.clients instanceof Clients ? store.clients : new Clients(store.clients);
  store.clients = clients;
  const lookedUp = new Map<number, number | undefined>();
  const before = new ClocksBefore(clients, lookedUp);
  // To encode the update, Yjs lists the clocks before, and directly after that the present ones.
  const narrowEncoding = (): void => {
    before.listed = () => {
      clients.next = lookedUp.keys();
    };
  };
  const narrowed = (transaction: Y.Transaction): void => {
    transaction.beforeState = before;
    try {
      change(transaction);
    } finally {
      // Yjs compares this id's clocks before and after, to see whether someone else is using it.
      clients.get(doc.clientID);
      clients.lookedUp = undefined;
      doc.once('afterTransactionCleanup', narrowEncoding);
      clients.next = lookedUp.keys();
    }
  };
  clients.lookedUp = lookedUp;
  clients.next = [];
  try {
    Y.transact(doc, narrowed, origin, local);
  } finally {
    clients.lookedUp = clients.next = before.listed = undefined;
  }
}
