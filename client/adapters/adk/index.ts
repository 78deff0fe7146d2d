export { appWorkspace, userWorkspace } from '../../../shared/features/adk/names.js';
export type { StateConflict } from '../../../shared/features/adk/operations.js';
export type { ServiceOptions } from '../workspaces.js';
export { CoslateArtifactService } from './artifact-service.js';
export { CoslateMemoryService, type MemoryServiceOptions } from './memory-service.js';
export { CoslateSessionService, type SessionServiceOptions } from './session-service.js';
