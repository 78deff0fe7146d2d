import type { z } from 'zod';
import type { Condition } from '../given-condition.js';
import type { Operation } from '../operation.js';
import type { Transfer } from '../transfer.js';
import { accessOperations } from './access.js';
import { annotationOperations } from './annotations.js';
import { claimOperations } from './claims.js';
import { feedOperations } from './feed.js';
import { eventOperations, handleOperations } from './handles.js';
import { historyOperations } from './history.js';
import { presenceOperations } from './presence.js';
import { forkOperations, rewindOperations } from './rewind.js';
import { searchOperations } from './search.js';
import { signInOperations } from './sign-in.js';
import { loadOperations, snapshotOperations } from './snapshot.js';
import { registryOperations, waitOperations, workspaceOperations } from './workspace.js';

/** The core's operations inside a workspace. `assembleOperations` adds those of the features, and the batch. */
export const CORE_OPERATIONS = {
  ...workspaceOperations,
  ...accessOperations,
  ...signInOperations,
  ...waitOperations,
  ...handleOperations,
  ...annotationOperations,
  ...historyOperations,
  ...rewindOperations,
  ...presenceOperations,
  ...searchOperations,
  ...snapshotOperations,
  ...claimOperations,
  ...eventOperations,
};

/** Every operation on the server as a whole. */
export const REGISTRY_OPERATIONS = {
  ...registryOperations,
  ...forkOperations,
  ...loadOperations,
  ...feedOperations,
};

/** The types of all operations inside a workspace. Each feature adds its own with `declare module`. */
export interface Operations extends Readonly<typeof CORE_OPERATIONS> {
  readonly 'workspace.batch': BatchOperation;
}

/** The operations that one server has, by name. The socket and HTTP both serve this table, so each check exists once. */
export type OperationTable = ReadonlyMap<string, Operation>;

type Table = Operations & typeof REGISTRY_OPERATIONS;
type AnyName = Extract<keyof Table, string>;

/** The name of an operation inside a workspace, such as `value.get`. */
export type OperationName = Extract<keyof Operations, string>;
export type RegistryOperationName = keyof typeof REGISTRY_OPERATIONS;

/** The input that a caller gives to an operation. */
export type Input<N extends AnyName> = z.input<Table[N]['input']>;
/** What a handler receives. */
export type Parsed<N extends AnyName> = z.output<Table[N]['input']>;
/** What a handler returns. */
export type Result<N extends AnyName> = z.output<Table[N]['output']>;
/** What a caller gets: the result, and the revision at which it holds. */
export type Output<N extends OperationName> = (Result<N> extends Record<string, never> ? unknown : Result<N>) & {
  revision: number;
};

type Single = Exclude<OperationName, 'workspace.batch'>;
type Batchable = { [N in Single]: Operations[N] extends { batchable: true } ? N : never }[Single];

export type Step = { [N in Batchable]: { operation: N; input: Input<N> } }[Batchable];
type ParsedStep = { [N in Batchable]: { operation: N; input: Parsed<N> } }[Batchable];
export type StepResult = { [N in Batchable]: { operation: N; output: Result<N> } }[Batchable];

export interface BatchOperation extends Operation {
  readonly input: z.ZodType<{ steps: readonly ParsedStep[] }, { steps: readonly Step[] }>;
  readonly output: z.ZodType<{ results: StepResult[] }>;
}

/** What any call to the server may be given, as its last argument. */
export interface CallOptions {
  /** Stops the waiting. An operation that was already sent may still take effect. */
  readonly signal?: AbortSignal | undefined;
  /** Calls with the same id take effect once and give the same answer, for a week. By default it is random. */
  readonly id?: string | undefined;
  /** Fences the operation: it is refused unless the caller still holds this claim. */
  readonly claim?: { readonly fence: number } | undefined;
  /** A context or a revision. The operation is refused if another member has since changed what was read. */
  readonly ifUnchanged?: Condition | number | undefined;
  /** @internal */
  readonly transfer?: Transfer | undefined;
}

/**
 * Runs an operation on the server by its name, and resolves once its outcome is stored. A refusal is a `CoslateError`.
 * @example const { total } = await me.call('counter.add', { name: 'visits' });
 */
export type Call = <N extends OperationName>(name: N, input: Input<N>, options?: CallOptions) => Promise<Output<N>>;
