import { CoslateError, quote } from '../../shared/base/errors.js';
import type { Environment } from '../base/runtime.js';
import type { Store, StoredAnswer } from '../storage/store.js';
import type { UnstoredLoans } from './admission/client-ids.js';
import { Contents } from './contents/contents.js';
import { Workspace, type WorkspaceOptions } from './workspace.js';

export function noSuchWorkspace(name: string): CoslateError {
  return new CoslateError('not_found', `There is no workspace ${quote(name)}: it was deleted or never created.`);
}

type RegistryOptions = Omit<WorkspaceOptions, 'environment' | 'log' | 'contents' | 'unstoredLoans'>;

/** A store that is silent for this long counts as gone. */
const READY_WITHIN_MS = 5000;

/** Catches up. Another node may have deleted the workspace and made it anew, or pruned what this one lacks. */
function isCurrent(workspace: Workspace): Promise<boolean> {
  return workspace
    .read(() => true)
    .catch((error: CoslateError) =>
      error.code === 'not_found' || error.code === 'unavailable' ? false : Promise.reject(error),
    );
}

/** The workspaces that are loaded. There is never more than one loop for a workspace. */
export class Registry {
  readonly store: Store;
  readonly environment: Environment;
  readonly #options: RegistryOptions;
  readonly #loaded = new Map<string, Promise<Workspace>>();
  /** The workspaces that were loaded by `withWorkspace`, and that nobody has asked for since. */
  readonly #transient = new Set<string>();
  readonly #unstoredLoans: UnstoredLoans = new Map();
  #queue: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(store: Store, environment: Environment, options: RegistryOptions) {
    this.store = store;
    this.environment = environment;
    this.#options = options;
  }

  /** Everyone who asks during a load shares it. A failed load is an error, and the next call tries again. */
  async get(name: string): Promise<Workspace> {
    this.#transient.delete(name);
    for (;;) {
      if (this.#closed) throw new CoslateError('unavailable', 'The server is shutting down. Try again in a moment.');
      const workspace = await (this.#loaded.get(name) ?? this.#load(name));
      if (workspace.open && (!workspace.shared || (await isCurrent(workspace)))) return workspace;
      await workspace.ended;
    }
  }

  /** Runs work on a workspace. One that was loaded only for that leaves memory at once, rather than when it is idle. */
  async withWorkspace<T>(name: string, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    const unused = !this.#loaded.has(name);
    const loading = this.get(name);
    if (unused) this.#transient.add(name);
    let workspace: Workspace | undefined;
    try {
      workspace = await loading;
      return await work(workspace);
    } finally {
      if (this.#transient.delete(name)) await workspace?.stop();
    }
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** How many workspaces are in memory. */
  get size(): number {
    return this.#loaded.size;
  }

  /** Throws unless the server takes requests and its store answers and takes writes. */
  async assertReady(): Promise<void> {
    if (this.#closed) throw new CoslateError('unavailable', 'The server is shutting down.');
    const { runtime, logger } = this.environment;
    await new Promise((resolve, reject) => {
      const cancel = runtime.after(READY_WITHIN_MS, () => reject(new Error(`Silent for ${READY_WITHIN_MS} ms.`)));
      this.store
        .storedAnswer('')
        .then(() => this.store.assertWritable?.())
        .then(resolve, reject)
        .finally(cancel);
    }).catch((cause) => {
      logger.warn({ err: cause }, 'the store does not answer');
      throw new CoslateError('unavailable', "The store does not answer, or is read-only. See the server's log.", {
        cause,
      });
    });
  }

  /** Runs work on the set of workspaces one at a time, so that a retry cannot overtake its original. */
  serially<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  async delete(name: string, storedAnswer: StoredAnswer | undefined): Promise<void> {
    // A shared store may make the deletion and lose the answer, so the search index goes first as well.
    const doomed = this.#options.join && (await this.store.open(name).catch(() => undefined));
    if (doomed) await this.#options.observer.deleted(doomed.workspace.epoch);
    const epoch = await this.store.delete(name, storedAnswer);
    if (epoch === undefined) throw noSuchWorkspace(name);
    const workspace = await this.#loaded.get(name)?.catch(() => undefined);
    if (workspace?.epoch === epoch) workspace.abort(noSuchWorkspace(name));
    await this.#options.observer.deleted(epoch);
  }

  /** Lets every workspace finish its work. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#queue;
    await Promise.allSettled([...this.#loaded.values()].map(async (loading) => (await loading).stop()));
  }

  #load(name: string): Promise<Workspace> {
    const forget = (): void => void this.#loaded.delete(name);
    const loading = (async () => {
      const log = await this.store.open(name);
      if (!log) throw noSuchWorkspace(name);
      // If another node prunes past this head meanwhile, the contents are incomplete, and `get` finds them not current.
      const contents = await Contents.load(log, log.workspace.head);
      const shared = { environment: this.environment, unstoredLoans: this.#unstoredLoans };
      const workspace = new Workspace({ ...this.#options, ...shared, log, contents });
      // This is the first to hear of the end, so those who wait in `get` find the name free.
      void workspace.ended.then(forget);
      return workspace;
    })();
    loading.catch(forget);
    this.#loaded.set(name, loading);
    return loading;
  }
}
