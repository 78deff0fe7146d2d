import { CoslateError } from '../../shared/protocol/errors.js';
import type { Access } from '../../shared/protocol/messages.js';
import {
  ADMIN,
  LEDGER,
  type Member,
  noSuchPartition,
  privatePartition,
  readOnlyPartition,
  SHARED,
} from '../../shared/protocol/names.js';
import { compareText } from '../../shared/state/json.js';
import type { Directory } from './directory.js';
import { sha256 } from './tokens.js';

/** What a connection or a request has shown: the admin key, or a token, which is checked anew each time it is used. */
export type Credential = typeof ADMIN | { readonly tokenHash: string };

export const credentialOf = (token: string): Credential => ({ tokenHash: sha256(token) });

export interface Caller extends Member {
  /** Tells this member from an earlier one of the same name. */
  readonly since: number;
  readonly expiresAt: number | null;
}

/** The admin key is the operator's, so it counts as a human. */
export const ADMIN_CALLER: Caller = { name: ADMIN, role: 'owner', kind: 'human', since: 0, expiresAt: null };

export function authenticate(directory: Directory, credential: Credential, now: number): Caller {
  if (credential === ADMIN) return ADMIN_CALLER;
  const token = directory.tokens.get(credential.tokenHash);
  const member = token && directory.members.get(token.member);
  if (!token || !member) {
    throw new CoslateError(
      'unauthorized',
      'The token is not valid for this workspace: it is wrong or was revoked. Get a new one.',
    );
  }
  if (token.expiresAt !== null && token.expiresAt <= now) {
    throw new CoslateError('unauthorized', 'The token has expired. Get a new one.');
  }
  return { name: token.member, ...member, expiresAt: token.expiresAt };
}

export function canRead(directory: Directory, { name }: Member, partition: string): boolean {
  const record = directory.partitions.get(partition);
  if (!record) return false;
  if (partition === SHARED || partition === LEDGER || name === ADMIN) return true;
  return record.roster ? record.roster.includes(name) : partition === privatePartition(name);
}

/** For a partition that the member may read. */
function canWrite({ name, role }: Member, partition: string): boolean {
  return partition !== LEDGER && (role !== 'viewer' || partition === privatePartition(name));
}

export function assertReadable(directory: Directory, member: Member, partition: string): void {
  if (!canRead(directory, member, partition)) throw noSuchPartition(partition);
}

/** For a partition that the member may read. */
export function assertWritable(member: Member, partition: string): void {
  if (!canWrite(member, partition)) throw readOnlyPartition(partition);
}

/** Each connection asks whenever anyone's access changes, so it must not go over the partitions of others. */
export function accessOf(directory: Directory, { name, role, kind }: Member): Access {
  const member = { name, role, kind };
  const readable =
    name === ADMIN
      ? [...directory.partitions.entries()].map(([partition]) => partition)
      : [SHARED, LEDGER, privatePartition(name), ...[...directory.teamsOf.get(name).keys()].sort(compareText)];
  const partitions = readable.flatMap((partition) => {
    const record = directory.partitions.get(partition);
    return record ? { name: partition, generation: record.generation, writable: canWrite(member, partition) } : [];
  });
  return { member, partitions };
}
