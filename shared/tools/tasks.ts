import { z } from 'zod';
import { CoslateError, messageOf } from '../base/errors.js';
import { isObject, type Json } from '../base/json.js';
import type { NewTask, TaskChanges, TaskInfo } from '../features/tasks/operations.js';
import type { Output } from '../protocol/operations/table.js';
import { ttlOf } from './claim.js';
import {
  badCall,
  jsonField,
  jsonIn,
  MAX_WAIT_S,
  needed,
  optionalText,
  type Reply,
  type ToolContext,
  tool,
  unused,
} from './tool.js';

const DEFAULT_MINUTES = 30;
const READY_SHOWN = 10;

const unlessEmpty = <T extends { readonly length: number }>(some: T): T | undefined =>
  some.length > 0 ? some : undefined;

/** A task as a line of the board. */
export function summaryOf(task: TaskInfo): Reply {
  const { id, title, status, reason, assignee, review } = task;
  return {
    ...{ id, title, status, reason, assignee, review },
    holder: task.holder?.member,
    after: unlessEmpty(task.after),
    labels: unlessEmpty(task.labels),
    priority: task.priority || undefined,
  };
}

/** All that its worker or reviewer needs of the task itself. */
export function detailsOf(task: TaskInfo): Reply {
  const { input, result, worker, finishedAt, note } = task;
  return {
    ...summaryOf(task),
    description: unlessEmpty(task.description),
    documents: unlessEmpty(task.documents),
    ...{ input, result, worker, finishedAt },
    note: note && `${note.author}: ${note.text}`,
  };
}

type Built = Pick<Output<'task.get'>, 'revision' | 'task' | 'comments' | 'results' | 'moreResults'>;

function takenReply({ revision, task, comments, results, moreResults }: Built): Reply {
  const said = comments.filter(({ time, text }) => time !== task.note?.time || text !== task.note.text);
  return {
    revision,
    changed: `task ${task.id}`,
    claim: task.holder?.fence,
    task: detailsOf(task),
    comments: unlessEmpty(said.map(({ author, text }) => `${author}: ${text}`)),
    results: Object.keys(results).length > 0 ? results : undefined,
    note: unlessEmpty(moreResults) && `"read" the tasks ${moreResults.join(', ')} for their results.`,
  };
}

interface Wish {
  readonly id?: string | undefined;
  readonly labels?: readonly string[] | undefined;
  readonly minutes?: number | undefined;
  readonly waitSeconds?: number | undefined;
}

/** A fresh run of a member takes up the task that the one before it held, and a slow one keeps its own. */
async function resumed({ call }: ToolContext, id: string): Promise<Reply | undefined> {
  const [self, built] = await Promise.all([call('member.self', {}), call('task.get', { id, results: true })]);
  if (built.task.holder?.member !== self.name) return undefined;
  const { ttlMs } = await call('claim.renew', { fence: built.task.holder.fence });
  return { ...takenReply(built), changed: `task ${id}, which you held already`, minutes: ttlMs / 60_000 };
}

async function take(
  context: ToolContext,
  { id, labels, minutes = DEFAULT_MINUTES, waitSeconds = 0 }: Wish,
): Promise<Reply> {
  const { call } = context;
  const waitMs = Math.max(0, Math.min(waitSeconds, MAX_WAIT_S)) * 1000;
  const own = id === undefined ? undefined : await resumed(context, id);
  if (own) return own;
  if (waitMs > 0) context.letOthersPass();
  const { task, ...built } = await call('task.take', { id, labels, waitMs, ttlMs: ttlOf(minutes) });
  if (task) return { ...takenReply({ ...built, task }), minutes };
  if (id !== undefined) {
    const { status, holder, reason } = (await call('task.get', { id })).task;
    const why = holder ? `${holder.member} holds it.` : (reason ?? '');
    throw new CoslateError('conflict', `Task "${id}" cannot be taken: it is ${status}. ${why}`.trimEnd());
  }
  const { counts } = await call('task.list', { limit: 0 });
  const board = Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));
  return { revision: built.revision, changed: 'nothing: no task is ready for you', board };
}

/** The move has been made, so a failure here must not read as a reason to make it again. */
async function whatNext(context: ToolContext, takeNext: boolean | undefined, wish: Wish): Promise<Reply> {
  try {
    if (takeNext) {
      const { revision, ...next } = await take(context, wish);
      return { revision, next };
    }
    const { tasks } = await context.call('task.list', { status: 'ready', limit: READY_SHOWN });
    return { ready: tasks.map(({ id }) => id) };
  } catch (error) {
    if (!(error instanceof CoslateError)) throw error;
    return takeNext ? { note: `That was done, but no next task was taken: ${messageOf(error)}` } : {};
  }
}

/** Takes a task's fields as models write them: with fillers, one id for a list of them, or numbers for ids. */
function fieldsOf(given: Record<string, Json>): Record<string, Json> {
  const asText = (value: Json): Json => (typeof value === 'number' ? `${value}` : value);
  const entries = Object.entries(given).flatMap(([field, value]): [string, Json][] => {
    if (value === null || value === '') return [];
    if (['after', 'labels', 'documents'].includes(field))
      return [[field, (Array.isArray(value) ? value : [value]).map(asText)]];
    return [[field, field === 'id' ? asText(value) : value]];
  });
  return Object.fromEntries(entries);
}

const TASK_ACTIONS = [
  ...(['take', 'finish', 'fail', 'release', 'hand_over'] as const),
  ...(['approve', 'request_changes', 'comment', 'update', 'retry', 'cancel', 'archive'] as const),
] as const;

interface Move {
  readonly id: string;
  readonly text?: string | undefined;
  readonly json?: Json | undefined;
  readonly to?: string | undefined;
  readonly claim?: number | undefined;
  readonly finishedAt?: number | undefined;
}

/** The server fences a holder's move by the member, and by the claim's number too if that is given. */
function move(
  { call }: ToolContext,
  action: Exclude<(typeof TASK_ACTIONS)[number], 'take' | 'archive'>,
  { id, text, json, to, claim: fence, finishedAt }: Move,
): Promise<Output<'task.finish'>> {
  const words = (): string => needed(text, 'text', action.replace('_', ' '));
  if (action !== 'hand_over') unused({ to }, action);
  if (action !== 'finish' && action !== 'update') unused({ json }, action);
  if (action === 'release' || action === 'retry' || action === 'update' || json !== undefined)
    unused({ text }, json === undefined ? `${action} (or use "comment")` : 'give "json"');
  switch (action) {
    case 'finish':
      return call('task.finish', { id, fence, result: json ?? text });
    case 'fail':
      return call('task.fail', { id, fence, reason: words() });
    case 'release':
      return call('task.release', { id, fence });
    case 'hand_over':
      return call('task.handOver', { id, fence, to: needed(to, 'to', 'hand over'), note: text });
    case 'approve':
      return call('task.approve', { id, text, finishedAt });
    case 'request_changes':
      return call('task.requestChanges', { id, text: words(), finishedAt });
    case 'comment':
      return call('task.comment', { id, text: words() });
    case 'retry':
      return call('task.retry', { id });
    case 'cancel':
      return call('task.cancel', { id, reason: text });
    case 'update':
      if (json === undefined || !isObject(json)) throw badCall('To update, give "json", such as {"priority":2}.');
      // The operation checks the fields.
      return call('task.update', { ...(json as TaskChanges), id });
  }
}

const SEE_BOARD = 'See the board with "read", kind "tasks".';
const recovery = {
  not_found: `Nothing changed. ${SEE_BOARD}`,
  conflict: `Nothing changed. ${SEE_BOARD}`,
  invalid_transition: `Nothing changed. Make one of the possible moves, or "take" without an id. ${SEE_BOARD}`,
  claim_lost: 'Nothing changed. The task is not yours now. "take" it again if it is ready, or else leave it.',
};

export const taskTools = {
  plan_tasks: tool({
    description: 'Add tasks to the shared board, all in one call. A task is ready once those in its "after" are done.',
    effect: 'additive',
    fields: {
      tasks: jsonField(
        'A JSON list: [{"id":"a","title":"…"},{"id":"b","title":"…","after":["a"]}]. Optional too: description, priority (higher first), labels, assignee, documents (paths), input, review ("human" or "peer").',
      ),
    },
    raw: ['tasks'],
    recovery,
    async run(given, { call }) {
      const list = jsonIn(needed(given.tasks ?? undefined, 'tasks', 'plan'), 'tasks');
      const entries: readonly Json[] = Array.isArray(list) ? list : [list];
      if (entries.length === 0) throw badCall('"tasks" is empty. Give at least one.');
      const all = entries.map((entry) => (isObject(entry) ? fieldsOf(entry) : { title: entry }));
      // The operation checks the fields.
      const { tasks, added, revision } = await call('task.add', { tasks: all as unknown as NewTask[] });
      const old = tasks.flatMap(({ id }) => (added.includes(id) ? [] : id));
      return {
        revision,
        changed: added.length > 0 ? 'the board' : 'nothing: those tasks exist already',
        tasks: tasks.map(({ id, status }) => ({ id, status })),
        note: unlessEmpty(old) && `These existed already, and stay as they were: ${old.join(', ')}.`,
      };
    },
  }),

  task: tool({
    description:
      'Work from the board. "take" gives you the best ready task, or the one with that id, with the results it builds on. Then finish, fail, release or hand it over; that is refused once it is no longer yours. Taking your own task again renews your hold. Others review with approve or request_changes.',
    effect: 'destructive',
    fields: {
      action: z.enum(TASK_ACTIONS),
      id: z.string().optional(),
      text: optionalText('The result, reason, note or comment.'),
      json: jsonField('A result that is no text, or the fields to update.'),
      to: optionalText('The member to hand over to.'),
      takeNext: z.boolean().optional().describe('Then take the next ready task.'),
      labels: z.array(z.string()).optional().describe('Take only a task with one of these.'),
      minutes: z.number().optional().describe(`How long you hold it. By default ${DEFAULT_MINUTES}.`),
      waitSeconds: z.int().optional().describe('Wait for a ready task.'),
      claim: z.int().optional().describe('From "take".'),
      finishedAt: z.int().optional().describe('To review: that of the result you read.'),
    },
    raw: ['json'],
    recovery,
    async run({ action, id, takeNext, labels, minutes, waitSeconds, ...given }, context) {
      const wish = { labels, minutes, waitSeconds };
      if (action === 'take') return take(context, { id, ...wish });
      if (action === 'archive')
        return { changed: 'the board', ...(await context.call('task.archive', { ids: id === undefined ? id : [id] })) };
      const json = (given.json ?? '') === '' ? undefined : jsonIn(given.json, 'json', ' For plain text, use "text".');
      const { task, revision } = await move(context, action, { ...given, json, id: needed(id, 'id', action) });
      const moved = { revision, changed: `task ${task.id}`, status: task.status, reason: task.reason };
      return { ...moved, ...(await whatNext(context, takeNext, wish)) };
    },
  }),
};
