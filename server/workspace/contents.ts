import { CoslateError } from '../../shared/protocol/errors.js';
import type { Change } from '../../shared/protocol/messages.js';
import { noSuchPartition, SERVER } from '../../shared/protocol/names.js';
import { type Runtime, randomId } from '../../shared/protocol/runtime.js';
import type { Commit, CommitHeader, FullState, Log, StoredStream } from '../storage/store.js';
import { Backlog } from './backlog.js';
import { DIRECTORY, Directory } from './directory.js';
import { Document } from './document.js';
import { decodeEntry } from './entry.js';
import { generationMark } from './generation-mark.js';

const EMPTY: StoredStream = { state: undefined, entries: [] };

/** A commit that is closed, with what its readers need. */
export interface Sealed {
  readonly commit: Commit;
  readonly changes: readonly Change[];
  /** Members, tokens or partitions changed, so each connection must check what it may still do. */
  readonly accessChanged: boolean;
}

/** All that a workspace holds, in memory, and the one open commit that is changing it. */
export class Contents {
  readonly directory: Directory;
  readonly #backlog: Backlog;
  readonly #documents = new Map<string, Document>();
  /** The documents that the open commit may have changed, and those that may need a full state. */
  readonly #touched = new Set<Document>();
  readonly #grown = new Set<Document>();
  /** The documents that the open commit ended, by name. */
  readonly #erased = new Map<string, Document | undefined>();
  #head: CommitHeader;

  /** With no arguments, the contents of a workspace before its first commit. */
  constructor(head: CommitHeader = { revision: 0, id: '', time: 0 }, directory = EMPTY) {
    this.#head = head;
    this.directory = new Directory(directory);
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

  /** What a reader with this state vector lacks, with all the partition's authors. */
  catchUp(partition: string, stateVector?: Uint8Array): Change {
    const clients = [...this.directory.authors(partition).entries()].map(([client]) => client);
    return {
      partition,
      authors: this.#authors(partition, clients),
      bytes: this.document(partition).encode(stateVector),
    };
  }

  /** Begins a partition, empty, in place of any that had its name. */
  beginPartition(name: string, roster?: readonly string[]): void {
    this.erasePartition(name);
    this.directory.partitions.set(name, { generation: this.nextRevision, ...(roster && { roster }) });
    this.#documents.set(name, new Document(name, EMPTY));
    const authors = this.directory.authors(name);
    if ([...authors.entries()].length === 0) return;
    authors.set(`${this.nextRevision}`, { member: SERVER, retired: true });
    this.edit(name).apply([{ author: SERVER, bytes: generationMark(this.nextRevision) }]);
  }

  /** Ends a partition. Its client ids are retired, so that a client with an old copy cannot bring it back. */
  erasePartition(name: string): void {
    const document = this.#documents.get(name);
    if (!this.#erased.has(name)) this.#erased.set(name, document);
    if (!document) return;
    document.rollBack();
    this.#touched.delete(document);
    this.#documents.delete(name);
    this.directory.partitions.delete(name);
    const authors = this.directory.authors(name);
    for (const [client] of [...authors.entries()]) authors.set(client, { member: null, retired: true });
  }

  /** Closes the open commit, unless it changed nothing. */
  seal(runtime: Runtime, operation: string | null): Sealed | undefined {
    const { entries, erases, changes, accessChanged } = this.#close();
    if (entries.length === 0) return undefined;
    // Times never run backwards along the log, even if the clock does.
    this.#head = {
      revision: this.nextRevision,
      id: randomId(runtime, 6),
      time: Math.max(runtime.now(), this.#head.time),
    };
    return { commit: { ...this.#head, operation, erases, entries }, changes, accessChanged };
  }

  /** Applies the next commit of the log, which another node made. Call it between commits. */
  absorb(commit: Commit): Sealed {
    const { revision, id, time, erases, entries } = commit;
    for (const name of erases) this.#documents.delete(name);
    for (const { stream, bytes } of entries) if (stream === DIRECTORY) this.directory.redo(bytes);
    for (const name of [...erases, ...this.directory.changed('partitions')]) {
      if (this.directory.partitions.get(name) && !this.#documents.has(name))
        this.#documents.set(name, new Document(name, EMPTY));
    }
    for (const { stream, bytes } of entries) {
      if (stream !== DIRECTORY && !this.edit(stream).apply(decodeEntry(bytes)))
        throw new CoslateError(
          'damaged',
          `Revision ${revision} cannot be applied. Restore the workspace from a backup.`,
        );
    }
    this.#head = { revision, id, time };
    const { changes, accessChanged } = this.#close();
    return { commit, changes, accessChanged };
  }

  #close(): Pick<Commit, 'entries' | 'erases'> & Omit<Sealed, 'commit'> {
    const entries: { stream: string; bytes: Uint8Array }[] = [];
    const changes: Change[] = [];
    for (const document of this.#touched) {
      const { name } = document;
      const sealed = document.seal();
      if (!sealed) continue;
      entries.push({ stream: name, bytes: sealed.entry });
      changes.push({
        partition: name,
        authors: this.#authors(name, this.directory.changed(`authors/${name}`)),
        bytes: sealed.change,
      });
      this.#grown.add(document);
    }
    const accessChanged = ['members', 'tokens', 'partitions'].some((table) => this.directory.changed(table).length > 0);
    const patch = this.directory.seal();
    if (patch) {
      entries.push({ stream: DIRECTORY, bytes: patch });
      this.#backlog.add(patch);
    }
    const erases = [...this.#erased].flatMap(([name, document]) => (document ? name : []));
    this.#touched.clear();
    this.#erased.clear();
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
    this.#touched.clear();
    this.#erased.clear();
  }

  /** The full states that are due. Call it between commits. */
  takeStates(unloading: boolean): FullState[] {
    const { revision } = this.#head;
    const documents = unloading
      ? [...this.#documents.values()]
      : [...this.#grown].filter((document) => this.#documents.get(document.name) === document);
    this.#grown.clear();
    return [
      this.#backlog.take(revision, unloading, () => this.directory.encode()),
      ...documents.map((document) => document.takeState(revision, unloading)),
    ].filter((state) => state !== undefined);
  }

  #authors(partition: string, clients: readonly string[]): Change['authors'] {
    const authors = this.directory.authors(partition);
    return clients.flatMap((client) => {
      const member = authors.get(client)?.member;
      return member ? [[Number(client), member] as const] : [];
    });
  }
}
