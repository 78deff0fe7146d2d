import { onTestFinished } from 'vitest';

/** The URLs of throwaway servers, which `npm run test:cluster` sets. With the first, `startWorld` runs on Postgres. */
export const { COSLATE_TEST_POSTGRES: POSTGRES, COSLATE_TEST_REDIS: REDIS } = process.env;

/** An empty database that is dropped when the test ends. */
export async function scratchDatabase(): Promise<string> {
  const { newDatabase, dropDatabase } = await import('../cluster/services.mjs');
  const url = await newDatabase(POSTGRES);
  onTestFinished(async () => void (await dropDatabase(POSTGRES, url)));
  return url;
}

let needsFolder = false;

/** Keeps a test that handles SQLite's own files on SQLite. */
export function onSqlite() {
  needsFolder = true;
  onTestFinished(() => {
    needsFolder = false;
  });
}

/** The database for a world that names none, if worlds are to run on Postgres. */
export const defaultDatabase = async () => (POSTGRES && !needsFolder ? scratchDatabase() : undefined);
