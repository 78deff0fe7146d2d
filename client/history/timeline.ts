import { pointOf, type When } from '../../shared/history/when.js';
import type { Member } from '../../shared/protocol/names.js';
import type { Difference, HistoryEntry, Point } from '../../shared/protocol/operations/history.js';
import type { CheckpointInfo } from '../../shared/protocol/operations/rewind.js';
import type { Call, CallOptions, Output } from '../../shared/protocol/operations/table.js';
import { type Runtime, sleep } from '../../shared/protocol/runtime.js';
import { Management } from '../replica/management.js';
import { systemRuntime } from '../runtime.js';
import type { PastView } from './past-view.js';

export interface DiffOptions extends Pick<CallOptions, 'signal'> {
  readonly partition?: string | undefined;
  /** The name of a value, counter, list, map or text. */
  readonly name?: string | undefined;
  /** How such names begin, such as `article/intro/`. */
  readonly prefix?: string | undefined;
}

export interface HistoryOptions extends DiffOptions {
  /** Changes after this. By default, all that are kept. */
  readonly since?: When | undefined;
  /** Changes up to and including this. By default, up to the call. */
  readonly until?: When | undefined;
  readonly member?: string | undefined;
  /** Go on with new changes as they come, until the signal aborts or the loop is left. */
  readonly follow?: boolean | undefined;
  /** About how many entries one request fetches. @internal */
  readonly pageSize?: number | undefined;
}

export interface PartitionOptions extends CallOptions {
  /** By default `shared`. */
  readonly partition?: string | undefined;
}

const FOLLOW_EVERY_MS = 250;

const optional = (when: When | undefined): Point | undefined => (when === undefined ? undefined : pointOf(when));

/** What a replica and the admin client both have for reading a workspace's past and going back to it. */
export class Timeline extends Management {
  readonly #call: Call;
  readonly #member: () => Member;
  readonly #runtime: Runtime;

  /** @internal */
  constructor(call: Call, member: () => Member, runtime = systemRuntime) {
    super(call);
    this.#runtime = runtime;
    this.#call = call;
    this.#member = member;
  }

  /** A read-only view at a revision, a time or a checkpoint. `partitions` fetches only those. */
  async at(
    when: When,
    { partitions, signal }: Pick<CallOptions, 'signal'> & { readonly partitions?: readonly string[] } = {},
  ): Promise<PastView> {
    const past = await this.#call('history.at', { at: pointOf(when), partitions }, { signal });
    const member = this.#member();
    // Nothing else in the admin client needs Yjs, zod or the Markdown parser.
    const { PastView } = await import('./past-view.js');
    return new PastView(past, member);
  }

  /** Who changed what and when, oldest first. It fetches a page at a time. */
  async *history(options: HistoryOptions = {}): AsyncGenerator<HistoryEntry, void> {
    const { since: first, until: last, follow, pageSize: limit = 10_000, signal, ...filter } = options;
    let since = optional(first);
    let until = optional(last);
    for (;;) {
      const page = await this.#call('history.list', { ...filter, since, until, limit }, { signal });
      yield* page.entries;
      since = page.next;
      if (!page.more && (!follow || last !== undefined)) return;
      if (!page.more) await sleep(this.#runtime, FOLLOW_EVERY_MS, signal);
      // Without an end, a workspace that is written faster than it is read would keep the loop going.
      if (!follow) until ??= page.revision;
    }
  }

  /** The net difference between two points. The second is now by default. */
  async diff(from: When, to?: When, { signal, ...filter }: DiffOptions = {}): Promise<readonly Difference[]> {
    return (await this.#call('history.diff', { ...filter, from: pointOf(from), to: optional(to) }, { signal }))
      .differences;
  }

  /** Names the present revision, which then outlasts any pruning. */
  async checkpoint(name: string, options?: CallOptions): Promise<CheckpointInfo> {
    return (await this.#call('checkpoint.create', { name }, options)).checkpoint;
  }

  /** Oldest first. */
  async checkpoints(options?: CallOptions): Promise<readonly CheckpointInfo[]> {
    return (await this.#call('checkpoint.list', {}, options)).checkpoints;
  }

  async deleteCheckpoint(name: string, options?: CallOptions): Promise<void> {
    await this.#call('checkpoint.delete', { name }, options);
  }

  /** Brings content back as a new commit. With `shared` go machine states and versions, and all claims are voided. */
  async restore(to: When, { partition, ...options }: PartitionOptions = {}): Promise<Output<'history.restore'>> {
    return this.#call('history.restore', { to: pointOf(to), partition }, options);
  }

  /** Undoes one member's changes since a point, as a new commit, and keeps everyone else's. */
  async revert(
    member: string,
    since: When,
    { partition, ...options }: PartitionOptions = {},
  ): Promise<Output<'history.revert'>> {
    return this.#call('history.revert', { member, since: pointOf(since), partition }, options);
  }

  /** Rebuilds a partition from its present content. Its history, and all that was deleted from it, go for good. */
  purge(partition: string, options?: CallOptions): Promise<Output<'partition.purge'>> {
    return this.#call('partition.purge', { partition }, options);
  }
}
