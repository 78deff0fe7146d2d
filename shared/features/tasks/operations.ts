import { z } from 'zod';
import { atMost, INPUT_LIMITS } from '../../base/limits.js';
import { keySchema, nameSchema } from '../../base/names.js';
import {
  editorWrites,
  jsonSchema,
  listUpTo,
  memberReads,
  type ObjectOf,
  type Operation,
  ownerWrites,
  textUpTo,
} from '../../protocol/operation.js';
import { claimTerms, fence } from '../../protocol/operations/claims.js';
import { tagsSchema } from '../../protocol/operations/search.js';
import { TASK_STATUSES } from './lifecycle.js';

const ID_RULE = `use 1 to ${INPUT_LIMITS.taskIdLength} characters (taskIdLength) on one line`;
const id = z
  .string()
  .regex(new RegExp(`^[^\\u0000-\\u001f\\u007f-\\u009f\\u2028\\u2029]{1,${INPUT_LIMITS.taskIdLength}}$`, 'u'), ID_RULE)
  .refine((text) => text.isWellFormed(), ID_RULE);
const words = (limit: 'taskTitleLength' | 'taskTextLength'): z.ZodString =>
  textUpTo(limit).regex(/\S/, 'give some text');
const text = words('taskTextLength');
const status = z.enum(TASK_STATUSES);
const review = z.enum(['human', 'peer'], 'use "human", or "peer" for any member but the worker');

const newTaskFields = {
  /** Adding an id that exists gives that task, and changes nothing. By default the server makes one. */
  id: id.optional(),
  /** What is to be done, in a line. */
  title: words('taskTitleLength'),
  /** What the worker needs to know. */
  description: textUpTo('taskTextLength').optional(),
  /** The ids of the tasks that must be done first. They exist, or are added in the same call. */
  after: listUpTo(id, 'listLength').optional(),
  /** Higher is taken first. By default 0. */
  priority: z.number().optional(),
  /** Workers can ask for tasks that have one of their labels. */
  labels: tagsSchema.optional(),
  /** The only member who may take it. */
  assignee: nameSchema.optional(),
  /** Any JSON for the worker. */
  input: jsonSchema.optional(),
  /** Who must approve the result: a person, or with `peer` any member but the worker. By default nobody. */
  review: review.optional(),
  /** How often it may be tried before it has failed. By default 3. */
  maxAttempts: z.int().min(1).optional(),
  /** The paths of the documents of `shared` that it is about. A link follows a rename. */
  documents: listUpTo(keySchema.min(1), 'taskLinks').optional(),
};
const newTask = z.strictObject(newTaskFields);
/** What `tasks.add` takes. */
export type NewTask = ObjectOf<typeof newTaskFields>;

const changes = newTask
  .omit({ id: true })
  .partial()
  .extend({ assignee: nameSchema.nullable().optional(), review: review.nullable().optional() });
/** The fields that `update` replaces. `null` takes away an assignee or a review. */
export type TaskChanges = Readonly<z.output<typeof changes>>;

const comment = z.object({
  author: z.string(),
  text: z.string(),
  time: z.number(),
  event: z.enum(['handOver', 'requestChanges', 'approve']).optional(),
});
const outside = z.object({ hash: z.string(), bytes: z.number() }).optional();
const move = z.object({ event: z.string(), to: status, by: z.string(), time: z.number(), revision: z.number() });

const infoFields = {
  /** Its id. */
  id: z.string(),
  /** What is to be done, in a line. */
  title: z.string(),
  /** What the worker needs to know. It may be empty. */
  description: z.string(),
  /** Where it stands. */
  status,
  /** Why it is blocked, has failed or was cancelled, or why its last attempt came to nothing. */
  reason: z.string().optional(),
  /** The ids of the tasks that must be done first. */
  after: z.array(z.string()).readonly(),
  /** While it is blocked, those of them that are not done. */
  blockedBy: z.array(z.object({ id: z.string(), status })).readonly(),
  /** Higher is taken first. */
  priority: z.number(),
  /** Workers can ask for tasks that have one of their labels. */
  labels: z.array(z.string()).readonly(),
  /** The only member who may take it. */
  assignee: z.string().optional(),
  /** While it is active, the claim under which it is worked on. */
  holder: z.object({ member: z.string(), fence, since: z.number() }).optional(),
  /** Who must approve the result: a person, or with `peer` any member but the worker. */
  review: review.optional(),
  /** How often it has been taken, not counting the times that it was given back or handed over. */
  attempts: z.number(),
  /** It has failed once this many attempts have come to nothing. */
  maxAttempts: z.number(),
  /** The present paths of the documents that it links to. */
  documents: z.array(z.string()).readonly(),
  /** The JSON for its worker. */
  input: jsonSchema.optional(),
  /** What its worker gave. It stays when changes are requested, until the next one replaces it. */
  result: jsonSchema.optional(),
  /** Set if `input` or `result` is too large for the ledger. It is then given only when the task is fetched or taken. */
  large: z.object({ input: outside, result: outside }).optional(),
  /** The member who gave the result. */
  worker: z.string().optional(),
  /** The revision at which it was first taken. A diff from here to `finishedAt` shows what changed during the work. */
  takenAt: z.number().optional(),
  /** The revision at which its result was given. */
  finishedAt: z.number().optional(),
  /** What its next worker must read: the note of a hand-over, or the changes that were requested. */
  note: comment.optional(),
  /** How many comments it has. */
  commentCount: z.number(),
  /** Its latest moves, oldest first. */
  moves: z.array(move).readonly(),
  /** The member who added it. */
  createdBy: z.string(),
  /** When it was added, in milliseconds since 1970 by the server's clock. */
  time: z.number(),
  /** Whether it has left the board for the archive. */
  archived: z.boolean(),
};
const task = z.object(infoFields);
/** A task as plain JSON. */
export type TaskInfo = ObjectOf<typeof infoFields>;

const filterFields = {
  /** Only tasks with this status, or one of these. */
  status: z.union([status, z.array(status).readonly()], `use ${TASK_STATUSES.join(', ')}, or a list`).optional(),
  /** Only tasks that have one of these labels. */
  labels: tagsSchema.optional(),
  /** Only tasks that are assigned to this member. */
  assignee: nameSchema.optional(),
  /** Only tasks that this member holds. */
  holder: nameSchema.optional(),
  /** Only tasks that have this text, in any case, in their id, title, description or a result that is not large. */
  text: keySchema.optional(),
};
/** Which tasks to list. */
export type TaskFilter = ObjectOf<typeof filterFields>;

const more = z.boolean().describe('Whether there were too many for one call. Call it again.');
const one = z.object({ task });
const comments = z.array(comment).readonly();
const built = {
  comments,
  results: z.record(z.string(), jsonSchema).describe('The result of each task that it comes after, by id.'),
  moreResults: z.array(z.string()).readonly().describe('The tasks whose results did not fit. Ask task.get for each.'),
};
const held = {
  id,
  fence: fence.optional().describe('From task.take. Without it, any claim of yours on the task will do.'),
};
const reviewed = {
  id,
  finishedAt: fence.optional().describe('That of the result which you read. It is refused if there is a later one.'),
};
const moves = <Fields extends z.ZodRawShape>(summary: string, fields: Fields) =>
  ({ summary, ...editorWrites, input: z.strictObject(fields), output: one }) as const;

export const taskOperations = {
  'task.add': {
    summary: 'Add tasks, all or none. An id that exists gives that task, and is missing from "added".',
    ...editorWrites,
    input: z.strictObject({ tasks: listUpTo(newTask, 'listLength') }),
    output: z.object({ tasks: z.array(task).readonly(), added: z.array(z.string()).readonly() }),
  },
  'task.list': {
    summary: 'List a page of tasks, the highest priority and then the oldest first, and count those of each status.',
    ...memberReads,
    input: z.strictObject({
      ...filterFields,
      archived: z.boolean().default(false).describe('List the archive instead of the board, in the order of the ids.'),
      limit: z
        .int()
        .min(0)
        .max(...atMost('pageLength'))
        .default(100),
      cursor: keySchema.optional().describe('The "next" of the page before.'),
    }),
    output: z.object({
      tasks: z.array(task).readonly(),
      next: z.string().nullable().describe('The cursor of the next page, if there may be one.'),
      counts: z.record(z.enum([...TASK_STATUSES, 'archived']), z.number()),
    }),
  },
  'task.get': {
    summary: 'Read a task, even an archived one, with its whole input and result, and its comments.',
    ...memberReads,
    input: z.strictObject({
      id,
      results: z.boolean().default(false).describe('Also give the results of the tasks that it comes after.'),
    }),
    output: z.object({ task, ...built }),
  },
  'task.take': {
    summary:
      'Take the best ready task, or one by its id, with a claim that claim.renew keeps. "task" is null if there is none.',
    ...editorWrites,
    input: z.strictObject({
      id: id.optional(),
      labels: tagsSchema.optional().describe('Only a task that has one of these.'),
      waitMs: z
        .int()
        .min(0)
        .max(...atMost('waitMs'))
        .default(0)
        .describe('How long to wait for a task if none is ready.'),
      ...claimTerms,
    }),
    output: z.object({ task: task.nullable(), fence: fence.nullable(), ...built }),
  },
  'task.wait': {
    summary: 'Wait until task.take is worth trying, or with "fence" until that claim has ended. It takes nothing.',
    ...memberReads,
    input: z.strictObject({
      id: id.optional(),
      labels: tagsSchema.optional(),
      fence: fence.optional().describe('From task.take. The wait ends at once if the task is cancelled.'),
      timeoutMs: z
        .int()
        .min(0)
        .max(...atMost('waitMs'))
        .default(0)
        .describe('How long to wait. By default it only looks.'),
    }),
    output: z.object({ due: z.boolean().describe('False if the time ran out.') }),
  },
  'task.finish': moves('Finish a task that you hold. It is then done, or waits for its review.', {
    ...held,
    result: jsonSchema.optional(),
  }),
  'task.fail': moves('Give up a task that you hold.', {
    ...held,
    reason: z.string().describe(`Cut to ${INPUT_LIMITS.failureLength} characters.`),
    retry: z.boolean().default(false).describe('Make it ready again if it has attempts left.'),
  }),
  'task.release': moves('Give back a task that you hold. That does not count as an attempt.', held),
  'task.handOver': moves('Assign a task that you hold to another member, with a note.', {
    ...held,
    to: nameSchema,
    note: textUpTo('taskTextLength').optional(),
  }),
  'task.approve': moves('Accept the result of a task that is in review.', { ...reviewed, text: text.optional() }),
  'task.requestChanges': moves('Send a task that is in review back, with what must change.', { ...reviewed, text }),
  'task.retry': moves('Make a failed or cancelled task ready again, with all its attempts.', { id }),
  'task.cancel': moves('Cancel a task. Its holder loses the claim, and tasks that come after it stay blocked.', {
    id,
    reason: textUpTo('failureLength').optional(),
  }),
  'task.update': moves('Replace some fields of a task that is not done.', { id, ...changes.shape }),
  'task.comment': { ...moves('Add a comment to a task. A commenter may too.', { id, text }), access: 'member' },
  'task.archive': {
    summary: 'Move finished tasks out of the ledger: these, or all that no unfinished task comes after.',
    ...editorWrites,
    input: z.strictObject({ ids: listUpTo(id, 'pageLength').optional() }),
    output: z.object({ archived: z.number(), more }),
  },
  'task.delete': {
    summary:
      'Delete finished tasks with their inputs and results: these, or all that are archived. Their ids are then free.',
    ...ownerWrites,
    input: z
      .strictObject({ ids: listUpTo(id, 'pageLength').optional(), archived: z.literal(true).optional() })
      .refine(({ ids, archived }) => !ids !== !archived, 'give either "ids" or "archived": true'),
    output: z.object({ deleted: z.number(), more }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof taskOperations> {}
}
