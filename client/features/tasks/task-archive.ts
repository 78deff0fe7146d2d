// This file loads neither zod nor Yjs.
import { INPUT_LIMITS } from '../../../shared/base/limits.js';
import type { TaskFilter, TaskInfo } from '../../../shared/features/tasks/operations.js';
import type { Call, CallOptions, Input } from '../../../shared/protocol/operations/table.js';

/** These methods may make several requests, so they take no id. */
type Options = Pick<CallOptions, 'signal'>;

/** @internal Every page of `task.list`. */
export async function* listTasks(
  call: Call,
  input: Input<'task.list'>,
  signal?: AbortSignal,
): AsyncGenerator<TaskInfo> {
  let cursor: string | undefined;
  do {
    const page = await call('task.list', { ...input, cursor, limit: INPUT_LIMITS.pageLength }, { signal });
    yield* page.tasks;
    cursor = page.next ?? undefined;
  } while (cursor !== undefined);
}

/** The methods with which a replica and the admin client keep the board small. */
export class TaskArchive {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /**
   * Moves finished tasks out of the ledger, and gives how many: those with these ids, or all that no unfinished task
   * comes after. They keep their ids and results, and cost no memory.
   */
  async archive(ids?: string | readonly string[], { signal }: Options = {}): Promise<number> {
    const input = { ids: typeof ids === 'string' ? [ids] : ids };
    for (let count = 0; ; ) {
      const { archived, more } = await this.#call('task.archive', input, { signal });
      count += archived;
      if (!more) return count;
    }
  }

  /**
   * The archived tasks in the order of their ids, fetched a page at a time.
   * @example for await (const task of me.tasks.archived({ status: 'failed' })) console.log(task.reason);
   */
  archived(filter: TaskFilter = {}, { signal }: Options = {}): AsyncIterable<TaskInfo> {
    return listTasks(this.#call, { ...filter, archived: true }, signal);
  }

  /** Deletes finished tasks by id, or all archived ones, and gives how many. Their ids are then free. For owners. */
  async delete(which: string | Input<'task.delete'>, { signal }: Options = {}): Promise<number> {
    const input = typeof which === 'string' ? { ids: [which] } : which;
    for (let count = 0; ; ) {
      const { deleted, more } = await this.#call('task.delete', input, { signal });
      count += deleted;
      if (!more) return count;
    }
  }
}
