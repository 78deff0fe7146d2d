import { Option } from 'commander';
import type { AdminWorkspace } from '../../client/admin.js';
import { listTasks } from '../../client/features/tasks/task-archive.js';
import { CoslateError, messageOf, quote } from '../../shared/base/errors.js';
import type { Json } from '../../shared/base/json.js';
import { INPUT_LIMITS } from '../../shared/base/limits.js';
import { TASK_STATUSES, type TaskStatus } from '../../shared/features/tasks/lifecycle.js';
import type { NewTask, TaskInfo } from '../../shared/features/tasks/operations.js';
import { collect, parseDuration, parseJson, parseNumber, parsePath, wholeNumber } from './arguments.js';
import { type CliCommand, type ClientFlags, clientCommand, jsonCommand } from './client.js';
import { encodingOption } from './encoding.js';
import { nameOfInput, readText, STDIN } from './input.js';
import { confirm, counted, note, print, printJson, printRows, YES } from './output.js';
import { printMove, printTask, TASK_COLUMNS } from './task-format.js';

/** A command ends at once and so cannot renew its claim, which must therefore last for a piece of work. */
const CLAIM_MS = 30 * 60_000;
/** The exit code of `take` when no task is ready, so that a script can tell that from a failure. */
const NONE_READY = 2;

interface ListFlags extends ClientFlags {
  readonly status?: TaskStatus[];
  readonly label?: string[];
  readonly assignee?: string;
  readonly holder?: string;
  readonly text?: string;
  readonly archived?: boolean;
  readonly limit?: number;
}

/** `false` comes from a flag such as `--no-assignee`. */
interface FieldFlags extends ClientFlags, Pick<NewTask, 'description' | 'priority' | 'maxAttempts'> {
  readonly after?: string[] | false;
  readonly label?: string[] | false;
  readonly document?: string[] | false;
  readonly assignee?: string | false;
  readonly review?: NewTask['review'] | false;
  readonly input?: GivenJson;
}

type GivenJson = ReturnType<typeof parseJson>;
type AddFlags = FieldFlags & { readonly id?: string; readonly file?: string; readonly encoding?: string };
type HeldFlags = ClientFlags & { readonly fence?: number };
type TakeFlags = ClientFlags & { readonly label?: string[]; readonly ttl?: number; readonly wait?: number };

const withFields = (command: CliCommand): CliCommand =>
  command
    .option('--description <text>', 'what the worker needs to know')
    .option('--after <id>', 'a task that must be done first; repeatable', collect)
    .option('--priority <number>', 'higher is taken first; 0 for a new task', parseNumber)
    .option('--label <label>', 'workers can ask for tasks by label; repeatable', collect)
    .option('--document <path>', 'a document that it is about; repeatable', collect)
    .option('--assignee <member>', 'the only member who may take it')
    .addOption(new Option('--review <who>', 'who must approve the result').choices(['human', 'peer']))
    .option('--max-attempts <count>', 'how often it may be tried; 3 for a new task', wholeNumber(1))
    .option('--input <json>', 'any JSON for the worker', parseJson);

function fieldsOf(flags: FieldFlags): Omit<NewTask, 'title'> {
  const { description, priority, maxAttempts, input, assignee, review } = flags;
  const [after, labels, documents] = [flags.after, flags.label, flags.document].map((list) =>
    list === false ? [] : list,
  );
  const named = { assignee: assignee === false ? undefined : assignee, review: review || undefined };
  return { description, priority, maxAttempts, after, labels, documents, ...named, input: input?.json };
}

async function list(workspace: AdminWorkspace, flags: ListFlags): Promise<void> {
  const { status, label: labels, assignee, holder, text, archived, limit } = flags;
  const rows: TaskInfo[] = [];
  for await (const task of listTasks(workspace.call, { status, labels, assignee, holder, text, archived }, undefined))
    if (rows.push(task) === limit) break;
  printRows(rows, flags, TASK_COLUMNS);
}

/** One task or a list of them. The server checks their fields. */
async function tasksIn(file: string, encoding: string | undefined): Promise<NewTask[]> {
  const text = await readText(file, encoding);
  try {
    return [JSON.parse(text)].flat();
  } catch (cause) {
    const name = quote(nameOfInput(file), 300);
    throw new CoslateError('invalid_input', `Cannot read ${name}: ${messageOf(cause)}. Give a JSON list of tasks.`);
  }
}

async function add(workspace: AdminWorkspace, title: string | undefined, flags: AddFlags): Promise<void> {
  const { id, file, encoding } = flags;
  if ((title === undefined) === (file === undefined))
    throw new CoslateError('invalid_input', 'Give either a title, or --file with a JSON list of tasks.');
  const fields = fieldsOf(flags);
  const given = file === undefined ? [{ id, title: title ?? '' }] : await tasksIn(file, encoding);
  const result = await workspace.call('task.add', { tasks: given.map((task) => ({ ...fields, ...task })) });
  const known = result.tasks.length - result.added.length;
  if (known > 0) note(`Left ${counted(known, 'task')} unchanged, whose id was on the board already.`);
  if (flags.json) printJson(result);
  else for (const task of result.tasks) print(task.id);
}

async function take(workspace: AdminWorkspace, id: string | undefined, flags: TakeFlags): Promise<void> {
  const { label: labels, ttl: ttlMs = CLAIM_MS, wait = 0 } = flags;
  const deadline = Date.now() + wait;
  const attempt = (waitMs: number) =>
    workspace.call('task.take', { id, labels, ttlMs, waitMs: Math.max(0, Math.min(waitMs, INPUT_LIMITS.waitMs)) });
  let taken = await attempt(wait);
  while (!taken.task && Date.now() < deadline) taken = await attempt(deadline - Date.now());
  if (flags.json) printJson(taken);
  else if (taken.task) printTask({ ...taken, task: taken.task });
  if (taken.task) return;
  note('No task is ready.');
  process.exitCode = NONE_READY;
}

function addWorkCommands(tasks: CliCommand): void {
  jsonCommand(
    tasks,
    'take <workspace> [id]',
    `Take the best ready task, or one by its id. Exits with ${NONE_READY} if there is none.`,
  )
    .option('--label <label>', 'only a task with one of these labels; repeatable', collect)
    .option('--ttl <duration>', 'how long the claim lasts unless it is renewed; 30m unless given', parseDuration)
    .option('--wait <duration>', 'how long to wait for a task if none is ready', parseDuration)
    .asMember(take);

  clientCommand(tasks, 'renew <workspace>', 'Make your claim on a task last for its --ttl from now.')
    .argument('<fence>', 'the number of the claim, which "tasks take" printed', wholeNumber(1))
    .asMember(async (workspace, fence: number) => void (await workspace.call('claim.renew', { fence })));

  const held = (usage: string, description: string): CliCommand =>
    jsonCommand(tasks, usage, description).option(
      '--fence <number>',
      'only under this claim, which "tasks take" printed',
      wholeNumber(1),
    );

  held('finish <workspace> <id> [result]', 'Finish a task that you hold, with a text as its result if you like.')
    .option('--result <json>', 'any JSON as the result, in place of a text', parseJson)
    .asMember(async (workspace, id: string, text: string | undefined, flags: HeldFlags & { result?: GivenJson }) => {
      if (text !== undefined && flags.result)
        throw new CoslateError('invalid_input', 'Give a text or --result, not both.');
      const result: Json | undefined = text ?? flags.result?.json;
      printMove(await workspace.call('task.finish', { id, fence: flags.fence, result }), flags);
    });

  held('fail <workspace> <id> <reason>', 'Give up a task that you hold.')
    .option('--retry', 'make it ready again if it has attempts left')
    .asMember(async (workspace, id: string, reason: string, flags: HeldFlags & { retry?: boolean }) =>
      printMove(await workspace.call('task.fail', { id, fence: flags.fence, reason, retry: flags.retry }), flags),
    );

  held('release <workspace> <id>', 'Give back a task that you hold. That does not count as an attempt.').asMember(
    async (workspace, id: string, flags: HeldFlags) =>
      printMove(await workspace.call('task.release', { id, fence: flags.fence }), flags),
  );

  held('hand-over <workspace> <id> <member> [note]', 'Assign a task that you hold to another member.').asMember(
    async (workspace, id: string, to: string, words: string | undefined, flags: HeldFlags) =>
      printMove(await workspace.call('task.handOver', { id, fence: flags.fence, to, note: words }), flags),
  );
}

function addDecisionCommands(tasks: CliCommand): void {
  jsonCommand(tasks, 'approve <workspace> <id> [comment]', 'Accept the result of a task that is in review.')
    .option('--finished-at <revision>', 'only if the result is still the one that "tasks show" gave', wholeNumber(1))
    .asMember(async (workspace, id: string, text: string | undefined, flags: ClientFlags & { finishedAt?: number }) =>
      printMove(await workspace.call('task.approve', { id, text, finishedAt: flags.finishedAt }), flags),
    );

  jsonCommand(tasks, 'request-changes <workspace> <id> <text>', 'Send a task that is in review back.').asMember(
    async (workspace, id: string, text: string, flags: ClientFlags) =>
      printMove(await workspace.call('task.requestChanges', { id, text }), flags),
  );

  jsonCommand(tasks, 'retry <workspace> <id>', 'Make a failed or cancelled task ready again.').asMember(
    async (workspace, id: string, flags: ClientFlags) => printMove(await workspace.call('task.retry', { id }), flags),
  );

  jsonCommand(
    tasks,
    'cancel <workspace> <id> [reason]',
    'Cancel a task. Those that come after it stay blocked.',
  ).asMember(async (workspace, id: string, reason: string | undefined, flags: ClientFlags) =>
    printMove(await workspace.call('task.cancel', { id, reason }), flags),
  );
}

export function addTaskCommands(program: CliCommand): void {
  const tasks = program.command('tasks').description('Plan, take, finish and review the tasks on the board.');

  jsonCommand(tasks, 'list <workspace>', 'List the tasks, the highest priority and then the oldest first.')
    .option('--status <status>', `only those that are ${TASK_STATUSES.join(', ')}; repeatable`, collect)
    .option('--label <label>', 'only those with one of these labels; repeatable', collect)
    .option('--assignee <member>', 'only those assigned to this member')
    .option('--holder <member>', 'only those that this member holds')
    .option('--text <text>', 'only those with this in their id, title, description or result')
    .option('--archived', 'list the archive instead of the board')
    .option('--limit <count>', 'the most to list (default: all)', wholeNumber(1))
    .asMember(list);

  jsonCommand(
    tasks,
    'show <workspace> <id>',
    'Show a task with its input, result, comments and latest moves.',
  ).asMember(async (workspace, id: string, { json }: ClientFlags) =>
    (json ? printJson : printTask)(await workspace.call('task.get', { id })),
  );

  withFields(jsonCommand(tasks, 'add <workspace> [title]', 'Add a task, or all those of a file, and print their ids.'))
    .addOption(new Option('--id <id>', 'its id; one that exists changes nothing').conflicts('file'))
    .option('--file <file>', `a JSON list of tasks, or ${STDIN} for standard input`, parsePath)
    .addOption(encodingOption('the file'))
    .asMember(add);

  withFields(jsonCommand(tasks, 'update <workspace> <id>', 'Replace some fields of a task that is not done.'))
    .option('--title <text>', 'what is to be done, in a line')
    .option('--no-after', 'let it wait for no task')
    .option('--no-label', 'take away its labels')
    .option('--no-document', 'take away its links to documents')
    .option('--no-assignee', 'let any member take it')
    .option('--no-review', 'let it be done without a review')
    .asMember(async (workspace, id: string, flags: FieldFlags & { title?: string }) => {
      const taken = {
        ...(flags.assignee === false && { assignee: null }),
        ...(flags.review === false && { review: null }),
      };
      printMove(await workspace.call('task.update', { ...fieldsOf(flags), ...taken, title: flags.title, id }), flags);
    });

  addWorkCommands(tasks);
  addDecisionCommands(tasks);

  jsonCommand(tasks, 'comment <workspace> <id> <text>', 'Add a comment to a task.').asMember(
    async (workspace, id: string, text: string, flags: ClientFlags) =>
      printMove(await workspace.call('task.comment', { id, text }), flags),
  );

  jsonCommand(
    tasks,
    'archive <workspace> [ids...]',
    'Archive these finished tasks, or all that no unfinished one comes after.',
  ).asMember(async (workspace, ids: string[], { json }: ClientFlags) => {
    const archived = await workspace.tasks.archive(ids.length > 0 ? ids : undefined);
    if (json) printJson({ archived });
    else print(`Archived ${counted(archived, 'task')}.`);
  });

  jsonCommand(
    tasks,
    'delete <workspace> [ids...]',
    'Delete finished tasks with their results. Their ids are then free.',
  )
    .option('--archived', 'delete all that are archived')
    .option(...YES)
    .asMember(async (workspace, ids: string[], flags: ClientFlags & { archived?: true; yes?: boolean }) => {
      const { archived } = flags;
      if (ids.length > 0 === Boolean(archived))
        throw new CoslateError('invalid_input', 'Give either ids or --archived.');
      await confirm(`Delete ${archived ? 'all archived tasks' : counted(ids.length, 'task')}?`, flags);
      const deleted = await workspace.tasks.delete(archived ? { archived } : { ids });
      if (flags.json) printJson({ deleted });
      else print(`Deleted ${counted(deleted, 'task')}.`);
    });
}
