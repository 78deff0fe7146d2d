import type { OperationName, RegistryOperationName } from '../../shared/protocol/operations/table.js';
import { articleHandlers } from './article.js';
import { batchHandlers } from './batch.js';
import { claimHandlers } from './claims.js';
import { eventHandlers } from './events.js';
import type { Handlers, RegistryHandlers } from './handler.js';
import { handleHandlers } from './handles.js';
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
import { sectionHandlers } from './sections.js';
import { sessionHandlers } from './sessions.js';
import { loadHandlers, snapshotHandlers } from './snapshot.js';
import { stateHandlers } from './state.js';
import { teamHandlers } from './teams.js';
import { textHandlers } from './texts.js';
import { tokenHandlers } from './tokens.js';
import { waitHandlers } from './wait.js';
import { workspaceHandlers } from './workspace.js';

const SINGLE: Handlers<Exclude<OperationName, 'workspace.batch'>> = {
  ...workspaceHandlers,
  ...memberHandlers,
  ...teamHandlers,
  ...tokenHandlers,
  ...waitHandlers,
  ...stateHandlers,
  ...handleHandlers,
  ...textHandlers,
  ...sectionHandlers,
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
};

export const HANDLERS: Handlers<OperationName> = { ...SINGLE, ...batchHandlers(SINGLE) };

export const REGISTRY_HANDLERS: RegistryHandlers<RegistryOperationName> = {
  ...registryHandlers,
  ...forkHandlers,
  ...loadHandlers,
};
