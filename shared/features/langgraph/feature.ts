import type { Feature } from '../../protocol/feature.js';
import { langGraphOperations } from './operations.js';

export const langGraphFeature = { operations: langGraphOperations } satisfies Feature;
