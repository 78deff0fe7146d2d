import { z } from 'zod';
import { quote } from '../../shared/base/errors.js';
import { partitionSchema } from '../../shared/base/names.js';
import { SHA_256 } from '../../shared/protocol/transfer.js';
import { BLOB_PREFIX, isRecordKey } from '../dispatch/records.js';
import { assertCount } from '../engine/admission/quota.js';
import { isBlob, type StoredBlob, type StoredRecord, sizeOf } from '../storage/records.js';
import { damagedSnapshot, RECORDS_FILE } from '../storage/snapshot/files.js';
import type { Manifest } from '../storage/snapshot/manifest.js';
import { checksumOf, fileIn, type SnapshotSource, type SourceFile } from '../storage/snapshot/source.js';
import type { SnapshotJob } from './job.js';
import { bytesSchema, readLines, withBytes } from './json-lines.js';

// Each line is one version of a record. A blob's bytes are in whichever file of the snapshot has its hash as its checksum.

const place = {
  stream: partitionSchema,
  key: z.string().refine(isRecordKey, 'not the key of a record'),
  revision: z.int().positive(),
  until: z.int().positive().nullable(),
};
const lineSchema = z.union([
  z.object({ ...place, hash: z.string().regex(SHA_256), size: z.int().nonnegative() }),
  z.object({ ...place, bytes: bytesSchema }),
]);

/** A line with its line feed, in pieces. */
export function* printRecord({ content, ...record }: StoredRecord): Generator<string> {
  if (isBlob(content)) yield JSON.stringify({ ...record, ...content });
  else yield* withBytes({ ...record, ...{ bytes: content } });
  yield '\n';
}

export async function* readRecords(files: SnapshotSource, job: SnapshotJob): AsyncGenerator<StoredRecord> {
  const file = files.get(RECORDS_FILE);
  if (!file) return;
  for await (const { line } of readLines(file, RECORDS_FILE, lineSchema, job)) {
    const { stream, key, revision, until } = line;
    yield {
      stream,
      key,
      revision,
      until,
      content: 'bytes' in line ? line.bytes : { hash: line.hash, size: line.size },
    };
    await job.advance();
  }
}

/** A partition's records come together, by key and revision, and the versions of a key do not overlap. */
function follows(last: StoredRecord | undefined, { stream, key, revision }: StoredRecord, seen: boolean): boolean {
  if (last?.stream !== stream) return !seen;
  return key === last.key ? (last.until ?? Infinity) <= revision : Buffer.from(key).compare(Buffer.from(last.key)) > 0;
}

/** Checks a snapshot's records. It gives each partition's size of them, and the file of each blob that they name. */
export async function checkRecords(
  files: SnapshotSource,
  manifest: Manifest,
  partitions: ReadonlySet<string>,
  job: SnapshotJob,
): Promise<{ sizes: Map<string, number>; blobs: [StoredBlob, SourceFile][] }> {
  const { limits } = job.environment;
  const paths = new Map(manifest.files.map(({ sha256, path }) => [sha256, path]));
  const sizes = new Map<string, number>();
  const blobs = new Map<string, [StoredBlob, SourceFile]>();
  let last: StoredRecord | undefined;
  for await (const record of readRecords(files, job)) {
    const { stream, key, revision, until, content } = record;
    const inTime = revision < (until ?? Infinity) && (until ?? revision) <= manifest.revision;
    const named = isBlob(content) ? key === BLOB_PREFIX + content.hash : !key.startsWith(BLOB_PREFIX);
    if (!partitions.has(stream) || !inTime || !named || !follows(last, record, sizes.has(stream)))
      throw damagedSnapshot(`the record ${quote(key)} in ${RECORDS_FILE} does not fit the others`);
    last = record;
    const size = (sizes.get(stream) ?? 0) + sizeOf(content);
    assertCount(size, limits, 'storedBytes', `bytes of binary files and other records in ${stream}`, 'Take fewer');
    sizes.set(stream, size);
    if (!isBlob(content) || blobs.get(content.hash)?.[0].size === content.size) continue;
    const path = paths.get(content.hash);
    if (path === undefined) throw damagedSnapshot(`it lacks the file with the checksum ${content.hash}`);
    // A text may pass for itself with other line ends. These bytes will serve every workspace that names their hash.
    const file = fileIn(files, path);
    if (file.size !== content.size || (await checksumOf(file, () => job.advance())) !== content.hash)
      throw damagedSnapshot(`${quote(path, 300)} does not match its checksum`);
    blobs.set(content.hash, [content, file]);
  }
  return { sizes, blobs: [...blobs.values()] };
}
