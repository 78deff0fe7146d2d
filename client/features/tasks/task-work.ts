import { CoslateError } from '../../../shared/base/errors.js';
import type { Json, Writable } from '../../../shared/base/json.js';
import { argument } from '../../../shared/base/schema.js';
import { merged } from '../../../shared/features/tasks/ranked.js';
import type { BoardView } from '../../../shared/features/tasks/view.js';
import { tagsSchema } from '../../../shared/protocol/operations/search.js';
import type { Session } from '../../replica/session.js';
import type { ClaimOptions } from '../../work/claims.js';
import type { Assignment, Job, WorkerOptions, WorkSource } from '../../work/worker.js';
import { type TakenTask, Task, watchBoard } from './task.js';

/** What a task's handler is given beside the task. */
export interface TaskJob extends Job {
  /** The results of the tasks that it comes after, by id. One that gave none is missing. */
  readonly results: TakenTask['results'];
}

/** Works on one task, and returns its result: any JSON, or nothing. It may instead end the task by one of its moves. */
export type TaskHandler = (task: TakenTask, job: TaskJob) => unknown;

/** How a worker serves the board's tasks, which are its items. */
export interface TaskWorkOptions extends WorkerOptions<Task> {
  /** Only tasks that have one of these labels. */
  readonly labels?: readonly string[] | undefined;
  /** Gives a task up at this attempt, if that comes before its own `maxAttempts`. */
  readonly attempts?: number | undefined;
  /** A further test that a ready task must pass. It is tried again after every change. */
  readonly when?: ((task: Task) => boolean) | undefined;
  /** Is called for each attempt that throws. */
  readonly onError?: ((error: unknown, task: Task, attempt: number) => void) | undefined;
}

type Extra = Pick<TaskJob, 'results'>;
type Take = (options: ClaimOptions & { id?: string; labels?: readonly string[] }) => Promise<TakenTask | null>;

/** How the server refuses a task that was finished, reassigned or deleted since the replica showed it as ready. */
const OVERTAKEN = ['invalid_transition', 'forbidden', 'not_found'];

/** `inOrder` says that the server chooses the next task, and so knows what this one's result has made ready. */
const assignment = (task: TakenTask, inOrder: boolean): Assignment<TakenTask, Extra> => ({
  item: task,
  claim: task.claim,
  extra: { results: task.results },
  counted: {
    attempt: task.attempts,
    maxAttempts: task.maxAttempts,
    retry: (message, signal) => task.fail(message, { retry: true, signal }),
  },
  needsWork: () => task.claim.held,
  async perform(run, signal, setAside) {
    const result = await run();
    // What an interrupted handler returns may be half done. The call refuses a result that is not JSON.
    if (!task.claim.held || signal.aborted) return;
    const finishing = task.finish(result as Writable<Json>, { signal });
    if (inOrder) setAside();
    await finishing;
  },
  fail: (message, _attempts, signal) => task.fail(message, { signal }),
});

/** The ready tasks that a member may take, as a source of work. */
export function taskWork(
  session: Session,
  view: BoardView,
  take: Take,
  { labels: given = [], when }: Pick<TaskWorkOptions, 'labels' | 'when'>,
): WorkSource<Task, TakenTask, Extra> {
  const labels = argument(tagsSchema, given, 'start a worker', 'options.labels');
  const takeOnly = (id: string, options: ClaimOptions): ReturnType<Take> =>
    take({ ...options, id }).catch((error) => {
      if (error instanceof CoslateError && OVERTAKEN.includes(error.code)) return null;
      throw error;
    });
  return {
    *items() {
      for (const { id } of merged(view.board.queues(session.member.name, labels))) {
        const task = new Task(view, session.call, id);
        if (when?.(task) ?? true) yield task;
      }
    },
    watch: (listener) => watchBoard(view, listener),
    keyOf: ({ id }) => id,
    async take({ id }, options) {
      // All workers see the same best task. If the server chooses, each gets one, where by id all but one would get none.
      const task = await (when ? takeOnly(id, options) : take({ ...options, labels }));
      return task?.claim.held ? assignment(task, !when) : null;
    },
  };
}
