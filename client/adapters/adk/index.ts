export { appWorkspace, userWorkspace } from '../../../shared/features/adk/names.js';
export type { StateConflict } from '../../../shared/features/adk/operations.js';
export { CoslateMemoryService, type MemoryServiceOptions } from './memory-service.js';
export { CoslateSessionService, type SessionServiceOptions } from './session-service.js';
