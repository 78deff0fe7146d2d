import { SERVER_FEATURES } from '../../server/features/index.js';
import type { Operation } from '../../shared/protocol/operation.js';
import { assembleOperations } from '../../shared/protocol/operations/assemble.js';

/** Every operation inside a workspace, as a server with all features has them. */
export const OPERATIONS: Record<string, Operation> = Object.fromEntries(assembleOperations(SERVER_FEATURES));
