import type { z } from 'zod';
import { CoslateError, messageOf } from '../../../shared/base/errors.js';
import { partitionSchema } from '../../../shared/base/names.js';
import { pathProblem } from '../../../shared/base/path-rule.js';
import { check } from '../../../shared/base/schema.js';

/** A snapshot's files, by their paths inside its folder. */
export type SnapshotFiles = ReadonlyMap<string, Uint8Array>;

export const DIRECTORY_FILE = 'directory.json';
export const ARTICLE_FILE = 'article.md';
export const HISTORY_FILE = 'history.jsonl';
export const RECORDS_FILE = 'records.jsonl';
/** For a blob that no document of the snapshot has. */
export const blobFile = (hash: string): string => `blobs/${hash}`;
export const partitionFile = (partition: string, ending: 'yjs' | 'json'): string => `partitions/${partition}.${ending}`;

/** Git would take a folder of this name for a repository, and obey the settings in it. */
const GIT_FOLDER = /(?<=^|\/)\.git(?=\/|$)/gi;

/** No document can have a path with this mark, so the result is no other's. */
export const documentFile = (partition: string, path: string): string =>
  `documents/${partition}/${path.replace(GIT_FOLDER, '$&~~000000000000')}`;

function isDocumentFile(file: string): boolean {
  const [, partition, path = ''] = /^documents\/((?:(?:private|team)\/)?[^/]+)\/(.+)$/s.exec(file) ?? [];
  const fits = path.split('/').every((name) => !pathProblem(name)) && path.search(GIT_FOLDER) < 0;
  return fits && partitionSchema.safeParse(partition).success;
}

/** No such path leads out of the folder. */
export const isSnapshotPath = (path: string): boolean =>
  [DIRECTORY_FILE, ARTICLE_FILE, HISTORY_FILE, RECORDS_FILE].includes(path) ||
  /^blobs\/[\da-f]{64}$/.test(path) ||
  isDocumentFile(path) ||
  partitionSchema.safeParse(/^partitions\/(.+)\.(?:yjs|json)$/.exec(path)?.[1]).success;

export function damagedSnapshot(cause: string): CoslateError {
  return new CoslateError('invalid_data', `The snapshot is damaged: ${cause}. Use another copy of it.`);
}

export const notJson = (where: string, error: unknown): CoslateError =>
  damagedSnapshot(`${where} is not JSON (${messageOf(error)})`);

type Reviver = (key: string, value: unknown) => unknown;

/** Parses JSON out of a snapshot. `where` names the place for an error. */
export function parseJson(bytes: Uint8Array, where: string, revive?: Reviver): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes), revive);
  } catch (error) {
    throw notJson(where, error);
  }
}

export function conforming<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const checked = check(schema, value, '');
  if (checked.ok) return checked.value;
  throw damagedSnapshot(`in ${where}, ${checked.path || 'the content'} is not valid (${checked.reason})`);
}
