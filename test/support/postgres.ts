import { execFileSync } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { dropDatabase, newDatabase, program } from '../server/cluster/services.mjs';

/** The URLs of throwaway servers, which `npm run test:cluster` sets. With the first, `startWorld` runs on Postgres. */
export const { COSLATE_TEST_POSTGRES: POSTGRES, COSLATE_TEST_REDIS: REDIS } = process.env;

/** An empty database that is dropped when the test ends. */
export async function scratchDatabase(): Promise<string> {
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

/** The rows of a database that hold some text, as text or as bytes. */
export function rowsHolding(database: string, text: string) {
  const dump = execFileSync(program('pg_dump'), ['--data-only', database], { encoding: 'utf8', maxBuffer: 2 ** 28 });
  return dump.split('\n').filter((row) => row.includes(text) || row.includes(Buffer.from(text).toString('hex')));
}
