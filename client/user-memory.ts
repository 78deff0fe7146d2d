import { ignoring } from '../shared/base/errors.js';
import { checkName } from '../shared/base/names.js';
import { memoryWorkspace } from '../shared/features/notes/memory-name.js';
import { type AdminOptions, createAdmin } from './admin.js';
import { type ConnectOptions, connect } from './connect.js';
import type { Replica } from './replica.js';

/** Tokens expire so that a connection for each request leaves none behind. The replica fetches the next itself. */
const TOKEN_TTL_MS = 3600 * 1000;

export interface UserMemoryOptions extends AdminOptions, Pick<ConnectOptions, 'timeoutMs' | 'signal'> {
  /** Any id, such as an e-mail address. It is taken exactly as given, case included. */
  readonly user: string;
  /** The member to connect as. */
  readonly member: string;
}

/** Connects to the workspace that holds one user's long-term memory, and makes it and the member if they are missing. */
export async function connectMemory({ user, member, url, adminKey, ...options }: UserMemoryOptions): Promise<Replica> {
  const admin = createAdmin({ url, adminKey });
  const workspace = memoryWorkspace(user);
  checkName(member, 'member');
  const { members, tokens } = admin.workspace(workspace);
  const { signal } = options;

  let first = await tokens.create(member, { ttlMs: TOKEN_TTL_MS, signal }).catch(ignoring('not_found'));
  if (!first) {
    await admin.createWorkspace(workspace, { ifMissing: true }, { signal });
    first = await members.add(member, { ttlMs: TOKEN_TTL_MS, signal }).catch(ignoring('already_exists'));
  }
  // A reconnect only renews the token, so it cannot bring back a memory that was deleted meanwhile.
  const token = async (): Promise<string> => {
    const next = first ?? (await tokens.create(member, { ttlMs: TOKEN_TTL_MS }));
    first = undefined;
    return next.token;
  };
  return connect({ ...options, url, workspace, token });
}
