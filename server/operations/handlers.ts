import type { OperationName, RegistryOperationName } from '../../shared/protocol/operations/table.js';
import { articleHandlers } from './article.js';
import { claimHandlers } from './claims.js';
import { eventHandlers } from './events.js';
import { failureHandlers } from './failures.js';
import type { Handlers, RegistryHandlers } from './handler.js';
import { historyHandlers } from './history.js';
import { machineHandlers } from './machines.js';
import { memberHandlers } from './members.js';
import { memoryHandlers } from './memory.js';
import { messageHandlers } from './messages.js';
import { onceHandlers } from './once.js';
import { ownContextHandlers } from './own-context.js';
import { promptHandlers } from './prompt.js';
import { registryHandlers } from './registry.js';
import { forkHandlers, rewindHandlers } from './rewind.js';
import { sessionHandlers } from './sessions.js';
import { loadHandlers, snapshotHandlers } from './snapshot.js';
import { stateHandlers } from './state.js';
import { teamHandlers } from './teams.js';
import { tokenHandlers } from './tokens.js';
import { workspaceHandlers } from './workspace.js';

export const HANDLERS: Handlers<OperationName> = {
  ...workspaceHandlers,
  ...memberHandlers,
  ...teamHandlers,
  ...tokenHandlers,
  ...stateHandlers,
  ...articleHandlers,
  ...historyHandlers,
  ...rewindHandlers,
  ...messageHandlers,
  ...ownContextHandlers,
  ...promptHandlers,
  ...memoryHandlers,
  ...snapshotHandlers,
  ...machineHandlers,
  ...eventHandlers,
  ...sessionHandlers,
  ...claimHandlers,
  ...onceHandlers,
  ...failureHandlers,
};

export const REGISTRY_HANDLERS: RegistryHandlers<RegistryOperationName> = {
  ...registryHandlers,
  ...forkHandlers,
  ...loadHandlers,
};
