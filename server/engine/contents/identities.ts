import { sha256 } from '../../base/tokens.js';
import type { Directory, Table } from './directory.js';

/** What a workspace knows of one subject of an issuer. */
export interface IdentityRecord {
  /** The member that was made for it. */
  readonly member: string;
  /** That member was removed, so the subject may not join. Its name may be another's by now. */
  readonly removed?: true;
  /** The claim `name` that was last taken, and the `iat` of its JWT. */
  readonly named?: { readonly name: string; readonly at: number };
}

/** A subject may be any text, and is often an email address, so only this hash is kept. */
export const identityOf = (issuer: string, subject: string): string => sha256(JSON.stringify([issuer, subject]));

/** By `identityOf`. */
export const identitiesIn = (directory: Directory): Table<IdentityRecord> => directory.table('identities');

/** The name of the member that an identity stands for now. */
export function memberFor(directory: Directory, identity: string): string | undefined {
  const record = identitiesIn(directory).get(identity);
  return record?.removed ? undefined : record?.member;
}

/** Keeps the subject of a member that is being removed from joining again. */
export function barIdentityOf(directory: Directory, member: string): void {
  const identities = identitiesIn(directory);
  for (const [identity, record] of identities.entries())
    if (record.member === member && !record.removed) identities.set(identity, { member, removed: true });
}
