import type { OperationName, Parsed, RegistryOperationName, Result } from '../../shared/protocol/operations/table.js';
import type { Registry } from '../engine/registry.js';
import type { Workspace } from '../engine/workspace.js';
import type { StoredAnswer } from '../storage/store.js';
import type { Context } from './context.js';

/** A handler whose operation has an empty output need return nothing. */
type Returned<Output> = Output extends Record<string, never> ? Output | undefined : Output;
type Outcome<N extends OperationName> = Returned<Result<N>> | Deferred<Result<N>>;

/** A handler runs in the loop, with its input checked and its caller allowed. If it throws, nothing changes. */
export type Handlers<Names extends OperationName> = {
  readonly [N in Names]: (context: Context<Workspace>, input: Parsed<N>) => Outcome<N> | Promise<Outcome<N>>;
};

/** Any one of those. Only input that its own operation's schema has parsed may be given to it. */
export type Handler = (context: Context<Workspace>, input: never) => object | undefined | Promise<object | undefined>;

export interface RegistryContext {
  readonly registry: Registry;
  /** The answer to store together with the change that gives this output, if the request has an id. */
  answerToStore(output: object): StoredAnswer | undefined;
}

export type RegistryHandlers<Names extends RegistryOperationName> = {
  readonly [N in Names]: (context: RegistryContext, input: Parsed<N>) => Promise<Result<N>>;
};

/** The rest of a handler. It runs in the loop, with a new context, so it sees the caller's access as it is by then. */
export type Continuation<T> = (context: Context<Workspace>) => T | Deferred<T> | Promise<T | Deferred<T>>;

/**
 * What a handler returns when it has slow work to do, such as reading the log or calling a model. `work` starts once
 * all that the handler saw is stored, and runs outside the loop, so it must not touch the workspace's contents. The
 * handler itself changes nothing: the caller is checked, and a write is made, in the `Continuation`.
 */
export class Deferred<T> {
  constructor(readonly work: () => Promise<Continuation<T>>) {}

  /** Never rejects: a failure of the work is thrown by the `Continuation`, and so is answered like any other. */
  async start(workspace: Workspace): Promise<Continuation<T>> {
    try {
      return await workspace.outside(() => this.work());
    } catch (error) {
      return () => Promise.reject(error);
    }
  }
}

/** A `Deferred` that waits for something to happen. It does not go on if its caller has hung up by then. */
export class Waiting<T> extends Deferred<T> {}
