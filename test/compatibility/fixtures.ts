import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { systemRuntime } from '../../client/replica/runtime.js';
import { nodeRuntime } from '../../server/base/runtime.js';
import { onSqlite } from '../support/postgres.js';
import { storageOf } from '../support/storage.js';
import { scratchFolder, startWorld, type WorldOptions } from '../support/world.js';

export const FIXTURES = resolve(import.meta.dirname, '../fixtures');

/** Each has a folder of what it wrote. */
export const releases = () => readdirSync(FIXTURES).filter((name) => /^\d/.test(name));

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;
/** What every clock showed while the fixtures were written. */
export const WRITTEN = Date.UTC(2025, 0, 2, 3, 4, 5);
/** When tests open them: within the life of the claim, the stored answers and the longer token. */
export const OPENED = WRITTEN + 2 * MINUTE;

/** Holds the clocks of servers, replicas and adapters at one time. Timers still run. */
export function stopClocks(time: number) {
  vi.setSystemTime(time);
  const spies = [nodeRuntime, systemRuntime].map((runtime) => vi.spyOn(runtime, 'now').mockReturnValue(time));
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
    vi.useRealTimers();
  });
}

export const readJson = (...path: string[]) => JSON.parse(readFileSync(resolve(FIXTURES, ...path), 'utf8'));

/** A replica's storage that holds a copy of some recorded records. */
export function storageIn(...path: string[]) {
  const stored = Object.entries<string>(readJson(...path));
  return storageOf(new Map(stored.map(([key, bytes]) => [key, new Uint8Array(Buffer.from(bytes, 'base64'))])));
}

export function copyOf(...path: string[]) {
  const copy = scratchFolder();
  cpSync(resolve(FIXTURES, ...path), copy, { recursive: true });
  return copy;
}

/** A server on a copy of a release's data folder, with its members' tokens. */
export async function serveFolder(release: string, options?: WorldOptions) {
  stopClocks(OPENED);
  onSqlite();
  const world = await startWorld({ ...options, data: options?.data ?? copyOf(release, 'sqlite') });
  Object.assign(world.tokens, readJson(release, 'sqlite.tokens.json'));
  return world;
}

/** Every file under a folder, by its path there. */
export function bytesIn(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, 'latin1')]));
}
