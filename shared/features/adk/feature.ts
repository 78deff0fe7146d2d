import type { Feature } from '../../protocol/feature.js';
import { artifactOperations } from './artifact-operations.js';
import { sessionOperations } from './operations.js';

export const adkFeature = {
  operations: { ...sessionOperations, ...artifactOperations },
  roots: [
    { in: 'shared', root: /^map:adk\/(?:changes|artifact-versions)\//, bookkeeping: true },
    // Prompts and tools show a session's state as plain state.
    { in: 'shared', root: /^(?:map|value):adk\// },
  ],
} satisfies Feature;
