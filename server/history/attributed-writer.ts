import type * as Y from 'yjs';
import type { Work } from '../../shared/base/slices.js';
import type { OwnedRoots } from '../../shared/protocol/owned-roots.js';
import type { Source } from '../../shared/state/source.js';
import type { Context } from '../dispatch/context.js';
import { serverClientId } from '../engine/admission/client-ids.js';

/**
 * Writes content that is coming back. The log names the caller as having made the change, but each piece goes under
 * the server's client id for the member who first wrote it, so a comment or a passage keeps its author.
 */
export interface AttributedWriter {
  /** The open one. After a yield it may be another, and Yjs may have joined items. So hold ids across it, never items. */
  readonly transaction: Y.Transaction;
  /** The partition, for handles. Their writes are by the author last named. */
  readonly source: Source;
  readonly roots: OwnedRoots;
  /** Makes the next writes this member's. */
  as(author: string): void;
}

/** A transaction costs time for each client id, so it takes several steps, unless they are slow. */
const STEPS_PER_TRANSACTION = 64;

/** Runs work that writes through an `AttributedWriter`, as one update. It checks no permission. */
export function* writeAttributed<T>(
  context: Context,
  partition: string,
  write: (writer: AttributedWriter) => Work<T>,
): Work<T> {
  const { directory, workspace, caller } = context;
  const { runtime, roots } = workspace.environment;
  const document = workspace.contents.edit(partition);
  const doc = yield* document.load();
  const source = context.privileged(partition);
  let open: Y.Transaction | undefined;
  let client: number | undefined;
  const writer: AttributedWriter = {
    get transaction() {
      if (!open) throw new Error('The writer is used outside its work.');
      return open;
    },
    source: {
      ...source,
      write: (_write, change) => change(writer.transaction),
    },
    roots,
    as(author) {
      client = serverClientId(directory, runtime, author, partition);
      doc.clientID = client;
    },
  };
  function* inTransactions(work: Work<T>): Work<T> {
    for (;;) {
      let step: ReturnType<typeof work.next> | undefined;
      source.write({ kind: 'doc', name: '', action: 'rewind' }, (transaction) => {
        open = transaction;
        doc.clientID = client ?? doc.clientID;
        const start = runtime.now();
        let steps = 0;
        do step = work.next();
        while (!step.done && !step.value && ++steps < STEPS_PER_TRANSACTION && runtime.now() - start < 2);
      });
      open = undefined;
      if (step?.done) return step.value;
      yield step?.value;
    }
  }
  return yield* document.writeLarge(caller.name, inTransactions(write(writer)));
}
