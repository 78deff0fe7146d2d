import * as Y from 'yjs';
import type { UnsavedWrite } from '../../shared/protocol/errors.js';
import type { Change } from '../../shared/protocol/messages.js';
import { noSuchPartition, readOnlyPartition } from '../../shared/protocol/names.js';
import { randomId } from '../../shared/protocol/runtime.js';
import { visibleText } from '../../shared/state/characters.js';
import {
  createDoc,
  type Host,
  type Root,
  type Source,
  type Unsubscribe,
  type Write,
} from '../../shared/state/source.js';
import type { Notifier } from './notifier.js';

/** A Yjs update made on this replica, and the writes that it came from. */
export interface LocalUpdate {
  readonly partition: string;
  readonly generation: number;
  readonly bytes: Uint8Array;
  readonly writes: readonly Write[];
}

export function describe({ partition, bytes, writes }: LocalUpdate): UnsavedWrite[] {
  if (writes.length > 0) return writes.map((write) => ({ partition, ...write }));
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
  writable = false;
  readonly #owner: MirrorOwner;
  readonly #authors = new Map<number, string>();
  readonly #watchers = new Set<Watcher>();
  readonly #wholeWatchers = new Set<{ listener: () => void }>();
  #doc: Y.Doc | undefined;
  #writes: Write[] = [];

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

  write(write: Write, change: (transaction: Y.Transaction) => void): void {
    this.#owner.assertOpen();
    const { doc } = this;
    if (!this.writable) throw readOnlyPartition(this.name);
    this.#writes.push(write);
    doc.transact(change);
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
    this.#owner.notifier.guard(() => Y.applyUpdate(this.doc, bytes, this));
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
      if (origin !== this)
        this.#owner.updated(
          { partition: this.name, generation: this.generation, bytes: update, writes: this.#writes.splice(0) },
          current,
        );
      if (current) changed();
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
  }
}
