import * as Y from 'yjs';
import { CoslateError } from '../../../shared/base/errors.js';
import { atOnce, type Work } from '../../../shared/base/slices.js';
import { applyAll, applyWhole, asFullState, LARGE_BYTES } from '../../../shared/yjs/apply.js';
import type { Ranges } from '../../../shared/yjs/chains.js';
import { type Changed, changedBy, typesThatGained } from '../../../shared/yjs/changed.js';
import { applyCompaction } from '../../../shared/yjs/compaction.js';
import { createDoc, emitCheaply } from '../../../shared/yjs/doc.js';
import { encodeUpdate, joinDeletions } from '../../../shared/yjs/encode-update.js';
import type { Moment } from '../../../shared/yjs/moment.js';
import { PIECE_BYTES } from '../../../shared/yjs/split-update.js';
import { countStructs } from '../../../shared/yjs/structs.js';
import { transact } from '../../../shared/yjs/transact.js';
import type { AnyType } from '../../../shared/yjs/types.js';
import { EMPTY_UPDATE, mergeUpdates } from '../../../shared/yjs/updates.js';
import type { FullState, StoredStream } from '../../storage/store.js';
import { Backlog } from './backlog.js';
import { type AuthoredUpdate, decodeEntry, encodeEntry } from './entry.js';
import { applyInsertion } from './insertion.js';
import { Journal } from './journal.js';
import { SizeEstimate, type Turnover } from './size-estimate.js';

/** Yjs merges fewer small updates than this in a few milliseconds. */
const FEW_CHANGES = 128;

const NOBODY: readonly string[] = [];
const NO_EDITS: ReadonlyMap<string, readonly Changed[]> = new Map();

export const damageIn = (partition: string): string =>
  `The stored data of "${partition}" is damaged. Restore it from a backup or a snapshot.`;

/**
 * One partition on the server. It keeps its last full state and the entries since, and builds the Y.Doc from them
 * only when needed, so a reader can be served from stored bytes. A failed change is undone from its journal, or else by
 * dropping the Y.Doc.
 */
export class Document {
  readonly name: string;
  /** How many characters, values and entries have been deleted since it was loaded. Each may have left a tombstone. */
  deleted = 0;
  readonly #backlog: Backlog;
  #state: Uint8Array;
  #entries: Uint8Array[];
  #doc: Y.Doc | undefined;
  readonly #journal: Journal;
  readonly #size: SizeEstimate;
  /** The open commit: what to log, what to send to readers, and what each author's transactions changed. */
  #updates: AuthoredUpdate[] = [];
  #updateBytes = 0;
  #changes: Uint8Array[] = [];
  #edits: Map<string, Changed[]> | undefined;
  #gained: Set<AnyType> | undefined;
  /** Who is behind the transactions that are running. */
  #authors: Iterable<string> = NOBODY;
  /** What the open commit has deleted. */
  #deleted: Ranges[] = [];
  /** The whole encoded state with the open commit in it, until that changes again. */
  #whole: Uint8Array | undefined;
  /** Yjs encodes a transaction only while this listens, so each way of changing the document says whether it must. */
  readonly #noteChange = (bytes: Uint8Array): void => void this.#changes.push(bytes);
  /** Set while work is running whose transactions will make one change. */
  #joining = false;

  constructor(name: string, stored: StoredStream) {
    this.name = name;
    this.#backlog = new Backlog(name, stored);
    this.#state = stored.state?.bytes ?? EMPTY_UPDATE;
    this.#entries = stored.entries.map(({ bytes }) => bytes);
    this.#journal = new Journal((stored.entries.at(-1) ?? stored.state)?.revision ?? 0);
    this.#size = new SizeEstimate(
      this.#state.length,
      this.#entries.reduce((sum, entry) => sum + entry.length, 0),
    );
  }

  /** Builds the Y.Doc at once if need be. Where it may be large, `load` first. */
  get doc(): Y.Doc {
    return this.#doc ?? atOnce(this.load());
  }

  /** The Y.Doc, unless it has yet to be built. */
  get built(): Y.Doc | undefined {
    return this.#doc;
  }

  /** Whether `doc` would keep others waiting, because much has yet to be built. */
  get slowToBuild(): boolean {
    return !this.#doc && this.#size.with(this.#turnover) > LARGE_BYTES;
  }

  *load(): Work<Y.Doc> {
    const doc = this.#doc ?? (yield* this.#build());
    this.#doc ??= doc;
    return this.#doc;
  }

  /** Everything, or what a replica with this state vector lacks. */
  *encoding(stateVector?: Uint8Array): Work<Uint8Array> {
    if (stateVector && stateVector[0] !== 0)
      return yield* encodeUpdate(yield* this.load(), Y.decodeStateVector(stateVector));
    if (this.#entries.length === 0 && this.#updates.length === 0) return this.#state;
    const whole = this.#whole ?? (yield* encodeUpdate(yield* this.load()));
    this.#size.measured(whole.length, this.#turnover);
    if (this.#updates.length > 0) this.#whole = whole;
    else this.#startFrom(whole);
    return whole;
  }

  /** `encoding`, at once. */
  encode(stateVector?: Uint8Array): Uint8Array {
    return atOnce(this.encoding(stateVector));
  }

  /** The document as of a revision, if that is recent. Use it at once, before the document changes again. */
  at(revision: number): Moment | undefined {
    return this.#doc && this.#journal.at(this.#doc, revision);
  }

  /** An upper estimate of the encoded size. It is measured anew only when that may bring it below `limit`. */
  size(limit: number): number {
    if (this.needsMeasuring(limit)) atOnce(this.measure(limit));
    return this.#size.with(this.#turnover);
  }

  needsMeasuring(limit: number): boolean {
    return this.#size.isDoubtful(this.#turnover, limit);
  }

  /** Does the slow part of `size` ahead. */
  *measure(limit: number): Work {
    if (this.needsMeasuring(limit)) this.#size.measured((yield* this.encoding()).length, this.#turnover);
  }

  /** The size of its last full state. */
  get stateBytes(): number {
    return this.#state.length;
  }

  /** The bytes of the updates in the open commit. */
  uncommittedBytes(): number {
    return this.#updateBytes;
  }

  items(): number {
    return countStructs(this.doc);
  }

  /** Applies admitted updates in one Yjs transaction. Gives false if Yjs could not; then roll back. */
  apply(updates: readonly AuthoredUpdate[]): boolean {
    const { doc } = this;
    this.#journal.follow(doc);
    const first = updates[0]?.author ?? '';
    const alone = updates.every(({ author }) => author === first);
    this.#authors = alone ? [first] : NOBODY;
    try {
      transact(doc, (transaction) => {
        let lone: Uint8Array | undefined;
        const take = (update: AuthoredUpdate): void => {
          this.#log(update);
          if (!applyInsertion(update.bytes, transaction)) applyWhole(doc, update.bytes);
          else if (updates.length === 1) lone = update.bytes;
        };
        for (const update of updates) {
          if (alone) take(update);
          else this.#noteEdit(update.author, changedBy(transaction, take, update));
        }
        // Readers can have a lone insertion as it came, which spares Yjs encoding it again.
        if (lone) this.#changes.push(lone);
        if (lone) doc.off('update', this.#noteChange);
        else doc.on('update', this.#noteChange);
      });
      return true;
    } catch {
      return false;
    }
  }

  /** `apply` in slices. Give `deletesMuch` unless it is known that no small update deletes many items. */
  *applyLarge(updates: readonly AuthoredUpdate[], deletesMuch = true): Work<boolean> {
    const doc = yield* this.load();
    for (const update of updates) this.#log(update);
    const all = updates.map(({ bytes }) => bytes);
    this.#authors = new Set(updates.map(({ author }) => author));
    try {
      yield* this.#asOneChange(applyAll(doc, all, deletesMuch ? 0 : PIECE_BYTES));
      return true;
    } catch {
      return false;
    }
  }

  /** Applies a compaction, which has a commit to itself. Its readers get the whole state, and a load starts from that. */
  *compact(update: AuthoredUpdate): Work {
    const doc = yield* this.load();
    this.#journal.interrupt();
    this.#authors = NOBODY;
    this.#log(update);
    yield* applyCompaction(doc, update.bytes);
    this.#changes = [update.bytes];
    this.#backlog.hasten();
    yield* this.encoding();
  }

  /** Runs work that calls `write` many times, and logs all that it wrote as one update. */
  *writeLarge<T>(author: string, work: Work<T>): Work<T> {
    const first = this.#changes.length;
    try {
      return yield* this.#asOneChange(work);
    } finally {
      for (const bytes of this.#changes.slice(first)) this.#log({ author, bytes });
    }
  }

  /** Makes a change on the server's side, under the client id that it keeps for the author. */
  write(author: string, client: number, change: (transaction: Y.Transaction) => void): void {
    const { doc } = this;
    this.#journal.follow(doc);
    const idle = doc.clientID;
    const first = this.#changes.length;
    doc.clientID = client;
    this.#authors = [author];
    if (!this.#joining) doc.on('update', this.#noteChange);
    try {
      transact(doc, change);
    } finally {
      doc.clientID = idle;
      for (const bytes of this.#changes.slice(first)) this.#log({ author, bytes });
    }
  }

  /** Whether the open commit changed a root. */
  changed(root: string): boolean {
    const type = this.#edits && this.doc.share.get(root);
    return !!type && [...this.edits.values()].some((changes) => changes.some((changed) => changed.has(type)));
  }

  /** By author, what the open commit's transactions changed. Large updates that came together count for all of theirs. */
  get edits(): ReadonlyMap<string, readonly Changed[]> {
    return this.#edits ?? NO_EDITS;
  }

  /** Whether the open commit has left a new item in a root. */
  gained(root: string): boolean {
    this.#gained ??= typesThatGained(this.doc, this.#journal.clocksBefore);
    const type = this.doc.share.get(root);
    return type !== undefined && this.#gained.has(type);
  }

  /** Whether the open commit made the item with this id. */
  made({ client, clock }: Y.ID): boolean {
    return clock >= (this.#journal.clocksBefore.get(client) ?? Infinity);
  }

  get slowToSeal(): boolean {
    return this.#changes.length >= (this.#updateBytes < LARGE_BYTES ? FEW_CHANGES : 2);
  }

  /** Does the slow part of `seal` ahead: making one update of a large commit's changes. */
  *joinChanges(): Work {
    const before = new Map([...Y.decodeStateVector(Y.encodeStateVector(this.doc)), ...this.#journal.clocksBefore]);
    this.#changes = [yield* encodeUpdate(this.doc, before, yield* joinDeletions(this.#deleted))];
  }

  /** Closes the open commit, and gives its log entry and the one update that readers need. */
  seal(revision: number): { entry: Uint8Array; change: Uint8Array } | undefined {
    if (this.#updates.length === 0) return undefined;
    const sealed = { entry: encodeEntry(this.#updates), change: mergeUpdates(this.#changes) };
    this.#entries.push(sealed.entry);
    this.#backlog.add(sealed.entry);
    this.#journal.seal(revision, this.#size.seal(this.#turnover));
    if (this.#whole) this.#startFrom(this.#whole);
    this.#clear();
    return sealed;
  }

  rollBack(): void {
    if (this.#updates.length === 0) return;
    if (!this.#journal.rollBack()) this.#doc = undefined;
    this.#clear();
  }

  get needsState(): boolean {
    return this.#backlog.isDue(false);
  }

  /** Gives a full state if one is due. Call it between commits. */
  *takeState(revision: number, unloading: boolean): Work<FullState | undefined> {
    if (!this.#backlog.isDue(unloading)) return undefined;
    const state = yield* this.encoding();
    return this.#backlog.take(revision, unloading, () => state);
  }

  get #turnover(): Turnover {
    return this.#journal.turnover(this.#updateBytes);
  }

  #startFrom(state: Uint8Array): void {
    this.#state = state;
    this.#entries = [];
  }

  #log(update: AuthoredUpdate): void {
    this.#updates.push(update);
    this.#whole = undefined;
    this.#updateBytes += update.bytes.length;
  }

  #clear(): void {
    this.#updates = [];
    this.#updateBytes = 0;
    this.#changes = [];
    this.#edits = this.#gained = undefined;
    this.#deleted = [];
    this.#whole = undefined;
  }

  #noteEdit(author: string, changed: Changed): void {
    if (changed.size === 0) return;
    this.#edits ??= new Map();
    this.#gained = undefined;
    if (!this.#edits.get(author)?.push(changed)) this.#edits.set(author, [changed]);
  }

  readonly #noteTransaction = ({ changed, deleteSet }: Y.Transaction): void => {
    for (const author of this.#authors) this.#noteEdit(author, changed);
    if (deleteSet.clients.size > 0) this.#deleted.push(deleteSet);
    for (const ranges of deleteSet.clients.values()) for (const { len } of ranges) this.deleted += len;
  };

  /** Gives readers one update for all the transactions of some work. */
  *#asOneChange<T>(work: Work<T>): Work<T> {
    const doc = yield* this.load();
    const before = Y.decodeStateVector(Y.encodeStateVector(doc));
    const first = this.#deleted.length;
    this.#journal.follow(doc);
    doc.off('update', this.#noteChange);
    this.#joining = true;
    try {
      return yield* work;
    } finally {
      this.#joining = false;
      const change = yield* encodeUpdate(doc, before, yield* joinDeletions(this.#deleted.slice(first)));
      if (change.length > EMPTY_UPDATE.length) this.#changes.push(change);
    }
  }

  *#logged(): Generator<Uint8Array> {
    for (const entry of this.#entries) for (const { bytes } of decodeEntry(entry)) yield bytes;
  }

  *#build(): Work<Y.Doc> {
    const doc = createDoc();
    doc.emit = emitCheaply;
    try {
      yield* asFullState(doc, applyAll(doc, [this.#state]));
      yield* applyAll(doc, this.#logged());
    } catch (cause) {
      throw new CoslateError('damaged', damageIn(this.name), { cause });
    }
    doc.on('afterTransaction', this.#noteTransaction);
    return doc;
  }
}
