import { rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import { onceOperations } from './operations.js';
import { STEPS } from './stored.js';

export const onceFeature = {
  operations: onceOperations,
  roots: [{ in: 'any', root: rootName('map', STEPS), bookkeeping: true }],
} satisfies Feature;
