import type { Logger } from 'pino';
import { nodeRuntime } from '../base/runtime.js';
import type { PostgresOptions } from '../storage/postgres/pool.js';
import { PostgresIndex } from '../storage/postgres/search-index.js';
import { PostgresStore } from '../storage/postgres/store.js';
import { Bus } from './bus.js';
import { Cluster } from './cluster.js';

export interface NodeOptions {
  readonly database: string | PostgresOptions;
  readonly redis?: string | undefined;
  readonly embeddings?: unknown;
}

/** What a node is made of. A server that is given these closes them. */
interface NodeParts {
  readonly store: PostgresStore;
  readonly index: PostgresIndex;
  readonly cluster: Cluster;
}

/** Connects to Postgres and Redis. If anything fails, nothing stays open. */
export async function openNode({ database, redis, embeddings }: NodeOptions, logger: Logger): Promise<NodeParts> {
  const options = typeof database === 'string' ? { url: database } : database;
  const store = await PostgresStore.open(options);
  let index: PostgresIndex | undefined;
  try {
    index = await PostgresIndex.open(options, { vectors: Boolean(embeddings) });
    const bus = redis === undefined ? undefined : await Bus.open(redis, logger);
    return { store, index, cluster: new Cluster(store, bus, nodeRuntime, logger) };
  } catch (error) {
    await Promise.all([store.close(), index?.close()]);
    throw error;
  }
}
