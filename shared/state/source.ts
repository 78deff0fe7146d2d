import type * as Y from 'yjs';
import type { UnsavedWrite } from '../base/errors.js';
import type { Limits } from '../base/limits.js';
import type { Runtime } from '../base/runtime.js';
import type { Call, Input, OperationName } from '../protocol/operations/table.js';

/** Stops the calls to a listener. */
export type Unsubscribe = () => void;

/** The part of a Yjs type that watching needs. */
interface Observable {
  observe(listener: () => void): void;
  unobserve(listener: () => void): void;
}

/** Finds a handle's root type. It is asked anew each time, since a reset replaces the document. */
export type Root = (doc: Y.Doc) => Observable;

export interface Write extends Omit<UnsavedWrite, 'partition'> {
  /** Whether it took the place of a value that its writer could read. */
  replaces?: boolean;
}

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

/** How a commenter writes to a partition that it cannot write: the server does it, by an operation. */
export interface WriteQueue {
  /** Returns at once. Like a merging write, it is waited for by `saved`, and a refusal is reported with `write`. */
  send<N extends OperationName>(write: Write, name: N, input: Input<N>): void;
  /** The writes that have no answer yet, oldest first. The partition may hold one already. */
  waiting(): readonly Write[];
}

/** One partition's document as handles see it, so that the same handles run on a replica and on the server. */
export interface Source {
  readonly name: string;
  readonly host: Host;
  /** Throws once the partition may no longer be read. */
  readonly doc: Y.Doc;
  /** The member that the server saw writing under a Yjs client id. */
  authorOf(client: number): string;
  /** The client id under which to write text that a member first wrote. Only the server may write under another's name. */
  readonly clientOf?: ((author: string) => number) | undefined;
  /** Set where the member may comment and suggest, but not `write`. */
  readonly queue?: WriteQueue | undefined;
  /** Runs `change` in a Yjs transaction. Yjs cannot roll back, so validate first. */
  write(write: Write, change: (transaction: Y.Transaction) => void): void;
  /** Calls `listener` after whole commits that changed `root`, or anything in the partition if there is none. */
  watch(root: Root | undefined, listener: () => void): Unsubscribe;
}

/** A text that the feature which owns it has deleted, in words for whoever was writing in it. */
export interface DeletedText {
  /** Such as `The section "intro" was removed`. */
  readonly what: string;
  readonly remedy: string;
  /** Whether the deletion took all the characters that it had seen, so that those which are left came too late. */
  readonly emptied: boolean;
}

/** Stands for the author of content whose client id the server never saw. No member can have this name. */
export const UNKNOWN_AUTHOR = '@unknown';

/** Something stored that reading skips, because it does not have the shape that belongs there. */
export interface Problem {
  /** Where it is, such as `map:scores["ada"]`. */
  readonly path: string;
  /** The member who wrote it. */
  readonly author: string;
  /** What is wrong with it. */
  readonly reason: string;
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
    get queue(): WriteQueue | undefined {
      const { queue } = source;
      return (
        queue && {
          waiting: () => queue.waiting(),
          send(write, name, input) {
            beforeWrite();
            queue.send(write, name, input);
          },
        }
      );
    },
    authorOf: (client) => source.authorOf(client),
    watch: (root, listener) => source.watch(root, listener),
    write(write, change) {
      beforeWrite();
      source.write(write, change);
    },
  };
}
