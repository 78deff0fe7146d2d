import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { rowsHolding } from './postgres.js';

export const MiB = 1024 * 1024;

/** Bytes that do not compress, with the seed at the start of every 64 KiB so that a search finds any part of them. */
export function fileOf(seed: string, size = 2000): Uint8Array {
  const bytes = createHash('shake256', { outputLength: size }).update(seed).digest();
  for (let at = 0; at < size; at += 65_536) bytes.write(`<${seed}>`, at);
  return new Uint8Array(bytes);
}

export const hashOf = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');

/** Whether any part of `fileOf(seed)` is in a server's database files or rows. */
export function isStored({ data, database }: { data: string; database?: unknown }, seed: string): boolean {
  if (database) return rowsHolding(String(database), `<${seed}>`).length > 0;
  const files = readdirSync(data).filter((name) => name.startsWith('coslate.db'));
  return files.some((name) => readFileSync(join(data, name)).includes(`<${seed}>`));
}

export const fileUrl = (url: string, query: Record<string, string>, workspace = 'job') =>
  `${url}/v1/workspaces/${workspace}/file?${new URLSearchParams(query)}`;

/** A PUT whose body the test writes, and may leave unfinished. */
export function openUpload(url: string, token: string, path: string, headers = {}) {
  const put = request(fileUrl(url, { path }), {
    method: 'PUT',
    agent: false,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  const answer = new Promise<{ status?: number; code?: string }>((resolve) => {
    put.on('error', () => resolve({}));
    put.on('response', async (response) => {
      resolve({ ...JSON.parse(Buffer.concat(await response.toArray()).toString()), status: response.statusCode });
    });
  });
  return { put, answer, send: (bytes: Uint8Array) => new Promise((resolve) => put.write(bytes, resolve)) };
}
