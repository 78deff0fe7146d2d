import { randomInt } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { Batch, LogPart } from '../store.js';
import type { Deletion, RowAccess } from './deletions.js';
import type { Bytes, Rows } from './rows.js';

// SQLite writes, reads and deletes a row in one call. So the bytes of a large entry or state go into rows of the table
// `parts`, one transaction at a time, and its own row then holds their id in place of them.

/** Storing this much takes a few milliseconds. */
const PART_BYTES = 1024 * 1024;
/** What one transaction may put into the rows themselves. */
const WHOLE_BYTES = 2 * PART_BYTES;
/** Storing less in a part saves no time. */
const LEAST_BYTES = 8 * 1024;

export function bytesIn({ commits, states }: LogPart): number {
  let sum = 0;
  for (const { entries } of commits) for (const { bytes } of entries) sum += bytes.length;
  for (const { bytes } of states) sum += bytes.length;
  return sum;
}

export const needsParts = (batch: LogPart): boolean => bytesIn(batch) > WHOLE_BYTES;

/**
 * Stores what is too much for one transaction as parts, and then runs `write` in a transaction, with rows that refer to
 * them. Unless that commits, the parts are deleted, after a crash too.
 */
export async function withParts(
  { db, deletions }: RowAccess,
  workspace: number,
  batch: Batch,
  write: (rows: Rows) => void,
): Promise<void> {
  const planned: Deletion[] = [];
  let room = WHOLE_BYTES;

  async function store(stream: string, whole: Uint8Array): Promise<Bytes> {
    if (whole.length <= Math.max(room, LEAST_BYTES)) {
      room -= whole.length;
      return whole;
    }
    const deletion = { kind: 'parts', workspace, stream, id: randomInt(2 ** 47) } as const;
    planned.push(deletion);
    let checksum = 0;
    for (let at = 0; at < whole.length; at += PART_BYTES) {
      const part = whole.subarray(at, at + PART_BYTES);
      checksum = crc32(part, checksum);
      await db.grouped(() => {
        if (at === 0) deletions.plan(deletion);
        db.run('INSERT INTO parts VALUES (?, ?, ?)', deletion.id, at, part);
      });
      await nextTurn();
    }
    return { parts: deletion.id, checksum };
  }

  async function stored<Row extends { stream: string; bytes: Uint8Array }>(rows: readonly Row[]) {
    const done: (Omit<Row, 'bytes'> & { bytes: Bytes })[] = [];
    for (const row of rows) done.push({ ...row, bytes: await store(row.stream, row.bytes) });
    return done;
  }

  try {
    const commits: Rows['commits'][number][] = [];
    for (const commit of batch.commits) commits.push({ ...commit, entries: await stored(commit.entries) });
    const states = await stored(batch.states);
    await db.grouped(() => {
      for (const deletion of planned) deletions.cancel(deletion);
      write({ ...batch, commits, states });
    });
  } catch (error) {
    await deletions.abandon(workspace, planned);
    throw error;
  }
}
