import { LEDGER } from '../../../shared/base/names.js';
import { Pace } from '../../../shared/base/slices.js';
import { recordsOf } from '../../dispatch/records.js';
import type { HistoryHooks } from '../../history/hooks.js';
import { canTakeTasks, unassign } from './moves.js';
import { revertTasks } from './revert.js';
import { RECORDS, TaskStore } from './store.js';

/** Makes the records of tasks what they were at a revision. Both lists are in one order, so it holds one of each. */
async function restoreRecords({ context }: TaskStore, at: number): Promise<void> {
  const records = recordsOf(context, LEDGER);
  const pace = new Pace(context.workspace.environment.runtime);
  const present = records.list({ prefix: RECORDS });
  let now = await present.next();
  const dropBefore = async (key?: string): Promise<void> => {
    while (!now.done && (key === undefined || Buffer.from(now.value.key).compare(Buffer.from(key)) < 0)) {
      records.delete(now.value.key);
      now = await present.next();
    }
  };
  for await (const { key, content } of records.list({ prefix: RECORDS, at })) {
    await dropBefore(key);
    const kept = !now.done && now.value.key === key ? now.value.content : undefined;
    if (kept) now = await present.next();
    if (!kept || Buffer.compare(kept, content) !== 0) records.put(key, content);
    if (pace.due) await pace.rest();
  }
  await dropBefore();
}

export const taskHistory: HistoryHooks = {
  async restoreTasks(context, at) {
    const store = await TaskStore.open(context);
    await restoreRecords(store, at);
    const assignees = new Set(Array.from(store.board.withStatus(), ({ spec }) => spec.assignee));
    for (const name of assignees) if (name && !canTakeTasks(context, name)) unassign(context, name);
  },

  revertTasks,
};
