import type { Feature } from '../../protocol/feature.js';
import { claimsPrompt } from './claim-blocks.js';
import { promptOperations } from './operations.js';

export const promptFeature = {
  operations: promptOperations,
  prompt: claimsPrompt,
} satisfies Feature;
