import { setFlagsFromString } from 'node:v8';
import { Command } from 'commander';
import type { Admin, AdminOptions, AdminWorkspace } from '../../client/admin.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { readAdminKey } from '../base/admin-key.js';
import { findAddress } from './address.js';
import { DEFAULT_DATA, parsePath } from './arguments.js';

export interface ClientFlags {
  readonly data: string;
  readonly json?: boolean | undefined;
}

/** The server's address and admin key: from the environment, or else from the data folder. A token stands in for the key. */
export function findServer({ data }: ClientFlags, token?: string): AdminOptions {
  const url = process.env.COSLATE_URL || findAddress(data);
  const adminKey = token || process.env.COSLATE_ADMIN_KEY || readAdminKey(data);
  if (adminKey) return { url, adminKey };
  throw new CoslateError(
    'unauthorized',
    `There is no admin key in ${quote(data, 300)}. Set COSLATE_ADMIN_KEY, or name the server's folder with --data.`,
  );
}

export async function openAdmin(flags: ClientFlags, token?: string): Promise<Admin> {
  const server = findServer(flags, token);
  // The HTTP parser of `fetch` is WebAssembly. V8 would optimise it in the background, and Node waits for that at exit,
  // which takes longer than the command.
  setFlagsFromString('--liftoff-only');
  const { createAdmin } = await import('../../client/admin.js');
  return createAdmin(server);
}

type WorkspaceAction<Rest extends unknown[]> = (workspace: AdminWorkspace, ...rest: Rest) => Promise<void>;

/** The program and each of its commands. */
export class CliCommand extends Command {
  override createCommand(name?: string): CliCommand {
    return new CliCommand(name);
  }

  /** Like `action`, for a client command whose first argument names a workspace. It is passed on opened. */
  inWorkspace<Rest extends unknown[]>(action: WorkspaceAction<Rest>, token?: string): this {
    return this.action(async (name: string, ...rest: Rest) =>
      action((await openAdmin(this.opts<ClientFlags>(), token)).workspace(name), ...rest),
    );
  }

  /** Like `inWorkspace`, for a command that members use too. It acts as the member of `COSLATE_TOKEN`, if that is set. */
  asMember<Rest extends unknown[]>(action: WorkspaceAction<Rest>): this {
    return this.inWorkspace(action, process.env.COSLATE_TOKEN);
  }
}

/** Adds a command that is a client of a running server. */
export function clientCommand(parent: CliCommand, usage: string, description: string): CliCommand {
  return parent
    .command(usage)
    .description(description)
    .option('--data <folder>', "where to find the server's address and admin key", parsePath, DEFAULT_DATA);
}

/** Adds a client command whose output is data, and which therefore takes `--json`. */
export const jsonCommand = (parent: CliCommand, usage: string, description: string): CliCommand =>
  clientCommand(parent, usage, description).option('--json', 'print JSON');
