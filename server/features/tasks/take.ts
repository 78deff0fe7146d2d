import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Json } from '../../../shared/base/json.js';
import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { Board, type Row } from '../../../shared/features/tasks/board.js';
import { isFinished } from '../../../shared/features/tasks/lifecycle.js';
import type { Parsed, Result } from '../../../shared/protocol/operations/table.js';
import { endExpired, grant } from '../../dispatch/claims.js';
import type { Context } from '../../dispatch/context.js';
import { type Deferred, Waiting } from '../../dispatch/handler.js';
import type { Workspace } from '../../engine/workspace.js';
import { nextCommit } from '../../operations/wait.js';
import { leaseKey, move, refusal } from './moves.js';
import { TaskStore } from './store.js';

type Taken = Result<'task.take'>;
type Wanted = Omit<Parsed<'task.take'>, 'waitMs'>;

const NOTHING: Taken = { task: null, fence: null, comments: [], results: {}, moreResults: [] };

/** The results of the tasks that one comes after, as far as they fit in an answer. */
export async function resultsFor(store: TaskStore, { spec }: Row): Promise<Pick<Taken, 'results' | 'moreResults'>> {
  const results: [string, Json][] = [];
  const moreResults: string[] = [];
  let room = store.context.workspace.environment.limits.frameBytes / 2;
  for (const id of spec.after ?? []) {
    const { result, stage } = (await store.find(id))?.progress ?? {};
    if (!result || stage !== 'done') continue;
    const bytes = 'hash' in result ? result.bytes : JSON.stringify(result.value).length;
    if (bytes > room) moreResults.push(id);
    else {
      room -= bytes;
      results.push([id, (await store.load(id, 'result', result)) ?? null]);
    }
  }
  return { results: Object.fromEntries(results), moreResults };
}

/** Gives nothing if the task may yet become the caller's, and throws if waiting would not help or is not asked for. */
async function named(store: TaskStore, id: string, waits: boolean): Promise<Row | undefined> {
  const row = await store.require(id);
  const { assignee } = row.spec;
  if (isFinished(row.status)) throw refusal(store, row, 'take');
  if (assignee !== undefined && assignee !== store.context.caller.name) {
    throw new CoslateError(
      'forbidden',
      `Cannot take task ${quote(id)}: it is assigned to ${assignee}. Take another, or change its assignee with task.update.`,
    );
  }
  if (row.status === 'ready') return row;
  if (row.status === 'active' || waits) return undefined;
  throw refusal(store, row, 'take');
}

/** Whether another try would have something to say. */
function isWorthTrying(
  { workspace, caller }: Context<Workspace>,
  ledger: TaskStore['ledger'],
  wanted: Pick<Wanted, 'id' | 'labels'>,
): boolean {
  if (workspace.contents.document(LEDGER).slowToBuild) return true;
  const board = Board.of(ledger);
  if (wanted.id === undefined) return board.best(caller.name, wanted.labels) !== undefined;
  const status = board.get(wanted.id)?.status;
  return status === undefined || status === 'ready' || isFinished(status);
}

/** Choosing a task and claiming it are one commit, so no two callers get the same. `deadline` is that of a wait. */
export async function take(
  context: Context<Workspace>,
  wanted: Wanted,
  deadline: number | undefined,
): Promise<Taken | Deferred<Taken>> {
  const { id, labels, ...terms } = wanted;
  const store = await TaskStore.open(context);
  // After a load, the alarm for a dead holder's claim may not have rung yet.
  if (context.leases.earliest <= context.now) {
    endExpired(context.workspace);
    context.workspace.seal(null);
  }
  const row =
    id === undefined ? store.board.best(context.caller.name, labels) : await named(store, id, deadline !== undefined);
  if (!row) {
    if (deadline === undefined || context.now >= deadline) return NOTHING;
    const ready = (): boolean => isWorthTrying(context, store.ledger, wanted);
    const woken = nextCommit(context, new Set([LEDGER]), deadline - context.now, ready);
    return new Waiting<Taken>(() => woken.then(() => (later) => take(later, wanted, deadline)));
  }
  const holder = grant(context, leaseKey(row.id), { ...terms, partition: SHARED });
  const { attempts, takenAt = holder.fence, reason } = row.progress;
  move(context, row, 'take', 'active', { holder, attempts: attempts + 1, takenAt, reason });
  const taken = await store.require(row.id);
  const task = await store.whole(taken);
  return { task, fence: holder.fence, comments: store.comments(taken), ...(await resultsFor(store, taken)) };
}

/** For a worker without a replica, which must be able to walk away from its wait without having taken a task. */
export async function wait(
  context: Context<Workspace>,
  awaited: Omit<Parsed<'task.wait'>, 'timeoutMs'>,
  deadline: number,
): Promise<Result<'task.wait'> | Deferred<Result<'task.wait'>>> {
  const { ledger } = await TaskStore.open(context);
  const { fence } = awaited;
  const isDue = (): boolean =>
    fence === undefined
      ? isWorthTrying(context, ledger, awaited)
      : context.leases.withFence(context.caller.name, fence).length === 0;
  const due = isDue();
  if (due || context.now >= deadline) return { due };
  const woken = nextCommit(context, new Set([LEDGER]), deadline - context.now, isDue);
  return new Waiting(() => woken.then(() => (later) => wait(later, awaited, deadline)));
}
