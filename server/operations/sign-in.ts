import { CoslateError, quote } from '../../shared/base/errors.js';
import { compareText } from '../../shared/base/json.js';
import { LEDGER, type Member } from '../../shared/base/names.js';
import type { signInOperations } from '../../shared/protocol/operations/sign-in.js';
import { asServer, type Context } from '../dispatch/context.js';
import type { Handlers } from '../dispatch/handler.js';
import { memberOf } from '../engine/contents/directory.js';
import { type IdentityRecord, identitiesIn, identityOf, memberFor } from '../engine/contents/identities.js';
import type { Workspace } from '../engine/workspace.js';
import { admitMember, type MemberHooks, setDisplayName } from './members.js';

/** What a JWT that has been verified asks of a workspace. */
export interface Arrival {
  readonly identity: string;
  /** What it becomes if it is no member yet. Without this, it does not join. */
  readonly joinAs: Pick<Member, 'role' | 'kind'> | undefined;
  /** What it is called. */
  readonly named: IdentityRecord['named'];
}

/** The same in every workspace, unless a member there has that name already. */
function freeName({ directory }: Context, identity: string): string {
  const usual = `user-${identity.slice(0, 12)}`;
  let name = usual;
  for (let nth = 2; directory.membersNamed.get(name).size > 0; nth++) name = `${usual}-${nth}`;
  return name;
}

function enroll(
  context: Context,
  identity: string,
  member: Omit<Member, 'name'>,
  hooks?: readonly MemberHooks[],
): string {
  const name = freeName(context, identity);
  admitMember(context, { ...member, name }, hooks);
  identitiesIn(context.directory).set(identity, { member: name });
  return name;
}

/** An older JWT that is still in use must not bring an older name back. */
function renames(record: IdentityRecord | undefined, { named }: Arrival): boolean {
  if (!record || record.removed || !named) return false;
  return !record.named || (record.named.name !== named.name && record.named.at <= named.at);
}

/** Makes a JWT's subject a member if its claims say so, and follows a change of its name. Most calls only read. */
export async function arrive(workspace: Workspace, arrival: Arrival): Promise<void> {
  const { identity, joinAs, named } = arrival;
  const { contents } = workspace;
  const identities = identitiesIn(contents.directory);
  const isDue = (): boolean => {
    const record = identities.get(identity);
    return record ? renames(record, arrival) : joinAs !== undefined;
  };
  if (!(joinAs || named) || !(await workspace.read(isDue))) return;
  await workspace.run(async () => {
    if (!isDue()) return;
    const context = asServer(workspace);
    await context.run(contents.document(LEDGER).load());
    const known = memberFor(contents.directory, identity);
    const member = known ?? (joinAs && enroll(context, identity, { ...joinAs, displayName: named?.name }));
    if (known && named) setDisplayName(context, known, named.name);
    if (member && named) identities.set(identity, { member, named });
    await context.run(context.quota.check());
    workspace.seal(known ? 'member.setDisplayName' : 'member.enroll');
  });
}

function identityFor({ workspace }: Context, subject: string): string {
  const { issuer } = workspace.environment;
  if (issuer) return identityOf(issuer, subject);
  throw new CoslateError(
    'invalid_input',
    'This server takes no JWTs. Start it with --jwks-url, --jwt-issuer and --jwt-audience.',
  );
}

const removedIn = ({ directory }: Context): [string, IdentityRecord][] =>
  [...identitiesIn(directory).entries()].filter(([, { removed }]) => removed);

export const signInHandlers = (hooks: readonly MemberHooks[]): Handlers<keyof typeof signInOperations> => ({
  'member.enroll'(context, { subject, ...member }) {
    const identity = identityFor(context, subject);
    const name = memberFor(context.directory, identity) ?? enroll(context, identity, member, hooks);
    return { member: memberOf(name, context.member(name)) };
  },

  'member.find'(context, { subject }) {
    const name = memberFor(context.directory, identityFor(context, subject));
    return { member: name === undefined ? null : memberOf(name, context.member(name)) };
  },

  'member.listRemoved': (context) => ({
    names: removedIn(context)
      .map(([, { member }]) => member)
      .sort(compareText),
  }),

  'member.allow'(context, { name }) {
    const [identity] = removedIn(context).find(([, { member }]) => member === name) ?? [];
    if (identity === undefined) {
      throw new CoslateError(
        'not_found',
        `${quote(name)} is not among the removed members who signed in with a JWT. member.listRemoved gives their names.`,
      );
    }
    identitiesIn(context.directory).delete(identity);
  },
});
