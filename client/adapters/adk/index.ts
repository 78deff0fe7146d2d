export type { StateConflict } from '../../../shared/protocol/operations/sessions.js';
export { appWorkspace, userWorkspace } from '../../../shared/sessions/names.js';
export { CoslateMemoryService, type MemoryServiceOptions } from './memory-service.js';
export { CoslateSessionService, type SessionServiceOptions } from './session-service.js';
