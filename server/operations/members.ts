import { retireUsage } from '../../shared/context/usage.js';
import { CoslateError } from '../../shared/protocol/errors.js';
import { type Member, privatePartition } from '../../shared/protocol/names.js';
import type { OperationName, Parsed, Result } from '../../shared/protocol/operations/table.js';
import { compareText } from '../../shared/state/json.js';
import { humanApproval } from '../../shared/workflow/article/machines.js';
import { accessOf } from '../workspace/access.js';
import { assertCount } from '../workspace/capacity.js';
import { retireIds } from '../workspace/client-ids.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import { deleteTokens, mintToken } from './tokens.js';

/** Refuses a name that is taken, even in another case. */
export function assertFree(name: string, taken: Iterable<string>, what: string): void {
  const twin = [...taken].find((other) => other.toLowerCase() === name.toLowerCase());
  if (twin === undefined) return;
  const remedy =
    twin === name ? 'Choose another name.' : `"${name}" differs from it only by case. Choose another name.`;
  throw new CoslateError('already_exists', `There is already a ${what} "${twin}". ${remedy}`, {
    details: { name: twin },
  });
}

/** The directory decides what a member may do, and the ledger shows it to every replica. */
function record(context: Context, { name, role, kind }: Member, since: number): void {
  context.directory.members.set(name, { role, kind, since });
  context.ledger.map('members').set(name, { role, kind });
}

export function addMember(context: Context, { ttlMs, ...member }: Parsed<'member.add'>): Result<'member.add'> {
  const { contents, environment } = context.workspace;
  const { membersNamed } = context.directory;
  assertFree(member.name, membersNamed.get(member.name.toLowerCase()).keys(), 'member');
  assertCount(membersNamed.size + 1, environment.limits, 'members', 'members in a workspace', 'Remove some');
  if (member.kind === 'human' && context.caller.kind !== 'human' && humanApproval(context.ledger).get()) {
    throw new CoslateError(
      'forbidden',
      'This workspace needs human approval, so only a human or the admin key may add a human.',
    );
  }
  record(context, member, contents.nextRevision);
  contents.beginPartition(privatePartition(member.name));
  return mintToken(context, member.name, ttlMs === undefined ? null : context.now + ttlMs);
}

export const memberHandlers: Handlers<Extract<OperationName, `member.${string}`>> = {
  'member.add': addMember,

  'member.setRole'(context, { name, role }) {
    const { kind, since } = context.member(name);
    record(context, { name, role, kind }, since);
    return {};
  },

  'member.remove'(context, { name }) {
    const { directory } = context;
    context.member(name);
    context.ledger.map('members').delete(name);
    retireUsage(context.ledger, name);
    directory.members.delete(name);
    deleteTokens(context, (token) => token.member === name);
    for (const [partition, team] of directory.partitions.entries()) {
      if (team.roster?.includes(name))
        directory.partitions.set(partition, { ...team, roster: team.roster.filter((other) => other !== name) });
    }
    retireIds(directory, name);
    context.workspace.contents.erasePartition(privatePartition(name));
    return {};
  },

  'member.self'({ directory, caller, workspace }) {
    const { member, partitions } = accessOf(directory, caller);
    return {
      workspace: workspace.name,
      ...member,
      partitions: partitions.map(({ name, writable }) => ({ name, writable })),
    };
  },

  'member.list': ({ directory }) => ({
    members: [...directory.members.entries()]
      .map(([name, { role, kind }]) => ({ name, role, kind }))
      .sort((a, b) => compareText(a.name, b.name)),
  }),
};
