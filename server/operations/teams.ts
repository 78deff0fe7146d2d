import { CoslateError } from '../../shared/protocol/errors.js';
import { teamPartition } from '../../shared/protocol/names.js';
import { compareText } from '../../shared/state/json.js';
import { canRead } from '../workspace/access.js';
import { assertCount } from '../workspace/capacity.js';
import type { PartitionRecord } from '../workspace/directory.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import { assertFree } from './members.js';

const teamIn = (partition: string): string => partition.slice(teamPartition('').length);

function teamsOf({ directory }: Context): { name: string; members: string[] }[] {
  return [...directory.partitions.entries()]
    .flatMap(([partition, { roster }]) => (roster ? { name: teamIn(partition), members: [...roster] } : []))
    .sort((a, b) => compareText(a.name, b.name));
}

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
    assertFree(team, [...teamsNamed.get(partition.toLowerCase()).keys()].map(teamIn), 'team');
    assertCount(
      teamsNamed.size + 1,
      context.workspace.environment.limits,
      'teams',
      'teams in a workspace',
      'Delete some',
    );
    context.workspace.contents.beginPartition(partition, []);
  }
  const { generation, roster = [] } = existingTeam(context, team);
  context.directory.partitions.set(partition, {
    generation,
    roster: [...new Set([...roster, ...members])].sort(compareText),
  });
}

export const teamHandlers: Handlers<'team.add' | 'team.remove' | 'team.delete' | 'team.list'> = {
  'team.add'(context, { team, members }) {
    addToTeam(context, team, members);
    return {};
  },

  'team.remove'(context, { team, members }) {
    const { generation, roster = [] } = existingTeam(context, team);
    for (const member of members) context.member(member);
    context.directory.partitions.set(teamPartition(team), {
      generation,
      roster: roster.filter((name) => !members.includes(name)),
    });
    return {};
  },

  'team.delete'(context, { team }) {
    existingTeam(context, team);
    context.workspace.contents.erasePartition(teamPartition(team));
    return {};
  },

  'team.list': (context) => ({
    teams: teamsOf(context).filter(({ name }) => canRead(context.directory, context.caller, teamPartition(name))),
  }),
};
