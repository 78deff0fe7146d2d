import type { TaskStatus } from '../../index.js';
import { spoken } from '../ui/format.js';

export const statusName = (status: TaskStatus): string => (status === 'review' ? 'In review' : spoken(status));

export function Status({ status }: { status: TaskStatus }) {
  return <span class={`task-status ${status}`}>{statusName(status)}</span>;
}
