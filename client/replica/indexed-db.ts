import type { ReplicaStorage } from './persistence.js';

const STORE = 'records';

/** Storage for a replica in a browser. Give each member of each workspace a name of its own; tabs may share one. */
export function indexedDbStorage(name: string): ReplicaStorage {
  let opening: Promise<IDBDatabase> | undefined;
  const open = (): Promise<IDBDatabase> =>
    new Promise((resolve, reject) => {
      // Formats are told apart by their keys, so this stays 1 and any release can read the keys to refuse them.
      const request = indexedDB.open(name, 1);
      request.onupgradeneeded = () => request.result.createObjectStore(STORE);
      request.onerror = () => reject(request.error);
      request.onsuccess = () => {
        request.result.onversionchange = () => request.result.close();
        resolve(request.result);
      };
    });

  async function transact<T>(mode: IDBTransactionMode, action: (store: IDBObjectStore) => T): Promise<T> {
    opening ??= open();
    const opened = opening;
    let transaction: IDBTransaction;
    try {
      transaction = (await opened).transaction(STORE, mode);
    } catch (error) {
      // It did not open, or has been closed. The next call opens it again.
      if (opening === opened) opening = undefined;
      throw error;
    }
    const result = action(transaction.objectStore(STORE));
    // Left to itself it would commit only after a round trip, which a page that is closing may not live to see.
    transaction.commit();
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(result);
      transaction.onabort = () => reject(transaction.error);
    });
  }

  const read = () => transact('readonly', (store) => ({ keys: store.getAllKeys(), values: store.getAll() }));
  const clear = () => transact('readwrite', (store) => void store.clear());

  /** A channel does not hear itself, so writes are told through the one that listens. */
  const channels = new Set<BroadcastChannel>();

  // A closed database may have lost its records. So a write gets no second try: its failure has the replica store all again.
  return {
    async read() {
      const { keys, values } = await read().catch(read);
      return new Map(keys.result.map((key, index) => [String(key), values.result[index]]));
    },
    write: (changes) =>
      transact('readwrite', (store) => {
        for (const [key, value] of changes) value === undefined ? store.delete(key) : store.put(value, key);
        // Told now, since the page may be closing. Whoever then reads is queued behind this transaction.
        const [channel] = channels;
        channel?.postMessage(new Map([...changes].map(([key, value]) => [key, value !== undefined])));
      }),
    subscribe(listener) {
      const channel = new BroadcastChannel(`coslate/storage/${name}`);
      channel.onmessage = ({ data }) => listener(data);
      channels.add(channel);
      return () => {
        channels.delete(channel);
        channel.close();
      };
    },
    clear: () => clear().catch(clear),
  };
}
