import {
  createServer as createHttpServer,
  type ServerOptions as HttpOptions,
  type Server as HttpServer,
} from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { type Logger, pino } from 'pino';
import { CoslateError, codeOf, messageOf } from '../shared/base/errors.js';
import { type Limits, limitsWith } from '../shared/base/limits.js';
import { assertSpelling } from '../shared/base/options.js';
import { MAX_DELAY_MS } from '../shared/base/runtime.js';
import { OwnedRoots } from '../shared/protocol/owned-roots.js';
import { checkAdminKey, ensureAdminKey } from './base/admin-key.js';
import { Metrics } from './base/metrics.js';
import { Rates } from './base/rates.js';
import { type Environment, nodeRuntime } from './base/runtime.js';
import type { Cluster } from './cluster/cluster.js';
import type { NodeOptions } from './cluster/open.js';
import { followClaims } from './dispatch/claims.js';
import { ANSWER_TTL_MS } from './dispatch/idempotency.js';
import { Registry } from './engine/registry.js';
import { SERVER_FEATURES } from './features/index.js';
import { Feed } from './feed/feed.js';
import type { ServerFeature } from './operations/feature.js';
import { createDispatcher } from './operations/handlers.js';
import { checkRetention, schedulePruning } from './operations/retention.js';
import type { EmbeddingOptions } from './search/embedders/embedder.js';
import { Search, type SearchSetup } from './search/search.js';
import { prepareSchedule, type SnapshotSchedule, scheduleSnapshots } from './snapshots/schedule.js';
import type { FeedStore } from './storage/feed.js';
import type { PostgresOptions } from './storage/postgres/pool.js';
import { SqliteStore } from './storage/sqlite/store.js';
import type { Store } from './storage/store.js';
import { createHttpApp } from './transport/http.js';
import { type OriginOptions, OriginPolicy } from './transport/origins.js';
import { openIssuer, SignIn, type SignInOptions } from './transport/sign-in.js';
import { createWebApp } from './transport/web.js';
import { serveWebSockets } from './transport/websocket.js';

export interface ServerOptions extends OriginOptions, SignInOptions {
  /** The address to listen on. By default `127.0.0.1`. */
  readonly host?: string | undefined;
  /** The port to listen on. By default 4455. With 0, a free one is picked. */
  readonly port?: number | undefined;
  /** The data folder, by default `.coslate`. One server at a time may use it. */
  readonly data?: string | undefined;
  /** Keeps workspaces in Postgres, which any number of servers may share, instead of the data folder. Needs `pg`. */
  readonly database?: string | PostgresOptions | undefined;
  /** The URL of a Redis that carries wake-ups and presence between those servers. Needs `ioredis`. */
  readonly redis?: string | undefined;
  /** The operator's key. By default the one in the data folder, made on first use. With `database` it must be given. */
  readonly adminKey?: string | undefined;
  /** Changes some of the limits on sizes, counts and rates. The others keep their defaults. */
  readonly limits?: Partial<Limits> | undefined;
  /** How long a workspace that nobody uses stays in memory. By default a minute. @internal */
  readonly idleMs?: number | undefined;
  /** Snapshots changed workspaces at intervals, and once more when the server closes. */
  readonly snapshots?: SnapshotSchedule | undefined;
  /**
   * Prunes each workspace's history once it is older than this many milliseconds. Checkpoints stay. By default, all
   * history is kept.
   */
  readonly keepHistoryMs?: number | undefined;
  /** Makes `recall` search by meaning too. With `true`, by a local `Xenova/all-MiniLM-L6-v2`. */
  readonly embeddings?: boolean | EmbeddingOptions | undefined;
  /** A pino logger. By default, warnings and errors go to stderr. */
  readonly logger?: Logger | undefined;
}

export interface Server {
  /** The `http://` address, for `connect` and `createAdmin`. */
  readonly url: string;
  /** The operator's key, for `createAdmin`. */
  readonly adminKey: string;
  /** Stores what has been received, closes the connections and frees the data folder. */
  close(): Promise<void>;
}

/** A slip in one of these would leave the server more open, or its data elsewhere, than was meant. */
const GUARDED_OPTIONS = ['adminKey', 'limits', 'allowOrigins', 'allowHosts', 'database', 'snapshots', 'keepHistoryMs'];

const SWEEP_EVERY_MS = 3600 * 1000;
/** How long requests in progress get to finish at shutdown. */
const DRAIN_MS = 2000;
/** How long a request's body may take to arrive. It is Node's own default. */
const REQUEST_MS = 300_000;

const defaultLogger = (): Logger => pino({ level: 'warn' }, process.stderr);

/**
 * Starts a server in this process, and resolves once it is listening.
 * @example
 * const server = await createServer({ port: 0, data: './data' });
 * const admin = createAdmin({ url: server.url, adminKey: server.adminKey });
 * await server.close();
 */
export async function createServer(options: ServerOptions = {}): Promise<Server> {
  assertSpelling('createServer', options, GUARDED_OPTIONS);
  const { data = '.coslate' } = options;
  if (options.database !== undefined) return createNode({ ...options, data, database: options.database });
  if (options.redis !== undefined) throw new CoslateError('invalid_input', 'Redis is of use only with a database.');
  const store = new SqliteStore(data);
  try {
    return await serveStore(store, { ...options, data, adminKey: options.adminKey ?? ensureAdminKey(data) });
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function createNode(options: ServerOptions & Pick<NodeOptions, 'database'>): Promise<Server> {
  const { adminKey, logger = defaultLogger() } = options;
  if (adminKey === undefined) {
    throw new CoslateError(
      'invalid_input',
      'A server on Postgres needs an admin key, the same on every node. Set COSLATE_ADMIN_KEY, or pass adminKey.',
    );
  }
  const { openNode } = await import('./cluster/open.js');
  const { store, index, cluster } = await openNode(options, logger);
  try {
    return await serveStore(store, { ...options, adminKey, logger, index, cluster });
  } catch (error) {
    cluster.close();
    await Promise.all([store.close(), index.close()]);
    throw error;
  }
}

/** Serves any store, and closes it when the server closes. @internal */
export async function serveStore(
  store: Store & { readonly feed: FeedStore },
  options: ServerOptions & SearchSetup & { adminKey: string; cluster?: Cluster; features?: readonly ServerFeature[] },
  runtime = options.cluster?.runtime ?? nodeRuntime,
): Promise<Server> {
  const { host = '127.0.0.1', port = 4455, idleMs = 60_000, features = SERVER_FEATURES } = options;
  const adminKey = checkAdminKey(options.adminKey);
  const logger = options.logger ?? defaultLogger();
  const limits = limitsWith(options.limits);
  const issuer = await openIssuer(options, { runtime, logger });
  const environment = {
    runtime,
    limits,
    roots: new OwnedRoots(features),
    claimHooks: features,
    startedAt: runtime.now(),
    rates: new Rates(runtime, limits),
    logger,
    issuer: issuer?.name,
    metrics: new Metrics(() => options.cluster?.redisUp),
  };
  const policy = new OriginPolicy(host, options);
  if (options.keepHistoryMs !== undefined) checkRetention(options.keepHistoryMs);
  if (options.snapshots) await prepareSchedule(options.snapshots);
  const search = new Search(options, environment, features);
  const feed = new Feed(store.feed, environment, features);
  const registry = new Registry(store, environment, {
    hooks: [...features, { beforeCommit: followClaims }],
    observer: search,
    announcer: feed,
    idleMs,
    join: options.cluster?.join,
  });
  const dispatcher = createDispatcher({ features, search, feed });
  const signIn = new SignIn(registry, issuer, options);
  const app = createHttpApp(registry, dispatcher, adminKey, policy, signIn, features).route('/', createWebApp(runtime));

  // An embedded server must leave its host's Request and Response alone.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const http = createHttpServer(handshakeTimeouts(limits), listener);
  http.maxConnections = limits.sockets;
  const url = await listen(http, host, port);
  signIn.start(url);
  const closeSockets = serveWebSockets(http, registry, dispatcher, policy, signIn);
  await search.start(store);
  feed.start(registry);
  const stopSweeping = sweepAnswers(store, environment);
  const finishSnapshots = options.snapshots && scheduleSnapshots(registry, options.snapshots, features);
  const stopPruning =
    options.keepHistoryMs === undefined ? undefined : schedulePruning(registry, dispatcher, options.keepHistoryMs);

  environment.metrics.prepare();

  const shutDown = async (): Promise<void> => {
    stopSweeping();
    signIn.close();
    const pruned = stopPruning?.();
    const drained = new Promise((resolve) => http.close(resolve));
    await finishSnapshots?.();
    await Promise.all([feed.close(), registry.close()]);
    await pruned;
    await search.close();
    await closeSockets();
    const cancel = runtime.after(DRAIN_MS, () => http.closeAllConnections());
    http.closeIdleConnections();
    await drained;
    cancel();
    options.cluster?.close();
    await store.close();
  };
  let closing: Promise<void> | undefined;
  return { url, adminKey, close: () => (closing ??= shutDown()) };
}

/** A token comes in a request's headers, so this is as long as a socket can stay without showing one. */
function handshakeTimeouts({ handshakeMs }: Limits): HttpOptions {
  const headersTimeout = Math.min(handshakeMs, MAX_DELAY_MS);
  return {
    headersTimeout,
    requestTimeout: Math.max(headersTimeout, REQUEST_MS),
    connectionsCheckingInterval: Math.ceil(headersTimeout / 4),
  };
}

async function listen(http: HttpServer, host: string, port: number): Promise<string> {
  try {
    // Node takes an empty host to mean every interface.
    if (!host) throw new Error('the host is empty');
    await new Promise<void>((resolve, reject) => http.once('error', reject).listen(port, host, resolve));
  } catch (cause) {
    throw codeOf(cause) === 'EADDRINUSE'
      ? new CoslateError('in_use', `Port ${port} on ${host} is in use. Stop what is using it, or choose another port.`)
      : new CoslateError('invalid_input', `Cannot listen on port ${port} of "${host}": ${messageOf(cause)}.`, {
          cause,
        });
  }
  // A server that listens on a port has an address of this shape.
  const { port: bound } = http.address() as AddressInfo;
  const reachable = host === '0.0.0.0' ? '127.0.0.1' : host === '::' ? '::1' : host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${bound}`;
}

function sweepAnswers(store: Store, { runtime, logger }: Environment): () => void {
  let cancel: () => void;
  const sweep = (): void => {
    store
      .expireAnswers(runtime.now() - ANSWER_TTL_MS)
      .catch((err) => logger.warn({ err }, 'could not drop old stored answers'));
    cancel = runtime.after(SWEEP_EVERY_MS, sweep);
  };
  sweep();
  return () => cancel();
}
