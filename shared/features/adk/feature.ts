import type { Feature } from '../../protocol/feature.js';
import { sessionOperations } from './operations.js';

export const adkFeature = {
  operations: sessionOperations,
  // Prompts and tools show a session's state as plain state.
  roots: [{ in: 'shared', root: /^(?:map|value):adk\// }],
} satisfies Feature;
