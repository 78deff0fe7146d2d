import { CoslateError, quote } from '../../../shared/base/errors.js';
import { INPUT_LIMITS } from '../../../shared/base/limits.js';
import { mayAnnotate } from '../../../shared/base/names.js';
import { mapping, Pace } from '../../../shared/base/slices.js';
import type { Row } from '../../../shared/features/tasks/board.js';
import type { TaskEvent } from '../../../shared/features/tasks/lifecycle.js';
import type { TaskInfo, taskOperations } from '../../../shared/features/tasks/operations.js';
import type { Rank } from '../../../shared/features/tasks/ranked.js';
import { PROGRESS, type Progress } from '../../../shared/features/tasks/records.js';
import { isArchived, passes } from '../../../shared/features/tasks/view.js';
import type { Context } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import { assertMayApprove } from '../../engine/admission/access.js';
import type { Workspace } from '../../engine/workspace.js';
import {
  addComment,
  assertAllowed,
  assertAssignable,
  assertHolder,
  hasAttemptsLeft,
  move,
  uncounted,
} from './moves.js';
import { addTasks, assertRemovable, readyToReopen, updateTask } from './plan.js';
import { MOST_MOVED, TaskStore } from './store.js';
import { resultsFor, take, wait } from './take.js';
import { changeSpec } from './updates.js';

type Change = (row: Row, store: TaskStore) => void | Promise<void>;

/** Changes one task, on the board or from the archive, and answers with it. */
async function changing(context: Context<Workspace>, id: string, change: Change): Promise<{ task: TaskInfo }> {
  const store = await TaskStore.open(context);
  // First, so that a ledger which is nearly full has room for the change.
  await store.makeRoom();
  await change(store.revive(await store.require(id)), store);
  return { task: store.info(await store.require(id)) };
}

/** A move that any editor may make. */
const moving = (context: Context<Workspace>, id: string, event: TaskEvent, change: Change) =>
  changing(context, id, (row, store) => {
    assertAllowed(store, row, event);
    return change(row, store);
  });

/** A move that only the task's holder may make. */
const holding = (
  context: Context<Workspace>,
  { id, fence }: { id: string; fence?: number | undefined },
  event: TaskEvent,
  change: Change,
) =>
  changing(context, id, (row, store) => {
    assertHolder(context, store, row, event, fence);
    return change(row, store);
  });

function assertReviewer({ caller }: Context, { id, spec, progress }: Row): void {
  if (spec.review === 'human' ? caller.kind === 'human' : caller.name !== progress.worker) return;
  const who = spec.review === 'human' ? 'a person' : `another member than ${progress.worker}, who did the work,`;
  throw new CoslateError('forbidden', `Only ${who} may review task ${quote(id)}. You can comment on it.`);
}

/** A verdict covers only the result that its reviewer read. */
function assertRead({ id, progress }: Row, finishedAt: number | undefined): void {
  if (finishedAt !== undefined && finishedAt !== progress.finishedAt)
    throw new CoslateError('conflict', `Task ${quote(id)} has a newer result than you read. Read it, then decide.`);
}

/** The text of a move that the next worker must read. */
function noting(context: Context, row: Row, text: string, event: 'handOver' | 'requestChanges'): Partial<Progress> {
  return { ...addComment(context, row, text, event), note: row.progress.comments ?? 0 };
}

const cursorOf = ({ priority = 0, revision, place }: Rank): string => `${priority} ${revision} ${place}`;

function rankAt(cursor: string): Rank {
  const [priority = NaN, revision = NaN, place = NaN] = cursor.split(' ').map(Number);
  if (![priority, revision, place].some(Number.isNaN)) return { priority, revision, place };
  throw new CoslateError('invalid_input', `${quote(cursor)} is no cursor. Give the "next" of the page before.`);
}

async function requireAll(store: TaskStore, ids: readonly string[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const id of new Set(ids)) rows.push(await store.require(id));
  return rows;
}

export const taskHandlers: Handlers<keyof typeof taskOperations> = {
  async 'task.add'(context, { tasks }) {
    const store = await TaskStore.open(context);
    await store.makeRoom();
    const { rows, added } = await addTasks(store, tasks);
    // A short call can name many large tasks that exist.
    let room = 2 * context.workspace.environment.limits.frameBytes;
    const answer = (row: Row): TaskInfo => {
      const task = store.info(row);
      if (row.spec.revision !== context.workspace.contents.nextRevision) room -= JSON.stringify(task).length;
      if (room >= 0) return task;
      throw new CoslateError(
        'too_large',
        'The tasks that exist already exceed one answer (frameBytes). Split the call.',
      );
    };
    return { tasks: await context.run(mapping(rows, answer)), added };
  },

  async 'task.list'(context, { archived, limit, cursor, ...filter }) {
    const store = await TaskStore.open(context);
    const { limits, runtime } = context.workspace.environment;
    const pace = new Pace(runtime);
    const tasks: TaskInfo[] = [];
    const counts = store.counts();
    if (limit === 0) return { tasks, next: null, counts };
    const rows = archived ? store.archived(cursor) : store.select(filter, cursor ? rankAt(cursor) : undefined);
    let room = limits.frameBytes / 4;
    let last: string | null = null;
    for await (const row of rows) {
      if (pace.due) await pace.rest();
      if (!passes(filter, row)) continue;
      if (tasks.length >= limit || room <= 0) return { tasks, next: last, counts };
      const task = store.info(row);
      tasks.push(task);
      room -= JSON.stringify(task).length;
      last = archived ? row.id : cursorOf(row.spec);
    }
    return { tasks, next: null, counts };
  },

  async 'task.get'(context, { id, results }) {
    const store = await TaskStore.open(context);
    const row = await store.require(id);
    const built = results ? await resultsFor(store, row) : { results: {}, moreResults: [] };
    return { task: await store.whole(row), comments: store.comments(row), ...built };
  },

  'task.take': (context, { waitMs, ...wanted }) => take(context, wanted, waitMs > 0 ? context.now + waitMs : undefined),

  'task.wait': (context, { timeoutMs, ...awaited }) => wait(context, awaited, context.now + timeoutMs),

  'task.finish': (context, input) =>
    holding(context, input, 'finish', (row, store) =>
      move(context, row, 'finish', row.spec.review ? 'review' : 'done', {
        result: store.keep(row.id, 'result', input.result, row.progress.result),
        worker: context.caller.name,
        finishedAt: context.workspace.contents.nextRevision,
        note: undefined,
      }),
    ),

  'task.fail': (context, input) =>
    holding(context, input, 'fail', (row) => {
      const reason = input.reason.slice(0, INPUT_LIMITS.failureLength).toWellFormed();
      move(context, row, 'fail', input.retry && hasAttemptsLeft(row) ? 'ready' : 'failed', { reason });
    }),

  'task.release': (context, input) =>
    holding(context, input, 'release', (row) => move(context, row, 'release', 'ready', uncounted(row))),

  'task.handOver': (context, { to, note, ...input }) =>
    holding(context, input, 'handOver', async (row, store) => {
      assertAssignable(context, to);
      await changeSpec(store, row, { assignee: to });
      move(context, row, 'handOver', 'ready', {
        ...uncounted(row),
        ...(note && noting(context, row, note, 'handOver')),
      });
    }),

  'task.approve': (context, { id, text, finishedAt }) =>
    moving(context, id, 'approve', (row) => {
      assertMayApprove(context.caller);
      assertReviewer(context, row);
      assertRead(row, finishedAt);
      move(context, row, 'approve', 'done', text === undefined ? {} : addComment(context, row, text, 'approve'));
    }),

  'task.requestChanges': (context, { id, text, finishedAt }) =>
    moving(context, id, 'requestChanges', (row) => {
      assertReviewer(context, row);
      assertRead(row, finishedAt);
      move(context, row, 'requestChanges', 'ready', { attempts: 0, ...noting(context, row, text, 'requestChanges') });
    }),

  'task.retry': (context, { id }) =>
    moving(context, id, 'retry', async (row, store) => {
      await readyToReopen(store, row);
      move(context, row, 'retry', 'ready', { attempts: 0 });
    }),

  'task.cancel': (context, { id, reason }) =>
    moving(context, id, 'cancel', (row) => move(context, row, 'cancel', 'cancelled', { reason: reason || undefined })),

  'task.update': (context, { id, ...changes }) =>
    changing(context, id, (row, store) => updateTask(store, row, changes)),

  'task.comment': (context, { id, text }) =>
    changing(context, id, (row) => {
      if (!mayAnnotate(context.caller))
        throw new CoslateError('forbidden', 'A viewer cannot comment on a task. Ask an owner for the commenter role.');
      context.ledger.map<Progress>(PROGRESS).set(id, { ...row.progress, ...addComment(context, row, text) });
    }),

  async 'task.archive'(context, { ids }) {
    const store = await TaskStore.open(context);
    const rows = ids ? await requireAll(store, ids) : store.oldestArchivable(MOST_MOVED);
    const onBoard = rows.filter((row) => !isArchived(row));
    assertRemovable(store, onBoard, 'archive');
    await context.run(store.archive(onBoard));
    return { archived: onBoard.length, more: !ids && (await store.refreshed()).archivableCount > 0 };
  },

  async 'task.delete'(context, { ids }) {
    const store = await TaskStore.open(context);
    const rows = await requireAll(store, ids ?? []);
    if (!ids) for await (const row of store.archived()) if (rows.push(row) >= MOST_MOVED) break;
    assertRemovable(store, rows, 'delete');
    await context.run(store.delete(rows));
    return { deleted: rows.length, more: !ids && store.archivedCount > 0 };
  },
};
