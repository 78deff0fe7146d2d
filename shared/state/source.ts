import * as Y from 'yjs';
import type { UnsavedWrite } from '../protocol/errors.js';
import type { Limits } from '../protocol/limits.js';
import type { Call } from '../protocol/operations/table.js';
import type { Runtime } from '../protocol/runtime.js';

export type Unsubscribe = () => void;

/** The part of a Yjs type that watching needs. */
interface Observable {
  observe(listener: () => void): void;
  unobserve(listener: () => void): void;
}

/** Finds a handle's root type. It is asked anew each time, since a reset replaces the document. */
export type Root = (doc: Y.Doc) => Observable;

export type Write = Omit<UnsavedWrite, 'partition'>;

/** What all partitions of one replica, or of one operation on the server, have in common. */
export interface Host {
  readonly limits: Limits;
  readonly runtime: Runtime;
  /** Makes a decided write. */
  readonly call: Call;
  /** Makes the merging writes of `action` one commit, and tells listeners after the last. */
  transact<T>(action: () => T): T;
  /** Runs a user's listener, and reports its failure instead of throwing it. Only a replica has listeners. */
  readonly guard?: ((listener: () => unknown) => void) | undefined;
  /** That of the claim under which writes are made. It stops a stream even while no token comes. */
  readonly claimSignal?: AbortSignal | undefined;
  /** Shows the partition's other readers where this member is writing, until the function that it gives is called. */
  readonly showCursor?: ((partition: string, position: Y.RelativePosition) => () => void) | undefined;
}

/** One partition's document as handles see it, so that the same handles run on a replica and on the server. */
export interface Source {
  readonly name: string;
  readonly host: Host;
  /** Throws once the partition may no longer be read. */
  readonly doc: Y.Doc;
  /** The member that the server saw writing under a Yjs client id. */
  authorOf(client: number): string;
  /** Runs `change` in a Yjs transaction. Yjs cannot roll back, so validate first. */
  write(write: Write, change: (transaction: Y.Transaction) => void): void;
  /** Calls `listener` after whole commits that changed `root`, or anything in the partition if there is none. */
  watch(root: Root | undefined, listener: () => void): Unsubscribe;
}

/** Stands for the author of content whose client id the server never saw. No member can have this name. */
export const UNKNOWN_AUTHOR = '@unknown';

/** Something stored that a view skipped, because it does not have the shape that belongs there. */
export interface Problem {
  readonly path: string;
  readonly author: string;
  readonly reason: string;
}

/** Given no guid, Yjs would draw one from the system's randomness, which is most of the cost of a new document. */
export function createDoc(guid = 'coslate'): Y.Doc {
  const doc = new Y.Doc({ guid });
  // Yjs answers a remote rich-text change by deleting redundant format marks. Here that would be a write that
  // nobody made, and a viewer's would be refused.
  doc.on('afterTransaction', (transaction) => {
    transaction._needFormattingCleanup = false;
  });
  return doc;
}

/** Watches a root and passes on each new reading. */
export function subscribe<T>(
  source: Source,
  root: Root | undefined,
  read: () => T,
  listener: (value: T) => void,
): Unsubscribe {
  return source.watch(root, () => listener(read()));
}

/** One function that ends several subscriptions. */
export function unsubscribeAll(stops: readonly Unsubscribe[]): Unsubscribe {
  return () => {
    for (const stop of stops) stop();
  };
}

/** The same partition, but `beforeWrite` can refuse each merging write by throwing, and `call` makes the decided ones. */
export function guardedSource(
  source: Source,
  beforeWrite: () => void,
  call: Call,
  claimSignal: AbortSignal | undefined = source.host.claimSignal,
): Source {
  const { host } = source;
  return {
    name: source.name,
    host: {
      get limits() {
        return host.limits;
      },
      runtime: host.runtime,
      guard: host.guard,
      showCursor: host.showCursor,
      transact: (action) => host.transact(action),
      call,
      claimSignal,
    },
    get doc() {
      return source.doc;
    },
    authorOf: (client) => source.authorOf(client),
    watch: (root, listener) => source.watch(root, listener),
    write(write, change) {
      beforeWrite();
      source.write(write, change);
    },
  };
}
