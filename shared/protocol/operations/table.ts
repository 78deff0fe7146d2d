import type { z } from 'zod';
import type { Condition } from '../condition.js';
import { accessOperations } from './access.js';
import { articleOperations } from './article.js';
import { batchOperations } from './batch.js';
import { claimOperations } from './claims.js';
import { eventOperations } from './events.js';
import { handleOperations } from './handles.js';
import { historyOperations } from './history.js';
import { machineOperations } from './machines.js';
import { memoryOperations } from './memory.js';
import { messageOperations } from './messages.js';
import { ownContextOperations } from './own-context.js';
import { promptOperations } from './prompt.js';
import { forkOperations, rewindOperations } from './rewind.js';
import { sectionOperations } from './sections.js';
import { sessionOperations } from './sessions.js';
import { loadOperations, snapshotOperations } from './snapshot.js';
import { stateOperations } from './state.js';
import { waitOperations } from './wait.js';
import { registryOperations, workspaceOperations } from './workspace.js';

/** Every operation inside a workspace. The socket and HTTP both serve this table, so each check exists once. */
export const OPERATIONS = {
  ...workspaceOperations,
  ...accessOperations,
  ...waitOperations,
  ...stateOperations,
  ...handleOperations,
  ...batchOperations,
  ...articleOperations,
  ...sectionOperations,
  ...historyOperations,
  ...rewindOperations,
  ...messageOperations,
  ...ownContextOperations,
  ...promptOperations,
  ...memoryOperations,
  ...snapshotOperations,
  ...machineOperations,
  ...claimOperations,
  ...eventOperations,
  ...sessionOperations,
};

/** Every operation on the server as a whole. */
export const REGISTRY_OPERATIONS = {
  ...registryOperations,
  ...forkOperations,
  ...loadOperations,
};

type Table = typeof OPERATIONS & typeof REGISTRY_OPERATIONS;

export type OperationName = keyof typeof OPERATIONS;
export type RegistryOperationName = keyof typeof REGISTRY_OPERATIONS;

/** What a caller sends. */
export type Input<N extends keyof Table> = z.input<Table[N]['input']>;
/** What a handler receives. */
export type Parsed<N extends keyof Table> = z.output<Table[N]['input']>;
/** What a handler returns. */
export type Result<N extends keyof Table> = z.output<Table[N]['output']>;
/** What a caller gets: the result, and the revision at which it holds. */
export type Output<N extends OperationName> = (Result<N> extends Record<string, never> ? unknown : Result<N>) & {
  revision: number;
};

export interface CallOptions {
  /** Stops the waiting. An operation that was already sent may still take effect. */
  readonly signal?: AbortSignal | undefined;
  /** Calls with the same id take effect once and give the same answer, for a week. By default it is random. */
  readonly id?: string | undefined;
  /** Fences the operation: it is refused unless the caller still holds this claim. */
  readonly claim?: { readonly fence: number } | undefined;
  /** A context or a revision. The operation is refused if another member has since changed what was read. */
  readonly ifUnchanged?: Condition | number | undefined;
}

export type Call = <N extends OperationName>(name: N, input: Input<N>, options?: CallOptions) => Promise<Output<N>>;
