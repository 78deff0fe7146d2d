import { CoslateError, quote } from '../../../shared/base/errors.js';
import { type Json, recordOf } from '../../../shared/base/json.js';
import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { onlyOptions } from '../../../shared/base/options.js';
import { abortable, MAX_DELAY_MS } from '../../../shared/base/runtime.js';
import { isFinished, TASK_STATUSES, type TaskCounts } from '../../../shared/features/tasks/lifecycle.js';
import type { NewTask, TaskFilter } from '../../../shared/features/tasks/operations.js';
import { BoardView } from '../../../shared/features/tasks/view.js';
import type { CallOptions, Output } from '../../../shared/protocol/operations/table.js';
import { type Unsubscribe, unsubscribeAll } from '../../../shared/state/source.js';
import type { Session } from '../../replica/session.js';
import type { Claims } from '../../work/claims.js';
import { SourceWorker, type Worker } from '../../work/worker.js';
import { notOnBoard, TakenTask, Task, watchBoard } from './task.js';
import { TaskArchive } from './task-archive.js';
import { type TaskHandler, type TaskWorkOptions, taskWork } from './task-work.js';

/** Which task to take, and on what terms. */
export interface TakeOptions {
  /** This task, instead of the best one. */
  readonly id?: string | undefined;
  /** Only a task that has one of these labels. */
  readonly labels?: readonly string[] | undefined;
  /** How long the claim outlives its holder. By default 30 seconds. */
  readonly ttlMs?: number | undefined;
  /** How long to wait if none is ready. By default 0, and it may be `Infinity`. */
  readonly waitMs?: number | undefined;
  /** Stops the waiting, which then rejects with `aborted`. It has no effect on a task that was given. */
  readonly signal?: AbortSignal | undefined;
}

/** Which tasks to list. */
export interface TaskListing extends TaskFilter {
  /** Only the first so many. The call then costs what it gives, and not the size of the board. */
  readonly limit?: number | undefined;
  /** Only tasks whose result this member gave. */
  readonly worker?: string | undefined;
  /** With `latest`, the task that moved last comes first. By default they come as they would be taken. */
  readonly order?: 'latest' | undefined;
}

function checked(filter: TaskListing | undefined): TaskListing {
  const known = onlyOptions('tasks.list', filter, [
    'status',
    'labels',
    'assignee',
    'holder',
    'worker',
    'text',
    'limit',
    'order',
  ]);
  if ((known.order ?? 'latest') !== 'latest')
    throw new CoslateError('invalid_input', `Give "order" as 'latest', or leave it out.`);
  if (!(typeof (known.limit ?? 0) === 'number' && (known.limit ?? 0) >= 0))
    throw new CoslateError('invalid_input', 'Give "limit" as a number from 0.');
  const unknown = [known.status ?? []].flat().find((status) => !TASK_STATUSES.includes(status));
  if (unknown !== undefined)
    throw new CoslateError('invalid_input', `There is no status ${quote(unknown)}. Use ${TASK_STATUSES.join(', ')}.`);
  if (!Array.isArray(known.labels ?? []))
    throw new CoslateError('invalid_input', `Give "labels" as a list, such as ['db'].`);
  return known;
}

/**
 * The workspace's board of tasks. Every member sees all of it. Reads are local, and the server decides every move.
 * @example
 * await me.tasks.add([{ id: 'find', title: 'Find the cause' }, { id: 'fix', title: 'Fix it', after: ['find'] }]);
 * const mine = await me.tasks.take();
 * await mine?.finish('The disk is full.');
 */
export class Tasks extends TaskArchive {
  readonly #session: Session;
  readonly #claims: Claims;
  readonly #view: BoardView;

  /** @internal */
  constructor(session: Session, claims: Claims) {
    super(session.call);
    this.#session = session;
    this.#claims = claims;
    this.#view = new BoardView(session.mirrors.get(LEDGER), session.mirrors.get(SHARED));
  }

  /** Adds one task, or many at once: all or none. An id that exists, even in the archive, gives that task unchanged. */
  add(task: NewTask, options?: CallOptions): Promise<Task>;
  add(tasks: readonly NewTask[], options?: CallOptions): Promise<readonly Task[]>;
  async add(given: NewTask | readonly NewTask[], options?: CallOptions): Promise<unknown> {
    const { call } = this.#session;
    const { tasks } = await call('task.add', { tasks: [given].flat() }, options);
    const handles = tasks.map((task) => new Task(this.#view, call, task.id, task.archived ? { task } : undefined));
    return Array.isArray(given) ? Object.freeze(handles) : handles[0];
  }

  /** Whether a task is on the board. An archived one is not. */
  has(id: string): boolean {
    return this.#view.board.get(id) !== undefined;
  }

  /** A task on the board. Throws `not_found` if there is none. */
  get(id: string): Task {
    if (!this.has(id)) throw notOnBoard(id);
    return new Task(this.#view, this.#session.call, id);
  }

  /** Asks the server for a task, even an archived one, with its whole input and result. */
  fetch(id: string, options?: CallOptions): Promise<Task> {
    return new Task(this.#view, this.#session.call, id).load(options);
  }

  /** The tasks on the board, by default the highest priority and then the oldest first. */
  list(filter?: TaskListing): readonly Task[] {
    const { call } = this.#session;
    const { limit = Infinity, worker, order, ...wanted } = checked(filter);
    const tasks: Task[] = [];
    for (const { id, progress } of order ? this.#view.latest(wanted) : this.#view.select(wanted)) {
      if (tasks.length >= limit) break;
      if (worker === undefined || worker === progress.worker) tasks.push(new Task(this.#view, call, id));
    }
    return Object.freeze(tasks);
  }

  /** How many tasks have each status, and how many are archived. It costs the same however many there are. */
  counts(): TaskCounts {
    return this.#view.counts();
  }

  /** Calls `listener` with `list(filter)` after each change to the board. Gives a function that stops the calls. */
  subscribe(listener: (tasks: readonly Task[]) => void, filter?: TaskListing): Unsubscribe {
    checked(filter);
    return watchBoard(this.#view, () => listener(this.list(filter)));
  }

  /**
   * Takes the best ready task that is assigned to this member or to nobody, or gives null. Taking one by its `id` gives
   * null while another holds it, and throws if it is not ready for another reason.
   * @example
   * const mine = await me.tasks.take({ labels: ['db'], waitMs: 60_000 });
   */
  async take(options?: TakeOptions): Promise<TakenTask | null> {
    const { waitMs = 0, ...wanted } = onlyOptions('tasks.take', options, ['id', 'labels', 'ttlMs', 'waitMs', 'signal']);
    if (!(typeof waitMs === 'number' && waitMs >= 0))
      throw new CoslateError('invalid_input', 'Give "waitMs" as milliseconds from 0, or Infinity.');
    const deadline = this.#session.runtime.now() + waitMs;
    // The replica does the waiting, so no request is left open to take a task for a caller that has gone.
    do {
      const taken = await this.#takeNow(wanted).catch((error) => {
        const mayYetBeReady = error instanceof CoslateError && !isFinished(Object(error.details).state);
        if (!(waitMs > 0 && mayYetBeReady && error.code === 'invalid_transition')) throw error;
      });
      if (taken) return taken;
    } while (waitMs > 0 && (await this.#untilWorthTrying(wanted, deadline)));
    return null;
  }

  /**
   * Starts a worker, which takes each ready task, runs `handler` and finishes the task with what that returns. If the
   * handler throws, the task is tried again after a pause, until its attempts are used up.
   * @example
   * const worker = me.tasks.work((task, { results, signal }) => solve(task.input, results, signal), { concurrency: 4 });
   * await worker.stop({ drain: true });
   */
  work(handler: TaskHandler, { labels, ...options }: TaskWorkOptions = {}): Worker {
    const source = taskWork(this.#session, this.#view, (wanted) => this.#takeNow(wanted), { ...options, labels });
    return new SourceWorker(this.#session, source, handler, options);
  }

  async #takeNow({ id, labels, ttlMs, signal }: TakeOptions): Promise<TakenTask | null> {
    const { call } = this.#session;
    const answers: Output<'task.take'>[] = [];
    const ask = async (terms: { ttlMs: number; group: string }): Promise<number | null> => {
      answers[0] = await call('task.take', { id, labels, ...terms });
      return answers[0].fence;
    };
    const claim = await this.#claims.acquire('The claim on the task', ask, { ttlMs, signal });
    const [answer] = answers;
    if (!claim || !answer?.task) return null;
    const results: [string, Json][] = Object.entries(answer.results);
    try {
      for (const other of answer.moreResults)
        results.push([other, (await call('task.get', { id: other }, { signal })).task.result ?? null]);
    } catch (error) {
      await claim.release();
      throw error;
    }
    const all = recordOf(
      results,
      ([other]) => other,
      ([, result]) => result,
    );
    return new TakenTask(this.#view, call, { task: answer.task, comments: answer.comments }, claim, all);
  }

  /** Gives false at the deadline. */
  async #untilWorthTrying({ id, labels, signal }: TakeOptions, deadline: number): Promise<boolean> {
    const session = this.#session;
    const isWorthTrying = (): boolean => {
      if (session.status !== 'connected') return session.status === 'closed';
      const { board } = this.#view;
      if (id === undefined) return board.best(session.member.name, labels) !== undefined;
      const status = board.get(id)?.status;
      return status === undefined || status === 'ready' || isFinished(status);
    };
    const leftMs = deadline - session.runtime.now();
    if (leftMs <= 0) return false;
    if (isWorthTrying()) return true;
    return abortable<boolean>(signal, 'a task', (resolve) => {
      const look = (): void => void (isWorthTrying() && resolve(true));
      const timer = leftMs > MAX_DELAY_MS ? [] : [session.runtime.after(leftMs, () => resolve(false))];
      return unsubscribeAll([watchBoard(this.#view, look), session.events.on('status', look), ...timer]);
    });
  }
}
