import { assembleOperations } from '../../shared/protocol/operations/assemble.js';
import type { CORE_OPERATIONS } from '../../shared/protocol/operations/table.js';
import { assertHeld } from '../dispatch/claims.js';
import { Dispatcher } from '../dispatch/dispatcher.js';
import type { Handler, Handlers } from '../dispatch/handler.js';
import { feedHandlers } from '../feed/handlers.js';
import { historyHandlers } from '../history/handlers.js';
import { assertUnchanged } from '../history/staleness.js';
import { searchHandlers } from '../search/handlers.js';
import { loadHandlers, snapshotHandlers } from '../snapshots/handlers.js';
import { annotationHandlers } from './annotations.js';
import { batchHandler } from './batch.js';
import { claimHandlers } from './claims.js';
import type { Core } from './feature.js';
import { handleHandlers } from './handles.js';
import { memberHandlers } from './members.js';
import { presenceHandlers } from './presence.js';
import { registryHandlers } from './registry.js';
import { rewindHandlers } from './rewind.js';
import { signInHandlers } from './sign-in.js';
import { textHandlers } from './texts.js';
import { tokenHandlers } from './tokens.js';
import { waitHandlers } from './wait.js';
import { workspaceHandlers } from './workspace.js';

const coreHandlers = ({ features, search }: Core): Handlers<keyof typeof CORE_OPERATIONS> => ({
  ...workspaceHandlers(features),
  ...memberHandlers(features),
  ...signInHandlers(features),
  ...tokenHandlers,
  ...waitHandlers,
  ...handleHandlers,
  ...textHandlers(features),
  ...annotationHandlers(features),
  ...historyHandlers,
  ...rewindHandlers(features),
  ...presenceHandlers,
  ...searchHandlers(search),
  ...snapshotHandlers(features),
  ...claimHandlers,
});

/** Gives a dispatcher for the operations of the core and of its features. */
export function createDispatcher(core: Core): Dispatcher {
  const operations = assembleOperations(core.features);
  const ofFeatures = core.features.map(({ handlers }) => (typeof handlers === 'function' ? handlers(core) : handlers));
  const handlers = new Map([coreHandlers(core), ...ofFeatures].flatMap((some) => Object.entries<Handler>(some)));
  return new Dispatcher({
    operations,
    handlers: handlers.set('workspace.batch', batchHandler(operations, handlers)),
    registryHandlers: { ...registryHandlers(core.features), ...loadHandlers, ...feedHandlers(core.feed) },
    preconditions: { claim: assertHeld, ifUnchanged: assertUnchanged },
  });
}
