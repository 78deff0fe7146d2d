import { rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import { taskOperations } from './operations.js';
import { tasksPrompt } from './prompt.js';
import { ARCHIVED, COMMENTS, PROGRESS, SPECS } from './records.js';

const ROOTS = [...[SPECS, PROGRESS, COMMENTS].map((name) => rootName('map', name)), rootName('value', ARCHIVED)];

export const tasksFeature = {
  operations: taskOperations,
  roots: ROOTS.map((root) => ({ in: 'ledger', root, decisive: true, restore: 'onRequest' })),
  prompt: tasksPrompt,
} satisfies Feature;
