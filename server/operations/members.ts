import { CoslateError } from '../../shared/base/errors.js';
import { compareText } from '../../shared/base/json.js';
import { type Member, mayEdit, privatePartition, publicMember, teamPartition } from '../../shared/base/names.js';
import type { accessOperations } from '../../shared/protocol/operations/access.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { rosterIn } from '../../shared/state/roster.js';
import type { Context } from '../dispatch/context.js';
import type { Handlers } from '../dispatch/handler.js';
import { accessOf, canRead } from '../engine/admission/access.js';
import { retireIds } from '../engine/admission/client-ids.js';
import { assertCount } from '../engine/admission/quota.js';
import { memberOf, memberRecord, type PartitionRecord } from '../engine/contents/directory.js';
import { displayNameFor } from '../engine/contents/display-names.js';
import { barIdentityOf } from '../engine/contents/identities.js';
import { likenessOf } from '../engine/contents/likeness.js';
import { deleteTokens, mintToken } from './tokens.js';

export interface MemberHooks {
  /** Throws if the caller of `member.add` may not add this member. */
  assertMayAdd?(context: Context, member: Member): void;
  /** Runs in the commit that removes a member. */
  memberRemoved?(context: Context, name: string): void;
  /** Runs in the commit that makes a member a viewer or a commenter. */
  memberDemoted?(context: Context, name: string): void;
}

/** Refuses a name that is taken, even in another case. */
function assertFree(name: string, taken: Iterable<string>, what: string): void {
  const twin = [...taken].find((other) => other.toLowerCase() === name.toLowerCase());
  if (twin === undefined) return;
  const remedy =
    twin === name ? 'Choose another name.' : `"${name}" differs from it only by case. Choose another name.`;
  throw new CoslateError('already_exists', `There is already a ${what} "${twin}". ${remedy}`, {
    details: { name: twin },
  });
}

/** The directory decides what a member may do, and the ledger shows it to every replica. */
function record(context: Context, member: Member, since: number): void {
  const { name, ...shown } = publicMember(member);
  context.directory.members.set(name, memberRecord(member, since));
  rosterIn(context.ledger).set(name, shown);
}

/** Writes nothing if the member would be shown as it is already. */
export function setDisplayName(context: Context, name: string, wanted: string | null): Member {
  const stored = context.member(name);
  const displayName = wanted === null ? undefined : displayNameFor(context.directory, name, wanted);
  const member = publicMember({ ...memberOf(name, stored), displayName });
  if (displayName !== stored.displayName) record(context, member, stored.since);
  return member;
}

/** A name cannot change, so a display name that would pass for a new member's name gives way. */
function makeRoomFor(context: Context, name: string): void {
  const { membersShownAs } = context.directory;
  if (membersShownAs.size === 0) return;
  for (const [other, { displayName = null }] of [...membersShownAs.get(likenessOf(name))])
    setDisplayName(context, other, displayName);
}

/** Adds a member that has no token yet. */
export function admitMember(context: Context, member: Member, hooks: readonly MemberHooks[] = []): void {
  const { contents, environment } = context.workspace;
  const { limits } = environment;
  const { membersNamed } = context.directory;
  assertFree(member.name, membersNamed.get(member.name.toLowerCase()).keys(), 'member');
  assertCount(membersNamed.size + 1, limits, 'members', 'members in a workspace', 'Remove some with member.remove');
  for (const hook of hooks) hook.assertMayAdd?.(context, member);
  const displayName = member.displayName && displayNameFor(context.directory, member.name, member.displayName);
  record(context, { ...member, displayName: displayName || undefined }, contents.nextRevision);
  makeRoomFor(context, member.name);
  contents.beginPartition(privatePartition(member.name));
}

export function addMember(
  context: Context,
  { ttlMs, ...member }: Parsed<'member.add'>,
  hooks: readonly MemberHooks[] = [],
): Result<'member.add'> {
  admitMember(context, member, hooks);
  return mintToken(context, member.name, ttlMs === undefined ? null : context.now + ttlMs);
}

const teamIn = (partition: string): string => partition.slice(teamPartition('').length);

function existingTeam({ directory }: Context, team: string): PartitionRecord {
  const record = directory.partitions.get(teamPartition(team));
  if (record) return record;
  throw new CoslateError('not_found', `There is no team "${team}".`);
}

export function addToTeam(context: Context, team: string, members: readonly string[]): void {
  const partition = teamPartition(team);
  for (const member of members) context.member(member);
  if (!context.directory.partitions.get(partition)) {
    const { teamsNamed } = context.directory;
    const { limits } = context.workspace.environment;
    assertFree(team, [...teamsNamed.get(partition.toLowerCase()).keys()].map(teamIn), 'team');
    assertCount(teamsNamed.size + 1, limits, 'teams', 'teams in a workspace', 'Delete some with team.delete');
    context.workspace.contents.beginPartition(partition, []);
  }
  const { generation, roster = [] } = existingTeam(context, team);
  context.directory.partitions.set(partition, {
    generation,
    roster: [...new Set([...roster, ...members])].sort(compareText),
  });
}

export const memberHandlers = (
  hooks: readonly MemberHooks[],
): Handlers<Exclude<keyof typeof accessOperations, `token.${string}`>> => ({
  'member.add': (context, input) => addMember(context, input, hooks),

  'member.setRole'(context, { name, role }) {
    const stored = context.member(name);
    record(context, { ...memberOf(name, stored), role }, stored.since);
    if (!mayEdit({ role })) for (const hook of hooks) hook.memberDemoted?.(context, name);
  },

  'member.setDisplayName': (context, { name, displayName }) => ({ member: setDisplayName(context, name, displayName) }),

  'member.remove'(context, { name }) {
    const { directory } = context;
    context.member(name);
    rosterIn(context.ledger).delete(name);
    for (const hook of hooks) hook.memberRemoved?.(context, name);
    directory.members.delete(name);
    barIdentityOf(directory, name);
    deleteTokens(context, (token) => token.member === name);
    for (const [partition, team] of directory.partitions.entries()) {
      if (team.roster?.includes(name))
        directory.partitions.set(partition, { ...team, roster: team.roster.filter((other) => other !== name) });
    }
    retireIds(directory, name);
    context.workspace.contents.erasePartition(privatePartition(name));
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
      .map(([name, stored]) => memberOf(name, stored))
      .sort((a, b) => compareText(a.name, b.name)),
  }),

  'team.add'(context, { team, members }) {
    addToTeam(context, team, members);
  },

  'team.remove'(context, { team, members }) {
    const { generation, roster = [] } = existingTeam(context, team);
    for (const member of members) context.member(member);
    context.directory.partitions.set(teamPartition(team), {
      generation,
      roster: roster.filter((name) => !members.includes(name)),
    });
  },

  'team.delete'(context, { team }) {
    existingTeam(context, team);
    context.workspace.contents.erasePartition(teamPartition(team));
  },

  'team.list'({ directory, caller }, { all }) {
    if (all && caller.role !== 'owner')
      throw new CoslateError('forbidden', 'Only an owner may list the teams that it is not in. Leave out "all".');
    const teams = [...directory.partitions.entries()]
      .filter(([partition, { roster }]) => roster && (all || canRead(directory, caller, partition)))
      .map(([partition, { roster = [] }]) => ({ name: teamIn(partition), members: [...roster] }));
    return { teams: teams.sort((a, b) => compareText(a.name, b.name)) };
  },
});
