import type { OperationName, Parsed, RegistryOperationName, Result } from '../../shared/protocol/operations/table.js';
import type { Receipt } from '../storage/store.js';
import type { Registry } from '../workspace/registry.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Context } from './context.js';
import type { Later } from './later.js';

type Outcome<N extends OperationName> = Result<N> | Later<Result<N>>;

/** A handler runs in the loop, with its input checked and its caller allowed. If it throws, nothing changes. */
export type Handlers<Names extends OperationName> = {
  readonly [N in Names]: (context: Context<Workspace>, input: Parsed<N>) => Outcome<N> | Promise<Outcome<N>>;
};

export interface RegistryContext {
  readonly registry: Registry;
  /** The receipt to store together with the change that gives this output, if the request has an id. */
  receiptFor(output: object): Receipt | undefined;
}

export type RegistryHandlers<Names extends RegistryOperationName> = {
  readonly [N in Names]: (context: RegistryContext, input: Parsed<N>) => Promise<Result<N>>;
};
