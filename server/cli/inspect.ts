import { Option } from 'commander';
import type { AdminWorkspace } from '../../client/admin.js';
import type { Point } from '../../shared/protocol/operations/history.js';
import type { SearchHit } from '../../shared/protocol/operations/search.js';
import { collect, POINT_HELP, parsePoint, wholeNumber } from './arguments.js';
import { type CliCommand, type ClientFlags, jsonCommand } from './client.js';
import { type Metadata, parseMetadata } from './notes.js';
import { counted, formatTime, note, oneLine, print, printDocument, printJson, printRows } from './output.js';
import { formatCounts, TASK_COLUMNS } from './task-format.js';

interface SearchFlags extends ClientFlags {
  readonly kind?: SearchHit['kind'][];
  readonly limit?: number;
  readonly partition?: string[];
  readonly tag?: string[];
  readonly metadata?: Metadata;
  readonly superseded?: true;
  readonly thread?: string;
  readonly mode?: 'keyword' | 'hybrid';
}

interface ContextFlags extends ClientFlags {
  readonly at?: Point;
  readonly maxTokens?: number;
  readonly section?: string;
  readonly document?: string;
  readonly partition?: string;
  readonly thread?: string;
  readonly query?: string;
}

/** `status` names this many of the tasks that are being worked on or that wait for a person. */
const TASKS_IN_STATUS = 20;

async function showStatus(workspace: AdminWorkspace, { json }: ClientFlags): Promise<void> {
  const [{ revision, members: present }, members, checkpoints, { claims }, { machines }, board] = await Promise.all([
    workspace.call('presence.list', {}),
    workspace.members.list(),
    workspace.checkpoints(),
    workspace.call('claim.list', {}),
    workspace.call('machine.list', {}),
    workspace.call('task.list', { status: ['active', 'review', 'failed'], limit: TASKS_IN_STATUS }),
  ]);
  const { article, time } = await workspace.at(revision, { partitions: ['shared', 'ledger'] });
  const sections = article.sections.map((section) => ({
    id: section.id,
    status: section.status,
    approval: section.approval,
    characters: section.draft.get().length,
    openThreads: section.feedback.unresolved().length,
    failure: section.failure?.message,
  }));
  const status = {
    revision,
    time,
    members: members.map((member) => ({ ...member, present: present.some(({ name }) => name === member.name) })),
    article: { topic: article.topic, status: article.status, sections },
    tasks: { counts: board.counts, shown: board.tasks },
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
  if (formatCounts(board.counts)) print(`Tasks: ${formatCounts(board.counts)}`);
  table(sections, {
    SECTION: ({ id }) => id,
    STATUS: (section) => `${section.status}${section.approval?.changed ? ' (changed since approval)' : ''}`,
    CHARACTERS: ({ characters }) => characters,
    'OPEN THREADS': ({ openThreads }) => openThreads,
    FAILURE: ({ failure }) => failure ?? '',
  });
  table(board.tasks, TASK_COLUMNS);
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

const withSearchFlags = (command: CliCommand): CliCommand =>
  command
    .option('--limit <count>', 'how many results; 10 unless given', wholeNumber(1, 100))
    .option('--partition <name>', 'search this partition only; repeatable', collect)
    .option('--tag <tag>', 'only notes with this tag; repeatable', collect)
    .option('--metadata <json>', 'only notes whose metadata has these values', parseMetadata)
    .option('--superseded', 'also the notes that others have superseded')
    .addOption(new Option('--mode <mode>', 'insist on one kind of search').choices(['keyword', 'hybrid']));

const placeOf = ({ path, section, line, kind, id }: SearchHit): string =>
  kind === 'task' || kind === 'turn' ? id : [path ?? section, (path ?? section) && line].filter(Boolean).join(':');

const printFound =
  (operation: 'search' | 'memory.recall') =>
  async (workspace: AdminWorkspace, words: string[], flags: SearchFlags): Promise<void> => {
    const { limit, partition: partitions, tag: tags, kind: kinds, mode, metadata, superseded, thread } = flags;
    const options = { limit, partitions, tags, kinds, mode, metadata, superseded, thread };
    const found = await workspace.call(operation, { query: words.join(' '), ...options });
    if (found.warning) note(`warning: ${found.warning}`);
    if (flags.json) return printJson(found);
    if (found.results.length === 0) return note('Nothing was found.');
    printRows(found.results, flags, {
      SCORE: ({ score }) => score.toPrecision(3),
      PARTITION: ({ partition }) => partition,
      KIND: ({ kind }) => kind,
      ...(operation === 'search' && { PLACE: placeOf }),
      AUTHOR: ({ author }) => author,
      TEXT: ({ text }) => text,
    });
  };

/** The commands that look into a workspace and change nothing. */
export function addInspectCommands(program: CliCommand): void {
  const search =
    "Search a workspace's documents, article, tasks, notes and conversations, in all partitions unless some are named.";
  withSearchFlags(jsonCommand(program, 'search <workspace> <query...>', search))
    .option('--kind <kind>', 'only this kind of result, such as document or note; repeatable', collect)
    .option('--thread <name>', 'leave out the turns of other conversations')
    .asMember(printFound('search'));

  const recall = "Search a workspace's notes, research and drafts, in all partitions unless some are named.";
  withSearchFlags(jsonCommand(program, 'recall <workspace> <query...>', recall)).inWorkspace(
    printFound('memory.recall'),
  );

  jsonCommand(program, 'context <workspace> <member>', "Print a member's prompt, as it is or as it was.")
    .option('--at <point>', 'as it was then (default: now)', parsePoint)
    .option('--max-tokens <count>', 'the budget (default: 8000)', wholeNumber(1))
    .option('--section <id>', 'the section in focus')
    .option('--document <path>', 'the document in focus')
    .option('--partition <name>', 'where that document is (default: shared)')
    .option('--thread <name>', 'the thread of the conversation and of messages')
    .option('--query <text>', 'add what a search finds for this')
    .addHelpText('after', POINT_HELP)
    .inWorkspace(async (workspace, member: string, flags: ContextFlags) => {
      const { at, maxTokens, section, document, partition, thread, query } = flags;
      const context = await workspace.call('context.build', {
        member,
        at,
        maxTokens,
        section,
        document,
        partition,
        thread,
        query,
      });
      if (flags.json) return printJson(context);
      printDocument(`${context.text}\n`);
      const omitted =
        context.omitted.length > 0 ? `; ${context.omitted.length} left out or cut, which --json lists` : '';
      note(`Revision ${context.at}, ${counted(context.tokens, 'token')}${omitted}.`);
    });

  const status = 'Show where a workspace stands: sections, tasks, members, machines, claims.';
  jsonCommand(program, 'status <workspace>', status).inWorkspace(showStatus);
}
