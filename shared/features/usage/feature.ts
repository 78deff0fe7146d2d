import type { Feature } from '../../protocol/feature.js';
import { usageOperations } from './operations.js';

export const usageFeature = {
  operations: usageOperations,
} satisfies Feature;
