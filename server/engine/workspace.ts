import { CoslateError } from '../../shared/base/errors.js';
import { Pace, type Work } from '../../shared/base/slices.js';
import { reportable } from '../base/failure.js';
import type { Environment } from '../base/runtime.js';
import type { Commit, Log, StoredAnswer } from '../storage/store.js';
import { type Refusals, takePushes } from './admission/admission.js';
import { Awareness } from './admission/awareness.js';
import type { UnstoredLoans } from './admission/client-ids.js';
import type { Push } from './admission/push.js';
import { PartitionFull } from './admission/quota.js';
import { Announcements, type Announcer } from './announcements.js';
import { Compactor } from './compaction/compactor.js';
import type { Contents, Sealed, Subscriber, WorkspaceState } from './contents/contents.js';
import { compactedSince } from './contents/generations.js';
import { StockCopies } from './contents/stock-copies.js';
import type { HttpPresence } from './http-presence.js';
import type { OtherNodes } from './other-nodes.js';

/** What a feature, or another part above the engine, does in the loop. */
export interface CommitHooks {
  /** Runs before each commit closes, and may add to it what the server must do about its changes. */
  beforeCommit?(workspace: Workspace): void;
}

/** Keeps something that is derived from workspaces' contents, as the search index is, and must erase what they erase. */
export interface StorageObserver {
  /** Commits are about to be stored. The loop waits for this. */
  storing(workspace: Workspace, commits: readonly Commit[]): Promise<void>;
  /** This node has stored the erasure of some partitions in a shared store. */
  erased(workspace: Workspace, partitions: readonly string[]): Promise<void>;
  /** The workspace has absorbed an erasure that another node made. */
  erasedElsewhere(workspace: Workspace): void;
  /** The workspace with this epoch is being deleted, or has been. */
  deleted(epoch: string): Promise<void>;
}

export interface WorkspaceOptions {
  readonly environment: Environment;
  readonly log: Log;
  readonly contents: Contents;
  /** They are called in this order. */
  readonly hooks: readonly CommitHooks[];
  readonly observer: StorageObserver;
  readonly announcer?: Announcer<Workspace> | undefined;
  readonly unstoredLoans: UnstoredLoans;
  /** How long it stays loaded with no connection and no work. */
  readonly idleMs: number;
  /** Given if other nodes may share the store. */
  readonly join?: ((workspace: Workspace) => OtherNodes) | undefined;
}

interface Task {
  /** Runs in the loop, and gives what to do once the outcome is stored. */
  perform(): Promise<() => void>;
  fail(error: CoslateError): void;
}

/** Pushes that are taken without a pause: a few milliseconds' worth. */
const LONGEST_RUN = 1024;

const shuttingDown = (): CoslateError =>
  new CoslateError('unavailable', 'The workspace is closing. Try again in a moment.');

/**
 * The loop of one loaded workspace. Each tick takes everything queued, applies it in order, stores the commits in one
 * transaction, and only then lets anything out. Reads go through it too, since in between the contents are ahead of
 * the disk.
 */
export class Workspace implements WorkspaceState {
  readonly name: string;
  readonly epoch: string;
  readonly contents: Contents;
  readonly environment: Environment;
  readonly log: Log;
  readonly awareness: Awareness;
  readonly observer: StorageObserver;
  readonly unstoredLoans: UnstoredLoans;
  readonly stockCopies: StockCopies;
  /** By member. */
  readonly httpPresences = new Map<string, HttpPresence>();
  readonly compactor = new Compactor(this);
  /** Resolves once the workspace has let go of the store, so that it may be loaded again. */
  readonly ended: Promise<void>;
  /** Resolves once the reads of the past that have been queued are over. They run one at a time. */
  lastHistoryRead: Promise<void> = Promise.resolve();
  readonly #options: WorkspaceOptions;
  readonly #subscribers = new Set<Subscriber>();
  readonly #otherNodes: OtherNodes | undefined;
  readonly #announcements: Announcements<Workspace>;
  /** What the queued work needs of the other nodes. */
  #need: 'catchUp' | 'writeLock' | undefined;
  #end: () => void = () => {};
  #queue: (Push[] | Task)[] = [];
  #endOfTick: (() => void)[] = [];
  #commits: Commit[] = [];
  #answers: StoredAnswer[] = [];
  #state: 'open' | 'stopping' | 'aborted' = 'open';
  #ticking = false;
  #cancelIdle: (() => void) | undefined;
  /** How many calls are at work outside the loop. */
  #outside = 0;

  constructor(options: WorkspaceOptions) {
    this.#options = options;
    this.environment = options.environment;
    this.contents = options.contents;
    this.log = options.log;
    this.observer = options.observer;
    this.unstoredLoans = options.unstoredLoans;
    this.stockCopies = new StockCopies(options.contents.directory);
    this.name = options.log.workspace.name;
    this.epoch = options.log.workspace.epoch;
    this.awareness = new Awareness(
      options.environment.limits,
      (partition, client) => this.contents.directory.authors(partition).get(`${client}`)?.member ?? undefined,
    );
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#announcements = new Announcements(this, options.announcer);
    this.#otherNodes = options.join?.(this);
    this.#rest();
  }

  /** Whether other nodes may have it loaded too. */
  get shared(): boolean {
    return this.#otherNodes !== undefined;
  }

  get open(): boolean {
    return this.#state === 'open';
  }

  /** The commits that this tick has sealed, which the log does not have yet. */
  get unstored(): readonly Commit[] {
    return this.#commits;
  }

  get subscribers(): ReadonlySet<Subscriber> {
    return this.#subscribers;
  }

  attach(subscriber: Subscriber): void {
    if (this.open) this.#subscribers.add(subscriber);
    else subscriber.drop(shuttingDown());
  }

  /** `farewell` runs in the loop, after the work that the subscriber has queued. */
  detach(subscriber: Subscriber, farewell: () => void): void {
    this.atEndOfTick(() => {
      this.#subscribers.delete(subscriber);
      farewell();
    });
  }

  push(push: Push): void {
    if (!this.open) return;
    const last = this.#queue.at(-1);
    if (Array.isArray(last) && last.length < LONGEST_RUN) last.push(push);
    else this.#queue.push([push]);
    this.#need = 'writeLock';
    this.#wake();
  }

  /** `run` for work that changes nothing. It sees what any node stored before the call, and keeps none of them waiting. */
  read<T>(work: () => T | Promise<T>): Promise<T> {
    return this.run(work, false);
  }

  /** Runs `work` in the loop, and settles once all that it saw or did is stored. If it throws, it changes nothing. */
  run<T>(work: () => T | Promise<T>, writes = true): Promise<T> {
    if (!this.open) return Promise.reject(shuttingDown());
    this.#need = writes ? 'writeLock' : (this.#need ?? 'catchUp');
    return new Promise((resolve, fail) => {
      const perform = async (): Promise<() => void> => {
        try {
          const result = await work();
          this.seal(null);
          return () => resolve(result);
        } catch (error) {
          this.contents.rollBack();
          const reported = reportable(error, this.environment.logger);
          return () => fail(reported);
        }
      };
      this.#queue.push({ perform, fail });
      this.#wake();
    });
  }

  /**
   * Runs `work`, which stores nothing, at the end of the next tick, so that it does not split a run of writes. That tick
   * catches up first, or awareness would pass to and from a connection whose access another node has ended.
   */
  atEndOfTick(work: () => void): void {
    if (!this.open) return;
    this.#endOfTick.push(work);
    this.catchUpSoon();
  }

  /** Runs work outside the loop, once all that is queued has been stored. It stays loaded however long that takes. */
  async outside<T>(work: () => Promise<T>): Promise<T> {
    this.#outside++;
    try {
      await this.read(() => {});
      return await work();
    } finally {
      if (--this.#outside === 0 && !this.#ticking) this.#rest();
    }
  }

  /** Makes the next tick catch up with other nodes. */
  catchUpSoon(): void {
    if (!this.open) return;
    this.#need ??= 'catchUp';
    this.#wake();
  }

  /** Tells other nodes of the stock clients here, unless that means waiting for the write lock. */
  async shareStockCopies(): Promise<void> {
    if (this.stockCopies.unstored && (await this.#otherNodes?.isUnlocked())) this.#storeStockCopies();
  }

  /** Takes in a commit that another node has stored. Call it in the loop, before any commit of this tick. */
  *absorb(commit: Commit): Work {
    this.#publish(yield* this.contents.absorb(commit));
    this.#storeStockCopies();
  }

  /** Closes the open commit. Call it only from work in the loop. */
  seal(operation: string | null): void {
    for (const hooks of this.#options.hooks) hooks.beforeCommit?.(this);
    if (this.stockCopies.unstored && this.contents.edited().length > 0) this.stockCopies.record();
    const sealed = this.#announcements.seal(operation);
    if (!sealed) return;
    this.#commits.push(sealed.commit);
    const { erases } = sealed.commit;
    if (erases.length > 0) {
      this.#answers = this.#answers.map((kept) =>
        kept.streams.some((name) => erases.includes(name)) ? { ...kept, answer: null } : kept,
      );
    }
    this.#publish(sealed);
  }

  /** Stores an answer together with this tick's commits. */
  keep(storedAnswer: StoredAnswer): void {
    this.#answers.push(storedAnswer);
  }

  async storedAnswer(caller: string, id: string): Promise<StoredAnswer | undefined> {
    return this.#answers.find((kept) => kept.id === id && kept.caller === caller) ?? this.log.storedAnswer(caller, id);
  }

  /** Finishes the work that is queued, closes the connections and stores full states for the next load. */
  stop(): Promise<void> {
    if (this.open) {
      this.#storeStockCopies();
      this.#state = 'stopping';
      this.#wake();
    }
    return this.ended;
  }

  /** Gives up everything that is not stored. Replicas still hold their writes. */
  abort(error: CoslateError): void {
    if (this.#state === 'aborted') return;
    this.#state = 'aborted';
    for (const subscriber of this.#subscribers) subscriber.drop(error);
    this.#subscribers.clear();
    for (const task of this.#queue.splice(0)) if (!Array.isArray(task)) task.fail(error);
    this.#wake();
  }

  #publish(sealed: Sealed): void {
    if (sealed.commit.erases.length > 0) this.#otherNodes?.erased(sealed.commit.erases);
    for (const subscriber of this.#subscribers) subscriber.publish(sealed);
  }

  #storeStockCopies(): void {
    // It fails only if the workspace is dropped, and then its clients connect again.
    if (this.stockCopies.unstored) this.run(() => this.stockCopies.record()).catch(() => {});
  }

  #wake(): void {
    if (this.#ticking) return;
    this.#ticking = true;
    this.#cancelIdle?.();
    this.environment.runtime.soon(async () => {
      await this.#tick();
      const busy = this.#queue.length > 0 || this.#need !== undefined;
      if (this.#state === 'stopping' && !busy) {
        await this.#storeStates(true);
        this.abort(shuttingDown());
      }
      // `ticking` stays set, so nothing runs again.
      if (this.#state === 'aborted') return this.#end();
      this.#ticking = false;
      if (busy) this.#wake();
      else this.#rest();
    });
  }

  #rest(): void {
    this.#cancelIdle?.();
    this.#cancelIdle =
      this.#subscribers.size > 0 || this.#outside > 0
        ? undefined
        : this.environment.runtime.after(this.#options.idleMs, () => void this.stop());
  }

  async #tick(): Promise<void> {
    const otherNodes = this.#state === 'aborted' ? undefined : this.#otherNodes;
    const need = this.#need;
    let queue: (Push[] | Task)[] = [];
    const outcomes: (() => void)[] = [];
    const { runtime, metrics } = this.environment;
    // Among several nodes, storing takes from asking for the write lock to giving it up.
    let start = otherNodes && runtime.now();
    let stored = 0;
    const work = async (): Promise<void> => {
      // A write also takes what was queued while it waited for the lock.
      // A read takes only what its catching up covers.
      queue = this.#queue.splice(0);
      const atEnd = this.#endOfTick.splice(0);
      this.#need = undefined;
      if (otherNodes && need === 'catchUp') await otherNodes.catchUp();
      const pace = new Pace(runtime);
      const atWork = otherNodes?.keepLock();
      try {
        await pace.run(this.#perform(queue, outcomes, pace));
      } finally {
        atWork?.();
      }
      for (const action of atEnd) action();
      const records = this.contents.records.take();
      const { events, alarm } = this.#announcements.take();
      const [commits, answers] = [this.#commits.splice(0), this.#answers.splice(0)];
      const batch = { commits, answers, states: [], records, events, alarm };
      if (batch.commits.length > 0) await this.observer.storing(this, batch.commits);
      start ??= runtime.now();
      if (batch.commits.length > 0 || batch.answers.length > 0) await this.log.append(batch);
      stored = batch.commits.length;
    };
    try {
      await (otherNodes && need === 'writeLock' ? otherNodes.withWriteLock(work) : work());
      this.#announcements.stored();
      if (stored > 0) metrics?.stored(stored, runtime.now() - (start ?? 0));
      for (const subscriber of this.#subscribers) subscriber.flush();
      for (const settle of outcomes) settle();
    } catch (error) {
      const reported = reportable(error, this.environment.logger.child({ workspace: this.name }));
      for (const task of queue) if (!Array.isArray(task)) task.fail(reported);
      this.abort(reported);
    }
    if (this.#state !== 'aborted' && this.contents.needsStates) await this.#storeStates(false);
  }

  /** It is one piece of work, so that a tick of small writes never waits while the ticks of other workspaces run. */
  *#perform(queue: readonly (Push[] | Task)[], outcomes: (() => void)[], pace: Pace): Work {
    for (const next of queue) {
      if (Array.isArray(next)) {
        const refusals = yield* takePushes(next, this.contents, this.awareness, this.environment.limits);
        this.seal(null);
        if (refusals.size > 0) yield* this.#refuse(refusals);
      } else yield async () => void outcomes.push(await next.perform());
      // Other workspaces are served in the middle of a flood.
      yield Array.isArray(next) && next.length === LONGEST_RUN ? () => pace.rest() : undefined;
    }
    const candidates = this.compactor.candidates(this.#commits);
    if (candidates.length > 0) yield* this.compactor.compactEarly(candidates);
  }

  *#refuse(refusals: Refusals): Work {
    const compacted = new Set<string | undefined>();
    for (const [sender, { push, error }] of refusals) {
      compacted.add(yield* this.compactor.compactIfFull(error));
      const again = error instanceof PartitionFull && compacted.has(error.partition);
      sender.refused(push, again ? compactedSince(error.partition) : reportable(error, this.environment.logger));
    }
  }

  /** Full states only speed up loading, so failing to store them loses nothing. */
  async #storeStates(unloading: boolean): Promise<void> {
    try {
      const states = await new Pace(this.environment.runtime).run(this.contents.takeStates(unloading));
      if (states.length > 0) await this.log.append({ commits: [], answers: [], states });
    } catch (error) {
      this.environment.logger.warn({ err: error, workspace: this.name }, 'could not store full states');
    }
  }
}
