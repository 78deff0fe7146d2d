import { CoslateError } from '../../shared/protocol/errors.js';
import { pause } from '../../shared/protocol/runtime.js';
import { reportable } from '../failure.js';
import type { Memory } from '../memory/memory.js';
import type { Environment } from '../runtime.js';
import type { Commit, Log, Receipt } from '../storage/store.js';
import { type Push, takePushes } from './admission.js';
import { Awareness } from './awareness.js';
import type { Contents, Sealed } from './contents.js';

/** A connection, as the loop sees it. It holds back all that it has to say until `flush`. */
export interface Peer {
  /** The client id that it has borrowed. */
  readonly client: number | undefined;
  /** Whose `connections` it counts against. */
  readonly member?: string | undefined;
  /** A commit has closed, but is not yet stored. */
  publish(sealed: Sealed): void;
  /** Everything so far is stored. */
  flush(): void;
  /** Closes once what it holds back has been flushed. */
  close(error: CoslateError): void;
  /** Closes now, and what it holds back is never sent. */
  drop(error: CoslateError): void;
}

/** A workspace's identity and contents. One that is being created has these too, but no loop yet. */
export interface Place {
  readonly name: string;
  readonly epoch: string;
  readonly contents: Contents;
  readonly environment: Environment;
}

/** The other nodes that share the store, as the loop sees them. */
export interface Neighbours {
  /** Absorbs what they have stored. */
  catchUp(): Promise<void>;
  /** Catches up, and runs `work` while none of them can write. What it appends is stored when this resolves. */
  turn(work: () => Promise<void>): Promise<void>;
  /** A commit has ended these partitions. */
  erased(partitions: readonly string[]): void;
}

export interface WorkspaceOptions {
  readonly environment: Environment;
  readonly log: Log;
  readonly contents: Contents;
  /** Adds to each commit what the server must do about its changes. */
  react(workspace: Workspace): void;
  readonly memory: Memory;
  /** How long it stays loaded with no connection and no work. */
  readonly idleMs: number;
  /** Given if other nodes may share the store. */
  readonly join?: ((workspace: Workspace) => Neighbours) | undefined;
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
export class Workspace implements Place {
  readonly name: string;
  readonly epoch: string;
  readonly contents: Contents;
  readonly environment: Environment;
  readonly log: Log;
  readonly awareness: Awareness;
  readonly memory: Memory;
  /** Resolves once the workspace has let go of the store, so that it may be loaded again. */
  readonly ended: Promise<void>;
  readonly #options: WorkspaceOptions;
  readonly #peers = new Set<Peer>();
  readonly #neighbours: Neighbours | undefined;
  /** What the queued work needs of the neighbours. */
  #need: 'news' | 'turn' | undefined;
  #end: () => void = () => {};
  #queue: (Push[] | Task)[] = [];
  #asides: (() => void)[] = [];
  #commits: Commit[] = [];
  #receipts: Receipt[] = [];
  #state: 'open' | 'stopping' | 'aborted' = 'open';
  #ticking = false;
  #cancelIdle: (() => void) | undefined;

  constructor(options: WorkspaceOptions) {
    this.#options = options;
    this.environment = options.environment;
    this.contents = options.contents;
    this.log = options.log;
    this.memory = options.memory;
    this.name = options.log.workspace.name;
    this.epoch = options.log.workspace.epoch;
    this.awareness = new Awareness(
      options.environment.limits,
      (partition, client) => this.contents.directory.authors(partition).get(`${client}`)?.member ?? undefined,
    );
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#neighbours = options.join?.(this);
    this.#rest();
  }

  /** Whether other nodes may have it loaded too. */
  get shared(): boolean {
    return this.#neighbours !== undefined;
  }

  get open(): boolean {
    return this.#state === 'open';
  }

  /** The commits that this tick has sealed, which the log does not have yet. */
  get unstored(): readonly Commit[] {
    return this.#commits;
  }

  get peers(): ReadonlySet<Peer> {
    return this.#peers;
  }

  attach(peer: Peer): void {
    if (this.open) this.#peers.add(peer);
    else peer.drop(shuttingDown());
  }

  /** `farewell` runs in the loop, after the work that the peer has queued. */
  detach(peer: Peer, farewell: () => void): void {
    this.aside(() => {
      this.#peers.delete(peer);
      farewell();
    });
  }

  push(push: Push): void {
    if (!this.open) return;
    const last = this.#queue.at(-1);
    if (Array.isArray(last) && last.length < LONGEST_RUN) last.push(push);
    else this.#queue.push([push]);
    this.#need = 'turn';
    this.#wake();
  }

  /** `run` for work that changes nothing. It sees what any node stored before the call, and keeps none of them waiting. */
  read<T>(work: () => T | Promise<T>): Promise<T> {
    return this.run(work, false);
  }

  /** Runs `work` in the loop, and settles once all that it saw or did is stored. If it throws, it changes nothing. */
  run<T>(work: () => T | Promise<T>, writes = true): Promise<T> {
    if (!this.open) return Promise.reject(shuttingDown());
    this.#need = writes ? 'turn' : (this.#need ?? 'news');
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
  aside(work: () => void): void {
    if (!this.open) return;
    this.#asides.push(work);
    this.follow();
  }

  /** Makes the next tick catch up with other nodes. */
  follow(): void {
    if (!this.open) return;
    this.#need ??= 'news';
    this.#wake();
  }

  /** Takes in a commit that another node has stored. Call it in the loop, before any commit of this tick. */
  absorb(commit: Commit): void {
    this.#publish(this.contents.absorb(commit));
  }

  /** Closes the open commit. Call it only from work in the loop. */
  seal(operation: string | null): void {
    this.#options.react(this);
    const sealed = this.contents.seal(this.environment.runtime, operation);
    if (!sealed) return;
    this.#commits.push(sealed.commit);
    const { erases } = sealed.commit;
    if (erases.length > 0) {
      this.#receipts = this.#receipts.map((kept) =>
        kept.streams.some((name) => erases.includes(name)) ? { ...kept, answer: null } : kept,
      );
    }
    this.#publish(sealed);
  }

  /** Stores a receipt together with this tick's commits. */
  keep(receipt: Receipt): void {
    this.#receipts.push(receipt);
  }

  async receipt(caller: string, id: string): Promise<Receipt | undefined> {
    return this.#receipts.find((kept) => kept.id === id && kept.caller === caller) ?? this.log.receipt(caller, id);
  }

  /** Finishes the work that is queued, closes the connections and stores full states for the next load. */
  stop(): Promise<void> {
    if (this.open) {
      this.#state = 'stopping';
      this.#wake();
    }
    return this.ended;
  }

  /** Gives up everything that is not stored. Replicas still hold their writes. */
  abort(error: CoslateError): void {
    if (this.#state === 'aborted') return;
    this.#state = 'aborted';
    for (const peer of this.#peers) peer.drop(error);
    this.#peers.clear();
    for (const task of this.#queue.splice(0)) if (!Array.isArray(task)) task.fail(error);
    this.#wake();
  }

  #publish(sealed: Sealed): void {
    if (sealed.commit.erases.length > 0) this.#neighbours?.erased(sealed.commit.erases);
    for (const peer of this.#peers) peer.publish(sealed);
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
    this.#cancelIdle =
      this.#peers.size > 0 ? undefined : this.environment.runtime.after(this.#options.idleMs, () => void this.stop());
  }

  async #tick(): Promise<void> {
    const neighbours = this.#state === 'aborted' ? undefined : this.#neighbours;
    const need = this.#need;
    let queue: (Push[] | Task)[] = [];
    const outcomes: (() => void)[] = [];
    const { runtime, metrics } = this.environment;
    // Among several nodes, storing takes the whole turn, from asking for the lock.
    let start = neighbours && runtime.now();
    let stored = 0;
    const work = async (): Promise<void> => {
      // A turn takes what was queued while it waited too. A read takes only what its catching up covers.
      queue = this.#queue.splice(0);
      const asides = this.#asides.splice(0);
      this.#need = undefined;
      if (neighbours && need === 'news') await neighbours.catchUp();
      for (const next of queue) {
        if (Array.isArray(next)) this.#take(next);
        else outcomes.push(await next.perform());
        // Other workspaces get their turns in the middle of a flood.
        if (Array.isArray(next) && next.length === LONGEST_RUN) await pause(runtime);
      }
      for (const aside of asides) aside();
      const batch = { commits: this.#commits.splice(0), receipts: this.#receipts.splice(0), states: [] };
      if (batch.commits.length > 0) await this.memory.storing(this, batch.commits);
      start ??= runtime.now();
      if (batch.commits.length > 0 || batch.receipts.length > 0) await this.log.append(batch);
      stored = batch.commits.length;
    };
    try {
      await (neighbours && need === 'turn' ? neighbours.turn(work) : work());
      if (stored > 0) metrics?.stored(stored, runtime.now() - (start ?? 0));
      for (const peer of this.#peers) peer.flush();
      for (const settle of outcomes) settle();
    } catch (error) {
      const reported = reportable(error, this.environment.logger.child({ workspace: this.name }));
      for (const task of queue) if (!Array.isArray(task)) task.fail(reported);
      this.abort(reported);
    }
    if (this.#state !== 'aborted') await this.#storeStates(false);
  }

  #take(pushes: readonly Push[]): void {
    const refusals = takePushes(pushes, this.contents, this.awareness, this.environment.limits);
    this.seal(null);
    for (const [sender, { push, error }] of refusals) sender.refused(push, reportable(error, this.environment.logger));
  }

  /** Full states only speed up loading, so failing to store them loses nothing. */
  async #storeStates(unloading: boolean): Promise<void> {
    try {
      const states = this.contents.takeStates(unloading);
      if (states.length > 0) await this.log.append({ commits: [], receipts: [], states });
    } catch (error) {
      this.environment.logger.warn({ err: error, workspace: this.name }, 'could not store full states');
    }
  }
}
