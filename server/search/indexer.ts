import * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError } from '../../shared/base/errors.js';
import { parseStored } from '../../shared/base/json.js';
import { LEDGER } from '../../shared/base/names.js';
import { pause } from '../../shared/base/runtime.js';
import { inSlices, Pace } from '../../shared/base/slices.js';
import { sha256 } from '../base/tokens.js';
import { Context } from '../dispatch/context.js';
import { ADMIN_CALLER } from '../engine/admission/access.js';
import type { WorkspaceState } from '../engine/contents/contents.js';
import { lacksCompaction } from '../engine/contents/generations.js';
import type { Workspace } from '../engine/workspace.js';
import type { NewPassage, SearchIndex, ShardChange, Stamp, Summary } from '../storage/search-index.js';
import { passagesOf, type Searchable, wordsToFind } from './passages.js';
import type { Shard } from './ranking.js';
import { followItems, type PassageSource } from './sources.js';
import { termsOf } from './terms.js';

/** One step of indexing reads this many items, or writes this many passages, and then lets other work run. */
const STEP = 100;

export const shardPrefix = (epoch: string, partition: string): string => `${epoch}/${sha256(partition).slice(0, 24)}-`;

/** The name that a shard has in its partition's present generation, if there is such a partition. */
function presentName(
  { epoch, contents }: WorkspaceState,
  { partition, kind }: Omit<Shard, 'name'>,
): string | undefined {
  const record = contents.directory.partitions.get(partition);
  if (!record) return undefined;
  return shardPrefix(epoch, partition) + record.generation + (kind ? `-${kind}` : '');
}

export const isPresent = (workspace: WorkspaceState, shard: Shard): boolean =>
  presentName(workspace, shard) === shard.name;

/** The shards of a partition's present generation: the common one, and those that sources have to themselves. */
export function shardsOf(workspace: WorkspaceState, sources: readonly PassageSource[], partition: string): Shard[] {
  const here = sources.filter((source) => source.isIn?.(partition) ?? partition !== LEDGER);
  return [...new Set(here.map(({ ownShard }) => ownShard))].flatMap((kind) => {
    const name = presentName(workspace, { partition, kind });
    return name ? { name, partition, kind } : [];
  });
}

export const sourcesOf = (sources: readonly PassageSource[], { kind }: Shard): PassageSource[] =>
  sources.filter(({ ownShard }) => ownShard === kind);

/**
 * What a shard holds, so that a workspace that is loaded again need not check every item: everything up to a state
 * vector, and nothing from after a commit.
 */
const markSchema = z.object({ revision: z.int(), id: z.string(), clocks: z.array(z.tuple([z.number(), z.number()])) });
type Mark = z.infer<typeof markSchema>;

interface Reading {
  readonly texts: readonly Searchable[][];
  readonly mark: string;
}

/** A shard's stamp after a write, or false if another writer came first. */
type Outcome = Stamp | undefined | false;

interface Progress {
  readonly doc: Y.Doc;
  readonly changed: Set<string>;
  /** The shard that all other items are on: its birth, null for no shard, and undefined before the first look. */
  birth?: string | null;
  clocks: Mark['clocks'];
}

/**
 * Keeps one shard up with its partition's document. A write only notes which item it touched; the work happens here,
 * in small steps outside the loop.
 *
 * Each step takes the shard's stamp, then reads items in the loop, then writes if the stamp still holds. So a write
 * always carries a later reading than the one before it, whichever node made that, and only what is stored.
 */
export class Indexer {
  readonly #index: SearchIndex;
  readonly #sources: readonly PassageSource[];
  readonly #workspace: Workspace;
  readonly #partition: string;
  readonly #shard: string;
  readonly #kind: Shard['kind'];
  /** A rollback replaces the document, and then the work resumes from the shard's mark. */
  readonly #progress = new WeakMap<Y.Doc, Progress>();
  #running: Promise<unknown> = Promise.resolve();
  #waiting: Promise<boolean> | undefined;

  constructor(index: SearchIndex, sources: readonly PassageSource[], workspace: Workspace, shard: Shard) {
    this.#index = index;
    this.#sources = sourcesOf(sources, shard);
    this.#workspace = workspace;
    this.#partition = shard.partition;
    this.#shard = shard.name;
    this.#kind = shard.kind;
  }

  /** Resolves once the shard holds every commit made before the call, with whether anything was written. */
  catchUp(): Promise<boolean> {
    // Callers share a pass that has yet to start. One that has started may have missed their commits.
    this.#waiting ??= this.#running.then(() => {
      this.#waiting = undefined;
      return this.#pass();
    });
    this.#running = this.#waiting.catch(() => {});
    return this.#waiting;
  }

  get erased(): boolean {
    return !isPresent(this.#workspace, { name: this.#shard, partition: this.#partition, kind: this.#kind });
  }

  async #pass(): Promise<boolean> {
    const start = await this.#workspace.read(async () => {
      if (this.erased) return undefined;
      const { contents, environment } = this.#workspace;
      const doc = await inSlices(environment.runtime, contents.document(this.#partition).load());
      const progress = this.#progress.get(doc) ?? { doc, changed: followItems(doc, this.#sources), clocks: [] };
      this.#progress.set(doc, progress);
      for (const source of this.#sources) {
        const touched = source.takeTouched?.({ name: this.#partition, doc });
        for (const item of touched ? await inSlices(environment.runtime, touched) : []) progress.changed.add(item);
      }
      return { progress, clocks: [...Y.decodeStateVector(Y.encodeStateVector(doc))] };
    });
    if (!start) return false;
    const { progress, clocks } = start;
    const { changed } = progress;
    const summary = await this.#index.summary(this.#shard);
    if ((summary?.birth ?? null) !== progress.birth) await this.#resume(progress, summary);

    // What changes from here on is left to the next pass, so that a steady writer cannot keep this one from ending.
    const due = [...changed];
    let wrote = false;
    for (let at = 0; at < due.length && !this.erased; ) {
      const items = due.slice(at, at + STEP);
      const seen = await this.#index.summary(this.#shard);
      if ((seen?.birth ?? null) !== progress.birth) return this.#pass();
      let stamp: Outcome = false;
      try {
        stamp = await this.#write(seen, items, await this.#read(changed, items, progress.clocks));
      } finally {
        if (stamp === false) for (const item of items) changed.add(item);
      }
      if (stamp === false) continue;
      progress.birth = stamp?.birth ?? null;
      wrote ||= stamp !== seen;
      at += STEP;
      if (at < due.length) continue;
      progress.clocks = clocks;
      // A short pass leaves its mark to the next write, so the next load checks a few items more.
      if (stamp && due.length > STEP) {
        await this.#update(stamp, { add: [], remove: [], mark: (await this.#read(changed, [], clocks)).mark });
      }
    }
    return wrote;
  }

  /** Finds what to check in a shard that is new to this document. Its mark counts only if this log has that commit. */
  async #resume(progress: Progress, summary: Summary | undefined): Promise<void> {
    const mark = markSchema.safeParse(parseStored(summary?.mark)).data;
    const commits = mark && (await this.#workspace.log.commits(mark.revision - 1, mark.revision, []));
    // A compaction drops the traces of deleted items.
    const recent = !lacksCompaction(this.#workspace.contents.directory, this.#partition, new Map(mark?.clocks));
    const trusted = mark !== undefined && commits?.[0]?.id === mark.id && recent;
    progress.clocks = trusted ? mark.clocks : [];
    for (const source of this.#sources)
      for (const item of source.itemsSince(progress.doc, new Map(progress.clocks))) progress.changed.add(item);
    // The shard may hold items of which the document has no trace, as after a database is restored from a backup.
    const checksAll = progress.clocks.length === 0;
    let after = summary && (checksAll || this.#sources.some(({ lacks }) => lacks)) ? '' : undefined;
    while (after !== undefined) {
      const page = await this.#index.items(this.#shard, after);
      for (const item of page)
        if (checksAll || this.#sources.some((source) => source.lacks?.(progress.doc, item))) progress.changed.add(item);
      after = page.at(-1);
      await pause(this.#workspace.environment.runtime);
    }
    progress.birth = summary?.birth ?? null;
  }

  #read(changed: Set<string>, items: readonly string[], clocks: Mark['clocks']): Promise<Reading> {
    return this.#workspace.read(() => {
      const { revision, id } = this.#workspace.contents.head;
      const mark = JSON.stringify({ revision, id, clocks } satisfies Mark);
      if (this.erased) return { texts: [], mark };
      const context = new Context(this.#workspace, ADMIN_CALLER);
      for (const item of items) changed.delete(item);
      const read = (item: string): Searchable[] =>
        this.#sources.flatMap((source) => source.read(context, this.#partition, item));
      return { texts: items.map(read), mark };
    });
  }

  async #write(seen: Stamp | undefined, items: readonly string[], { texts, mark }: Reading): Promise<Outcome> {
    const held = await this.#index.held(this.#shard, items);
    const outdated = new Map(held.map(({ item, hash, id }) => [`${hash} ${item}`, id]));
    const current = new Set<string>();
    const add: NewPassage[] = [];
    const pace = new Pace(this.#workspace.environment.runtime);
    let stamp = seen;
    for (const [at, item] of items.entries()) {
      for (const text of texts[at] ?? []) {
        for (const passage of passagesOf(text)) {
          if (pace.due) await pace.rest();
          const hash = sha256(JSON.stringify(passage)).slice(0, 24);
          const key = `${hash} ${item}`;
          if (current.has(key)) continue;
          current.add(key);
          if (outdated.delete(key)) continue;
          if (add.length === STEP) {
            stamp = await this.#update(stamp, { add: add.splice(0), remove: [], mark });
            if (!stamp) return false;
            await pace.rest();
          }
          add.push({ item, hash, passage, terms: termsOf(wordsToFind(passage, text.format)) });
        }
      }
    }
    if (add.length + outdated.size === 0) return stamp;
    return (await this.#update(stamp, { add, remove: [...outdated.values()], mark })) ?? false;
  }

  /** Erasing drops the shard, and a write after that would bring its text back. */
  async #update(seen: Stamp | undefined, change: ShardChange): Promise<Stamp | undefined> {
    if (!this.#workspace.open)
      throw new CoslateError('unavailable', 'The workspace is closing. Try again in a moment.');
    return this.erased ? undefined : this.#index.update(this.#shard, seen, change);
  }
}
