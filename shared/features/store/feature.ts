import type { Feature } from '../../protocol/feature.js';
import { storeOperations } from './operations.js';

/** LangGraph's store, for clients without a replica. It owns no roots: its items are plain maps and notes. */
export const storeFeature = { operations: storeOperations } satisfies Feature;
