// This file loads neither zod nor Yjs.
import type { TaskCounts } from '../../../shared/features/tasks/lifecycle.js';
import type { NewTask, TaskChanges, TaskFilter, TaskInfo } from '../../../shared/features/tasks/operations.js';
import type { TaskComment } from '../../../shared/features/tasks/records.js';
import type { Call, CallOptions } from '../../../shared/protocol/operations/table.js';
import { listTasks, TaskArchive } from './task-archive.js';

/**
 * The board as the operator sees it. Each method is a request to the server, and the admin key counts as a person.
 * @example
 * const { tasks } = admin.workspace('job');
 * for (const { id } of await tasks.list({ status: 'review' })) await tasks.approve(id);
 */
export class AdminTasks extends TaskArchive {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    super(call);
    this.#call = call;
  }

  /** Adds one task, or many at once. An id that exists gives that task. */
  add(task: NewTask, options?: CallOptions): Promise<TaskInfo>;
  add(tasks: readonly NewTask[], options?: CallOptions): Promise<readonly TaskInfo[]>;
  async add(given: NewTask | readonly NewTask[], options?: CallOptions): Promise<unknown> {
    const { tasks } = await this.#call('task.add', { tasks: [given].flat() }, options);
    return Array.isArray(given) ? tasks : tasks[0];
  }

  /** The tasks on the board, the highest priority and then the oldest first. Large inputs and results are left out. */
  async list(filter: TaskFilter = {}, { signal }: Pick<CallOptions, 'signal'> = {}): Promise<readonly TaskInfo[]> {
    const tasks: TaskInfo[] = [];
    for await (const task of listTasks(this.#call, filter, signal)) tasks.push(task);
    return Object.freeze(tasks);
  }

  /** One task, even an archived one, with its whole input and result, and its comments. */
  async get(id: string, options?: CallOptions): Promise<TaskInfo & { readonly comments: readonly TaskComment[] }> {
    const { task, comments } = await this.#call('task.get', { id }, options);
    return Object.freeze({ ...task, comments });
  }

  /** How many tasks have each status, and how many are archived. */
  async counts(options?: CallOptions): Promise<TaskCounts> {
    return (await this.#call('task.list', { limit: 0 }, options)).counts;
  }

  /** Accepts the result of a task that is in review. */
  async approve(id: string, options?: CallOptions): Promise<void> {
    await this.#call('task.approve', { id }, options);
  }

  /** Sends a task back from review, with what must change. */
  async requestChanges(id: string, text: string, options?: CallOptions): Promise<void> {
    await this.#call('task.requestChanges', { id, text }, options);
  }

  /** Makes a failed or cancelled task ready again, with all its attempts. */
  async retry(id: string, options?: CallOptions): Promise<void> {
    await this.#call('task.retry', { id }, options);
  }

  /** Cancels a task. Its holder loses the claim, and the tasks that come after it stay blocked. */
  async cancel(id: string, reason?: string, options?: CallOptions): Promise<void> {
    await this.#call('task.cancel', { id, reason }, options);
  }

  /** Replaces some fields of a task that is not done. */
  async update(id: string, changes: TaskChanges, options?: CallOptions): Promise<void> {
    await this.#call('task.update', { ...changes, id }, options);
  }

  /** Adds a comment to a task. */
  async comment(id: string, text: string, options?: CallOptions): Promise<void> {
    await this.#call('task.comment', { id, text }, options);
  }
}
