import * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError } from '../../shared/protocol/errors.js';
import { LEDGER } from '../../shared/protocol/names.js';
import { parseStored } from '../../shared/state/json.js';
import { Context } from '../operations/context.js';
import { ADMIN_CALLER } from '../workspace/access.js';
import { sha256 } from '../workspace/tokens.js';
import type { Place, Workspace } from '../workspace/workspace.js';
import { ChangedItems, passagesOf, readItem, type Whole } from './passages.js';
import type { NewPassage, SearchIndex, ShelfChange, Stamp, Summary } from './search-index.js';
import { termsOf } from './terms.js';

/** One step of indexing reads this many items, or writes this many passages, and then lets other work run. */
const STEP = 100;

export const shelfPrefix = (epoch: string, partition: string): string => `${epoch}/${sha256(partition).slice(0, 24)}-`;

/** The shelf of a partition's present generation, if there is such a partition. */
export function shelfOf({ epoch, contents }: Place, partition: string): string | undefined {
  const record = contents.directory.partitions.get(partition);
  return record && partition !== LEDGER ? shelfPrefix(epoch, partition) + record.generation : undefined;
}

/**
 * What a shelf holds, so that a workspace that is loaded again need not check every note: everything up to a state
 * vector, and nothing from after a commit.
 */
const markSchema = z.object({ revision: z.int(), id: z.string(), clocks: z.array(z.tuple([z.number(), z.number()])) });
type Mark = z.infer<typeof markSchema>;

interface Reading {
  readonly wholes: readonly Whole[][];
  readonly mark: string;
}

interface Progress {
  readonly changed: ChangedItems;
  /** The shelf that all other items are on: its birth, null for no shelf, and undefined before the first look. */
  birth: string | null | undefined;
  clocks: Mark['clocks'];
}

/**
 * Keeps one partition's shelf up with its document. A write only notes which item it touched; the work happens here,
 * in small steps outside the loop.
 *
 * Each step takes the shelf's stamp, then reads items in the loop, then writes if the stamp still holds. So a write
 * always carries a later reading than the one before it, whichever node made that, and only what is stored.
 */
export class Indexer {
  readonly #index: SearchIndex;
  readonly #workspace: Workspace;
  readonly #partition: string;
  readonly #shelf: string;
  readonly #pause: () => Promise<void>;
  /** A rollback replaces the document, and then the work resumes from the shelf's mark. */
  readonly #progress = new WeakMap<Y.Doc, Progress>();
  #running: Promise<unknown> = Promise.resolve();
  #waiting: Promise<boolean> | undefined;

  constructor(index: SearchIndex, workspace: Workspace, partition: string, shelf: string, pause: () => Promise<void>) {
    this.#index = index;
    this.#workspace = workspace;
    this.#partition = partition;
    this.#shelf = shelf;
    this.#pause = pause;
  }

  /** Resolves once the shelf holds every commit made before the call, with whether anything was written. */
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
    return shelfOf(this.#workspace, this.#partition) !== this.#shelf;
  }

  async #pass(): Promise<boolean> {
    const start = await this.#workspace.read(() => {
      if (this.erased) return undefined;
      const { doc } = this.#workspace.contents.document(this.#partition);
      const progress = this.#progress.get(doc) ?? { changed: new ChangedItems(doc), birth: undefined, clocks: [] };
      this.#progress.set(doc, progress);
      return { progress, clocks: [...Y.decodeStateVector(Y.encodeStateVector(doc))] };
    });
    if (!start) return false;
    const { progress, clocks } = start;
    const { changed } = progress;
    const summary = await this.#index.summary(this.#shelf);
    if ((summary?.birth ?? null) !== progress.birth) await this.#resume(progress, summary);

    // What changes from here on is left to the next pass, so that a steady writer cannot keep this one from ending.
    const due = [...changed.items];
    let wrote = false;
    for (let at = 0; at < due.length && !this.erased; ) {
      const items = due.slice(at, at + STEP);
      const seen = await this.#index.summary(this.#shelf);
      if ((seen?.birth ?? null) !== progress.birth) return this.#pass();
      let stamp: Stamp | undefined | false = false;
      try {
        stamp = await this.#write(seen, items, await this.#read(changed, items, progress.clocks));
      } finally {
        if (stamp === false) for (const item of items) changed.items.add(item);
      }
      if (stamp === false) continue;
      progress.birth = stamp?.birth ?? null;
      wrote ||= stamp !== seen;
      at += STEP;
      if (at < due.length) continue;
      progress.clocks = clocks;
      // A short pass leaves its mark to the next write, so the next load checks a few notes more.
      if (stamp && due.length > STEP) {
        await this.#update(stamp, { add: [], remove: [], mark: (await this.#read(changed, [], clocks)).mark });
      }
    }
    return wrote;
  }

  /** Finds what to check on a shelf that is new to this document. Its mark counts only if this log has that commit. */
  async #resume(progress: Progress, summary: Summary | undefined): Promise<void> {
    const mark = markSchema.safeParse(parseStored(summary?.mark)).data;
    const commits = mark && (await this.#workspace.log.commits(mark.revision - 1, mark.revision, []));
    const trusted = mark !== undefined && commits?.[0]?.id === mark.id;
    progress.clocks = trusted ? mark.clocks : [];
    progress.changed.addSince(new Map(progress.clocks));
    if (summary && progress.clocks.length === 0) await this.#addShelvedItems(progress.changed.items);
    progress.birth = summary?.birth ?? null;
  }

  /** The shelf may hold items of which the document has no trace, as after a database is restored from a backup. */
  async #addShelvedItems(items: Set<string>): Promise<void> {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const page: string[] = await this.#index.items(this.#shelf, after);
      for (const item of page) items.add(item);
      after = page.at(-1);
      await this.#pause();
    }
  }

  #read(changed: ChangedItems, items: readonly string[], clocks: Mark['clocks']): Promise<Reading> {
    return this.#workspace.read(() => {
      const { revision, id } = this.#workspace.contents.head;
      const mark = JSON.stringify({ revision, id, clocks } satisfies Mark);
      if (this.erased) return { wholes: [], mark };
      const context = new Context(this.#workspace, ADMIN_CALLER);
      const source = context.source(this.#partition);
      for (const item of items) changed.items.delete(item);
      return { wholes: items.map((item) => readItem(source, () => context.article, item)), mark };
    });
  }

  /** Gives the shelf's stamp afterwards, or false if another writer came first. */
  async #write(
    seen: Stamp | undefined,
    items: readonly string[],
    reading: Reading,
  ): Promise<Stamp | undefined | false> {
    const { wholes, mark } = reading;
    const held = await this.#index.held(this.#shelf, items);
    const outdated = new Map(held.map(({ item, hash, id }) => [`${hash} ${item}`, id]));
    const current = new Set<string>();
    const add: NewPassage[] = [];
    let stamp = seen;
    for (const [at, item] of items.entries()) {
      for (const whole of wholes[at] ?? []) {
        for (const passage of passagesOf(whole)) {
          const hash = sha256(JSON.stringify(passage)).slice(0, 24);
          const key = `${hash} ${item}`;
          if (current.has(key)) continue;
          current.add(key);
          if (outdated.delete(key)) continue;
          if (add.length === STEP) {
            stamp = await this.#update(stamp, { add: add.splice(0), remove: [], mark });
            if (!stamp) return false;
            await this.#pause();
          }
          add.push({ item, hash, passage, terms: termsOf([passage.text, ...passage.tags].join('\n')) });
        }
      }
    }
    if (add.length + outdated.size === 0) return stamp;
    return (await this.#update(stamp, { add, remove: [...outdated.values()], mark })) ?? false;
  }

  /** Erasing drops the shelf, and a write after that would bring its text back. */
  async #update(seen: Stamp | undefined, change: ShelfChange): Promise<Stamp | undefined> {
    if (!this.#workspace.open)
      throw new CoslateError('unavailable', 'The workspace is closing. Try again in a moment.');
    return this.erased ? undefined : this.#index.update(this.#shelf, seen, change);
  }
}
