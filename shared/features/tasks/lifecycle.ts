// This file loads neither zod nor Yjs.
import { CoslateError, quote } from '../../base/errors.js';
import type { MachineDefinition } from '../machines/definition.js';

export const TASK_STATUSES = ['blocked', 'ready', 'active', 'review', 'done', 'failed', 'cancelled'] as const;
/** Where a task stands. It is `blocked` until every task that it comes after is `done`. */
export type TaskStatus = (typeof TASK_STATUSES)[number];

/** How many tasks on the board have each status, and how many are archived. */
export type TaskCounts = Readonly<Record<TaskStatus | 'archived', number>>;

export const FINISHED = ['done', 'failed', 'cancelled'] as const satisfies readonly TaskStatus[];
export const isFinished = (status: string): boolean => FINISHED.some((one) => one === status);

/** The moves that members make. Where a move has two rules, the task's review or attempts choose between them. */
const TASK_MACHINE = {
  initial: 'ready',
  transitions: [
    { event: 'take', from: ['ready'], to: 'active' },
    { event: 'finish', from: ['active'], to: 'done' },
    { event: 'finish', from: ['active'], to: 'review' },
    { event: 'fail', from: ['active'], to: 'failed' },
    { event: 'fail', from: ['active'], to: 'ready' },
    { event: 'release', from: ['active'], to: 'ready' },
    { event: 'handOver', from: ['active'], to: 'ready' },
    { event: 'approve', from: ['review'], to: 'done' },
    { event: 'requestChanges', from: ['review'], to: 'ready' },
    { event: 'retry', from: ['failed', 'cancelled'], to: 'ready' },
    { event: 'cancel', from: ['blocked', 'ready', 'active', 'review', 'failed'], to: 'cancelled' },
  ],
} as const satisfies MachineDefinition<TaskStatus>;

export type TaskEvent = (typeof TASK_MACHINE)['transitions'][number]['event'];

/** The moves that a status allows, whoever may make them. */
export function eventsFrom(status: TaskStatus): TaskEvent[] {
  const rules = TASK_MACHINE.transitions.filter(({ from }) => from.some((one) => one === status));
  return [...new Set(rules.map(({ event }) => event))];
}

export const noSuchTask = (id: string, remedy: string): CoslateError =>
  new CoslateError('not_found', `There is no task ${quote(id)}${remedy}`, { details: { task: id } });
