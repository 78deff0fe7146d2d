import { join } from 'node:path';
import { CoslateError, ignoring, messageOf } from '../../shared/base/errors.js';
import { MAX_DELAY_MS } from '../../shared/base/runtime.js';
import { inSlices } from '../../shared/base/slices.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import type { Environment } from '../base/runtime.js';
import { DIRECTORY } from '../engine/contents/directory.js';
import type { StorageObserver, Workspace } from '../engine/workspace.js';
import type { SearchIndex } from '../storage/search-index.js';
import { SqliteIndex } from '../storage/sqlite/search-index.js';
import type { Commit, Store } from '../storage/store.js';
import { TURN } from './dialogue.js';
import type { Embedder, EmbeddingOptions } from './embedders/embedder.js';
import { endpointEmbedder } from './embedders/endpoint.js';
import { LocalEmbedder } from './embedders/local.js';
import { Indexer, isPresent, shardPrefix, shardsOf, sourcesOf } from './indexer.js';
import { DEPTH, type Meaning, type Ranked, rank, type Shard, type Sought, scoreWords } from './ranking.js';
import { withoutRepeats } from './repeats.js';
import type { PassageSource, SearchHooks } from './sources.js';
import { QUERY_LENGTH, queryTermsOf, relatedTermsOf } from './terms.js';
import { Vectors } from './vectors.js';

/** A workspace is indexed once it has been quiet this long, so that a draft is not indexed again for every token. */
const QUIET_MS = 1000;
/** A ranking has this many more results than were asked for, since some may be repeats. */
const SPARE = 20;
/** One of this depth is not followed by a deeper one. */
const DEEP_ENOUGH = 3000;
/** A recall waits for this many missing vectors. With more, it answers from those that there are. */
const WORTH_WAITING_FOR = 256;
const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';

export interface SearchSetup {
  readonly data?: string | undefined;
  /** By default SQLite files in the data folder, or in memory if there is none. */
  readonly index?: SearchIndex | undefined;
  readonly embeddings?: boolean | EmbeddingOptions | undefined;
}

/** With `repeats`, results are given even if they say the same. */
export type Query = Parsed<'search'> & { readonly repeats?: true };
/** `meaning` is missing when nothing could be searched by meaning. */
type ByMeaning = { readonly meaning?: Meaning; readonly warning?: string };

/** What is kept for a loaded workspace. */
interface Tracked {
  readonly indexers: Map<string, Indexer>;
  /** The partitions written since it was last quiet. */
  readonly written: Set<string>;
  writtenAt: number;
  cancel: (() => void) | undefined;
  swept?: Promise<void>;
}

/** Checks the options, but neither loads nor calls the model. `cache` is where models from the hub are kept. */
function openEmbedder({ model, url, apiKey }: EmbeddingOptions, cache: string | undefined): Embedder {
  if (typeof model === 'object') return model;
  if (url === undefined) return new LocalEmbedder(model ?? DEFAULT_MODEL, cache);
  if (model) return endpointEmbedder({ url, model, apiKey });
  throw new CoslateError(
    'invalid_input',
    'An embedding endpoint needs the name of a model, such as --embeddings text-embedding-3-small.',
  );
}

/** Whether any node has erased a shard's partition. It asks the log, since the loop may be behind, or have ended. */
async function hasEnded(workspace: Workspace, shard: Shard): Promise<boolean> {
  if (!isPresent(workspace, shard)) return true;
  const { log, contents } = workspace;
  const later = await log.commits(contents.head.revision, Number.MAX_SAFE_INTEGER, []).catch(ignoring('not_found'));
  return !later || later.some(({ erases }) => erases.includes(shard.partition));
}

/** Keeps the search index up to date with the workspaces, and answers `search` and `recall` from it. */
export class Search implements StorageObserver {
  readonly sources: readonly PassageSource[];
  readonly #index: SearchIndex;
  readonly #environment: Environment;
  readonly #vectors: Vectors | undefined;
  readonly #timeoutMs: number;
  readonly #tracked = new WeakMap<Workspace, Tracked>();

  /** Checks the setup. Nothing is opened or started until `start`. */
  constructor({ data, index, embeddings }: SearchSetup, environment: Environment, features: readonly SearchHooks[]) {
    const options = embeddings === true ? {} : embeddings || undefined;
    const { timeoutMs = 3000 } = options ?? {};
    if (!(timeoutMs > 0 && timeoutMs <= MAX_DELAY_MS))
      throw new CoslateError('invalid_input', 'The embedding timeout must be above 0 ms and under 24 days.');
    this.#timeoutMs = timeoutMs;
    this.#index = index ?? new SqliteIndex(data && join(data, 'index'));
    this.sources = features.flatMap(({ passages }) => passages ?? []);
    this.#environment = environment;
    this.#vectors =
      options && new Vectors(this.#index, openEmbedder(options, data && join(data, 'models')), environment);
  }

  /** Finishes what a crash cut short: drops the shards of deleted workspaces, and makes the missing vectors. */
  async start(store: Store): Promise<void> {
    await this.#drop(async () => {
      // Shards first: a workspace that another node makes in between is then in both lists or only the second.
      const shards = await this.#index.shards('');
      const epochs = new Set(shards.length > 0 ? (await store.list()).map(({ epoch }) => epoch) : []);
      return shards.filter((shard) => !epochs.has(shard.slice(0, shard.indexOf('/'))));
    });
    this.#vectors?.wake();
  }

  /**
   * Hears of commits just before they are stored. An erased partition's shards go first, so that no crash can leave
   * them behind; should the commit then fail, they are rebuilt.
   */
  async storing(workspace: Workspace, commits: readonly Commit[]): Promise<void> {
    const tracked = this.#track(workspace);
    for (const { entries, erases } of commits) {
      for (const { stream } of entries) if (stream !== DIRECTORY) tracked.written.add(stream);
      for (const partition of erases) {
        const prefix = shardPrefix(workspace.epoch, partition);
        for (const shard of tracked.indexers.keys()) if (shard.startsWith(prefix)) tracked.indexers.delete(shard);
        await this.#drop(() => this.#index.shards(prefix));
      }
    }
    tracked.writtenAt = this.#environment.runtime.now();
    if (tracked.written.size > 0 && !tracked.cancel) this.#whenQuiet(workspace, tracked, QUIET_MS);
  }

  /**
   * Call it once this node has stored an erasure in a shared store: until then, other nodes could still index the
   * partition's text. What they index later, they drop themselves.
   */
  async erased(workspace: Workspace, partitions: readonly string[]): Promise<void> {
    for (const partition of partitions) {
      const shards = (): Promise<string[]> => this.#index.shards(shardPrefix(workspace.epoch, partition));
      await this.#drop(async () =>
        (await shards()).filter((shard) => !this.#namesOf(workspace, partition).includes(shard)),
      );
    }
  }

  /** Another node has erased partitions, whose indexers are of no more use. */
  erasedElsewhere(workspace: Workspace): void {
    const { indexers } = this.#track(workspace);
    for (const [shard, indexer] of indexers) if (indexer.erased) indexers.delete(shard);
  }

  /** Drops a workspace's shards. They stay away once its loop has been stopped. */
  deleted(epoch: string): Promise<void> {
    return this.#drop(() => this.#index.shards(`${epoch}/`));
  }

  /** Searches the given shards and no others. Call it outside the loop. */
  async recall(workspace: Workspace, shards: readonly Shard[], query: Query): Promise<Result<'search'>> {
    if (query.mode === 'hybrid' && !this.#vectors) {
      throw new CoslateError('invalid_input', 'Hybrid search needs a server that was started with --embeddings.');
    }
    const text = query.query.trim().slice(0, QUERY_LENGTH).toWellFormed();
    const attempt = (): Promise<Result<'search'>> => this.#search(workspace, shards, { ...query, query: text });
    // An index drops a shard that it finds damaged, so a second attempt rebuilds it.
    return attempt().catch((error) => {
      if (!(error instanceof CoslateError && error.code === 'storage_failed')) throw error;
      this.#environment.logger.warn({ err: error, workspace: workspace.name }, 'searching again');
      return attempt();
    });
  }

  async close(): Promise<void> {
    await this.#vectors?.close();
    await this.#index.close();
  }

  async #search(workspace: Workspace, shards: readonly Shard[], query: Query): Promise<Result<'search'>> {
    const { limit, tags, metadata, kinds, thread, superseded } = query;
    const { runtime } = this.#environment;
    const vectors = query.mode === 'keyword' ? undefined : this.#vectors;
    const caughtUp = Promise.all(shards.map((shard) => this.#catchUp(workspace, shard)));
    const filter = { tags, metadata, kinds, thread, superseded, now: runtime.now() };
    const sought = { shards, terms: queryTermsOf(query.query), filter };
    const [words, { meaning, warning }] = await Promise.all([
      caughtUp.then(() => scoreWords(this.#index, sought, runtime)),
      vectors && query.query ? this.#meaningOf(vectors, shards, query.query, caughtUp) : Promise.resolve<ByMeaning>({}),
    ]);
    if (query.mode === 'hybrid' && !meaning && warning) throw new CoslateError('unavailable', warning);
    const mode = vectors && (meaning || !warning) ? 'hybrid' : 'keyword';

    // Repeats may fill a ranking, which then goes deeper.
    for (let depth = Math.max(DEPTH, limit + SPARE); ; depth *= 8) {
      const { ranked, hasMore } = await rank(this.#index, sought, words, meaning, depth);
      const kept = query.repeats
        ? ranked.slice(0, limit)
        : await inSlices(runtime, withoutRepeats(ranked, limit, this.sources));
      if (kept.length < limit && hasMore && depth < DEEP_ENOUGH) continue;
      // People seldom ask in the words that they spoke. Searches for other kinds give only what has the query's terms.
      if (kept.length < limit && shards.some(({ kind }) => kind === TURN))
        kept.push(...(await this.#related(sought, kept, limit)));
      const results = kept.map(({ shard, id: _, passage, ...rank }) => ({
        ...passage,
        partition: shard.partition,
        ...rank,
      }));
      return { results, mode, ...(warning && { warning }) };
    }
  }

  /** Fills the room that is left under `found` with what has another form of the query's words. */
  async #related(sought: Sought, found: readonly Ranked[], limit: number): Promise<Ranked[]> {
    const { runtime } = this.#environment;
    const related = { ...sought, terms: relatedTermsOf(sought.terms) };
    const words = await scoreWords(this.#index, related, runtime);
    const { ranked } = await rank(this.#index, related, words, undefined, Math.max(DEPTH, limit + SPARE));
    const known = new Set(found.map(({ passage }) => passage.text));
    const fresh = ranked.filter(({ passage }) => !known.has(passage.text));
    const more = await inSlices(runtime, withoutRepeats(fresh, limit - found.length, this.sources));
    const scale = Math.min(1, (found.at(-1)?.score ?? Infinity) / (2 * (more[0]?.score ?? 1)));
    return more.map((result) => ({ ...result, score: result.score * scale }));
  }

  /** Embeds the query, and waits a while for the passages that have no vector yet. */
  async #meaningOf(
    vectors: Vectors,
    shards: readonly Shard[],
    query: string,
    caughtUp: Promise<unknown>,
  ): Promise<ByMeaning> {
    const index = this.#index;
    const { runtime } = this.#environment;
    const deadline = runtime.now() + this.#timeoutMs;
    const embedded = await vectors.embedQuery(query, this.#timeoutMs).catch(messageOf);
    if (typeof embedded === 'string') return { warning: `Nothing was searched by meaning. ${embedded}` };
    const { model } = embedded;
    await caughtUp;

    const sum = async (count: (shard: string) => Promise<number>): Promise<number> =>
      (await Promise.all(shards.map(({ name }) => count(name)))).reduce((a, b) => a + b, 0);
    const countMissing = (): Promise<number> => sum((shard) => index.countUnembedded(shard, model));
    let missing = await countMissing();
    if (missing > 0) {
      const names = shards.map(({ name }) => name);
      await vectors.finish(names, missing <= WORTH_WAITING_FOR ? Math.max(0, deadline - runtime.now()) : 0);
      missing = await countMissing();
    }
    const total = await sum(async (shard) => (await index.summary(shard))?.passages ?? 0);
    const warning = `${missing} of ${total} passages have no vector from the present model yet, so only their words find them.`;
    return { ...((missing === 0 || missing < total) && { meaning: embedded }), ...(missing > 0 && { warning }) };
  }

  async #catchUp(workspace: Workspace, shard: Shard): Promise<void> {
    const { name } = shard;
    const tracked = this.#track(workspace);
    tracked.swept ??= this.#sweep(workspace);
    await tracked.swept;
    const { indexers } = tracked;
    const indexer = indexers.get(name) ?? new Indexer(this.#index, this.sources, workspace, shard);
    indexers.set(name, indexer);
    let wrote: boolean | undefined;
    try {
      wrote = await indexer.catchUp();
    } finally {
      if (workspace.shared && (wrote !== false || indexer.erased))
        await this.#drop(async () => ((await hasEnded(workspace, shard)) ? [name] : []));
    }
    if (wrote) this.#vectors?.wake(name);
  }

  /** Drops shards whose partitions are gone, as in an index that was restored from a backup. */
  #sweep(workspace: Workspace): Promise<void> {
    const present = (): string[] =>
      [...workspace.contents.directory.partitions.entries()].flatMap(([partition]) =>
        this.#namesOf(workspace, partition),
      );
    return this.#drop(async () => {
      const shards = await this.#index.shards(`${workspace.epoch}/`);
      const kept = new Set(await workspace.read(present).catch(() => shards));
      return shards.filter((shard) => !kept.has(shard));
    });
  }

  #namesOf(workspace: Workspace, partition: string): string[] {
    return shardsOf(workspace, this.sources, partition).map(({ name }) => name);
  }

  #track(workspace: Workspace): Tracked {
    const known = this.#tracked.get(workspace);
    if (known) return known;
    const tracked: Tracked = { indexers: new Map(), written: new Set(), writtenAt: 0, cancel: undefined };
    this.#tracked.set(workspace, tracked);
    void workspace.ended.then(() => tracked.cancel?.());
    return tracked;
  }

  /** Indexing ahead only spares the next recall the wait. So it leaves out partitions where none is expected. */
  #whenQuiet(workspace: Workspace, tracked: Tracked, delayMs: number): void {
    const { runtime, logger } = this.#environment;
    const isExpected = (shard: Shard): boolean =>
      sourcesOf(this.sources, shard).some((source) =>
        source.expectsSearch?.(workspace.contents.document(shard.partition).doc),
      );
    const inUse = (): Shard[] =>
      [...tracked.written].flatMap((partition) => {
        tracked.written.delete(partition);
        return shardsOf(workspace, this.sources, partition).filter(
          (shard) => tracked.indexers.has(shard.name) || isExpected(shard),
        );
      });
    tracked.cancel = runtime.after(delayMs, async () => {
      tracked.cancel = undefined;
      const wait = tracked.writtenAt + QUIET_MS - runtime.now();
      if (wait > 0 && wait <= QUIET_MS) return this.#whenQuiet(workspace, tracked, wait);
      try {
        for (const shard of await workspace.read(inUse)) await this.#catchUp(workspace, shard);
      } catch (err) {
        if (workspace.open) logger.warn({ err, workspace: workspace.name }, 'could not update the search index');
      }
    });
  }

  /** Trouble with the index must not keep a member from being removed. */
  async #drop(shards: () => Promise<string[]>): Promise<void> {
    try {
      await this.#index.drop(await shards());
    } catch (err) {
      this.#environment.logger.error({ err }, 'could not erase from the search index; delete it to be sure');
    }
  }
}
