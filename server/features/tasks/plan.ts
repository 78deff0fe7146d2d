import { CoslateError, quote } from '../../../shared/base/errors.js';
import { Pace, type Work } from '../../../shared/base/slices.js';
import type { Row } from '../../../shared/features/tasks/board.js';
import { isFinished, noSuchTask } from '../../../shared/features/tasks/lifecycle.js';
import { linkTo } from '../../../shared/features/tasks/links.js';
import type { NewTask, TaskChanges } from '../../../shared/features/tasks/operations.js';
import { SPECS, type Spec } from '../../../shared/features/tasks/records.js';
import { assertAssignable, canTakeTasks, refusal } from './moves.js';
import type { TaskStore } from './store.js';
import { changeSpec } from './updates.js';

/** How many tasks of a long circle its error names at each end. */
const CIRCLE_ENDS = 10;

/** Throws, naming the circle, if following `afterOf` from one of these tasks ever comes back to a task on the way. */
function* assertNoCircle(starts: Iterable<string>, afterOf: (id: string) => readonly string[] | undefined): Work {
  const clear = new Set<string>();
  for (const start of starts) {
    // It does not recurse, since a chain may be longer than the stack is deep.
    const path = [{ id: start, next: 0 }];
    const onPath = new Set([start]);
    for (let top = path.at(-1); top; top = path.at(-1), yield) {
      const id = afterOf(top.id)?.[top.next++];
      if (id === undefined) {
        clear.add(top.id);
        onPath.delete(top.id);
        path.pop();
      } else if (onPath.has(id)) {
        const ids = path.map((step) => step.id);
        throw circleError([...ids.slice(ids.indexOf(id)), id]);
      } else if (!clear.has(id)) {
        onPath.add(id);
        path.push({ id, next: 0 });
      }
    }
  }
}

function circleError(circle: readonly string[]): CoslateError {
  const names = circle.map((id) => quote(id));
  const hidden = names.length - 2 * CIRCLE_ENDS;
  if (hidden > 1) names.splice(CIRCLE_ENDS, hidden, `${hidden} more`);
  return new CoslateError(
    'invalid_input',
    `These tasks would wait for each other in a circle: ${names.join(' after ')}. Take one of those out of "after".`,
    { details: { circle: [...circle] } },
  );
}

const distinct = <T>(items: readonly T[]): T[] | undefined => (items.length > 0 ? [...new Set(items)] : undefined);

/** The fields of a spec that a caller gave, as they are stored. */
function storedFields(store: TaskStore, id: string, given: TaskChanges, before?: Spec): Partial<Spec> {
  const { title, description, after, priority, labels, assignee, input, review, maxAttempts, documents } = given;
  if (assignee) assertAssignable(store.context, assignee);
  return {
    ...(title !== undefined && { title }),
    ...(description !== undefined && { description: description || undefined }),
    ...(after && { after: distinct(after) }),
    ...(priority !== undefined && { priority: priority || undefined }),
    ...(labels && { labels: distinct(labels) }),
    ...(assignee !== undefined && { assignee: assignee ?? undefined }),
    ...(review !== undefined && { review: review ?? undefined }),
    ...(maxAttempts !== undefined && { maxAttempts }),
    ...(documents && { documents: distinct(documents)?.map((path) => linkTo(store.shared, path)) }),
    ...(input !== undefined && { input: store.keep(id, 'input', input, before?.input) }),
  };
}

/** All that an unfinished task comes after must be on the board, so this brings back what is archived. */
async function gather(store: TaskStore, id: string, after: readonly string[]): Promise<void> {
  for (const other of after) {
    const row = await store.find(other);
    const remedy = `, which ${quote(id)} is to come after. Add it first, or in the same call.`;
    if (!row) throw noSuchTask(other, `${remedy} ${store.suggestFor(other)}`);
    store.revive(row);
  }
}

/** Readies the board for a task that is there to come after these. */
export async function settleOrder(store: TaskStore, id: string, after: readonly string[]): Promise<void> {
  await gather(store, id, after);
  const { board, context } = store;
  const afterOf = (other: string): readonly string[] | undefined => {
    const row = board.get(other);
    return other === id ? after : row?.status === 'done' ? undefined : row?.spec.after;
  };
  await context.run(assertNoCircle([id], afterOf));
}

/** Readies a finished task to be worked on again. Its assignee may have left the workspace or been demoted since. */
export async function readyToReopen(store: TaskStore, { id, spec }: Row): Promise<void> {
  const { ledger } = store.context;
  await settleOrder(store, id, spec.after ?? []);
  if (spec.assignee !== undefined && !canTakeTasks(store.context, spec.assignee))
    ledger.map<Spec>(SPECS).set(id, { ...spec, assignee: undefined });
}

/** Gives the row of each task, in the order given, and the ids of those that are new. */
export async function addTasks(store: TaskStore, tasks: readonly NewTask[]): Promise<{ rows: Row[]; added: string[] }> {
  const { context } = store;
  const pace = new Pace(context.workspace.environment.runtime);
  const revision = context.workspace.contents.nextRevision;
  const given = new Set(tasks.map(({ id }) => id));
  const ids: string[] = [];
  const known = new Map<string, Row>();
  const fresh = new Map<string, NewTask>();
  for (const [place, task] of tasks.entries()) {
    let id = task.id ?? `t${revision}${tasks.length > 1 ? `-${place + 1}` : ''}`;
    while (task.id === undefined && (given.has(id) || (await store.find(id)))) id += 'x';
    ids.push(id);
    const row = task.id === undefined ? undefined : await store.find(id);
    if (row) known.set(id, row);
    else if (!fresh.has(id)) fresh.set(id, task);
    if (pace.due) await pace.rest();
  }
  // No task that exists can come after a new one, so a circle has only new ones.
  await pace.run(assertNoCircle(fresh.keys(), (id) => fresh.get(id)?.after));
  for (const [id, { after = [] }] of fresh) {
    const older = after.filter((other) => !fresh.has(other));
    if (older.length > 0) await gather(store, id, older);
    if (pace.due) await pace.rest();
  }

  const specs = context.ledger.map<Spec>(SPECS);
  function* write(): Work {
    const origin = { by: context.caller.name, time: context.now, revision };
    let place = 0;
    for (const [id, task] of fresh) {
      specs.set(id, { title: task.title, ...storedFields(store, id, task), ...origin, place: place++ });
      yield;
    }
  }
  await pace.run(write());
  const board = await store.refreshed();
  return { rows: ids.flatMap((id) => board.get(id) ?? known.get(id) ?? []), added: [...fresh.keys()] };
}

export async function updateTask(store: TaskStore, row: Row, changes: TaskChanges): Promise<void> {
  const { context } = store;
  const { id, spec, status } = row;
  if (status === 'done') throw refusal(store, row, 'update');
  if (changes.after && (status === 'active' || status === 'review')) throw refusal(store, row, 'change "after" of');
  const { review = spec.review } = changes;
  if (review !== spec.review) {
    if (status === 'review' && !review) throw refusal(store, row, 'take away the review of');
    const { kind, role } = context.caller;
    if (spec.review && review !== 'human' && kind !== 'human' && role !== 'owner')
      throw new CoslateError('forbidden', `Only a person or an owner may relax the review of task ${quote(id)}.`);
  }
  if (changes.after) await settleOrder(store, id, changes.after);
  await changeSpec(store, row, storedFields(store, id, changes, spec));
}

/** Throws unless these tasks can leave the board. */
export function assertRemovable(store: TaskStore, rows: readonly Row[], action: string): void {
  for (const row of rows) {
    if (!isFinished(row.status)) throw refusal(store, row, action);
    const [next] = store.board.dependents(row.id);
    if (!next) continue;
    throw new CoslateError(
      'conflict',
      `Cannot ${action} task ${quote(row.id)}: ${quote(next.id)} comes after it. Finish, cancel or update that one first.`,
    );
  }
}
