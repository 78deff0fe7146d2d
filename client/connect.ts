import { checkName } from '../shared/base/names.js';
import type { Runtime } from '../shared/base/runtime.js';
import { removedDraft } from '../shared/features/article/drafts.js';
import { deletedDocument } from '../shared/features/documents/deleted.js';
import { serverAddress } from './replica/address.js';
import { type Dial, systemDial } from './replica/dial.js';
import type { ReplicaStorage } from './replica/persistence.js';
import type { TokenSource } from './replica/reconnecting-socket.js';
import { systemRuntime } from './replica/runtime.js';
import { Session } from './replica/session.js';
import { Replica } from './replica.js';

export interface ConnectOptions {
  /** The server's address, such as `http://127.0.0.1:4455`. */
  readonly url: string;
  /** The name of the workspace to join. */
  readonly workspace: string;
  /** The member's token or JWT, or a function that gives a fresh one before each attempt to connect. */
  readonly token: TokenSource;
  /** How long to keep trying a server that cannot be reached. By default 3 seconds, or 10 while no attempt has failed. */
  readonly timeoutMs?: number | undefined;
  /** Keeps state and unsaved writes between runs. With a stored state, a server that is down means starting offline. */
  readonly storage?: ReplicaStorage | undefined;
  /** Stops the connecting. It has no effect once `connect` has resolved. */
  readonly signal?: AbortSignal | undefined;
}

/**
 * Joins a workspace as the token's member. Resolves once the replica holds all that the member may read. Throws
 * `unauthorized` for a bad token, and `unavailable` if the server cannot be reached.
 * @example
 * const me = await connect({ url: 'http://127.0.0.1:4455', workspace: 'job', token });
 * me.shared.counter('visits').add(1);
 * await me.close();
 */
export async function connect(options: ConnectOptions): Promise<Replica> {
  return connectThrough(await systemDial(), systemRuntime, options);
}

export async function connectThrough(dial: Dial, runtime: Runtime, options: ConnectOptions): Promise<Replica> {
  const { workspace, token: source, timeoutMs, signal } = options;
  let latest = typeof source === 'function' ? '' : source;
  const token = typeof source === 'function' ? async () => (latest = await source()) : source;
  const url = `${serverAddress(options.url, 'ws')}/replica/${checkName(workspace, 'workspace')}`;
  const session = new Session({ url, token, dial, runtime }, options.storage);
  session.lostWords.finders = [removedDraft, deletedDocument];
  session.overHttp = async (name, input, terms) => {
    // The answer to a request comes after all that the replica sent before it, and after every commit that is stored.
    const keepOrder = () => session.call('workspace.head', {}, { signal: terms?.signal });
    const [{ httpCall }] = await Promise.all([import('./http.js'), keepOrder()]);
    const transfer = { ...terms?.transfer, maxBytes: session.limits.fileBytes };
    const used = latest;
    const send = () => httpCall({ url: options.url, workspace, token: latest })(name, input, { ...terms, transfer });
    const output = await send().catch(async (error) => {
      // A token that expires on the way ends the socket too, which then fetches another. A stream cannot be read again.
      if (error?.code !== 'unauthorized' || (transfer.content && !(transfer.content instanceof Blob))) throw error;
      await keepOrder();
      if (latest === used) throw error;
      return send();
    });
    // The file is stored, even if the replica has closed meanwhile.
    if (transfer.content) await keepOrder().catch(() => {});
    return output;
  };
  await session.start(timeoutMs, signal);
  return new Replica(session, workspace);
}
