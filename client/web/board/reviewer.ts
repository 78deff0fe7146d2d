import type { Replica, TaskInfo } from '../../index.js';
import { canEdit } from '../ui/live.js';

export const mayReview = (me: Replica, { review, worker }: Pick<TaskInfo, 'review' | 'worker'>): boolean =>
  canEdit(me) && (review === 'human' ? me.member.kind === 'human' : worker !== me.member.name);
