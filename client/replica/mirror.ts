import * as Y from 'yjs';
import type { UnsavedWrite } from '../../shared/base/errors.js';
import { LEDGER, type Member, mayAnnotate, noSuchPartition, readOnlyPartition } from '../../shared/base/names.js';
import { addressOf } from '../../shared/base/roots.js';
import { randomId } from '../../shared/base/runtime.js';
import type { Change } from '../../shared/protocol/messages.js';
import type { Host, Root, Source, Unsubscribe, Write, WriteQueue } from '../../shared/state/source.js';
import { CARRIED, type Carried } from '../../shared/state/streams.js';
import { visibleText } from '../../shared/yjs/characters.js';
import { createDoc } from '../../shared/yjs/doc.js';
import type { Address } from '../../shared/yjs/rebase/update-rebaser.js';
import { nextClock } from '../../shared/yjs/structs.js';
import { transact } from '../../shared/yjs/transact.js';
import { editsToCarry, type LateEdits, lateEditsIn } from './late-edits.js';
import type { Notifier } from './notifier.js';
import type { QueuedWrites } from './queued-writes.js';

/** A Yjs update made on this replica, and the writes that it came from. */
export interface LocalUpdate {
  readonly partition: string;
  /** These two change when the update is carried over a compaction. */
  generation: number;
  bytes: Uint8Array;
  readonly writes: readonly Write[];
  /** Where its items are. It is kept only in storage, which may outlast the copy that the update was made on. */
  addresses?: readonly (Address | null)[] | undefined;
}

export function describe({ partition, bytes, writes }: LocalUpdate): UnsavedWrite[] {
  if (writes.length > 0) return writes.map(({ replaces: _, ...write }) => ({ partition, ...write }));
  const typed = Y.decodeUpdate(bytes).structs.map((struct) => (struct instanceof Y.Item ? visibleText(struct) : ''));
  return [{ partition, kind: 'doc', name: '', action: 'update', content: typed.join('') }];
}

export interface MirrorOwner {
  readonly host: Host;
  readonly notifier: Notifier;
  /** This member's name. */
  self(): string;
  /** Throws if the replica takes no more writes. */
  assertOpen(): void;
  /** `current` is false for an edit to a Y.Doc that the replica has let go of. */
  updated(update: LocalUpdate, current: boolean): void;
  /** The updates that wait to be saved, oldest first. It gives none while further writes would be refused. */
  waiting?(): readonly LocalUpdate[];
  readonly member?: Member;
  readonly queued?: QueuedWrites;
}

interface Watcher {
  readonly root: Root;
  readonly listener: () => void;
  readonly observer: () => void;
}

/** The replica's copy of one partition. Handles and subscriptions outlive the Y.Doc, which a reset replaces. */
export class Mirror implements Source {
  readonly name: string;
  readonly host: Host;
  generation = 0;
  /** See `PartitionAccess`. */
  began: number | undefined;
  writable = false;
  readonly #owner: MirrorOwner;
  readonly #authors = new Map<number, string>();
  readonly #watchers = new Set<Watcher>();
  readonly #wholeWatchers = new Set<{ listener: () => void }>();
  #doc: Y.Doc | undefined;
  #writes: Write[] = [];
  /** The updates made on this Y.Doc. With storage, another replica's may be waiting too. */
  #own = new WeakSet<LocalUpdate>();
  #late: LateEdits[] = [];

  constructor(name: string, owner: MirrorOwner) {
    this.name = name;
    this.host = owner.host;
    this.#owner = owner;
  }

  get held(): boolean {
    return this.#doc !== undefined;
  }

  get doc(): Y.Doc {
    if (!this.#doc) throw noSuchPartition(this.name);
    return this.#doc;
  }

  /** An id that the server has not named can only have been written here. */
  authorOf(client: number): string {
    return this.#authors.get(client) ?? this.#owner.self();
  }

  get queue(): WriteQueue | undefined {
    const { member, queued } = this.#owner;
    const { name: partition } = this;
    if (this.writable || partition === LEDGER || !member || !queued || !mayAnnotate(member)) return undefined;
    return {
      waiting: () => queued.in(partition),
      send: (write, name, input) => {
        this.#owner.assertOpen();
        queued.send({ write: { partition, ...write }, name, input });
      },
    };
  }

  /** Tells those who watch a root, or the whole partition, that what is queued for it has changed. */
  queueChanged(root: string): void {
    const { notifier } = this.#owner;
    notifier.hold(() => {
      this.mended(this.doc.share.get(root) ?? {});
      notifier.changed([...this.#wholeWatchers].map(({ listener }) => listener));
    });
  }

  write(write: Write, change: (transaction: Y.Transaction) => void): void {
    this.#owner.assertOpen();
    const { doc } = this;
    if (!this.writable) throw readOnlyPartition(this.name);
    this.#writes.push(write);
    transact(doc, change);
  }

  watch(root: Root | undefined, listener: () => void): Unsubscribe {
    const { notifier } = this.#owner;
    const { doc } = this;
    if (!root) {
      const watcher = { listener };
      this.#wholeWatchers.add(watcher);
      return () => this.#wholeWatchers.delete(watcher) && notifier.forget(listener);
    }
    const watcher = { root, listener, observer: () => notifier.changed([listener]) };
    root(doc).observe(watcher.observer);
    this.#watchers.add(watcher);
    return () => {
      if (this.#watchers.delete(watcher) && this.#doc) root(this.#doc).unobserve(watcher.observer);
      notifier.forget(listener);
    };
  }

  /** Applies a change from the server. */
  apply({ authors, bytes }: Change): void {
    for (const [client, member] of authors) this.#authors.set(client, member);
    // A user's Yjs observer that throws must not stop the rest of the commit.
    this.#owner.notifier.guard(() => transact(this.doc, ({ doc }) => Y.applyUpdate(doc, bytes, this), this, false));
    for (const late of this.#late.splice(0)) this.#owner.notifier.guard(() => this.#carry(late));
  }

  /** Tells those who watch a root that it has changed outside any Yjs transaction. */
  mended(type: object): void {
    for (const { root, observer } of this.#watchers) if (root(this.doc) === type) observer();
  }

  /** Starts on a new Y.Doc, made of the server's state and the local updates that are still to be sent. */
  rebuild(client: number, { authors, bytes }: Change, unsent: readonly Uint8Array[] = []): void {
    this.drop();
    const doc = createDoc(randomId(this.host.runtime));
    for (const update of [bytes, ...unsent]) Y.applyUpdate(doc, update);
    // Yjs gives up an id that it sees in a remote update, so a borrowed id is set only now.
    doc.clientID = client;
    for (const [author, member] of authors) this.#authors.set(author, member);
    this.#doc = doc;

    const { notifier } = this.#owner;
    const changed = (): void => notifier.changed([...this.#wholeWatchers].map(({ listener }) => listener));
    doc.on('update', (update, origin) => {
      const current = doc === this.#doc;
      if (origin !== this) {
        const local = {
          partition: this.name,
          generation: this.generation,
          bytes: update,
          writes: this.#writes.splice(0),
        };
        this.#own.add(local);
        this.#owner.updated(local, current);
      }
      if (current) changed();
    });
    const unsaved = (): Uint8Array[] =>
      (this.#owner.waiting?.() ?? []).flatMap((update) => (this.#own.has(update) ? [update.bytes] : []));
    doc.on('afterTransaction', (transaction) => {
      if (transaction.origin === this && this.writable) this.#late.push(...lateEditsIn(transaction, unsaved));
    });
    doc.on('afterAllTransactions', () => {
      this.#writes = [];
      notifier.flush();
    });
    for (const { root, observer } of this.#watchers) {
      root(doc).observe(observer);
      observer();
    }
    changed();
  }

  drop(): void {
    const doc = this.#doc;
    if (doc) for (const { root, observer } of this.#watchers) root(doc).unobserve(observer);
    this.#doc = undefined;
    this.#authors.clear();
    this.#own = new WeakSet();
  }

  #carry(late: LateEdits): void {
    const { text } = late;
    const edits = editsToCarry(late);
    if (edits.length === 0) return;
    this.write({ kind: 'text', name: addressOf(Y.findRootTypeKey(text)).name, action: 'edit' }, ({ doc, meta }) => {
      // A running stream goes on from the copy of its last word.
      const carried: Carried[] = [];
      meta.set(CARRIED, carried);
      for (const { index, remove, insert, word } of edits) {
        const clock = nextClock(doc, doc.clientID) + insert.trimEnd().length - 1;
        if (word) carried.push({ from: word, to: { client: doc.clientID, clock } });
        text.delete(index, remove);
        text.insert(index, insert);
      }
    });
  }
}
