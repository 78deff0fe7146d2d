import { inParallel } from './timing.js';

const BATCH = 500;

/** Adds empty tasks, as many in each call as a planner might. */
export async function addTasks(me, count) {
  for (let left = count; left > 0; left -= BATCH)
    await me.tasks.add(Array.from({ length: Math.min(left, BATCH) }, () => ({ title: 'A task' })));
}

export const takeAndFinish = async (me, result) => (await me.tasks.take()).finish(result);

export const finishTasks = (me, count, result) => inParallel(count, 32, () => takeAndFinish(me, result));
