import { CoslateError } from '../../../shared/base/errors.js';
import { SERVER } from '../../../shared/base/names.js';
import { Pace } from '../../../shared/base/slices.js';
import type { Row } from '../../../shared/features/tasks/board.js';
import { isFinished } from '../../../shared/features/tasks/lifecycle.js';
import { PROGRESS, type Progress, SPECS, type Spec, type Stage } from '../../../shared/features/tasks/records.js';
import { Handles } from '../../../shared/state/handles.js';
import type { Source } from '../../../shared/state/source.js';
import type { Context } from '../../dispatch/context.js';
import type { Workspace } from '../../engine/workspace.js';
import { canTakeTasks, dropComments, move } from './moves.js';
import { readyToReopen, settleOrder } from './plan.js';
import { TaskStore, type Update } from './store.js';
import { ownUpdates } from './updates.js';

/** Whose changes are undone, and since which revision. `earlier` is the ledger as of then. */
interface Reverted {
  readonly member: string;
  readonly since: number;
  readonly earlier: Source;
}

/** Where a revert takes a task: back over the member's last moves, unless another member has moved it on from them. */
function revertedStage({ spec, progress }: Row, { member, since }: Reverted): Stage | undefined {
  const { moves } = progress;
  const last = moves.findLastIndex(({ by, revision }) => revision <= since || (by !== member && by !== SERVER));
  if (last < 0 && spec.by === member && spec.revision > since) return 'cancelled';
  const first = moves.findIndex(({ by }, nth) => nth > last && by === member);
  if (first < 0) return undefined;
  const stage = moves[first - 1]?.to ?? 'ready';
  // A claim that has ended cannot come back.
  return stage === 'active' ? 'ready' : stage;
}

async function moveBack(store: TaskStore, row: Row, to: Stage, { member, since }: Reverted): Promise<void> {
  const { context } = store;
  const { id, progress } = row;
  if (!isFinished(to)) await readyToReopen(store, row);
  const dropsResult = progress.worker === member && (progress.finishedAt ?? 0) > since && to !== 'review';
  const result = dropsResult ? store.keep(id, 'result', undefined, progress.result) : progress.result;
  move(context, row, '@revert', to, {
    ...(to === 'ready' && { attempts: 0 }),
    ...(dropsResult && { result, worker: undefined, finishedAt: undefined }),
    ...(to === 'cancelled' && { reason: `The changes of ${member} were reverted.` }),
  });
}

/** The indexes of the comments that the member has added. */
async function ownComments(store: TaskStore, row: Row, { member, since, earlier }: Reverted): Promise<Set<number>> {
  const own = store.comments(row).flatMap(({ author }, index) => (author === member ? index : []));
  if (own.length === 0 || row.spec.revision > since) return new Set(own);
  const then =
    new Handles(earlier).map<Progress>(PROGRESS).get(row.id) ?? (await store.archivedAt(row.id, since))?.progress;
  return new Set(own.filter((index) => index >= (then?.comments ?? 0)));
}

/** Whether a task may come after these again. One of them may be deleted, or may by now come after this one. */
async function mayFollow(store: TaskStore, { id, status }: Row, after: readonly string[]): Promise<boolean> {
  if (status === 'active' || status === 'review') return false;
  try {
    await settleOrder(store, id, after);
    return true;
  } catch (error) {
    if (error instanceof CoslateError && ['not_found', 'invalid_input'].includes(error.code)) return false;
    throw error;
  }
}

/** Gives back the fields that the member changed last. Gives whether there were any. */
async function undoUpdates(
  store: TaskStore,
  id: string,
  updates: readonly Update[],
  { member, since }: Reverted,
): Promise<boolean> {
  const own = ownUpdates(updates, member, since);
  const found = own.size > 0 ? await store.find(id) : undefined;
  // A task that is done says what its result was made from.
  if (!found || found.status === 'done') return false;
  const row = store.revive(found);
  const { ledger } = store.context;
  let { spec } = row;
  for (const [field, { was, revision }] of own) {
    let value: unknown = was[field];
    if (field === 'after' && !(await mayFollow(store, row, was.after ?? []))) continue;
    if (field === 'review' && !value && row.status === 'review') continue;
    if (field === 'assignee' && !canTakeTasks(store.context, was.assignee ?? '')) value = undefined;
    if (field === 'input')
      value = store.keep(id, field, await store.load(id, field, was.input, revision - 1), spec.input);
    spec = { ...spec, [field]: value };
  }
  ledger.map<Spec>(SPECS).set(id, spec);
  const isUndone = ({ revision }: Update, field: keyof Spec): boolean =>
    revision >= (own.get(field)?.revision ?? Infinity);
  const left = updates.map((one) => ({ ...one, fields: one.fields.filter((field) => !isUndone(one, field)) }));
  store.setUpdates(
    id,
    left.filter(({ fields }) => fields.length > 0),
  );
  return true;
}

/** Undoes a member's moves, comments and updates. Gives whether there were any. */
export async function revertTasks(
  context: Context<Workspace>,
  since: number,
  member: string,
  earlier: Source,
): Promise<boolean> {
  const reverted = { member, since, earlier };
  const store = await TaskStore.open(context);
  const pace = new Pace(context.workspace.environment.runtime);
  const plan: { id: string; to: Stage | undefined; comments: Set<number> }[] = [];
  for (const rows of [store.board.withStatus(), store.archived()]) {
    for await (const row of rows) {
      const stage = revertedStage(row, reverted);
      const to = stage === row.progress.stage ? undefined : stage;
      const comments = await ownComments(store, row, reverted);
      if (to || comments.size > 0) plan.push({ id: row.id, to, comments });
      if (pace.due) await pace.rest();
    }
  }
  for (const { id, to, comments } of plan) {
    const row = store.revive(await store.require(id));
    if (comments.size > 0) dropComments(store, row, comments);
    if (to) await moveBack(store, await store.require(id), to, reverted);
    if (pace.due) await pace.rest();
  }
  let changed = plan.length > 0;
  for await (const [id, updates] of store.updated()) {
    if (await undoUpdates(store, id, updates, reverted)) changed = true;
    if (pace.due) await pace.rest();
  }
  return changed;
}
