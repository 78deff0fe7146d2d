import type { Workspace } from '../workspace/workspace.js';
import type { Context } from './context.js';

/** The rest of a handler. It runs in the loop, with a new context, so it sees the caller's access as it is by then. */
export type Finish<T> = (context: Context<Workspace>) => T | Later<T> | Promise<T | Later<T>>;

/**
 * What a handler returns when it has slow work to do, such as reading the log or calling a model. `work` starts once
 * all that the handler saw is stored, and runs outside the loop, so it must not touch the workspace's contents. The
 * handler itself changes nothing: the caller is checked, and a write is made and given its receipt, in the `Finish`.
 */
export class Later<T> {
  constructor(readonly work: () => Promise<Finish<T>>) {}

  /** Never rejects: a failure of the work is thrown by the `Finish`, and so is answered like any other. */
  async start(workspace: Workspace): Promise<Finish<T>> {
    try {
      await workspace.read(() => {});
      return await this.work();
    } catch (error) {
      return () => Promise.reject(error);
    }
  }
}
