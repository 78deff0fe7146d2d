import { Argument, type Command, Option } from 'commander';
import type { NewToken } from '../../client/replica/management.js';
import { CoslateError } from '../../shared/protocol/errors.js';
import { checkName } from '../../shared/protocol/name-rule.js';
import type { MemberKind, Role } from '../../shared/protocol/names.js';
import { parseDuration } from './arguments.js';
import { type ClientFlags, clientCommand, findServer, openAdmin, openWorkspace } from './client.js';
import { formatTime, print, printJson, printRows } from './output.js';

const ROLES: Role[] = ['owner', 'editor', 'viewer'];
const KINDS: MemberKind[] = ['agent', 'human'];

interface TokenFlags extends ClientFlags {
  readonly role?: Role;
  readonly kind?: MemberKind;
  readonly ttl?: number;
}

/** Each step tries to create first, so commands that race for one workspace or member all succeed. */
async function mintToken(name: string, member: string, flags: TokenFlags, usualKind?: MemberKind): Promise<NewToken> {
  const { role, kind, ttl: ttlMs } = flags;
  checkName(member, 'member');
  const admin = await openAdmin(flags);
  await admin.createWorkspace(name, { ifMissing: true });
  const workspace = admin.workspace(name);
  try {
    return await workspace.members.add(member, { role, kind: kind ?? usualKind, ttlMs });
  } catch (error) {
    if (!(error instanceof CoslateError && error.code === 'already_exists')) throw error;
    const existing = (await workspace.members.list()).find((other) => other.name === member);
    if (!existing) throw error;
    if ((role ?? existing.role) === existing.role && (kind ?? existing.kind) === existing.kind) {
      return workspace.tokens.create(member, { ttlMs });
    }
    throw new CoslateError(
      'conflict',
      `"${member}" is already a member, with the role ${existing.role} and the kind ${existing.kind}. ` +
        'Leave out --role and --kind, or change the role with "coslate members role".',
    );
  }
}

function addTokenCommands(program: Command): void {
  const mint = 'Print a new token. Creates the workspace and the member if they are missing.';
  clientCommand(program, 'token <workspace> <member>', mint, { json: true })
    .addOption(new Option('--role <role>', "a new member's role; editor unless given").choices(ROLES))
    .addOption(new Option('--kind <kind>', "a new member's kind; agent unless given").choices(KINDS))
    .option(
      '--ttl <duration>',
      'how long the token lasts, such as 12h; until it is revoked unless given',
      parseDuration,
    )
    .action(async (name: string, member: string, flags: TokenFlags) => {
      const token = await mintToken(name, member, flags);
      if (flags.json) printJson(token);
      else print(token.token);
    });

  const invite =
    'Print a link that opens the workspace in a browser. Creates the workspace and the member if they are missing.';
  clientCommand(program, 'invite <workspace> <member>', invite)
    .addOption(new Option('--role <role>', "a new member's role; editor unless given").choices(ROLES))
    .addOption(new Option('--kind <kind>', "a new member's kind; human unless given").choices(KINDS))
    .option('--ttl <duration>', 'how long the link lasts, such as 7d; until it is revoked unless given', parseDuration)
    .option('--url <address>', "the server's address as the member reaches it, if that differs")
    .action(async (name: string, member: string, flags: TokenFlags & { url?: string }) => {
      const { inviteLink } = await import('../../client/replica/invite.js');
      const url = flags.url ?? findServer(flags).url;
      // A bad address must fail before a token is made.
      inviteLink(url, name, '');
      print(inviteLink(url, name, (await mintToken(name, member, flags, 'human')).token));
    });

  const tokens = program.command('tokens').description('List and revoke tokens.');
  clientCommand(tokens, 'list <workspace> [member]', 'List tokens by id.', { json: true }).action(
    async (name: string, member: string | undefined, flags: ClientFlags) =>
      printRows(await (await openWorkspace(name, flags)).tokens.list(member), flags, {
        ID: ({ id }) => id,
        MEMBER: (token) => token.member,
        CREATED: ({ createdAt }) => formatTime(createdAt),
        EXPIRES: ({ expiresAt }) => (expiresAt === null ? 'never' : formatTime(expiresAt)),
      }),
  );
  clientCommand(tokens, 'revoke <workspace> <id>', 'Revoke a token, and close its connections.').action(
    async (name: string, id: string, flags: ClientFlags) => (await openWorkspace(name, flags)).tokens.revoke(id),
  );
}

function addMemberCommands(program: Command): void {
  const members = program.command('members').description('List and remove members, and change their roles.');
  clientCommand(members, 'list <workspace>', 'List the members.', { json: true }).action(
    async (name: string, flags: ClientFlags) =>
      printRows(await (await openWorkspace(name, flags)).members.list(), flags, {
        NAME: (member) => member.name,
        ROLE: ({ role }) => role,
        KIND: ({ kind }) => kind,
      }),
  );
  clientCommand(members, 'role <workspace> <member>', "Change a member's role, on its live connections too.")
    .addArgument(new Argument('<role>', 'the new role').choices(ROLES))
    .action(async (name: string, member: string, role: Role, flags: ClientFlags) =>
      (await openWorkspace(name, flags)).members.setRole(member, role),
    );
  clientCommand(
    members,
    'remove <workspace> <member>',
    'Remove a member with its tokens and private partition.',
  ).action(async (name: string, member: string, flags: ClientFlags) =>
    (await openWorkspace(name, flags)).members.remove(member),
  );
}

function addTeamCommands(program: Command): void {
  const teams = program.command('teams').description('List, fill and delete teams.');
  clientCommand(teams, 'list <workspace>', 'List the teams with their members.', { json: true }).action(
    async (name: string, flags: ClientFlags) =>
      printRows(await (await openWorkspace(name, flags)).teams.list(), flags, {
        NAME: (team) => team.name,
        MEMBERS: ({ members }) => members.join(', '),
      }),
  );
  clientCommand(teams, 'add <workspace> <team> <members...>', 'Add members to a team, made if it is missing.').action(
    async (name: string, team: string, members: string[], flags: ClientFlags) =>
      (await openWorkspace(name, flags)).teams.add(team, members),
  );
  clientCommand(teams, 'remove <workspace> <team> <members...>', 'Take members out of a team.').action(
    async (name: string, team: string, members: string[], flags: ClientFlags) =>
      (await openWorkspace(name, flags)).teams.remove(team, members),
  );
  clientCommand(teams, 'delete <workspace> <team>', 'Delete a team and its partition.').action(
    async (name: string, team: string, flags: ClientFlags) => (await openWorkspace(name, flags)).teams.delete(team),
  );
}

export function addAccessCommands(program: Command): void {
  addTokenCommands(program);
  addMemberCommands(program);
  addTeamCommands(program);
}
