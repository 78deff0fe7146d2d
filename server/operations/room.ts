import * as Y from 'yjs';
import { MESSAGES } from '../../shared/context/mailbox.js';
import { LEDGER } from '../../shared/protocol/names.js';
import { assertRoom, HEADROOM, SMALL_WRITE_BYTES } from '../workspace/capacity.js';
import type { Document } from '../workspace/document.js';
import type { Place } from '../workspace/workspace.js';

/** Holds one operation's writes to the limits of a partition, by the rules that admission has for merging writes. */
export class Room {
  readonly #place: Place;
  /** The partitions in which the operation has deleted or replaced something, and those that it has added to. */
  readonly #deletedIn = new Set<string>();
  readonly #addedTo = new Set<string>();

  constructor(place: Place) {
    this.#place = place;
  }

  /** Makes a change and notes its kind. One to a whole document may write under any client id, so it counts as adding. */
  watch(
    partition: string,
    whole: boolean,
    transaction: Y.Transaction,
    change: (transaction: Y.Transaction) => void,
  ): void {
    const { store, clientID } = transaction.doc;
    const clock = Y.getState(store, clientID);
    change(transaction);
    if (whole || Y.getState(store, clientID) > clock) this.#addedTo.add(partition);
    if (transaction.deleteSet.clients.size > 0) this.#deletedIn.add(partition);
  }

  /** Throws if the open commit has made a partition too large. */
  assertEnough(): void {
    const { contents, environment } = this.#place;
    for (const document of contents.edited()) {
      if (this.#isExempt(document)) continue;
      const factor = document.uncommittedBytes() <= SMALL_WRITE_BYTES && this.#maySpare(document) ? HEADROOM : 1;
      assertRoom(document, { bytes: 0, items: document.items() }, environment.limits, factor);
    }
  }

  /** Whoever has filled the ledger can still be demoted or removed. */
  #isExempt({ name }: Document): boolean {
    if (name === LEDGER && this.#place.contents.directory.changed('members').length > 0) return true;
    return this.#deletedIn.has(name) && !this.#addedTo.has(name);
  }

  /** Even a viewer can send messages to the ledger, so they leave its spare room to claims and machines. */
  #maySpare(document: Document): boolean {
    return document.name === LEDGER ? !document.changed(`list:${MESSAGES}`) : this.#deletedIn.has(document.name);
  }
}
