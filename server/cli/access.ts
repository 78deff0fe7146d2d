import { Argument, Option } from 'commander';
import type { NewToken } from '../../client/management.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { checkName } from '../../shared/base/name-rule.js';
import type { MemberKind, Role } from '../../shared/base/names.js';
import { parseDuration } from './arguments.js';
import { type CliCommand, type ClientFlags, clientCommand, findServer, jsonCommand, openAdmin } from './client.js';
import { formatTime, print, printJson, printRows } from './output.js';

const ROLES: Role[] = ['owner', 'editor', 'commenter', 'viewer'];
const KINDS: MemberKind[] = ['agent', 'human'];
const UNTIL_REVOKED = 'until it is revoked unless given';

interface TokenFlags extends ClientFlags {
  readonly role?: Role;
  readonly kind?: MemberKind;
  readonly displayName?: string;
  readonly ttl?: number;
}

const withMemberFlags = (command: CliCommand, usualKind: MemberKind): CliCommand =>
  command
    .addOption(new Option('--role <role>', "a new member's role; editor unless given").choices(ROLES))
    .addOption(new Option('--kind <kind>', `a new member's kind; ${usualKind} unless given`).choices(KINDS))
    .option('--display-name <text>', 'what people call the member, in any script');

/** Each step tries to create first, so commands that race for one workspace or member all succeed. */
async function mintToken(name: string, member: string, flags: TokenFlags, usualKind?: MemberKind): Promise<NewToken> {
  const { role, kind, displayName, ttl: ttlMs } = flags;
  checkName(member, 'member');
  const admin = await openAdmin(flags);
  await admin.createWorkspace(name, { ifMissing: true });
  const workspace = admin.workspace(name);
  try {
    return await workspace.members.add(member, { role, kind: kind ?? usualKind, displayName, ttlMs });
  } catch (error) {
    if (!(error instanceof CoslateError && error.code === 'already_exists')) throw error;
    const existing = (await workspace.members.list()).find((other) => other.name === member);
    if (!existing) throw error;
    if ((role ?? existing.role) === existing.role && (kind ?? existing.kind) === existing.kind) {
      if (displayName !== undefined) await workspace.members.setDisplayName(member, displayName);
      return workspace.tokens.create(member, { ttlMs });
    }
    throw new CoslateError(
      'conflict',
      `"${member}" is already a member, with the role ${existing.role} and the kind ${existing.kind}. ` +
        'Leave out --role and --kind, or change the role with "coslate members role".',
    );
  }
}

export function addAccessCommands(program: CliCommand): void {
  const mint = 'Print a new token. Creates the workspace and the member if they are missing.';
  withMemberFlags(jsonCommand(program, 'token <workspace> <member>', mint), 'agent')
    .option('--ttl <duration>', `how long the token lasts, such as 12h; ${UNTIL_REVOKED}`, parseDuration)
    .action(async (name: string, member: string, flags: TokenFlags) => {
      const token = await mintToken(name, member, flags);
      if (flags.json) printJson(token);
      else print(token.token);
    });

  const invite =
    'Print a link that opens the workspace in a browser. Creates the workspace and the member if they are missing.';
  withMemberFlags(clientCommand(program, 'invite <workspace> <member>', invite), 'human')
    .option('--ttl <duration>', `how long the link lasts, such as 7d; ${UNTIL_REVOKED}`, parseDuration)
    .option('--url <address>', "the server's address as the member reaches it, if that differs")
    .action(async (name: string, member: string, flags: TokenFlags & { url?: string }) => {
      const { inviteLink } = await import('../../client/replica/address.js');
      const url = flags.url ?? findServer(flags).url;
      // A bad address must fail before a token is made.
      inviteLink(url, name, '');
      print(inviteLink(url, name, (await mintToken(name, member, flags, 'human')).token));
    });

  const tokens = program.command('tokens').description('List and revoke tokens.');
  jsonCommand(tokens, 'list <workspace> [member]', 'List tokens by id.').inWorkspace(
    async (workspace, member: string | undefined, flags: ClientFlags) =>
      printRows(await workspace.tokens.list(member), flags, {
        ID: ({ id }) => id,
        MEMBER: (token) => token.member,
        CREATED: ({ createdAt }) => formatTime(createdAt),
        EXPIRES: ({ expiresAt }) => (expiresAt === null ? 'never' : formatTime(expiresAt)),
      }),
  );
  clientCommand(tokens, 'revoke <workspace> <id>', 'Revoke a token, and close its connections.').inWorkspace(
    (workspace, id: string) => workspace.tokens.revoke(id),
  );

  const members = program.command('members').description('List and remove members, and change their roles.');
  jsonCommand(members, 'list <workspace>', 'List the members.').inWorkspace(async (workspace, flags: ClientFlags) => {
    const all = await workspace.members.list();
    printRows(all, flags, {
      NAME: (member) => member.name,
      ROLE: ({ role }) => role,
      KIND: ({ kind }) => kind,
      ...(all.some(({ displayName }) => displayName) && { 'DISPLAY NAME': ({ displayName }) => displayName ?? '' }),
    });
  });
  const display = 'Change what people call a member. Without a text, it goes by its name again.';
  clientCommand(members, 'display-name <workspace> <member> [text]', display).inWorkspace(
    async (workspace, member: string, text: string | undefined) =>
      print((await workspace.members.setDisplayName(member, text ?? null)).displayName ?? member),
  );
  clientCommand(members, 'role <workspace> <member>', "Change a member's role, on its live connections too.")
    .addArgument(new Argument('<role>', 'the new role').choices(ROLES))
    .inWorkspace((workspace, member: string, role: Role) => workspace.members.setRole(member, role));
  const remove = 'Remove a member with its tokens and private partition.';
  clientCommand(members, 'remove <workspace> <member>', remove).inWorkspace((workspace, member: string) =>
    workspace.members.remove(member),
  );

  const enroll = 'Add the member that JWTs with this "sub" stand for, and print its name.';
  withMemberFlags(jsonCommand(members, 'enroll <workspace> <subject>', enroll), 'human').inWorkspace(
    async (workspace, subject: string, { role, kind, displayName, json }: TokenFlags) => {
      const member = await workspace.members.enroll(subject, { role, kind, displayName });
      if (json) printJson(member);
      else print(member.name);
    },
  );
  const find = 'Print the name of the member that JWTs with this "sub" stand for.';
  jsonCommand(members, 'find <workspace> <subject>', find).inWorkspace(
    async (workspace, subject: string, { json }: ClientFlags) => {
      const member = await workspace.members.find(subject);
      if (!member) throw new CoslateError('not_found', `No member here signs in as ${quote(subject)}.`);
      if (json) printJson(member);
      else print(member.name);
    },
  );
  jsonCommand(members, 'removed <workspace>', 'List the removed members whose JWTs cannot join again.').inWorkspace(
    async (workspace, flags: ClientFlags) => {
      const names = await workspace.members.listRemoved();
      if (flags.json) printJson(names);
      else for (const name of names) print(name);
    },
  );
  clientCommand(members, 'allow <workspace> <member>', 'Let a removed member join again with a JWT.').inWorkspace(
    (workspace, member: string) => workspace.members.allow(member),
  );

  const teams = program.command('teams').description('List, fill and delete teams.');
  jsonCommand(teams, 'list <workspace>', 'List the teams with their members.').inWorkspace(
    async (workspace, flags: ClientFlags) =>
      printRows(await workspace.teams.list(), flags, {
        NAME: (team) => team.name,
        MEMBERS: ({ members }) => members.join(', '),
      }),
  );
  const add = 'Add members to a team, made if it is missing.';
  clientCommand(teams, 'add <workspace> <team> <members...>', add).inWorkspace(
    (workspace, team: string, members: string[]) => workspace.teams.add(team, members),
  );
  clientCommand(teams, 'remove <workspace> <team> <members...>', 'Take members out of a team.').inWorkspace(
    (workspace, team: string, members: string[]) => workspace.teams.remove(team, members),
  );
  clientCommand(teams, 'delete <workspace> <team>', 'Delete a team and its partition.').inWorkspace(
    (workspace, team: string) => workspace.teams.delete(team),
  );
}
