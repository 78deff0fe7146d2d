import * as Y from 'yjs';
import { LEDGER, SERVER } from '../../../shared/base/names.js';
import type { Work } from '../../../shared/base/slices.js';
import { encodeCompaction } from '../../../shared/yjs/compaction.js';
import { nextClock } from '../../../shared/yjs/structs.js';
import type { Commit } from '../../storage/store.js';
import { canRead } from '../admission/access.js';
import type { Awareness } from '../admission/awareness.js';
import { SERVER_SESSION, serverClientId } from '../admission/client-ids.js';
import { PartitionFull } from '../admission/quota.js';
import type { WorkspaceState } from '../contents/contents.js';
import type { Document } from '../contents/document.js';
import { compactions, rebasingSessions } from '../contents/generations.js';
import type { StockCopies } from '../contents/stock-copies.js';
import { survey } from './survey.js';

/** Fewer tombstones than this are not worth a compaction, unless the limits are small. */
const TOMBSTONES = 10_000;
/** When one partition is compacted, this share of them is enough for the workspace's others. */
const QUIET_SHARE = 0.1;
/** A tombstone takes fewer bytes than this, and costs about as much to replay as this many of a state cost to download. */
const TOMBSTONE_BYTES = 64;
/** A full partition is compacted only if that frees this many of its items, and this share. */
const LEAST_RELIEF = { items: 16, share: 0.02 };

/** The last scan of a document's tombstones. One takes as long as the document is large, so the next waits for more. */
interface Scan {
  /** `Document.deleted` at the time. */
  deleted: number;
  /** At most how many tombstones it left. */
  left: number;
}

/** What compaction needs of a `Workspace`. */
interface Host extends WorkspaceState {
  readonly awareness: Awareness;
  readonly stockCopies: StockCopies;
  seal(operation: string): void;
}

/** Decides when a workspace's partitions are compacted, and does it. Call it in the loop, with the write lock. */
export class Compactor {
  readonly #workspace: Host;
  readonly #scans = new WeakMap<Document, Scan>();
  /** The partitions that were written since the last early compaction. */
  readonly #written = new Set<string>();

  constructor(workspace: Host) {
    this.#workspace = workspace;
  }

  /** Hears of a tick's commits, and gives the partitions among those they wrote that may have many tombstones. */
  candidates(commits: readonly Commit[]): string[] {
    const { contents } = this.#workspace;
    const names: string[] = [];
    for (const { entries } of commits) {
      for (const { stream } of entries) {
        if (!contents.directory.partitions.get(stream)) continue;
        this.#written.add(stream);
        const document = contents.document(stream);
        const scan = this.#scans.get(document);
        if (!scan || document.deleted - scan.deleted >= this.#least) names.push(stream);
      }
    }
    return names;
  }

  /** Compacts those of some partitions that have many tombstones, if that disturbs no client. */
  *compactEarly(partitions: readonly string[]): Work {
    let busy = false;
    for (const name of new Set(partitions)) if (yield* this.#compactIfWorthwhile(name, this.#least)) busy = true;
    // The quieter partitions of a busy workspace would otherwise come to hold most of its tombstones.
    if (!busy) return;
    for (const name of this.#written) yield* this.#compactIfWorthwhile(name, this.#least * QUIET_SHARE);
    this.#written.clear();
  }

  /** If a write failed for lack of room, compacts its partition if that may help, whomever it disturbs. Then it gives the name. */
  *compactIfFull(error: unknown): Work<string | undefined> {
    const { contents } = this.#workspace;
    if (!(error instanceof PartitionFull && contents.directory.partitions.get(error.partition))) return undefined;
    const document = contents.document(error.partition);
    yield* document.load();
    const scan = this.#scans.get(document) ?? (yield* this.#firstScan(document));
    const { bytes, items } = error.excess;
    const worth = Math.max(LEAST_RELIEF.items, document.items() * LEAST_RELIEF.share, items, bytes / TOMBSTONE_BYTES);
    if (document.deleted - scan.deleted + scan.left < worth) return undefined;
    return (yield* this.#compact(document, worth, 0)) ? document.name : undefined;
  }

  /**
   * A replica had to send this many writes again. The next compaction waits for as many more, or a long backlog would
   * be sent over and over.
   */
  postpone(partition: string, writes: number): void {
    const { contents } = this.#workspace;
    const scan = contents.directory.partitions.get(partition) && this.#scans.get(contents.document(partition));
    if (!scan) return;
    scan.deleted += writes;
    scan.left += writes;
  }

  get #least(): number {
    const { partitionItems, partitionBytes } = this.#workspace.environment.limits;
    return Math.min(TOMBSTONES, partitionItems / 4, partitionBytes / TOMBSTONE_BYTES);
  }

  /** Gives whether it compacted the partition, which it considers after `least` deletions. */
  *#compactIfWorthwhile(name: string, least: number): Work<boolean> {
    const { contents } = this.#workspace;
    if (!contents.directory.partitions.get(name)) return false;
    const document = contents.document(name);
    const scan = this.#scans.get(document) ?? (yield* this.#firstScan(document));
    const deleted = document.deleted - scan.deleted;
    if (deleted < least) return false;
    yield* document.load();
    const items = document.items();
    // Deleting a key is one deletion and leaves two items, so half would never be reached.
    if (items < least || deleted < items / 4) return false;
    const worth = Math.max(least / 2, items / 3, document.stateBytes / TOMBSTONE_BYTES);
    if (!this.#wouldDisturb(name)) return yield* this.#compact(document, worth, this.#least / 4);
    this.#scans.set(document, { deleted: document.deleted, left: scan.left + deleted });
    return false;
  }

  /** Any item of a document that was just loaded may be a tombstone. */
  *#firstScan(document: Document): Work<Scan> {
    yield* document.load();
    const scan = { deleted: document.deleted - document.items(), left: 0 };
    this.#scans.set(document, scan);
    return scan;
  }

  /** The ids under which clients that cannot carry their writes over have written without a loan. */
  #stockIds(partition: string): [client: string, member: string | null][] {
    const { directory } = this.#workspace.contents;
    return [...directory.authors(partition).entries()]
      .filter(
        ([client, { retired }]) => !retired && !directory.loans.get(client) && !rebasingSessions(directory).get(client),
      )
      .map(([client, { member }]) => [client, member]);
  }

  /** Whether a client that cannot carry its writes over may have a copy of the partition. */
  #wouldDisturb(partition: string): boolean {
    const { directory } = this.#workspace.contents;
    if (this.#workspace.stockCopies.has(partition) || this.#stockIds(partition).length > 0) return true;
    return [...directory.loans.entries()].some(([client, { member: name, session }]) => {
      if (session === null || session === SERVER_SESSION || rebasingSessions(directory).get(client) === session)
        return false;
      const member = directory.members.get(name);
      return !member || canRead(directory, { ...member, name }, partition);
    });
  }

  /** Makes a commit of the compaction, unless it would collect fewer items than `worth`. A failure costs only time. */
  *#compact(document: Document, worth: number, spare: number): Work<boolean> {
    const { name: workspace, contents, environment, awareness } = this.#workspace;
    const partition = document.name;
    const scan = { deleted: document.deleted, left: 0 };
    this.#scans.set(document, scan);
    try {
      // Nobody writes the ledger offline, so its deletions conflict with nothing.
      const records = partition === LEDGER ? 0 : this.#least / 4;
      const presences = awareness.entries(partition).map(({ state }) => state);
      const { ranges, items } = yield* survey(document, environment.roots, presences, { tombstones: spare, records });
      scan.left = items < worth ? items + spare : spare;
      if (items < worth) return false;
      const bytes = yield* encodeCompaction(this.#record(document), ranges);
      yield* contents.edit(partition).compact({ author: SERVER, bytes });
      environment.logger.debug({ workspace, partition, items }, 'compacted');
    } catch (error) {
      contents.rollBack();
      environment.logger.error({ err: error, workspace, partition }, 'could not compact');
      return false;
    }
    scan.deleted = document.deleted;
    this.#workspace.stockCopies.delete(partition);
    this.#workspace.seal('partition.compact');
    return true;
  }

  /** Notes a compaction in the directory, and gives the id of its mark. The stock clients' ids are retired. */
  #record({ name, doc }: Document): Y.ID {
    const { contents, environment } = this.#workspace;
    const { directory } = contents;
    const client = serverClientId(directory, environment.runtime, SERVER, name);
    const mark = Y.createID(client, nextClock(doc, client));
    const generation = directory.partitions.get(name)?.generation ?? 0;
    compactions(directory).set(name, { generation, revision: contents.nextRevision, mark: { ...mark } });
    for (const [id, member] of this.#stockIds(name)) directory.authors(name).set(id, { member, retired: true });
    return mark;
  }
}
