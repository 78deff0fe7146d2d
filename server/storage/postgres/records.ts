import { randomUUID } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { blobGone, workspaceDeleted } from '../errors.js';
import { columnsOf, type PartRow, partIn, RECORD_COLUMNS, type RecordRow, recordIn } from '../record-rows.js';
import {
  blobParts,
  boundsOf,
  isBlob,
  pageRows,
  RECORD_PAGE,
  type RecordChange,
  type RecordRange,
  type RecordReader,
  type Release,
  type StoredBlob,
  type StoredRecord,
} from '../records.js';
import { REGISTRY } from '../store.js';
import { NOW } from './clock.js';
import type { Pool, Query } from './pool.js';

// A blob has a row in `blobs` exactly while all its parts are stored. A hold on it is a record of no workspace, whose
// `revision` is the time at which it was taken.

/** A hold that is older than this was left by a node that died. */
const HOLD_MS = 3600 * 1000;
/** Bytes arrive as hex text, and V8 frees a longer string only in a full collection. */
const SLICE_BYTES = 32 * 1024;
const STATEMENT = { rows: 2000, bytes: 4 * 1024 * 1024 };

/** Call it inside a transaction. It deletes the blobs that only these records named. `condition` has `$1` onwards. */
export async function deleteRecords(query: Query, condition: string, parameters: readonly unknown[]): Promise<void> {
  const rows = await query<{ hash: string }>(
    `WITH gone AS (DELETE FROM coslate.records WHERE ${condition} RETURNING hash)
     SELECT DISTINCT hash FROM gone WHERE hash IS NOT NULL`,
    parameters,
  );
  if (rows.length === 0) return;
  const hashes = [rows.map(({ hash }) => hash)];
  // Whoever adds or deletes a record of these blobs locks them too. So the next statement sees all that they did.
  await query('SELECT FROM coslate.blobs WHERE hash = ANY ($1) ORDER BY hash FOR UPDATE', hashes);
  await query(
    'DELETE FROM coslate.blobs b WHERE hash = ANY ($1) AND NOT EXISTS (SELECT FROM coslate.records WHERE hash = b.hash)',
    hashes,
  );
}

type Version = Extract<RecordChange, { kind: 'put' | 'end' }>;

/** No two of them may have one key. */
async function writeVersions(query: Query, workspace: number, versions: readonly Version[]): Promise<void> {
  if (versions.length === 0) return;
  const hashes = new Set(
    versions.flatMap((one) => (one.kind === 'put' && isBlob(one.content) ? one.content.hash : [])),
  );
  const lock = 'SELECT FROM coslate.blobs WHERE hash = ANY ($1) ORDER BY hash FOR KEY SHARE';
  if (hashes.size > 0 && (await query(lock, [[...hashes]])).length < hashes.size) throw blobGone();
  const rows = versions.map((one) => [
    one.stream,
    Buffer.from(one.key),
    one.revision,
    ...(one.kind === 'put' ? [one.until, ...columnsOf(one.content)] : [null, null, null, null, null]),
  ]);
  await query(
    `WITH added AS (
       SELECT * FROM unnest($2::text[], $3::bytea[], $4::bigint[], $5::bigint[], $6::bigint[], $7::text[], $8::bigint[],
         $9::bytea[]) AS one (stream, ${RECORD_COLUMNS})
     ), ended AS (
       UPDATE coslate.records r SET until = latest.next FROM (
         SELECT found.*, added.revision AS next FROM added, LATERAL (
           SELECT ctid AS place FROM coslate.records WHERE workspace = $1 AND stream = added.stream AND key = added.key
           ORDER BY revision DESC LIMIT 1) found) latest
       WHERE r.ctid = latest.place AND r.until IS NULL)
     INSERT INTO coslate.records SELECT $1, * FROM added WHERE size IS NOT NULL`,
    [workspace, ...Array.from({ length: 8 }, (_, column) => rows.map((row) => row[column]))],
  );
}

/** Call it inside a transaction. Most batches take one statement. */
export async function writeRecords(query: Query, workspace: number, changes: readonly RecordChange[]): Promise<void> {
  const waiting = new Map<string, Version>();
  let bytes = 0;
  const flush = async (): Promise<void> => {
    await writeVersions(query, workspace, [...waiting.values()]);
    waiting.clear();
    bytes = 0;
  };
  const keys: Buffer[] = [];
  for (const [index, change] of changes.entries()) {
    if (change.kind === 'put' || change.kind === 'end') {
      const name = `${change.stream} ${change.key}`;
      if (waiting.has(name) || waiting.size >= STATEMENT.rows || bytes >= STATEMENT.bytes) await flush();
      waiting.set(name, change);
      if (change.kind === 'put' && !isBlob(change.content)) bytes += change.content.length;
      continue;
    }
    await flush();
    const erase = (condition: string, ...values: unknown[]): Promise<void> =>
      deleteRecords(query, `workspace = $1 AND stream = $2 AND ${condition}`, [workspace, change.stream, ...values]);
    if (change.kind === 'erase key') {
      const next = changes[index + 1];
      const full = keys.push(Buffer.from(change.key)) >= STATEMENT.rows;
      if (!full && next?.kind === 'erase key' && next.stream === change.stream) continue;
      await erase('key = ANY ($3)', keys.splice(0));
    } else if (change.kind === 'erase prefix') {
      const [from, , to] = boundsOf(change);
      await erase('key >= $3 AND key < $4 AND revision < $5', from, to, change.revision);
    } else await erase(change.kind === 'erase all' ? 'revision < $3' : 'until <= $3', change.revision);
  }
  await flush();
}

/** Call it inside a transaction. It sends every part even if the blob is there, which mends a damaged one. */
export async function writeBlob(query: Query, blob: StoredBlob, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const { hash, size } = blob;
  await query('INSERT INTO coslate.blobs VALUES ($1, $2) ON CONFLICT (hash) DO UPDATE SET size = $2', [hash, size]);
  const sql = `INSERT INTO coslate.blob_parts AS part VALUES ($1, $2, $3, $4) ON CONFLICT (hash, at)
    DO UPDATE SET checksum = $3, bytes = $4 WHERE part.checksum <> $3 OR part.bytes <> $4`;
  for await (const { at, bytes } of blobParts(blob, chunks)) await query(sql, [hash, at, crc32(bytes), bytes]);
}

/** One transaction stores the whole blob, so a node that dies meanwhile leaves nothing of it. */
export async function holdBlob(pool: Pool, blob: StoredBlob, chunks: AsyncIterable<Uint8Array>): Promise<Release> {
  const key = Buffer.from(randomUUID());
  await pool.transaction(async (query) => {
    await writeBlob(query, blob, chunks);
    const sql = `INSERT INTO coslate.records VALUES (${REGISTRY}, '', $1, ${NOW}, NULL, $2, $3, $4, $5)`;
    await query(sql, [key, ...columnsOf(blob)]);
  });
  const release = (query: Query): Promise<void> =>
    deleteRecords(query, `workspace = ${REGISTRY} AND stream = '' AND key = $1`, [key]);
  return () => pool.transaction(release).catch(() => {});
}

export const expireHolds = (pool: Pool): Promise<void> =>
  pool.transaction((query) => deleteRecords(query, `workspace = ${REGISTRY} AND revision < ${NOW} - ${HOLD_MS}`, []));

/** Reads one workspace's records. */
export abstract class PostgresRecords implements RecordReader {
  readonly #id: number;
  readonly #name: string;

  constructor(id: number, name: string) {
    this.#id = id;
    this.#name = name;
  }

  protected abstract get query(): Query;

  async record(stream: string, key: string, at: number): Promise<StoredRecord | undefined> {
    const [found] = await this.#select(
      stream,
      `SELECT ${RECORD_COLUMNS} FROM coslate.records WHERE workspace = $1 AND stream = $2 AND key = $3 AND revision <= $4
       ORDER BY revision DESC LIMIT 1`,
      [Buffer.from(key), at],
    );
    return found && (found.until ?? Infinity) > at ? found : undefined;
  }

  records(range: RecordRange): Promise<StoredRecord[]> {
    return this.#select(
      range.stream,
      `SELECT * FROM (
         SELECT *, sum(weight) OVER (ORDER BY key, revision) - weight AS before FROM (
           SELECT ${RECORD_COLUMNS}, CASE WHEN hash IS NULL THEN size ELSE 0 END AS weight FROM coslate.records
           WHERE workspace = $1 AND stream = $2 AND (key, revision) > ($3, $4) AND key < $5
             AND ($6::bigint IS NULL OR revision <= $6 AND (until IS NULL OR until > $6))
           ORDER BY key, revision LIMIT $7) rows) weighed
       WHERE before < ${RECORD_PAGE.bytes}`,
      [...boundsOf(range), range.at ?? null, pageRows(range)],
    );
  }

  async recordBytes(stream: string, prefix?: string): Promise<number> {
    const sql = `SELECT sum(size)::bigint AS total FROM coslate.records
      WHERE workspace = $1 AND stream = $2 AND key >= $3 AND key < $4`;
    const [from, , to] = boundsOf({ stream, prefix });
    return (await this.query<{ total: number | null }>(sql, [this.#id, stream, from, to]))[0]?.total ?? 0;
  }

  async blobPart(hash: string, at: number): Promise<Uint8Array> {
    const rows = await this.query<PartRow & { bytes: Buffer | null }>(
      `SELECT (SELECT EXISTS (SELECT FROM coslate.records WHERE hash = $1 AND workspace <> ${REGISTRY})) AS named,
         checksum, substring(bytes FROM start FOR ${SLICE_BYTES}) AS bytes
       FROM (SELECT) one LEFT JOIN coslate.blob_parts ON hash = $1 AND at = $2
       LEFT JOIN generate_series(1, length(bytes), ${SLICE_BYTES}) start ON true ORDER BY start`,
      [hash, at],
    );
    // The driver's array outlives this call until a full collection, and would keep up to 64 MB of slices with it.
    const slices = rows.splice(0);
    const bytes = Buffer.concat(slices.flatMap((slice) => slice.bytes ?? []));
    return partIn(this.#name, hash, slices[0] && { ...slices[0], bytes });
  }

  /** Throws once the workspace is deleted. `records` has the workspace as `$1`, and the stream as `$2`. */
  async #select(stream: string, records: string, parameters: readonly unknown[]): Promise<StoredRecord[]> {
    const rows = await this.query<RecordRow>(
      `SELECT ${RECORD_COLUMNS} FROM coslate.workspaces LEFT JOIN (${records}) found ON true WHERE id = $1
       ORDER BY key, revision`,
      [this.#id, stream, ...parameters],
    );
    if (rows.length === 0) throw workspaceDeleted(this.#name);
    return rows.filter(({ key }) => key !== null).map((row) => recordIn(this.#name, stream, row));
  }
}
