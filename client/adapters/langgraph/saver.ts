import type { RunnableConfig } from '@langchain/core/runnables';
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  type DeltaChannelHistory,
  getCheckpointId,
  maxChannelVersion,
  type PendingWrite,
  type SerializerProtocol,
  TASKS,
  WRITES_IDX_MAP,
} from '@langchain/langgraph-checkpoint';
import { equalityDeep } from 'lib0/function';
import { CoslateError, ignoring, quote } from '../../../shared/base/errors.js';
import { checkName } from '../../../shared/base/name-rule.js';
import { onlyOptions } from '../../../shared/base/options.js';
import type { Reference, SentValue, Serialized } from '../../../shared/features/langgraph/operations.js';
import type { Call, Input, Result } from '../../../shared/protocol/operations/table.js';
import { type ServiceOptions, unlessMissing, Workspaces } from '../workspaces.js';
import { decode, encode, type Held, HeldValues, idsIn } from './held-values.js';
import { type Listed, MessageLists } from './message-lists.js';
import { type Dumped, dump, escapeThread, labelsOf, unescapeThread } from './serializing.js';

export interface SaverOptions extends ServiceOptions {
  /** The workspace that holds the threads, by default `langgraph`. The first write makes it. */
  readonly workspace?: string | undefined;
  /** Turns values into bytes and back. By default LangGraph's own. */
  readonly serde?: SerializerProtocol | undefined;
}

type Row = Result<'langgraph.list'>['checkpoints'][number];
type Known = ReadonlyMap<string, Held>;
/** A value to store. One with no slot is sent whole, and is not held. */
type Outgoing = Listed & { readonly slot: string | undefined };

const PAGE = 50;
/** The server keeps a smaller write whole. */
const SMALL_WRITE = 16 * 1024;

const serialized = ({ type, bytes }: Dumped): Serialized => ({ type, data: bytes.toString('base64') });

const configOf = (thread_id: unknown, checkpoint_ns: string, checkpoint_id: string): RunnableConfig => ({
  configurable: { thread_id, checkpoint_ns, checkpoint_id },
});

function placeOf({ configurable = {} }: RunnableConfig): { thread: string; namespace: string } {
  if (configurable.thread_id === undefined || configurable.thread_id === null)
    throw new CoslateError('invalid_input', 'A checkpoint needs a thread. Pass { configurable: { thread_id } }.');
  return { thread: escapeThread(configurable.thread_id), namespace: configurable.checkpoint_ns ?? '' };
}

/**
 * Keeps LangGraph's checkpoints on a Coslate server. What a checkpoint shares with earlier ones is sent and stored once.
 * @example
 * const graph = builder.compile({ checkpointer: new CoslateSaver() });
 * await graph.invoke(input, { configurable: { thread_id: 'ann' } });
 */
export class CoslateSaver extends BaseCheckpointSaver {
  readonly #read: Call;
  readonly #write: Call;
  readonly #held = new HeldValues();
  readonly #lists = new MessageLists(this.serde);

  constructor(options: SaverOptions = {}) {
    const known = ['url', 'adminKey', 'workspace', 'timeoutMs', 'serde'];
    const { serde, workspace = 'langgraph', ...server } = onlyOptions('CoslateSaver', options, known);
    super(serde);
    checkName(workspace, 'workspace');
    const workspaces = new Workspaces(server);
    this.#read = workspaces.existing(workspace);
    this.#write = workspaces.made(workspace);
  }

  /** Gives the checkpoint that `config` names, or the thread's latest, with its pending writes. */
  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    if (config.configurable?.thread_id === undefined) return undefined;
    const { rows, known } = await this.#page({
      ...placeOf(config),
      id: getCheckpointId(config) || undefined,
      limit: 1,
    });
    const [row] = rows;
    if (!row) return undefined;
    this.#hold(row.thread, row.channels, known);
    return this.#tuple(row, known, config);
  }

  /** Lists checkpoints, newest first: those of a namespace, of a thread, or with no `thread_id` of all threads. */
  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const { before, filter = {} } = options;
    const { thread_id, checkpoint_ns } = config.configurable ?? {};
    const query = {
      thread: thread_id === undefined ? undefined : escapeThread(thread_id),
      namespace: checkpoint_ns,
      id: getCheckpointId(config) || undefined,
      before: (before && getCheckpointId(before)) || undefined,
      labels: labelsOf(filter),
    };
    let left = options.limit ?? Infinity;
    for (let after: string | undefined; left > 0; ) {
      const { rows, known, next } = await this.#page({ ...query, after, limit: Math.min(left, PAGE) });
      for (const row of rows) {
        const metadata = await this.#load(row.metadata, known);
        if (!Object.entries(filter).every(([key, value]) => equalityDeep(Object(metadata)[key], value))) continue;
        left--;
        yield await this.#tuple(row, known, config);
      }
      if (!next) return;
      after = next;
    }
  }

  /** Stores a checkpoint, whole or not at all. */
  async put(
    config: RunnableConfig,
    { channel_values: values = {}, ...checkpoint }: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions = checkpoint.channel_versions,
  ): Promise<RunnableConfig> {
    const place = placeOf(config);
    const parent = getCheckpointId(config) || undefined;
    const versions = checkpoint.channel_versions;
    const isNew = (name: string): boolean => Object.hasOwn(newVersions, name) || !Object.hasOwn(versions, name);
    // LangGraph's contract is that a first checkpoint has only its new channels, but a fork of one names none as new.
    const names = Object.keys(values).filter((name) => parent || metadata.source === 'fork' || isNew(name));
    const dumped = (name: string): Promise<Outgoing> =>
      this.#lists.dump(values[name], `the channel ${quote(name)}`).then((value) => ({ ...value, slot: name }));
    const [bare, about, ...fresh] = await Promise.all([
      dump(this.serde, checkpoint, 'the checkpoint'),
      dump(this.serde, metadata, "the checkpoint's metadata"),
      ...names.map((name) => (parent && !isNew(name) ? undefined : dumped(name))),
    ]);
    const all = (): Promise<Outgoing[]> => Promise.all(names.map((name, index) => fresh[index] ?? dumped(name)));
    await this.#store(place.thread, fresh, all, (sent) =>
      this.#write('langgraph.put', {
        ...place,
        id: checkpoint.id,
        parent,
        checkpoint: serialized(bare),
        metadata: serialized(about),
        labels: labelsOf(metadata),
        replays: Object.keys(metadata.counters_since_delta_snapshot ?? {}),
        channels: names.map((name, index) => ({ name, version: versions[name]?.toString(), value: sent[index] })),
      }),
    );
    return configOf(config.configurable?.thread_id, place.namespace, checkpoint.id);
  }

  /** Stores what one task wrote after a checkpoint, all of it or none. */
  async putWrites(config: RunnableConfig, writes: PendingWrite[], task: string, path = ''): Promise<void> {
    const place = placeOf(config);
    const id = getCheckpointId(config);
    if (!id) throw new CoslateError('invalid_input', 'Writes need a checkpoint. Pass the config that "put" gave.');
    const values = await Promise.all(
      writes.map(async ([channel, value]) => {
        const dumped = await dump(this.serde, value, `a write to ${quote(channel)}`);
        return { ...dumped, slot: dumped.bytes.length > SMALL_WRITE ? `>${channel}` : undefined };
      }),
    );
    await this.#store(
      place.thread,
      values,
      async () => values,
      (sent) =>
        this.#write('langgraph.putWrites', {
          ...place,
          id,
          task,
          path,
          writes: writes.flatMap(([channel], index) => {
            const value = sent[index];
            const special = Object.hasOwn(WRITES_IDX_MAP, channel) ? WRITES_IDX_MAP[channel] : undefined;
            return value ? { index: special ?? index, channel, value } : [];
          }),
        }),
    );
  }

  /** Gives what each `DeltaChannel` is rebuilt from, in one request. */
  override async getDeltaChannelHistory({
    config,
    channels,
  }: {
    config: RunnableConfig;
    channels: string[];
  }): Promise<Record<string, DeltaChannelHistory>> {
    const place = placeOf(config);
    const slots = this.#held.of(place.thread);
    const input = { ...place, id: getCheckpointId(config) || undefined, channels, held: idsIn(slots) };
    const found = await this.#read('langgraph.replay', input).catch(unlessMissing);
    const known = decode(slots, found?.values ?? []);
    const rows = found?.channels ?? channels.map((name) => ({ name, seed: undefined, writes: [] }));
    const seeds = rows.flatMap(({ name, seed }) => (seed ? { name, value: seed } : []));
    this.#hold(place.thread, seeds, known);
    const histories = rows.map(async ({ name, seed, writes }) => [
      name,
      { writes: await this.#writes(writes, known), ...(seed && { seed: await this.#load(seed, known) }) },
    ]);
    return Object.fromEntries(await Promise.all(histories));
  }

  /** Erases a thread's checkpoints and writes from the server's storage. */
  async deleteThread(threadId: string): Promise<void> {
    this.#held.forget(escapeThread(threadId));
    await this.#read('langgraph.delete', { thread: escapeThread(threadId) }).catch(unlessMissing);
  }

  /** Sends values as differences. If the server no longer has what they build on, it sends `all` of them whole. */
  async #store(
    thread: string,
    some: readonly (Outgoing | undefined)[],
    all: () => Promise<readonly Outgoing[]>,
    send: (values: (SentValue | undefined)[]) => Promise<Result<'langgraph.put'>>,
  ): Promise<void> {
    const attempt = async (values: typeof some): Promise<true> => {
      const slots = this.#held.of(thread);
      const sent = values.map(
        (one) => one && encode(one.slot ? slots : new Map(), one.slot ?? '', one.type, one.bytes),
      );
      const { ids } = await send(sent);
      const kept = values.flatMap((one, index) => {
        const id = ids[index];
        return one?.slot && id ? [[one.slot, { id, bytes: one.bytes, items: one.items }] as const] : [];
      });
      this.#held.keep(thread, kept);
      return true;
    };
    if (await attempt(some).catch(ignoring('stale'))) return;
    const whole = await all();
    this.#held.forget(thread);
    await attempt(whole);
  }

  async #page(query: Input<'langgraph.list'>): Promise<{ rows: readonly Row[]; known: Known; next?: string | null }> {
    const slots = this.#held.of(query.thread);
    const page = await this.#read('langgraph.list', { ...query, held: idsIn(slots) }).catch(unlessMissing);
    return { rows: page?.checkpoints ?? [], known: decode(slots, page?.values ?? []), next: page?.next };
  }

  #hold(thread: string, channels: Row['channels'], known: Known): void {
    const held = channels.flatMap(({ name, value }) => {
      const one = 'id' in value && known.get(value.id);
      return one ? [[name, one] as const] : [];
    });
    this.#held.keep(thread, held);
  }

  #load<T = unknown>(value: Reference, known: Known): Promise<T> {
    const held = 'id' in value ? known.get(value.id) : undefined;
    // As with the serializer, the caller knows what was stored.
    if (held?.items) return this.#lists.load(held.items) as Promise<T>;
    const bytes = 'id' in value ? (held?.bytes ?? Buffer.of()) : Buffer.from(value.data, 'base64');
    // Of any other type, the serializer may hand these very bytes to the graph.
    return this.serde.loadsTyped(value.type, value.type === 'json' ? bytes : new Uint8Array(bytes));
  }

  #writes(writes: Row['writes'], known: Known): Promise<CheckpointPendingWrite[]> {
    return Promise.all(writes.map(async ({ task, channel, value }) => [task, channel, await this.#load(value, known)]));
  }

  async #tuple(row: Row, known: Known, asked: RunnableConfig): Promise<CheckpointTuple> {
    const { thread, namespace, id, parent } = row;
    const values = row.channels.map(async ({ name, value }) => [name, await this.#load(value, known)]);
    const channel_values = Object.fromEntries(await Promise.all(values));
    const checkpoint = { ...(await this.#load<Checkpoint>(row.checkpoint, known)), channel_values };
    if (checkpoint.v < 4 && parent) await this.#addSends(checkpoint, { thread, namespace, id: parent });
    const threadId = asked.configurable?.thread_id ?? unescapeThread(thread);
    return {
      config: configOf(threadId, namespace, id),
      checkpoint,
      metadata: await this.#load<CheckpointMetadata>(row.metadata, known),
      pendingWrites: await this.#writes(row.writes, known),
      ...(parent && { parentConfig: configOf(threadId, namespace, parent) }),
    };
  }

  /** Before format 4, a checkpoint's sends were among its parent's writes. */
  async #addSends(checkpoint: Checkpoint, parent: Input<'langgraph.list'>): Promise<void> {
    const { rows, known } = await this.#page(parent);
    const sends = rows[0]?.writes.filter(({ channel }) => channel === TASKS) ?? [];
    if (sends.length === 0) return;
    const versions = Object.values(checkpoint.channel_versions);
    checkpoint.channel_values[TASKS] = await Promise.all(sends.map(({ value }) => this.#load(value, known)));
    checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
  }
}
