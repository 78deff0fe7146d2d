import * as Y from 'yjs';
import { CoslateError } from '../../shared/protocol/errors.js';
import { EMPTY_UPDATE, mergeUpdates } from '../../shared/protocol/updates.js';
import { createDoc } from '../../shared/state/source.js';
import type { FullState, StoredStream } from '../storage/store.js';
import { Backlog } from './backlog.js';
import { type AuthoredUpdate, decodeEntry, encodeEntry } from './entry.js';

/** Applies an update, and throws if Yjs parked any of it to wait for something missing. */
export function applyWhole(doc: Y.Doc, update: Uint8Array): void {
  Y.applyUpdate(doc, update);
  if (doc.store.pendingStructs || doc.store.pendingDs) throw new Error('it depends on something that is missing');
}

/**
 * One partition on the server. It keeps its last full state and the entries since, and builds the Y.Doc from them
 * only when needed. So a reader can be served from stored bytes, and a failed change is undone by dropping the Y.Doc.
 */
export class Document {
  readonly name: string;
  readonly #backlog: Backlog;
  #state: Uint8Array;
  #entries: Uint8Array[];
  #doc: Y.Doc | undefined;
  /** The encoded size when it was last measured, and the bytes of updates since. */
  #measured: number;
  #grown: number;
  /** The open commit: what to log, what to send to readers, and the types that changed. */
  #updates: AuthoredUpdate[] = [];
  #changes: Uint8Array[] = [];
  readonly #changedTypes = new Set<unknown>();

  constructor(name: string, stored: StoredStream) {
    this.name = name;
    this.#backlog = new Backlog(name, stored);
    this.#state = stored.state?.bytes ?? EMPTY_UPDATE;
    this.#entries = stored.entries.map(({ bytes }) => bytes);
    this.#measured = this.#state.length;
    this.#grown = this.#entries.reduce((sum, entry) => sum + entry.length, 0);
  }

  get doc(): Y.Doc {
    this.#doc ??= this.#build();
    return this.#doc;
  }

  /** Everything, or what a replica with this state vector lacks. */
  encode(stateVector?: Uint8Array): Uint8Array {
    const whole = stateVector === undefined || stateVector[0] === 0;
    const stored = this.#entries.length === 0 && this.#updates.length === 0;
    return whole && stored ? this.#state : Y.encodeStateAsUpdate(this.doc, stateVector);
  }

  /** An upper estimate of the encoded size. It is measured anew only when the estimate is above `limit`. */
  size(limit: number): number {
    if (this.#grown > 0 && this.#measured + this.#grown > limit) {
      this.#measured = this.encode().length;
      this.#grown = 0;
    }
    return this.#measured + this.#grown;
  }

  /** The bytes of the updates in the open commit. */
  uncommittedBytes(): number {
    return this.#updates.reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  items(): number {
    let count = 0;
    for (const structs of this.doc.store.clients.values()) count += structs.length;
    return count;
  }

  /** Applies admitted updates in one Yjs transaction. Gives false if Yjs could not; then roll back. */
  apply(updates: readonly AuthoredUpdate[]): boolean {
    const { doc } = this;
    try {
      this.#transact(() => {
        for (const update of updates) {
          this.#log(update);
          applyWhole(doc, update.bytes);
        }
      });
      return true;
    } catch {
      return false;
    }
  }

  /** Makes a change on the server's side, under the client id that it keeps for the author. */
  write(author: string, client: number, change: (transaction: Y.Transaction) => void): void {
    const { doc } = this;
    const idle = doc.clientID;
    const first = this.#changes.length;
    doc.clientID = client;
    try {
      this.#transact(change);
    } finally {
      doc.clientID = idle;
      for (const bytes of this.#changes.slice(first)) this.#log({ author, bytes });
    }
  }

  /** Whether the open commit changed a root. */
  changed(root: string): boolean {
    return this.#changedTypes.size > 0 && this.#changedTypes.has(this.doc.share.get(root));
  }

  /** Closes the open commit, and gives its log entry and the one update that readers need. */
  seal(): { entry: Uint8Array; change: Uint8Array } | undefined {
    if (this.#updates.length === 0) return undefined;
    const sealed = { entry: encodeEntry(this.#updates), change: mergeUpdates(this.#changes) };
    this.#entries.push(sealed.entry);
    this.#backlog.add(sealed.entry);
    this.#clear();
    return sealed;
  }

  rollBack(): void {
    if (this.#updates.length === 0) return;
    this.#doc = undefined;
    // What was measured may have included the changes now undone.
    this.#grown = Math.max(this.#grown, 1);
    this.#clear();
  }

  /** Gives a full state if one is due. Call it between commits. */
  takeState(revision: number, unloading: boolean): FullState | undefined {
    return this.#backlog.take(revision, unloading, () => {
      this.#state = this.encode();
      this.#entries = [];
      this.#measured = this.#state.length;
      this.#grown = 0;
      return this.#state;
    });
  }

  #log(update: AuthoredUpdate): void {
    this.#updates.push(update);
    this.#grown += update.bytes.length;
  }

  #clear(): void {
    this.#updates = [];
    this.#changes = [];
    this.#changedTypes.clear();
  }

  #transact(change: (transaction: Y.Transaction) => void): void {
    this.doc.transact((transaction) => {
      change(transaction);
      for (const type of transaction.changed.keys()) this.#changedTypes.add(type);
    });
  }

  #build(): Y.Doc {
    const doc = createDoc();
    try {
      doc.transact(() => {
        applyWhole(doc, this.#state);
        for (const entry of this.#entries) for (const { bytes } of decodeEntry(entry)) applyWhole(doc, bytes);
      });
    } catch (cause) {
      throw new CoslateError(
        'damaged',
        `The stored data of "${this.name}" is damaged. Restore it from a backup or a snapshot.`,
        { cause },
      );
    }
    doc.on('update', (bytes) => this.#changes.push(bytes));
    return doc;
  }
}
