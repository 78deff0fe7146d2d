import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import type { Admin, AdminOptions, AdminWorkspace } from '../../client/replica/admin.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { readAdminKey } from '../admin-key.js';
import { findAddress } from './address.js';
import { DEFAULT_DATA, parsePath } from './arguments.js';

export interface ClientFlags {
  readonly data: string;
  readonly json?: boolean | undefined;
}

/** Adds a command that is a client of a running server. One whose output is data takes `--json`. */
export function clientCommand(parent: Command, usage: string, description: string, { json = false } = {}): Command {
  const command = parent
    .command(usage)
    .description(description)
    .option('--data <folder>', "where to find the server's address and admin key", parsePath, DEFAULT_DATA);
  return json ? command.option('--json', 'print JSON') : command;
}

/** The server's address and admin key: from the environment, or else from the data folder. */
export function findServer({ data }: ClientFlags): AdminOptions {
  const url = process.env.COSLATE_URL || findAddress(data);
  const adminKey = process.env.COSLATE_ADMIN_KEY || readAdminKey(data);
  if (adminKey) return { url, adminKey };
  throw new CoslateError(
    'unauthorized',
    `There is no admin key in ${quote(data, 300)}. Set COSLATE_ADMIN_KEY, or name the server's folder with --data.`,
  );
}

export async function openAdmin(flags: ClientFlags): Promise<Admin> {
  const server = findServer(flags);
  // The HTTP parser of `fetch` is WebAssembly. V8 would optimise it in the background, and Node waits for that at exit,
  // which takes longer than the command.
  setFlagsFromString('--liftoff-only');
  const { createAdmin } = await import('../../client/replica/admin.js');
  return createAdmin(server);
}

export async function openWorkspace(name: string, flags: ClientFlags): Promise<AdminWorkspace> {
  return (await openAdmin(flags)).workspace(name);
}
