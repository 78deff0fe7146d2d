import { LEDGER, SHARED } from '../../shared/base/names.js';
import { offThread, type Work } from '../../shared/base/slices.js';
import { checkpointsIn } from '../../shared/history/checkpoints.js';
import { pastSource } from '../../shared/history/view.js';
import type { SnapshotPiece } from '../../shared/protocol/snapshot-stream.js';
import { Handles } from '../../shared/state/handles.js';
import { readState } from '../../shared/state/kinds.js';
import { type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import { BLOB_PREFIX, isRecordKey } from '../dispatch/records.js';
import { DIRECTORY, Directory } from '../engine/contents/directory.js';
import { Document } from '../engine/contents/document.js';
import { storedBytes } from '../engine/contents/records.js';
import { type BlobHooks, hashesIn, recordsAt, withheldRecords, without } from '../history/blobs.js';
import { assertIntact } from '../storage/intact.js';
import { everyRecord, isBlob, readBlob, type StoredBlob, type StoredRecord } from '../storage/records.js';
import {
  blobFile,
  DIRECTORY_FILE,
  documentFile,
  HISTORY_FILE,
  partitionFile,
  RECORDS_FILE,
} from '../storage/snapshot/files.js';
import { Listing, MANIFEST_FILE, type Manifest, manifestText } from '../storage/snapshot/manifest.js';
import { CHUNK_BYTES, chunksOf } from '../storage/snapshot/source.js';
import type { Log, StoredStream } from '../storage/store.js';
import { isPublic, keptRows } from './directory.js';
import { historyText } from './history.js';
import type { SnapshotJob } from './job.js';
import { indentedJson } from './json.js';
import { printRecord } from './records.js';

export type ListedFile = { readonly path: string } & ({ text(): string } | { readonly hash: string });

/** What a feature adds to a snapshot. */
export interface SnapshotHooks extends BlobHooks {
  /** A partition's content as ordinary files, each with a path that every file system can hold. */
  filesIn?(source: Source): Work<ListedFile[]>;
  /** A file for people to read, which loading ignores. The format must list its path: see `isSnapshotPath`. */
  snapshotFile?(shared: Source, ledger: Source): Work<{ path: string; text: string }>;
}

type Choices = Pick<Manifest, 'revision' | 'private' | 'history' | 'scheduled'>;

/** About what a file's row in the manifest has. */
const LISTED_CHARACTERS = 150;

const sizeOf = ({ state, entries }: StoredStream): number =>
  entries.reduce((sum, { bytes }) => sum + bytes.length, state?.bytes.length ?? 0);

function* jsonFile(value: unknown): Generator<string> {
  yield* indentedJson(value);
  yield '\n';
}

/**
 * A workspace's stored bytes at one revision. It reads only the store, so the workspace goes on working, and need not
 * be loaded. It builds one partition at a time and lets go of each once that is written.
 */
export class Capture {
  readonly #log: Log;
  readonly #choices: Choices;
  readonly #job: SnapshotJob;
  readonly #directory: Directory;
  readonly #partitions: readonly string[];
  readonly #stored = new Map<string, StoredStream>();
  readonly #listing = new Listing();
  /** By partition that has records, the hashes that its content names. */
  readonly #named = new Map<string, ReadonlySet<string>>();
  /** The hashes of the blobs that are written. */
  readonly #written = new Set<string>();

  private constructor(log: Log, choices: Choices, job: SnapshotJob, directory: Directory) {
    this.#log = log;
    this.#choices = choices;
    this.#job = job;
    this.#directory = directory;
    const all = [...directory.partitions.entries()].map(([name]) => name);
    this.#partitions = all.filter((name) => choices.private || isPublic(name));
  }

  static async read(log: Log, choices: Choices, job: SnapshotJob): Promise<Capture> {
    const capture = new Capture(log, choices, job, new Directory(await log.stream(DIRECTORY, choices.revision)));
    for (const name of capture.#partitions) {
      capture.#stored.set(name, await log.stream(name, choices.revision));
      await job.advance();
    }
    await capture.#assertIntact();
    return capture;
  }

  /** The files of the snapshot, with the manifest last. Call it once. */
  async *pieces(features: readonly SnapshotHooks[]): AsyncGenerator<SnapshotPiece> {
    const job = this.#job;
    const takenAt = new Date(job.environment.runtime.now()).toISOString();
    const start = await this.#log.start();
    const total = [...this.#stored.values()].reduce((sum, stored) => sum + sizeOf(stored), 0);
    job.begin('partitions', total);
    const checkpoints = yield* this.#publicFiles(features);
    for (const name of this.#stored.keys()) yield* this.#partitionFiles(await this.#open(name), features);
    if (this.#named.size > 0) yield* this.#recordFiles(withheldRecords(features, this.#choices.private));
    if (this.#choices.history) {
      const wanted = { ...this.#choices, start, partitions: this.#partitions, checkpoints };
      yield* this.#text(HISTORY_FILE, historyText(this.#log, wanted, job));
    }
    if (this.#choices.history || this.#named.size > 0)
      await this.#assertIntact(this.#choices.history ? start : undefined);
    const { name: workspace, epoch } = this.#log.workspace;
    const { revision, ...how } = this.#choices;
    const manifest = { workspace, epoch, revision, takenAt, ...how, files: this.#listing.files() };
    const text = await job.run(offThread(manifest.files.length * LISTED_CHARACTERS, manifestText, manifest));
    yield { path: MANIFEST_FILE, bytes: Buffer.from(text) };
  }

  /** Returns the revisions that checkpoints name. */
  async *#publicFiles(features: readonly SnapshotHooks[]): AsyncGenerator<SnapshotPiece, number[]> {
    const [shared, ledger] = [await this.#open(SHARED), await this.#open(LEDGER)];
    for (const feature of features) {
      const file = feature.snapshotFile && (await this.#job.run(feature.snapshotFile(shared.source, ledger.source)));
      if (file) yield* this.#file(file.path, Buffer.from(file.text));
    }
    const rows = await this.#job.run(keptRows(this.#directory.encode(), this.#choices.private));
    yield* this.#text(DIRECTORY_FILE, [jsonFile(rows)]);
    yield* this.#partitionFiles(shared, features);
    yield* this.#partitionFiles(ledger, features);
    return Object.values(checkpointsIn(new Handles(ledger.source)).toJSON()).map(({ revision }) => revision);
  }

  async #open(name: string): Promise<{ document: Document; source: Source; size: number }> {
    const stored = this.#stored.get(name) ?? { state: undefined, entries: [] };
    this.#stored.delete(name);
    const document = new Document(name, stored);
    const authors = this.#directory.authors(name);
    const authorOf = (client: number): string => authors.get(`${client}`)?.member ?? UNKNOWN_AUTHOR;
    const source = pastSource(name, await this.#job.run(document.load()), authorOf, this.#job.environment);
    return { document, source, size: sizeOf(stored) };
  }

  async *#partitionFiles(
    opened: { document: Document; source: Source; size: number },
    features: readonly SnapshotHooks[],
  ): AsyncGenerator<SnapshotPiece> {
    const { document, source, size } = opened;
    const job = this.#job;
    yield* this.#file(partitionFile(source.name, 'yjs'), await job.run(document.encoding()));
    yield* this.#text(partitionFile(source.name, 'json'), [jsonFile(await job.run(readState(source)))]);
    if (storedBytes(this.#directory).get(source.name) !== undefined)
      this.#named.set(source.name, await job.run(hashesIn(features, document, job.environment)));
    for (const feature of source.name === LEDGER ? [] : features) {
      for (const file of feature.filesIn ? await job.run(feature.filesIn(source)) : []) {
        const path = documentFile(source.name, file.path);
        if ('text' in file) yield* this.#file(path, Buffer.from(file.text()));
        else {
          // Anyone can write a hash into a partition, and that gives no bytes.
          const key = BLOB_PREFIX + file.hash;
          const record = isRecordKey(key)
            ? await this.#log.record(source.name, key, this.#choices.revision)
            : undefined;
          if (record && isBlob(record.content)) yield* this.#blob(path, record.content);
        }
      }
    }
    await job.advance(size);
  }

  /** With history, every version up to the snapshot's revision. */
  async *#records(): AsyncGenerator<StoredRecord> {
    const { revision: at, history } = this.#choices;
    for (const [stream, named] of this.#named) {
      for await (const record of history ? everyRecord(this.#log, { stream }) : recordsAt(this.#log, stream, at, named))
        if (record.revision <= at) yield (record.until ?? 0) > at ? { ...record, until: null } : record;
    }
  }

  async *#recordFiles(withheld: readonly string[]): AsyncGenerator<SnapshotPiece> {
    const blobs: StoredBlob[] = [];
    const lines = async function* (records: AsyncIterable<StoredRecord>): AsyncGenerator<Iterable<string>> {
      for await (const record of records) {
        if (isBlob(record.content)) blobs.push(record.content);
        yield printRecord(record);
      }
    };
    yield* this.#text(RECORDS_FILE, lines(without(withheld, this.#records())));
    for (const blob of blobs) if (!this.#written.has(blob.hash)) yield* this.#blob(blobFile(blob.hash), blob);
  }

  async *#blob(path: string, blob: StoredBlob): AsyncGenerator<SnapshotPiece> {
    this.#written.add(blob.hash);
    try {
      if (blob.size === 0) yield* this.#file(path, new Uint8Array());
      for await (const part of readBlob(this.#log, blob)) yield* this.#file(path, part);
    } catch (error) {
      // If it was erased meanwhile, this throws the error that says to try again.
      await this.#assertIntact();
      throw error;
    }
  }

  async *#file(path: string, whole: Uint8Array): AsyncGenerator<SnapshotPiece> {
    for (const bytes of chunksOf(whole)) {
      yield this.#listing.add({ path, bytes });
      await this.#job.advance();
    }
  }

  async *#text(
    path: string,
    parts: Iterable<string>[] | AsyncIterable<Iterable<string>>,
  ): AsyncGenerator<SnapshotPiece> {
    let waiting = '';
    let looked = 0;
    const piece = (): SnapshotPiece => this.#listing.add({ path, bytes: Buffer.from(waiting) });
    for await (const texts of parts) {
      for (const text of texts) {
        waiting += text;
        // Awaiting costs far more than a short text does.
        if (waiting.length - looked < CHUNK_BYTES / 8) continue;
        await this.#job.advance();
        if (waiting.length >= CHUNK_BYTES) {
          yield piece();
          waiting = '';
        }
        looked = waiting.length;
      }
      await this.#job.advance();
    }
    yield piece();
  }

  #assertIntact(start?: number): Promise<void> {
    return assertIntact(this.#log, { revision: this.#choices.revision, start, streams: this.#partitions }, 'snapshot');
  }
}
