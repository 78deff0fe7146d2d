import { once } from 'node:events';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { CoslateError, messageOf } from '../../shared/base/errors.js';
import { DEFAULT_LIMITS, type Limits, limitsWith } from '../../shared/base/limits.js';
import type { Server, ServerOptions } from '../server.js';
import { recordAddress } from './address.js';
import { collect, DEFAULT_DATA, databaseOption, parseDuration, parsePath, wholeNumber } from './arguments.js';
import { print } from './output.js';

export interface ServeFlags extends Pick<ServerOptions, 'jwksUrl' | 'jwtIssuer' | 'jwtAudience' | 'mcpUrl'> {
  readonly host: string;
  readonly port: number;
  readonly data: string;
  readonly limit?: Partial<Limits> | undefined;
  readonly logLevel: string;
  readonly allowOrigin?: readonly string[] | undefined;
  readonly allowHost?: readonly string[] | undefined;
  readonly snapshotDir?: string | undefined;
  readonly snapshotEvery?: number | undefined;
  readonly snapshotKeep?: number | undefined;
  readonly keepHistory?: number | undefined;
  readonly database?: string | undefined;
  readonly redis?: string | undefined;
  readonly poolSize?: number | undefined;
  readonly lockTimeout?: number | undefined;
  readonly embeddings?: string | true | undefined;
  readonly embeddingsUrl?: string | undefined;
  readonly embeddingsTimeout?: number | undefined;
}

export interface RunningServer extends Server {
  /** Aborts at the first SIGINT or SIGTERM. The caller then ends its own work and calls `close`. */
  readonly signal: AbortSignal;
}

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;
/** `npm start` passes on a Ctrl-C that the terminal has sent already, and that copy must not count as a second. */
const REPEAT_AFTER_MS = 1000;
const UNIT_BYTES: Record<string, number> = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

function addLimit(text: string, limits: Partial<Limits> = {}): Partial<Limits> {
  const [, name, amount, unit = ''] = /^(\w+)=(\d+)([KMG]iB)?$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Give a name and a whole number, such as valueBytes=8MiB.');
  const added = { ...limits, [name]: Number(amount) * (UNIT_BYTES[unit] ?? 1) };
  try {
    limitsWith(added);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
  return added;
}

/** Gives a command the flags that `startServer` takes. */
export function addServeFlags(command: Command, { logLevel = 'info' } = {}): Command {
  return command
    .option('--embeddings [model]', 'recall by meaning too; Xenova/all-MiniLM-L6-v2 unless given a hub name or folder')
    .option('--embeddings-url <url>', 'ask this OpenAI-compatible endpoint instead (key: COSLATE_EMBEDDINGS_KEY)')
    .option('--embeddings-timeout <duration>', 'how long a recall waits for the model; 3s unless given', parseDuration)
    .addOption(databaseOption('keep workspaces in this Postgres database, which other nodes may share'))
    .addOption(new Option('--redis <url>', 'pass wake-ups and presence between nodes').env('COSLATE_REDIS'))
    .addOption(
      new Option('--pool-size <count>', 'the most Postgres connections for commits and reads (default: 10)')
        .argParser(wholeNumber(1))
        .env('COSLATE_POOL_SIZE'),
    )
    .addOption(
      new Option('--lock-timeout <duration>', 'how long a stalled node keeps a workspace from others (default: 10s)')
        .argParser(parseDuration)
        .env('COSLATE_LOCK_TIMEOUT'),
    )
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--port <port>', 'the port to listen on; 0 picks a free one', wholeNumber(0, 65535), 4455)
    .option('--data <folder>', 'the data folder, made if it is missing', parsePath, DEFAULT_DATA)
    .option('--allow-origin <origin>', 'let web pages of this origin use the server; repeatable', collect)
    .option('--allow-host <host>', 'a name of this server, such as that of a reverse proxy; repeatable', collect)
    .addOption(new Option('--jwks-url <url>', 'take JWTs that these keys sign as tokens').env('COSLATE_JWKS_URL'))
    .addOption(new Option('--jwt-issuer <iss>', 'the issuer that a JWT must name').env('COSLATE_JWT_ISSUER'))
    .addOption(new Option('--jwt-audience <aud>', 'the audience that a JWT must name').env('COSLATE_JWT_AUDIENCE'))
    .addOption(
      new Option('--mcp-url <url>', "/mcp as hosts with OAuth reach it, and their JWTs' audience").env(
        'COSLATE_MCP_URL',
      ),
    )
    .option('--snapshot-dir <folder>', 'snapshot changed workspaces into this folder', parsePath)
    .option('--snapshot-every <duration>', 'the time between those snapshots (default: 5m)', parseDuration)
    .option('--snapshot-keep <count>', 'how many to keep of each workspace (default: 5)', wholeNumber(1))
    .option('--keep-history <duration>', 'prune history that is older, such as 30d; checkpoints stay', parseDuration)
    .option('--limit <name=value>', `change a limit; repeatable (${Object.keys(DEFAULT_LIMITS).join(', ')})`, addLimit)
    .addOption(
      new Option('--log-level <level>', 'what to log to stderr')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default(logLevel),
    );
}

/** The first signal asks for a clean stop. A later one ends the process at once, which loses nothing that was saved. */
function watchSignals(): AbortSignal {
  const controller = new AbortController();
  const interrupt = (): void => {
    controller.abort();
    setTimeout(() => {
      for (const name of STOP_SIGNALS) process.off(name, interrupt);
    }, REPEAT_AFTER_MS).unref();
  };
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  return controller.signal;
}

function snapshotsFrom(flags: ServeFlags): ServerOptions['snapshots'] {
  const { snapshotDir: folder, snapshotEvery: everyMs, snapshotKeep: keep } = flags;
  if (folder !== undefined) return { folder, everyMs, keep };
  if (everyMs === undefined && keep === undefined) return undefined;
  throw new CoslateError('invalid_input', '--snapshot-every and --snapshot-keep need --snapshot-dir.');
}

/** An empty URL, which is what an unset shell variable gives, is refused later: it must not mean SQLite. */
function databaseFrom(flags: ServeFlags): Pick<ServerOptions, 'database' | 'redis'> {
  const { database: url, redis, poolSize, lockTimeout: lockTimeoutMs } = flags;
  if (url !== undefined) return { database: { url, poolSize, lockTimeoutMs }, redis };
  if ((redis ?? poolSize ?? lockTimeoutMs) === undefined) return {};
  throw new CoslateError('invalid_input', '--redis, --pool-size and --lock-timeout need --database.');
}

function embeddingsFrom(flags: ServeFlags): ServerOptions['embeddings'] {
  const { embeddings, embeddingsUrl: url, embeddingsTimeout: timeoutMs } = flags;
  if (embeddings !== undefined || url !== undefined) {
    const apiKey = process.env.COSLATE_EMBEDDINGS_KEY?.trim() || undefined;
    return { model: embeddings === true ? undefined : embeddings, url, apiKey, timeoutMs };
  }
  if (timeoutMs === undefined) return undefined;
  throw new CoslateError('invalid_input', '--embeddings-timeout has no effect without --embeddings.');
}

/** Starts a server that other commands can find through its data folder. It prints nothing to stdout. */
export async function startServer(flags: ServeFlags): Promise<RunningServer> {
  const snapshots = snapshotsFrom(flags);
  const signal = watchSignals();
  const [{ pino }, { createServer }] = await Promise.all([import('pino'), import('../server.js')]);
  const { host, port, data } = flags;
  const logger = pino({ level: flags.logLevel }, process.stderr);
  const adminKey = process.env.COSLATE_ADMIN_KEY?.trim() || undefined;
  const server = await createServer({
    host,
    port,
    data,
    adminKey,
    logger,
    snapshots,
    keepHistoryMs: flags.keepHistory,
    ...databaseFrom(flags),
    embeddings: embeddingsFrom(flags),
    limits: flags.limit,
    allowOrigins: flags.allowOrigin,
    allowHosts: flags.allowHost,
    jwksUrl: flags.jwksUrl,
    jwtIssuer: flags.jwtIssuer,
    jwtAudience: flags.jwtAudience,
    mcpUrl: flags.mcpUrl,
  });
  let forgetAddress = (): void => {};
  try {
    // A node needs no folder, and may share one with others.
    if (flags.database === undefined) forgetAddress = recordAddress(data, server.url);
  } catch (error) {
    await server.close();
    throw error;
  }
  logger.info({ url: server.url, data }, 'listening');

  const shutDown = async (): Promise<void> => {
    try {
      // Once the folder is free, the record may be the next server's.
      forgetAddress();
    } finally {
      await server.close();
    }
    logger.info('stopped');
  };
  let closing: Promise<void> | undefined;
  return { ...server, signal, close: () => (closing ??= shutDown()) };
}

export function addServeCommand(program: Command): void {
  const command = program.command('serve').description('Run the server, and print its address when it is ready.');
  addServeFlags(command).action(async (flags: ServeFlags) => {
    const server = await startServer(flags);
    print(server.url);
    if (!server.signal.aborted) await once(server.signal, 'abort');
    await server.close();
  });
}
