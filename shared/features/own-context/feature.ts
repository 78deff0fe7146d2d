import { rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import { CONVERSATION_PREFIX } from './conversation.js';
import { GOALS, PROGRESS } from './goals.js';
import { OBSERVATIONS } from './observations.js';
import { ownContextOperations } from './operations.js';
import { ownContextPrompt } from './prompt.js';

export const ownContextFeature = {
  operations: ownContextOperations,
  roots: [
    rootName('map', GOALS),
    rootName('map', PROGRESS),
    rootName('list', OBSERVATIONS),
    new RegExp(`^${rootName('list', CONVERSATION_PREFIX)}`),
  ].map((root) => ({ in: 'private', root, bookkeeping: true })),
  prompt: ownContextPrompt,
} satisfies Feature;
