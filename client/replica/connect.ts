import { checkName } from '../../shared/protocol/names.js';
import type { Runtime } from '../../shared/protocol/runtime.js';
import { systemRuntime } from '../runtime.js';
import { serverAddress } from './address.js';
import { type Dial, systemDial } from './dial.js';
import type { TokenSource } from './link.js';
import { Replica } from './replica.js';
import { Session } from './session.js';
import type { ReplicaStorage } from './stash.js';

export interface ConnectOptions {
  /** The server's address, such as `http://127.0.0.1:4455`. */
  readonly url: string;
  readonly workspace: string;
  readonly token: TokenSource;
  /** How long to keep trying a server that cannot be reached. By default 3 seconds, or 10 while no attempt has failed. */
  readonly timeoutMs?: number | undefined;
  /** Keeps state and unsaved writes between runs. With a stored state, a server that is down means starting offline. */
  readonly storage?: ReplicaStorage | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Joins a workspace as the token's member. Resolves once the replica holds all that the member may read. */
export async function connect(options: ConnectOptions): Promise<Replica> {
  return connectThrough(await systemDial(), systemRuntime, options);
}

export async function connectThrough(dial: Dial, runtime: Runtime, options: ConnectOptions): Promise<Replica> {
  const { workspace, token, timeoutMs, signal } = options;
  const url = `${serverAddress(options.url, 'ws')}/replica/${checkName(workspace, 'workspace')}`;
  const session = new Session({ url, token, dial, runtime }, options.storage);
  await session.start(timeoutMs, signal);
  return new Replica(session, workspace);
}
