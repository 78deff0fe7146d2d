import type { Command } from 'commander';
import type { AdminWorkspace } from '../../client/replica/admin.js';
import { type ClientFlags, clientCommand, openWorkspace } from './client.js';
import { formatTime, oneLine, print, printJson, printRows } from './output.js';

async function showStatus(workspace: AdminWorkspace, { json }: ClientFlags): Promise<void> {
  const [{ revision, members: present }, members, checkpoints, { claims }, { machines }] = await Promise.all([
    workspace.call('presence.list', {}),
    workspace.members.list(),
    workspace.checkpoints(),
    workspace.call('claim.list', {}),
    workspace.call('machine.list', {}),
  ]);
  const { article, time } = await workspace.at(revision, { partitions: ['shared', 'ledger'] });
  const sections = article.sections.map((section) => ({
    id: section.id,
    status: section.status,
    characters: section.draft.get().length,
    openThreads: section.feedback.unresolved().length,
    failure: section.failure?.message,
  }));
  const status = {
    revision,
    time,
    members: members.map((member) => ({ ...member, present: present.some(({ name }) => name === member.name) })),
    article: { topic: article.topic, status: article.status, sections },
    machines,
    claims,
    checkpoints,
  };
  if (json) return printJson(status);

  const table = <Row>(rows: readonly Row[], columns: Record<string, (row: Row) => string | number>): void => {
    if (rows.length === 0) return;
    print('');
    printRows(rows, {}, columns);
  };
  print(`${workspace.name}: revision ${revision}, last changed ${formatTime(time)}`);
  if (article.topic !== undefined || sections.length > 0)
    print(oneLine(`Article ${JSON.stringify(article.topic ?? '')}: ${article.status}`));
  table(sections, {
    SECTION: ({ id }) => id,
    STATUS: (section) => section.status,
    CHARACTERS: ({ characters }) => characters,
    'OPEN THREADS': ({ openThreads }) => openThreads,
    FAILURE: ({ failure }) => failure ?? '',
  });
  table(status.members, {
    MEMBER: ({ name }) => name,
    ROLE: ({ role }) => role,
    KIND: ({ kind }) => kind,
    PRESENT: (member) => (member.present ? 'yes' : 'no'),
  });
  table(machines, { MACHINE: ({ name }) => name, STATE: ({ state }) => state });
  table(claims, { CLAIM: ({ name }) => name, HOLDER: ({ member }) => member, SINCE: ({ since }) => formatTime(since) });
  table(checkpoints, { CHECKPOINT: ({ name }) => name, REVISION: (checkpoint) => checkpoint.revision });
}

export function addStatusCommand(program: Command): void {
  clientCommand(program, 'status <workspace>', 'Show where a workspace stands: sections, members, machines, claims.', {
    json: true,
  }).action(async (name: string, flags: ClientFlags) => showStatus(await openWorkspace(name, flags), flags));
}
