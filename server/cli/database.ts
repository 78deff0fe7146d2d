import { type Command, Option } from 'commander';
import { CoslateError } from '../../shared/protocol/errors.js';
import type { ServerOptions } from '../server.js';
import { parseDuration, wholeNumber } from './arguments.js';

export interface DatabaseFlags {
  readonly database?: string | undefined;
  readonly redis?: string | undefined;
  readonly poolSize?: number | undefined;
  readonly lockTimeout?: number | undefined;
}

/** It has no parser, since commander quotes a value that a parser refuses, and this one holds a password. */
export const databaseOption = (description: string): Option =>
  new Option('--database <url>', description).env('COSLATE_DATABASE');

export function addDatabaseFlags(command: Command): Command {
  return command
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
    );
}

/** An empty URL, which is what an unset shell variable gives, is refused later: it must not mean SQLite. */
export function databaseFrom(flags: DatabaseFlags): Pick<ServerOptions, 'database' | 'redis'> {
  const { database: url, redis, poolSize, lockTimeout: lockTimeoutMs } = flags;
  if (url !== undefined) return { database: { url, poolSize, lockTimeoutMs }, redis };
  if ((redis ?? poolSize ?? lockTimeoutMs) === undefined) return {};
  throw new CoslateError('invalid_input', '--redis, --pool-size and --lock-timeout need --database.');
}
