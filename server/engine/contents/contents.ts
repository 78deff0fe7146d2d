import { CoslateError } from '../../../shared/base/errors.js';
import { noSuchPartition, SERVER } from '../../../shared/base/names.js';
import { type Runtime, randomId } from '../../../shared/base/runtime.js';
import type { Work } from '../../../shared/base/slices.js';
import type { Change } from '../../../shared/protocol/messages.js';
import { LARGE_BYTES } from '../../../shared/yjs/apply.js';
import { isCompaction } from '../../../shared/yjs/compaction.js';
import { EMPTY_UPDATE } from '../../../shared/yjs/updates.js';
import type { Environment } from '../../base/runtime.js';
import type { Commit, CommitHeader, FullState, Log, StoredStream } from '../../storage/store.js';
import { Backlog } from './backlog.js';
import { DIRECTORY, Directory } from './directory.js';
import { Document } from './document.js';
import { decodeEntry } from './entry.js';
import { COMPACTIONS, generationMark } from './generations.js';
import { Leases } from './leases.js';
import { RecordChanges } from './records.js';

const EMPTY: StoredStream = { state: undefined, entries: [] };

const NONE: readonly never[] = [];
/** The tables that say who may do what, or which generation a partition is in. */
const ACCESS_TABLES = ['members', 'tokens', 'partitions', COMPACTIONS];

/** A commit that is closed, with what its readers need. */
export interface Sealed {
  readonly commit: Commit;
  readonly changes: readonly Change[];
  /** Members, tokens or partitions changed, or one was compacted, so each connection must check what it may still do. */
  readonly accessChanged: boolean;
  /** For its readers, so that it is encoded once for each set of partitions that they see. */
  readonly messages: Map<string, Uint8Array>;
}

/** Hears of a workspace's commits, as a connection or a long poll does. It holds back what it has to say until `flush`. */
export interface Subscriber {
  /** The client id that it has borrowed. */
  readonly client: number | undefined;
  /** Whose `connections` it counts against. */
  readonly member?: string | undefined;
  /** A commit has closed, but is not yet stored. */
  publish(sealed: Sealed): void;
  /** Everything so far is stored. */
  flush(): void;
  /** Closes once what it holds back has been flushed. */
  close(error: CoslateError): void;
  /** Closes now, and what it holds back is never sent. */
  drop(error: CoslateError): void;
}

/** A workspace's identity and contents. One that is being created has these too, but no loop yet. */
export interface WorkspaceState {
  readonly name: string;
  readonly epoch: string;
  readonly contents: Contents;
  readonly environment: Environment;
}

/** All that a workspace holds, in memory, and the one open commit that is changing it. */
export class Contents {
  readonly directory: Directory;
  readonly records: RecordChanges;
  readonly #backlog: Backlog;
  readonly #documents = new Map<string, Document>();
  /** The documents that the open commit may have changed, and those that need a full state. */
  #touched = new Set<Document>();
  readonly #grown = new Set<Document>();
  /** The documents that the open commit ended, by name. */
  readonly #erased = new Map<string, Document | undefined>();
  #head: CommitHeader;
  #leases: Leases | undefined;

  /** With no arguments, the contents of a workspace before its first commit. */
  constructor(head: CommitHeader = { revision: 0, id: '', time: 0 }, directory = EMPTY) {
    this.#head = head;
    this.directory = new Directory(directory);
    this.records = new RecordChanges(this.directory);
    this.#backlog = new Backlog(DIRECTORY, directory);
  }

  /** Reads a workspace as of one commit. */
  static async load(log: Pick<Log, 'stream'>, head: CommitHeader): Promise<Contents> {
    const contents = new Contents(head, await log.stream(DIRECTORY, head.revision));
    for (const [name] of contents.directory.partitions.entries()) {
      contents.#documents.set(name, new Document(name, await log.stream(name, head.revision)));
    }
    return contents;
  }

  /** The last commit that was sealed. Until the store has it, it must not leave the server. */
  get head(): CommitHeader {
    return this.#head;
  }

  get leases(): Leases {
    this.#leases ??= new Leases(this.directory);
    return this.#leases;
  }

  /** The revision that the open commit will have. */
  get nextRevision(): number {
    return this.#head.revision + 1;
  }

  /** It checks no permission. */
  document(name: string): Document {
    const document = this.#documents.get(name);
    if (!document) throw noSuchPartition(name);
    return document;
  }

  /** A document that the open commit is about to change. */
  edit(name: string): Document {
    const document = this.document(name);
    this.#touched.add(document);
    return document;
  }

  /** The documents that the open commit may have changed. */
  edited(): readonly Document[] {
    return [...this.#touched];
  }

  /** What a reader lacks, by default everything, with all the partition's authors. */
  catchUp(partition: string, bytes = this.document(partition).encode()): Change {
    const clients = [...this.directory.authors(partition).entries()].map(([client]) => client);
    return { partition, authors: this.#authors(partition, clients), bytes };
  }

  /** Begins a partition, empty, in place of any that had its name. With `keepRecords`, it takes over that one's records. */
  beginPartition(name: string, roster?: readonly string[], keepRecords = false): void {
    this.erasePartition(name, keepRecords);
    this.directory.partitions.set(name, { generation: this.nextRevision, ...(roster && { roster }) });
    this.#documents.set(name, new Document(name, EMPTY));
    const authors = this.directory.authors(name);
    if ([...authors.entries()].length === 0) return;
    authors.set(`${this.nextRevision}`, { member: SERVER, retired: true });
    this.edit(name).apply([{ author: SERVER, bytes: generationMark(this.nextRevision) }]);
  }

  /** Ends a partition. Its client ids are retired, so that a client with an old copy cannot bring it back. */
  erasePartition(name: string, keepRecords = false): void {
    const document = this.#documents.get(name);
    if (!this.#erased.has(name)) this.#erased.set(name, document);
    if (!document) return;
    if (!keepRecords) this.records.eraseAll(name);
    document.rollBack();
    this.#touched.delete(document);
    this.#documents.delete(name);
    this.directory.partitions.delete(name);
    const authors = this.directory.authors(name);
    for (const [client] of [...authors.entries()]) authors.set(client, { member: null, retired: true });
  }

  /** Does ahead what sealing a large commit would do at once. `watched` says that it may have readers to publish to. */
  *prepareToSeal(watched: boolean): Work {
    for (const document of this.#touched) if (document.slowToSeal) yield* document.joinChanges();
    // Whoever gains a partition gets all of it.
    for (const name of watched ? this.directory.changed('partitions') : []) {
      const document = this.#documents.get(name);
      if (document) yield* document.encoding();
    }
  }

  /** Closes the open commit, unless it changed nothing. */
  seal(runtime: Runtime, operation: string | null): Sealed | undefined {
    const { entries, erases, changes, accessChanged } = this.#close(this.nextRevision);
    if (entries.length === 0) return undefined;
    this.records.seal(this.nextRevision);
    // Times never run backwards along the log, even if the clock does.
    const [revision, id, time] = [this.nextRevision, randomId(runtime, 6), Math.max(runtime.now(), this.#head.time)];
    this.#head = { revision, id, time };
    return { commit: { revision, id, time, operation, erases, entries }, changes, accessChanged, messages: new Map() };
  }

  /** Applies the next commit of the log, which another node made. Call it between commits. */
  *absorb(commit: Commit): Work<Sealed> {
    const { revision, id, time, erases, entries } = commit;
    for (const name of erases) this.#documents.delete(name);
    for (const { stream, bytes } of entries) if (stream === DIRECTORY) this.directory.redo(bytes);
    for (const name of [...erases, ...this.directory.changed('partitions')]) {
      if (this.directory.partitions.get(name) && !this.#documents.has(name))
        this.#documents.set(name, new Document(name, EMPTY));
    }
    for (const { stream, bytes } of entries) {
      if (stream === DIRECTORY) continue;
      const [document, updates] = [this.edit(stream), decodeEntry(bytes)];
      yield* document.load();
      if (updates[0] && isCompaction(updates[0].bytes)) yield* document.compact(updates[0]);
      else if (!(bytes.length > LARGE_BYTES ? yield* document.applyLarge(updates, false) : document.apply(updates)))
        throw new CoslateError(
          'damaged',
          `Revision ${revision} cannot be applied. Restore the workspace from a backup.`,
        );
    }
    yield* this.prepareToSeal(true);
    this.#head = { revision, id, time };
    const { changes, accessChanged } = this.#close(revision);
    return { commit, changes, accessChanged, messages: new Map() };
  }

  #close(revision: number): Pick<Commit, 'entries' | 'erases'> & Pick<Sealed, 'changes' | 'accessChanged'> {
    const entries: { stream: string; bytes: Uint8Array }[] = [];
    const changes: Change[] = [];
    const publish = (partition: string, bytes: Uint8Array): void => {
      const authors = this.#authors(partition, this.directory.authors(partition).changed());
      changes.push({ partition, authors, bytes });
    };
    for (const document of this.#touched) {
      const { name } = document;
      const sealed = document.seal(revision);
      if (!sealed) continue;
      entries.push({ stream: name, bytes: sealed.entry });
      publish(name, sealed.change);
      if (document.needsState) this.#grown.add(document);
    }
    // A write that changed nothing has still recorded its author, and readers hear of an author only this once.
    for (const name of this.directory.newlyAuthoredPartitions())
      if (!changes.some(({ partition }) => partition === name)) publish(name, EMPTY_UPDATE);
    const accessChanged = ACCESS_TABLES.some((table) => this.directory.changed(table).length > 0);
    const patch = this.directory.seal();
    if (patch) {
      entries.push({ stream: DIRECTORY, bytes: patch });
      this.#backlog.add(patch);
    }
    const erases: string[] = [];
    for (const [name, document] of this.#erased) if (document) erases.push(name);
    // Clearing a set or a map is slower than making one, even if it is empty.
    this.#touched = new Set();
    if (this.#erased.size > 0) this.#erased.clear();
    return { entries, erases, changes, accessChanged };
  }

  /** Undoes the open commit. */
  rollBack(): void {
    for (const document of this.#touched) document.rollBack();
    for (const [name, document] of this.#erased) {
      if (document) this.#documents.set(name, document);
      else this.#documents.delete(name);
    }
    this.directory.rollBack();
    this.records.rollBack();
    this.#touched.clear();
    this.#erased.clear();
  }

  get needsStates(): boolean {
    return this.#grown.size > 0 || this.#backlog.isDue(false);
  }

  /** The full states that are due. Call it between commits. */
  *takeStates(unloading: boolean): Work<FullState[]> {
    const { revision } = this.#head;
    const documents = unloading
      ? [...this.#documents.values()]
      : [...this.#grown].filter((document) => this.#documents.get(document.name) === document);
    this.#grown.clear();
    const states = [this.#backlog.take(revision, unloading, () => this.directory.encode())];
    for (const document of documents) states.push(yield* document.takeState(revision, unloading));
    return states.filter((state) => state !== undefined);
  }

  #authors(partition: string, clients: readonly string[]): Change['authors'] {
    if (clients.length === 0) return NONE;
    const authors = this.directory.authors(partition);
    return clients.flatMap((client) => {
      const member = authors.get(client)?.member;
      return member ? [[Number(client), member] as const] : [];
    });
  }
}
