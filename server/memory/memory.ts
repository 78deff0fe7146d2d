import { CoslateError, messageOf } from '../../shared/protocol/errors.js';
import type { Hit } from '../../shared/protocol/operations/memory.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { pause } from '../../shared/protocol/runtime.js';
import type { Environment } from '../runtime.js';
import type { Commit, Store } from '../storage/store.js';
import { DIRECTORY } from '../workspace/directory.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Embedder } from './embedders/embedder.js';
import { Indexer, shelfOf, shelfPrefix } from './indexer.js';
import { hasNotes } from './passages.js';
import { best, fuse, type Ranked, rankByKeyword, type Shelf } from './ranking.js';
import type { SearchIndex } from './search-index.js';
import { queryTermsOf } from './terms.js';
import { Vectors } from './vectors.js';

/** A workspace is indexed once it has been quiet this long, so that a draft is not indexed again for every token. */
const QUIET_MS = 1000;
/** The rest of a longer query is ignored. */
const QUERY_LENGTH = 2000;
/** How many of the best by words, and of the best by meaning, are fused at the least. */
const FUSION_DEPTH = 50;
/** A recall waits for this many missing vectors. With more, it answers from those that there are. */
const WORTH_WAITING_FOR = 256;

interface MemoryOptions {
  readonly index: SearchIndex;
  readonly embedder?: Embedder | undefined;
  readonly timeoutMs?: number | undefined;
}

type Query = Parsed<'memory.recall'>;
/** `ranked` is missing when nothing could be searched by meaning. */
type ByMeaning = { readonly ranked?: Ranked[]; readonly warning?: string };

/** What is kept for a loaded workspace. */
interface Tracked {
  readonly indexers: Map<string, Indexer>;
  /** The partitions written since it was last quiet. */
  readonly written: Set<string>;
  writtenAt: number;
  cancel: (() => void) | undefined;
  swept?: Promise<void>;
}

/** Whether any node has erased a shelf's partition. It asks the log, since the loop may be behind, or have ended. */
async function hasEnded(workspace: Workspace, { name, partition }: Shelf): Promise<boolean> {
  if (shelfOf(workspace, partition) !== name) return true;
  try {
    const later = await workspace.log.commits(workspace.contents.head.revision, Number.MAX_SAFE_INTEGER, []);
    return later.some(({ erases }) => erases.includes(partition));
  } catch (error) {
    if (error instanceof CoslateError && error.code === 'not_found') return true;
    throw error;
  }
}

/** Long-term memory's side on the server: it keeps the index up with the workspaces, and answers `recall`. */
export class Memory {
  readonly #index: SearchIndex;
  readonly #environment: Environment;
  readonly #vectors: Vectors | undefined;
  readonly #timeoutMs: number;
  readonly #tracked = new WeakMap<Workspace, Tracked>();
  readonly #pause = (): Promise<void> => pause(this.#environment.runtime);

  constructor({ index, embedder, timeoutMs = 3000 }: MemoryOptions, environment: Environment) {
    this.#index = index;
    this.#environment = environment;
    this.#vectors = embedder && new Vectors(index, embedder, environment);
    this.#timeoutMs = timeoutMs;
  }

  /** Finishes what a crash cut short: drops the shelves of deleted workspaces, and makes the missing vectors. */
  async start(store: Store): Promise<void> {
    await this.#drop(async () => {
      // Shelves first: a workspace that another node makes in between is then in both lists or only the second.
      const shelves = await this.#index.shelves('');
      const epochs = new Set(shelves.length > 0 ? (await store.list()).map(({ epoch }) => epoch) : []);
      return shelves.filter((shelf) => !epochs.has(shelf.slice(0, shelf.indexOf('/'))));
    });
    this.#vectors?.wake();
  }

  /**
   * Hears of commits just before they are stored. An erased partition's shelves go first, so that no crash can leave
   * them behind; should the commit then fail, they are rebuilt.
   */
  async storing(workspace: Workspace, commits: readonly Commit[]): Promise<void> {
    const tracked = this.#track(workspace);
    for (const { entries, erases } of commits) {
      for (const { stream } of entries) if (stream !== DIRECTORY) tracked.written.add(stream);
      for (const partition of erases) {
        const prefix = shelfPrefix(workspace.epoch, partition);
        for (const shelf of tracked.indexers.keys()) if (shelf.startsWith(prefix)) tracked.indexers.delete(shelf);
        await this.#drop(() => this.#index.shelves(prefix));
      }
    }
    tracked.writtenAt = this.#environment.runtime.now();
    if (tracked.written.size > 0 && !tracked.cancel) this.#whenQuiet(workspace, tracked, QUIET_MS);
  }

  /**
   * Call it once this node has stored an erasure in a shared store: until then, other nodes could still shelve the
   * partition's text. What they shelve later, they drop themselves.
   */
  async erased(workspace: Workspace, partitions: readonly string[]): Promise<void> {
    for (const partition of partitions) {
      const shelves = (): Promise<string[]> => this.#index.shelves(shelfPrefix(workspace.epoch, partition));
      await this.#drop(async () => (await shelves()).filter((shelf) => shelf !== shelfOf(workspace, partition)));
    }
  }

  /** Another node has erased partitions, whose indexers are of no more use. */
  erasedElsewhere(workspace: Workspace): void {
    const { indexers } = this.#track(workspace);
    for (const [shelf, indexer] of indexers) if (indexer.erased) indexers.delete(shelf);
  }

  /** Drops a workspace's shelves. They stay away once its loop has been stopped. */
  deleted(epoch: string): Promise<void> {
    return this.#drop(() => this.#index.shelves(`${epoch}/`));
  }

  /** Searches the given shelves and no others. Call it outside the loop. */
  async recall(workspace: Workspace, shelves: readonly Shelf[], query: Query): Promise<Result<'memory.recall'>> {
    if (query.mode === 'hybrid' && !this.#vectors) {
      throw new CoslateError('invalid_input', 'Hybrid search needs a server that was started with --embeddings.');
    }
    const text = query.query.trim().slice(0, QUERY_LENGTH).toWellFormed();
    const attempt = (): Promise<Result<'memory.recall'>> => this.#search(workspace, shelves, { ...query, query: text });
    // An index drops a shelf that it finds damaged, so a second attempt rebuilds it.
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

  async #search(workspace: Workspace, shelves: readonly Shelf[], query: Query): Promise<Result<'memory.recall'>> {
    const { limit, tags, kinds } = query;
    const vectors = query.mode === 'keyword' ? undefined : this.#vectors;
    const depth = vectors ? Math.max(FUSION_DEPTH, limit) : limit;
    const caughtUp = Promise.all(shelves.map((shelf) => this.#catchUp(workspace, shelf)));
    const search = { shelves, terms: queryTermsOf(query.query), filter: { tags, kinds }, limit: depth };
    const [byKeyword, { ranked: byMeaning, warning }] = await Promise.all([
      caughtUp.then(() => rankByKeyword(this.#index, search, this.#pause)),
      vectors ? this.#rankByMeaning(vectors, shelves, query, depth, caughtUp) : Promise.resolve<ByMeaning>({}),
    ]);
    if (query.mode === 'hybrid' && !byMeaning) throw new CoslateError('unavailable', warning ?? '');
    const ranked = byMeaning ? fuse(byKeyword, byMeaning, limit) : byKeyword.slice(0, limit);
    return { results: await this.#hits(ranked), mode: byMeaning ? 'hybrid' : 'keyword', ...(warning && { warning }) };
  }

  async #rankByMeaning(
    vectors: Vectors,
    shelves: readonly Shelf[],
    { query, tags, kinds }: Query,
    limit: number,
    caughtUp: Promise<unknown>,
  ): Promise<ByMeaning> {
    if (query === '') return { ranked: [] };
    const index = this.#index;
    const { runtime } = this.#environment;
    const deadline = runtime.now() + this.#timeoutMs;
    const embedded = await vectors.embedQuery(query, this.#timeoutMs).catch(messageOf);
    if (typeof embedded === 'string') return { warning: `Nothing was searched by meaning. ${embedded}` };
    const { model, vector } = embedded;
    await caughtUp;

    const sum = async (count: (shelf: string) => Promise<number>): Promise<number> =>
      (await Promise.all(shelves.map(({ name }) => count(name)))).reduce((a, b) => a + b, 0);
    const countMissing = (): Promise<number> => sum((shelf) => index.countUnembedded(shelf, model));
    let missing = await countMissing();
    if (missing > 0) {
      const names = shelves.map(({ name }) => name);
      await vectors.finish(names, missing <= WORTH_WAITING_FOR ? Math.max(0, deadline - runtime.now()) : 0);
      missing = await countMissing();
    }
    const total = await sum(async (shelf) => (await index.summary(shelf))?.passages ?? 0);
    const warning = `${missing} of ${total} passages have no vector from the present model yet, so only their words find them.`;
    if (missing > 0 && missing >= total) return { warning };

    const ranked: Ranked[] = [];
    for (const shelf of shelves) {
      for (const { id, score } of await index.nearest(shelf.name, model, vector, { tags, kinds }, limit)) {
        if (score > 0) ranked.push({ shelf, id, score, similarity: score, match: 'meaning' });
      }
    }
    return { ranked: best(ranked, limit), ...(missing > 0 && { warning }) };
  }

  async #hits(ranked: readonly Ranked[]): Promise<Hit[]> {
    const idsOn = (shelf: Shelf): number[] => ranked.flatMap((entry) => (entry.shelf === shelf ? entry.id : []));
    const shelves = [...new Set(ranked.map(({ shelf }) => shelf))];
    const read = await Promise.all(shelves.map((shelf) => this.#index.read(shelf.name, idsOn(shelf))));
    return ranked.flatMap(({ shelf, id, ...rank }) => {
      const passage = read[shelves.indexOf(shelf)]?.get(id);
      return passage ? { ...passage, partition: shelf.partition, ...rank } : [];
    });
  }

  async #catchUp(workspace: Workspace, { name, partition }: Shelf): Promise<void> {
    const tracked = this.#track(workspace);
    tracked.swept ??= this.#sweep(workspace);
    await tracked.swept;
    const { indexers } = tracked;
    const indexer = indexers.get(name) ?? new Indexer(this.#index, workspace, partition, name, this.#pause);
    indexers.set(name, indexer);
    let wrote: boolean | undefined;
    try {
      wrote = await indexer.catchUp();
    } finally {
      if (workspace.shared && (wrote !== false || indexer.erased))
        await this.#drop(async () => ((await hasEnded(workspace, { name, partition })) ? [name] : []));
    }
    if (wrote) this.#vectors?.wake(name);
  }

  /** Drops shelves whose partitions are gone, as in an index that was restored from a backup. */
  #sweep(workspace: Workspace): Promise<void> {
    const present = (): (string | undefined)[] =>
      [...workspace.contents.directory.partitions.entries()].map(([partition]) => shelfOf(workspace, partition));
    return this.#drop(async () => {
      const shelves = await this.#index.shelves(`${workspace.epoch}/`);
      const kept = new Set(await workspace.read(present).catch(() => shelves));
      return shelves.filter((shelf) => !kept.has(shelf));
    });
  }

  #track(workspace: Workspace): Tracked {
    const known = this.#tracked.get(workspace);
    if (known) return known;
    const tracked: Tracked = { indexers: new Map(), written: new Set(), writtenAt: 0, cancel: undefined };
    this.#tracked.set(workspace, tracked);
    void workspace.ended.then(() => tracked.cancel?.());
    return tracked;
  }

  /** Indexing ahead only spares the next recall the wait. So it leaves out partitions that show no use of memory. */
  #whenQuiet(workspace: Workspace, tracked: Tracked, delayMs: number): void {
    const { runtime, logger } = this.#environment;
    const inUse = (): Shelf[] =>
      [...tracked.written].flatMap((partition) => {
        tracked.written.delete(partition);
        const name = shelfOf(workspace, partition);
        const used = name && (tracked.indexers.has(name) || hasNotes(workspace.contents.document(partition).doc));
        return used ? { name, partition } : [];
      });
    tracked.cancel = runtime.after(delayMs, async () => {
      tracked.cancel = undefined;
      const wait = tracked.writtenAt + QUIET_MS - runtime.now();
      if (wait > 0 && wait <= QUIET_MS) return this.#whenQuiet(workspace, tracked, wait);
      try {
        for (const shelf of await workspace.read(inUse)) await this.#catchUp(workspace, shelf);
      } catch (err) {
        if (workspace.open) logger.warn({ err, workspace: workspace.name }, 'could not update the search index');
      }
    });
  }

  /** Trouble with the index must not keep a member from being removed. */
  async #drop(shelves: () => Promise<string[]>): Promise<void> {
    try {
      await this.#index.drop(await shelves());
    } catch (err) {
      this.#environment.logger.error({ err }, 'could not erase from the search index; delete it to be sure');
    }
  }
}
