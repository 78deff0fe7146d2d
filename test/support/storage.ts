import type { ReplicaStorage } from '../../client/index.js';

/** A replica's storage in a map that the test can read and change. */
export function storageOf(records: Map<string, Uint8Array>): ReplicaStorage {
  return {
    read: async () => new Map(records),
    async write(changes) {
      for (const [key, record] of changes) record ? records.set(key, record) : records.delete(key);
    },
    clear: async () => records.clear(),
  };
}
