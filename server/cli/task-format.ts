import { quote } from '../../shared/base/errors.js';
import type { TaskCounts } from '../../shared/features/tasks/lifecycle.js';
import type { TaskInfo } from '../../shared/features/tasks/operations.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import type { ClientFlags } from './client.js';
import { formatTime, oneLine, print, printJson } from './output.js';

export const TASK_COLUMNS: Record<string, (task: TaskInfo) => string | number> = {
  TASK: ({ id }) => id,
  STATUS: ({ status }) => status,
  PRIORITY: ({ priority }) => priority,
  MEMBER: ({ status, holder, assignee, worker }) =>
    holder?.member ?? (status === 'review' || status === 'done' ? worker : assignee) ?? '',
  TITLE: ({ title }) => title,
  REASON: ({ reason }) => reason ?? '',
};

/** Such as `2 ready, 1 active`. It is empty if there has never been a task. */
export const formatCounts = (counts: TaskCounts): string =>
  Object.entries(counts)
    .flatMap(([status, count]) => (count > 0 ? `${count} ${status === 'review' ? 'in review' : status}` : []))
    .join(', ');

/** Says where a task stands after a move. */
export function printMove(result: Result<'task.retry'>, { json }: ClientFlags): void {
  const { id, status } = result.task;
  if (json) printJson(result);
  else print(oneLine(`Task ${quote(id, 300)} is ${status === 'review' ? 'in review' : status}.`));
}

const LABEL_WIDTH = 13;

/** A member's further lines are indented, so that none can pass for another field. */
function printField(label: string, value: string | number | false | undefined): void {
  if (value === 0 || value)
    print(label.padEnd(LABEL_WIDTH) + String(value).replaceAll('\n', `\n${' '.repeat(LABEL_WIDTH)}`));
}

export function printTask({ task, comments, results, moreResults }: Result<'task.get'>): void {
  const { holder } = task;
  printField('Task', task.id);
  printField('Title', task.title);
  printField('Status', task.status + (task.archived ? ', archived' : ''));
  printField('Reason', task.reason);
  printField('Holder', holder && `${holder.member}, since ${formatTime(holder.since)}`);
  printField('Fence', holder?.fence);
  printField('Assignee', task.assignee);
  printField('Priority', task.priority !== 0 && task.priority);
  printField('After', task.after.join(', '));
  printField('Labels', task.labels.join(', '));
  printField('Documents', task.documents.join(', '));
  printField('Review', task.review);
  printField('Attempts', `${task.attempts} of ${task.maxAttempts}`);
  printField('Description', task.description);
  printField('Input', JSON.stringify(task.input));
  for (const [id, result] of Object.entries(results)) printField('Builds on', `${id}: ${JSON.stringify(result)}`);
  for (const id of moreResults) printField('Builds on', `${id}: too large to give here, so use "tasks show"`);
  printField('Result', JSON.stringify(task.result));
  printField('Finished', task.finishedAt && `by ${task.worker}, at revision ${task.finishedAt}`);
  for (const { author, time, text } of comments) printField('Comment', `${formatTime(time)} ${author}: ${text}`);
  for (const { by, time, event, to } of task.moves) printField('Move', `${formatTime(time)} ${by}: ${event}, to ${to}`);
}
