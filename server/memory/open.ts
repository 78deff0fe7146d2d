import { join } from 'node:path';
import { CoslateError } from '../../shared/protocol/errors.js';
import { MAX_DELAY_MS } from '../../shared/protocol/runtime.js';
import type { Environment } from '../runtime.js';
import { SqliteIndex } from '../storage/sqlite/search-index.js';
import type { EmbeddingOptions } from './embedders/embedder.js';
import { openEmbedder } from './embedders/open.js';
import { Memory } from './memory.js';
import type { SearchIndex } from './search-index.js';

export interface MemorySetup {
  readonly data?: string | undefined;
  /** By default SQLite files in the data folder, or in memory if there is none. */
  readonly index?: SearchIndex | undefined;
  readonly embeddings?: boolean | EmbeddingOptions | undefined;
}

/** Checks the setup. Nothing is opened or started until `start`. */
export function openMemory({ data, index, embeddings }: MemorySetup, environment: Environment): Memory {
  const options = embeddings === true ? {} : embeddings || undefined;
  const timeoutMs = options?.timeoutMs;
  if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs <= MAX_DELAY_MS)) {
    throw new CoslateError('invalid_input', 'The embedding timeout must be above 0 ms and under 24 days.');
  }
  const embedder = options && openEmbedder(options, data && join(data, 'models'));
  return new Memory({ index: index ?? new SqliteIndex(data && join(data, 'index')), embedder, timeoutMs }, environment);
}
