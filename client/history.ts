import { type PartitionRef, partitionName } from '../shared/base/name-rule.js';
import type { Member } from '../shared/base/names.js';
import { CALL_OPTIONS, onlyOptions } from '../shared/base/options.js';
import { type Runtime, sleep } from '../shared/base/runtime.js';
import type { Difference, HistoryEntry, Point } from '../shared/protocol/operations/history.js';
import type { CheckpointInfo } from '../shared/protocol/operations/rewind.js';
import type { Call, CallOptions, Output } from '../shared/protocol/operations/table.js';
import { pointOf, type When } from '../shared/protocol/operations/when.js';
import type { PastView } from './past-view.js';
import { systemRuntime } from './replica/runtime.js';

export interface DiffOptions extends Pick<CallOptions, 'signal'> {
  /** Only changes to this partition. */
  readonly partition?: PartitionRef | undefined;
  /** Only the value, counter, list, map or text of this name. */
  readonly name?: string | undefined;
  /** Only names that begin with this, such as `article/intro/`. */
  readonly prefix?: string | undefined;
  /** Only the document that is or was last at this path, under all the paths that it has had. By default in `shared`. */
  readonly path?: string | undefined;
  /** In place of `path`, a document's id. */
  readonly document?: string | undefined;
}

export interface HistoryOptions extends DiffOptions {
  /** Changes after this. By default, all that are kept. */
  readonly since?: When | undefined;
  /** Changes up to and including this. By default, up to the call. */
  readonly until?: When | undefined;
  /** Only this member's changes. */
  readonly member?: string | undefined;
  /** Go on with new changes as they come, until the signal aborts or the loop is left. */
  readonly follow?: boolean | undefined;
  /** About how many entries one request fetches. @internal */
  readonly pageSize?: number | undefined;
}

export interface PartitionOptions extends CallOptions {
  /** Take tasks back too, so that finished work may run again. By default they stay as they are. */
  readonly tasks?: boolean | undefined;
  /** By default `shared`. */
  readonly partition?: PartitionRef | undefined;
}

const FOLLOW_EVERY_MS = 250;

const REWIND_OPTIONS = ['partition', 'tasks', ...CALL_OPTIONS];

const nameOf = (partition: PartitionRef | undefined): string | undefined =>
  partition === undefined ? undefined : partitionName(partition);

const optional = (when: When | undefined): Point | undefined => (when === undefined ? undefined : pointOf(when));

/** The methods with which a replica and the admin client read a workspace's past and go back to it. */
export class History {
  readonly #call: Call;
  readonly #member: () => Member;
  readonly #runtime: Runtime;

  /** @internal */
  constructor(call: Call, member: () => Member, runtime = systemRuntime) {
    this.#runtime = runtime;
    this.#call = call;
    this.#member = member;
  }

  /** Gives a read-only view at a revision, a time or a checkpoint. `partitions` fetches only those. */
  async at(
    when: When,
    { partitions, signal }: Pick<CallOptions, 'signal'> & { readonly partitions?: readonly PartitionRef[] } = {},
  ): Promise<PastView> {
    const input = { at: pointOf(when), partitions: partitions?.map(partitionName) };
    const past = await this.#call('history.at', input, { signal });
    const member = this.#member();
    // Nothing else in the admin client needs Yjs, zod or the Markdown parser.
    const { PastView } = await import('./past-view.js');
    return new PastView(past, member, this.#call);
  }

  /** Gives who changed what and when, oldest first, for `for await`. It fetches a page at a time. */
  async *history(options: HistoryOptions = {}): AsyncGenerator<HistoryEntry, void> {
    const { follow, pageSize: limit = 10_000, signal, ...filter } = options;
    const partition = nameOf(filter.partition);
    let since = optional(filter.since);
    let until = optional(filter.until);
    for (;;) {
      const page = await this.#call('history.list', { ...filter, partition, since, until, limit }, { signal });
      yield* page.entries;
      since = page.next;
      if (!page.more && (!follow || filter.until !== undefined)) return;
      if (!page.more) await sleep(this.#runtime, FOLLOW_EVERY_MS, signal);
      // Without an end, a workspace that is written faster than it is read would keep the loop going.
      if (!follow) until ??= page.revision;
    }
  }

  /** Gives the net difference between two revisions, times or checkpoints. The second is now by default. */
  async diff(
    from: When,
    to?: When,
    { signal, partition, ...filter }: DiffOptions = {},
  ): Promise<readonly Difference[]> {
    const input = { ...filter, partition: nameOf(partition), from: pointOf(from), to: optional(to) };
    return (await this.#call('history.diff', input, { signal })).differences;
  }

  /** Names the present revision, which then outlasts any pruning. */
  async checkpoint(name: string, options?: CallOptions): Promise<CheckpointInfo> {
    return (await this.#call('checkpoint.create', { name }, options)).checkpoint;
  }

  /** Lists the checkpoints, oldest first. */
  async checkpoints(options?: CallOptions): Promise<readonly CheckpointInfo[]> {
    return (await this.#call('checkpoint.list', {}, options)).checkpoints;
  }

  /** Deletes a checkpoint, so that pruning may drop what it kept. For owners and the admin key. */
  async deleteCheckpoint(name: string, options?: CallOptions): Promise<void> {
    await this.#call('checkpoint.delete', { name }, options);
  }

  /**
   * Brings a partition's content back to a revision, a time or a checkpoint, as a new commit. Restoring `shared` also
   * brings back machine states and versions, and ends all claims.
   */
  async restore(to: When, options?: PartitionOptions): Promise<Output<'history.restore'>> {
    const { partition, tasks, ...terms } = onlyOptions('restore', options, REWIND_OPTIONS);
    return this.#call('history.restore', { to: pointOf(to), partition: nameOf(partition), tasks }, terms);
  }

  /** Undoes one member's changes since a point, as a new commit, and keeps everyone else's. */
  async revert(member: string, since: When, options?: PartitionOptions): Promise<Output<'history.revert'>> {
    const { partition, tasks, ...terms } = onlyOptions('revert', options, REWIND_OPTIONS);
    return this.#call('history.revert', { member, since: pointOf(since), partition: nameOf(partition), tasks }, terms);
  }

  /**
   * Rebuilds a partition from its present content. Its history, and all that was deleted from it, go for good. With
   * `oldPaths`, so do the first paths of renamed documents, which then get new ids.
   */
  async purge(
    partition: PartitionRef,
    { oldPaths, ...options }: CallOptions & { readonly oldPaths?: boolean | undefined } = {},
  ): Promise<Output<'partition.purge'>> {
    return this.#call('partition.purge', { partition: partitionName(partition), oldPaths }, options);
  }
}
