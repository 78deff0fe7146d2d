import { tasksFeature } from '../../../shared/features/tasks/feature.js';
import type { ServerFeature } from '../../operations/feature.js';
import { taskEvents } from './events.js';
import { taskHandlers } from './handlers.js';
import { taskClaims, unassign } from './moves.js';
import { taskPassages } from './passages.js';
import { taskHistory } from './rewind.js';

export const tasks: ServerFeature<keyof typeof tasksFeature.operations> = {
  ...tasksFeature,
  ...taskClaims,
  ...taskEvents,
  ...taskHistory,
  handlers: taskHandlers,
  passages: taskPassages,
  memberRemoved: unassign,
  memberDemoted: unassign,
};
