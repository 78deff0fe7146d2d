import type * as Y from 'yjs';
import { LEDGER } from '../../shared/base/names.js';
import type { Work } from '../../shared/base/slices.js';
import { nextClock } from '../../shared/yjs/structs.js';
import { assertPartitionQuota, HEADROOM, SMALL_WRITE_BYTES } from '../engine/admission/quota.js';
import type { WorkspaceState } from '../engine/contents/contents.js';
import type { Document } from '../engine/contents/document.js';

/** Holds one operation's writes to the limits of a partition, by the rules that admission has for merging writes. */
export class Quota {
  readonly #workspace: WorkspaceState;
  /** The partitions in which the operation has deleted or replaced something, and those that it has added to. */
  readonly #deletedIn = new Set<string>();
  readonly #addedTo = new Set<string>();

  constructor(workspace: WorkspaceState) {
    this.#workspace = workspace;
  }

  /** Makes a change and notes its kind. One to a whole document may write under any client id, so it counts as adding. */
  watch(
    partition: string,
    whole: boolean,
    transaction: Y.Transaction,
    change: (transaction: Y.Transaction) => void,
  ): void {
    const { doc } = transaction;
    const clock = nextClock(doc, doc.clientID);
    change(transaction);
    if (whole || nextClock(doc, doc.clientID) > clock) this.#addedTo.add(partition);
    if (transaction.deleteSet.clients.size > 0) this.#deletedIn.add(partition);
  }

  /** Throws if the open commit has made a partition too large. */
  *check(): Work {
    const { contents, environment } = this.#workspace;
    for (const document of contents.edited()) {
      if (this.#isExempt(document)) continue;
      const factor = document.uncommittedBytes() <= SMALL_WRITE_BYTES && this.#mayUseHeadroom(document) ? HEADROOM : 1;
      yield* document.measure(environment.limits.partitionBytes * factor);
      assertPartitionQuota(document, { bytes: 0, items: document.items() }, environment.limits, factor);
    }
  }

  /** Whoever has filled the ledger can still be demoted or removed. */
  #isExempt({ name }: Document): boolean {
    if (name === LEDGER && this.#workspace.contents.directory.changed('members').length > 0) return true;
    return this.#deletedIn.has(name) && !this.#addedTo.has(name);
  }

  /** What even a viewer can add to the ledger leaves its headroom to the rest. */
  #mayUseHeadroom(document: Document): boolean {
    if (document.name !== LEDGER) return this.#deletedIn.has(document.name);
    const { all } = this.#workspace.environment.roots;
    return !all.some(({ root, noHeadroom }) => noHeadroom && typeof root === 'string' && document.changed(root));
  }
}
