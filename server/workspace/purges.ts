import type { Directory, Table } from './directory.js';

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
