import { CoslateError } from '../../../shared/base/errors.js';
import { compareText } from '../../../shared/base/json.js';
import {
  ADMIN,
  LEDGER,
  type Member,
  mayAnnotate,
  mayEdit,
  noSuchPartition,
  privatePartition,
  publicMember,
  readOnlyPartition,
  SHARED,
} from '../../../shared/base/names.js';
import type { Access } from '../../../shared/protocol/messages.js';
import type { Operation } from '../../../shared/protocol/operation.js';
import { jwtRefused, sha256 } from '../../base/tokens.js';
import { type Directory, memberOf } from '../contents/directory.js';
import { compactionOf } from '../contents/generations.js';
import { memberFor } from '../contents/identities.js';

/** A JWT that has been verified for this workspace. */
interface VerifiedJwt {
  readonly identity: string;
  readonly expiresAt: number;
  /** A model holds it, whoever signed in. */
  readonly asAgent: boolean;
}

/** What a connection or a request has shown: the admin key, or a token or JWT, which is checked anew at each use. */
export type Credential = typeof ADMIN | { readonly tokenHash: string } | VerifiedJwt;

export const credentialOf = (token: string): Credential => ({ tokenHash: sha256(token) });

export interface Caller extends Member {
  /** Tells this member from an earlier one of the same name. */
  readonly since: number;
  readonly expiresAt: number | null;
  /** It is an agent that writes under a person's name. */
  readonly forPerson?: boolean;
}

/** The admin key is the operator's, so it counts as a human. */
export const ADMIN_CALLER: Caller = { name: ADMIN, role: 'owner', kind: 'human', since: 0, expiresAt: null };

function callerOfJwt(directory: Directory, { identity, expiresAt, asAgent }: VerifiedJwt, now: number): Caller {
  const name = memberFor(directory, identity);
  const member = name === undefined ? undefined : directory.members.get(name);
  if (name === undefined || !member) throw jwtRefused();
  // It was valid when it was shown, so its holder is no stranger.
  if (expiresAt <= now) throw jwtRefused({ expiredAt: expiresAt });
  const caller = { ...memberOf(name, member), since: member.since, expiresAt };
  if (!asAgent || caller.kind === 'agent') return caller;
  // An owner can take away the need for a person's approval.
  return { ...caller, kind: 'agent', role: caller.role === 'owner' ? 'editor' : caller.role, forPerson: true };
}

export function authenticate(directory: Directory, credential: Credential, now: number): Caller {
  if (credential === ADMIN) return ADMIN_CALLER;
  if ('identity' in credential) return callerOfJwt(directory, credential, now);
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
  return { ...memberOf(token.member, member), since: member.since, expiresAt: token.expiresAt };
}

const NEEDS: Record<Operation['access'], { met(caller: Caller): boolean; what: string }> = {
  member: { met: () => true, what: 'a member' },
  editor: { met: mayEdit, what: 'an owner or an editor' },
  owner: { met: ({ role }) => role === 'owner', what: 'an owner' },
  admin: { met: ({ name }) => name === ADMIN, what: 'the admin key' },
};

export function assertMayRun(caller: Caller, name: string, { access }: Operation): void {
  const { met, what } = NEEDS[access];
  if (!met(caller)) throw new CoslateError('forbidden', `Only ${what} may run ${name}. Your role is ${caller.role}.`);
}

/** An approval bears its giver's name, so one from a person's agent would read as that person's. */
export function assertMayApprove({ forPerson }: Caller): void {
  if (forPerson)
    throw new CoslateError('forbidden', "You act for a person, and cannot approve in that person's name. Ask them to.");
}

export function canRead(directory: Directory, { name }: Member, partition: string): boolean {
  const record = directory.partitions.get(partition);
  if (!record) return false;
  if (partition === SHARED || partition === LEDGER || name === ADMIN) return true;
  return record.roster ? record.roster.includes(name) : partition === privatePartition(name);
}

/** For a partition that the member may read. */
export function canWrite(member: Member, partition: string): boolean {
  return partition !== LEDGER && (mayEdit(member) || partition === privatePartition(member.name));
}

export function assertReadable(directory: Directory, member: Member, partition: string): void {
  if (!canRead(directory, member, partition)) throw noSuchPartition(partition);
}

/** For a partition that the member may read. */
export function assertWritable(member: Member, partition: string): void {
  if (!canWrite(member, partition)) throw readOnlyPartition(partition);
}

/** For a partition that the member may read. A commenter passes where it cannot write. */
export function assertAnnotatable(member: Member, partition: string): void {
  if (partition === LEDGER || !mayAnnotate(member)) assertWritable(member, partition);
}

/** Each connection asks whenever anyone's access changes, so it must not go over the partitions of others. */
export function accessOf(directory: Directory, caller: Member, carries = false): Access {
  const member = publicMember(caller);
  const { name } = member;
  const readable =
    name === ADMIN
      ? [...directory.partitions.entries()].map(([partition]) => partition)
      : [SHARED, LEDGER, privatePartition(name), ...[...directory.teamsOf.get(name).keys()].sort(compareText)];
  const partitions = readable.flatMap((partition) => {
    const record = directory.partitions.get(partition);
    if (!record) return [];
    const compacted = compactionOf(directory, partition)?.revision;
    const began = carries && compacted ? { began: record.generation } : {};
    return {
      name: partition,
      generation: compacted ?? record.generation,
      ...began,
      writable: canWrite(member, partition),
    };
  });
  return { member, partitions };
}
