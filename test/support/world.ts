import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { type ConnectOptions, connect, createAdmin, type Replica } from '../../client/index.js';
import { nodeRuntime } from '../../server/base/runtime.js';
import { openNode } from '../../server/cluster/open.js';
import type { ServerOptions } from '../../server/index.js';
import type { ServerFeature } from '../../server/operations/feature.js';
import { serveStore } from '../../server/server.js';
import { SqliteStore } from '../../server/storage/sqlite/store.js';
import type { Store } from '../../server/storage/store.js';
import { defaultDatabase, REDIS } from './postgres.js';
import { startRelay } from './relay.js';

export const ADMIN_KEY = 'test-admin-key';
export const WORKSPACE = 'job';

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'coslate-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export type WorldOptions = ServerOptions & { features?: readonly ServerFeature[]; wrapStore?: (store: Store) => Store };

/** A real server on a data folder or on Postgres (see postgres.ts). All that a test opens on it is closed at the end. */
export async function startWorld({ wrapStore = (store) => store, ...options }: WorldOptions = {}) {
  const data = options.data ?? scratchFolder();
  const logs: string[] = [];
  const logger = pino({ level: 'debug' }, { write: (line: string) => void logs.push(line) });
  const database = options.database ?? (await defaultDatabase());
  async function serve(port: number) {
    const { store, ...parts } = database
      ? await openNode({ redis: REDIS, ...options, database }, logger)
      : { store: new SqliteStore(data) };
    // A test that has taken over the server's clock stands in for the database's too.
    const runtime = vi.isMockFunction(nodeRuntime.now) ? nodeRuntime : undefined;
    return serveStore(wrapStore(store), { logger, ...parts, ...options, data, port, adminKey: ADMIN_KEY }, runtime);
  }
  let server = await serve(options.port ?? 0);
  onTestFinished(() => server.close());
  const { url } = server;
  const admin = createAdmin({ url, adminKey: ADMIN_KEY });
  const tokens: Record<string, string> = {};

  /** Connects as a member of the test's workspace, or with other options. */
  async function join(member: string, overrides: Partial<ConnectOptions> = {}) {
    const replica = await connect({ url, workspace: WORKSPACE, token: tokens[member] ?? '', ...overrides });
    onTestFinished(() => replica.close({ timeoutMs: 50 }).catch(() => {}));
    return replica;
  }

  return {
    url,
    data,
    database,
    logs,
    admin,
    tokens,
    workspace: admin.workspace(WORKSPACE),
    join,

    /** Creates the test's workspace. A name that starts with `owner`, `commenter`, `viewer` or `human` is one. */
    async create(names: string[], setup: Parameters<typeof admin.createWorkspace>[1] = {}) {
      const members = names.map((name) => ({
        name,
        role: (['owner', 'commenter', 'viewer'] as const).find((role) => name.startsWith(role)),
        kind: name.startsWith('human') ? ('human' as const) : undefined,
      }));
      Object.assign(tokens, (await admin.createWorkspace(WORKSPACE, { ...setup, members })).tokens);
    },

    /** Connects through a relay that the test can cut, and whose traffic it can read. */
    async joinThroughRelay(member: string, overrides: Partial<ConnectOptions> = {}) {
      const relay = await startRelay(url);
      const replica = await join(member, { url: relay.url, ...overrides });
      return {
        replica,
        relay,
        async offline() {
          relay.cut();
          await replica.waitFor(() => replica.status === 'offline');
        },
        async online() {
          relay.mend();
          await replica.waitFor(() => replica.status !== 'offline');
        },
      };
    },

    stop: () => server.close(),

    /** Stops the server if it is running, and starts it again on the same port and folder. */
    async restart() {
      await server.close();
      server = await serve(Number(new URL(url).port));
    },
  };
}

export type World = Awaited<ReturnType<typeof startWorld>>;

/** A workspace with these members, each connected. See `create` for roles and kinds. */
export async function workspaceWith<const Names extends string[]>(...names: Names) {
  const world = await startWorld();
  await world.create(names);
  const replicas = await Promise.all(names.map(async (name) => [name, await world.join(name)] as const));
  return { world, ...(Object.fromEntries(replicas) as Record<Names[number], Replica>) };
}

/** Waits until every replica's writes are saved and all of them hold them. */
export async function settle(...replicas: Replica[]) {
  await Promise.all(replicas.map((replica) => replica.saved()));
  await Promise.all(replicas.map((replica) => replica.refresh()));
}
