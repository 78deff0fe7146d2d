import type { Directory, Table } from './directory.js';

export interface PurgeRecord {
  /** The generation that the purge began. */
  readonly generation: number;
  /** A client id that every copy of this generation holds, and no copy of an earlier one does. */
  readonly founder: number;
}

/** By partition. */
export const purges = (directory: Directory): Table<PurgeRecord> => directory.table('purges');

/** The purge that began a partition's present generation, if one did. */
export function purgeOf(directory: Directory, partition: string): PurgeRecord | undefined {
  const purge = purges(directory).get(partition);
  return purge?.generation === directory.partitions.get(partition)?.generation ? purge : undefined;
}
