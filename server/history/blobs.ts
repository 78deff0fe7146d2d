import type { Work } from '../../shared/base/slices.js';
import { pastSource } from '../../shared/history/view.js';
import { type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import type { Environment } from '../base/runtime.js';
import type { Context } from '../dispatch/context.js';
import { BLOB_PREFIX } from '../dispatch/records.js';
import { Document } from '../engine/contents/document.js';
import { storedBytes } from '../engine/contents/records.js';
import type { Workspace } from '../engine/workspace.js';
import { everyRecord, isBlob, type RecordReader, type StoredRecord, sizeOf } from '../storage/records.js';
import type { Commit } from '../storage/store.js';
import type { Past } from './past.js';

// A partition keeps a blob while its content or its history names it. A prune or a purge takes the others.

export interface NamedBlob {
  readonly hash: string;
  /** If only something deleted names it, what tells that deletion from a later one. */
  readonly deleted?: string | undefined;
}

/** What a feature says of the blobs that it keeps. */
export interface BlobHooks {
  /** The blobs that a partition's content names. The content must hold each hash as a JSON string. */
  blobsIn?(source: Source): Work<NamedBlob[]>;
  /** The prefix of its records that no member may read. A copy without the private partitions leaves them out too. */
  readonly privateRecords?: string;
}

/** The prefixes of the records that a copy leaves out. */
export const withheldRecords = (features: readonly BlobHooks[], withPrivate: boolean): string[] =>
  withPrivate ? [] : features.flatMap(({ privateRecords }) => privateRecords ?? []);

export async function* without(
  prefixes: readonly string[],
  records: AsyncIterable<StoredRecord>,
): AsyncGenerator<StoredRecord> {
  for await (const record of records) if (!prefixes.some((prefix) => record.key.startsWith(prefix))) yield record;
}

const QUOTED_HASH = /"([\da-f]{64})"/g;
const QUOTED_LENGTH = 66;
/** Searching this much takes about a millisecond. */
const SEARCH_BYTES = 256 * 1024;

function* namedIn(features: readonly BlobHooks[], document: Document, environment: Environment): Work<NamedBlob[]> {
  const source = pastSource(document.name, yield* document.load(), () => UNKNOWN_AUTHOR, environment);
  let named: NamedBlob[] = [];
  for (const feature of features) if (feature.blobsIn) named = named.concat(yield* feature.blobsIn(source));
  return named;
}

/** The hashes that a copy of a partition needs: also those of what is deleted, since the copy can undo that. */
export function* hashesIn(
  features: readonly BlobHooks[],
  document: Document,
  environment: Environment,
): Work<Set<string>> {
  return new Set((yield* namedIn(features, document, environment)).map(({ hash }) => hash));
}

/** The records of a copy of a partition that has no history. `named` is from `hashesIn`. */
export async function* recordsAt(
  log: RecordReader,
  stream: string,
  at: number,
  named: ReadonlySet<string>,
): AsyncGenerator<StoredRecord> {
  for await (const record of everyRecord(log, { stream, at }))
    if (!isBlob(record.content) || named.has(record.content.hash)) yield { ...record, until: null };
}

/** Erases the past versions of a purged partition's records, and the blobs that it no longer shows. */
export async function purgeRecords(
  features: readonly BlobHooks[],
  context: Context<Workspace>,
  stream: string,
): Promise<void> {
  const { contents, environment, log } = context.workspace;
  if (storedBytes(contents.directory).get(stream) === undefined) return;
  const named = await context.run(namedIn(features, contents.document(stream), environment));
  const shown = new Set(named.flatMap(({ hash, deleted }) => (deleted ? [] : hash)));
  const unstored = contents.records.unstored(stream);
  let size = 0;
  const see = (key: string, content: StoredRecord['content']): void => {
    if (isBlob(content) && !shown.has(content.hash)) contents.records.erase(stream, { kind: 'erase key', key });
    else size += sizeOf(content);
  };
  for await (const { key, content } of everyRecord(log, { stream, at: contents.head.revision }))
    if (!unstored.hides(key)) see(key, content);
  for (const [key, content] of unstored.contents) if (content) see(key, content);
  contents.records.erase(stream, { kind: 'erase past' });
  storedBytes(contents.directory).set(stream, size);
}

/** Finds the blobs of one partition that a prune leaves unnamed. */
class Unnamed {
  readonly #stream: string;
  /** By hash, the size. */
  readonly sizes = new Map<string, number>();
  /** By hash, the deletions that name it at the prune's point. */
  readonly #deletions = new Map<string, string[]>();

  constructor(stream: string) {
    this.#stream = stream;
  }

  seeEarlier(named: readonly NamedBlob[], atPoint: boolean): void {
    for (const { hash, deleted } of named) {
      if (!deleted) this.sizes.delete(hash);
      else if (atPoint) this.#deletions.set(hash, [...(this.#deletions.get(hash) ?? []), deleted]);
    }
  }

  /** Undoing a deletion writes no hash into the log. So one that no longer stands as it did may have been undone. */
  seePresent(named: readonly NamedBlob[]): void {
    const standing = new Set(named.map(({ hash, deleted }) => `${hash} ${deleted}`));
    for (const { hash, deleted } of named) if (!deleted) this.sizes.delete(hash);
    for (const [hash, deletions] of this.#deletions)
      if (!deletions.every((deleted) => standing.has(`${hash} ${deleted}`))) this.sizes.delete(hash);
  }

  *seeCommit({ entries }: Commit): Work {
    for (const { stream, bytes } of entries) {
      const entry = Buffer.from(bytes.buffer, bytes.byteOffset, stream === this.#stream ? bytes.length : 0);
      for (let at = 0; at < entry.length; at += SEARCH_BYTES, yield)
        for (const [, hash = ''] of entry
          .toString('latin1', at, at + SEARCH_BYTES + QUOTED_LENGTH)
          .matchAll(QUOTED_HASH))
          this.sizes.delete(hash);
    }
  }
}

async function seeCommits(past: Past, all: readonly Unnamed[], commits: AsyncIterable<Commit>): Promise<void> {
  const open = all.filter(({ sizes }) => sizes.size > 0);
  for await (const commit of open.length > 0 ? commits : [])
    for (const one of open) await past.run(one.seeCommit(commit));
}

/**
 * Reads, outside the loop, which blobs only the history before `earliest` names, but for the revisions of `keep`. Call
 * the function that it gives in the loop, once the log is pruned. That erases them, and counts the quotas anew.
 */
export async function planCollection(
  features: readonly BlobHooks[],
  past: Past,
  environment: Environment,
  { earliest, keep, streams }: { earliest: number; keep: readonly number[]; streams: readonly string[] },
): Promise<(context: Context<Workspace>) => Promise<void>> {
  const found = new Map(streams.map((stream) => [stream, new Unnamed(stream)]));
  for (const [stream, unnamed] of found) {
    for await (const { content } of everyRecord(past.log, { stream, prefix: BLOB_PREFIX, at: earliest }))
      if (isBlob(content)) unnamed.sizes.set(content.hash, content.size);
    for (const revision of [earliest, ...keep]) {
      if (unnamed.sizes.size === 0) break;
      const document = new Document(stream, await past.log.stream(stream, revision));
      unnamed.seeEarlier(await past.run(namedIn(features, document, environment)), revision === earliest);
    }
  }
  await seeCommits(past, [...found.values()], past.commits(earliest, past.head.revision));

  return async ({ workspace: { contents, unstored } }) => {
    await seeCommits(past, [...found.values()], past.commits(past.head.revision, contents.head.revision, unstored));
    const counted = storedBytes(contents.directory);
    for (const [stream, unnamed] of found) {
      if (unnamed.sizes.size > 0)
        unnamed.seePresent(await past.run(namedIn(features, contents.document(stream), environment)));
      let size = (await past.log.recordBytes(stream)) + contents.records.unstoredBytes(stream);
      for (const [hash, freed] of unnamed.sizes) {
        contents.records.erase(stream, { kind: 'erase key', key: BLOB_PREFIX + hash });
        size -= freed;
      }
      if (size !== counted.get(stream)) counted.set(stream, Math.max(0, size));
    }
  };
}
