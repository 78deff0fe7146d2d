import * as Y from 'yjs';
import { CoslateError } from '../../../shared/base/errors.js';
import { SERVER } from '../../../shared/base/names.js';
import { pack } from '../../../shared/protocol/pack.js';
import type { Directory, Table } from './directory.js';

// What the directory says about a partition's generation: how it began, and whether it has been compacted since.

interface CompactionRecord {
  /** The generation that was compacted. The record says nothing about a later one. */
  readonly generation: number;
  readonly revision: number;
  /** The id of the empty item that the compaction added. */
  readonly mark: { readonly client: number; readonly clock: number };
}

export const COMPACTIONS = 'compactions';

/** By partition: its last compaction. */
export const compactions = (directory: Directory): Table<CompactionRecord> => directory.table(COMPACTIONS);

/** By client id: the session that last wrote under it or borrowed it, if that session can carry its writes over. */
export const rebasingSessions = (directory: Directory): Table<string> => directory.table('carriers');

export function compactionOf(directory: Directory, partition: string): CompactionRecord | undefined {
  const record = compactions(directory).get(partition);
  return record?.generation === directory.partitions.get(partition)?.generation ? record : undefined;
}

/** The generation that clients are told: the revision at which the partition began, or was last compacted. */
export const toldGeneration = (directory: Directory, partition: string): number | undefined =>
  compactionOf(directory, partition)?.revision ?? directory.partitions.get(partition)?.generation;

/** Whether a partition has had a compaction that a copy with these clocks has not. */
export function lacksCompaction(directory: Directory, partition: string, clocks: ReadonlyMap<number, number>): boolean {
  const mark = compactionOf(directory, partition)?.mark;
  return mark !== undefined && (clocks.get(mark.client) ?? 0) <= mark.clock;
}

/** Whether a state vector shows content that the partition had, but not its last compaction. */
export function predatesCompaction(directory: Directory, partition: string, stateVector: Uint8Array): boolean {
  const clocks = Y.decodeStateVector(stateVector);
  const authors = directory.authors(partition);
  // A compaction retires the stock clients' ids, so only a new copy's own id is none of these.
  const isOthers = (client: string): unknown =>
    authors.get(client)?.retired || directory.loans.get(client) || rebasingSessions(directory).get(client);
  return lacksCompaction(directory, partition, clocks) && [...clocks.keys()].some((client) => isOthers(`${client}`));
}

/** Refuses a write from before a compaction. A replica that can carry it over does so, and tells nobody. */
export const compactedSince = (partition: string): CoslateError =>
  new CoslateError(
    'stale',
    `"${partition}" was full, and was compacted after this write was made. Make the write again.`,
    { details: { compacted: partition } },
  );

interface PurgeRecord {
  /** The generation that the purge began. */
  readonly generation: number;
  readonly by: string;
}

/** By partition. */
export const purges = (directory: Directory): Table<PurgeRecord> => directory.table('purges');

/** The purge that began a partition's present generation, if one did. */
export function purgeOf(directory: Directory, partition: string): PurgeRecord | undefined {
  const purge = purges(directory).get(partition);
  return purge?.generation === directory.partitions.get(partition)?.generation ? purge : undefined;
}

// A replica keeps its client id when a partition starts anew, so the same ids then name other content. A stock client
// cannot say which generation it holds, and its old deletions would fall on the new content. So a partition that
// starts anew begins with one empty item, whose client id is the generation: every true copy's state vector shows it.

/** A Yjs update that holds the mark. */
export function generationMark(generation: number): Uint8Array {
  // One client with one struct, from clock 0; the struct is collected content of length 1; no deletions.
  return pack([1, 1, generation, 0, 0, 1, 0]);
}

/** Whether a state vector shows content that came from the server, but not from the partition's present generation. */
export function isEarlierCopy(directory: Directory, partition: string, stateVector: Uint8Array): boolean {
  const generation = directory.partitions.get(partition)?.generation ?? 0;
  if (directory.authors(partition).get(`${generation}`)?.member !== SERVER) return false;
  const clocks = Y.decodeStateVector(stateVector);
  return !clocks.has(generation) && [...clocks.keys()].some((client) => directory.loans.get(`${client}`));
}
