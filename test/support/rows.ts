import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { onTestFinished } from 'vitest';
import type { DatabaseOptions } from '../../server/storage/sqlite/database.js';
import { SqliteStore } from '../../server/storage/sqlite/store.js';
import type { Commit, Log, Store } from '../../server/storage/store.js';
import { scratchFolder } from './world.js';

/** A commit with these texts as its entries, by stream. */
export const commitOf = (revision: number, entries: Record<string, string>, erases: string[] = []): Commit => ({
  revision,
  id: `id-${revision}`,
  time: revision,
  operation: null,
  erases,
  entries: Object.entries(entries).map(([stream, text]) => ({ stream, bytes: Buffer.from(text) })),
});

export function openStore(folder = scratchFolder(), options?: DatabaseOptions) {
  const store = new SqliteStore(folder, options);
  onTestFinished(() => store.close());
  return { store, folder };
}

/** Creates a workspace whose first commit is empty. */
export async function newLog(store: Store, name: string) {
  await store.create({ name, epoch: name, createdAt: 0, commits: [commitOf(1, {})], states: [] });
  return store.open(name);
}

/** The folder as a crash would leave it now. */
export function crashedCopy(folder: string) {
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

/** All the bytes of a folder's files, as text that can be searched. */
export const everyByteIn = (folder: string) =>
  readdirSync(folder)
    .map((file) => readFileSync(join(folder, file), 'latin1'))
    .join();

export const append = (log: Log, ...commits: Commit[]) => log.append({ commits, answers: [], states: [] });

/** Uses the database of a folder that no store has open. */
export function inFile<T>(folder: string, work: (sqlite: Sqlite.Database) => T) {
  const sqlite = new Sqlite(join(folder, 'coslate.db'));
  const result = work(sqlite);
  sqlite.close();
  return result;
}
