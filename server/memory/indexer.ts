import type * as Y from 'yjs';
import { CoslateError } from '../../shared/protocol/errors.js';
import { LEDGER } from '../../shared/protocol/names.js';
import { Context } from '../operations/context.js';
import { ADMIN_CALLER } from '../workspace/access.js';
import { sha256 } from '../workspace/tokens.js';
import type { Place, Workspace } from '../workspace/workspace.js';
import { ChangedItems, passagesOf, readItem, type Whole } from './passages.js';
import type { NewPassage, SearchIndex, Stamp } from './search-index.js';
import { termsOf } from './terms.js';

/** One step of indexing reads this many items, or writes this many passages, and then lets other work run. */
const STEP = 100;

export const shelfPrefix = (epoch: string, partition: string): string => `${epoch}/${sha256(partition).slice(0, 24)}-`;

/** The shelf of a partition's present generation, if there is such a partition. */
export function shelfOf({ epoch, contents }: Place, partition: string): string | undefined {
  const record = contents.directory.partitions.get(partition);
  return record && partition !== LEDGER ? shelfPrefix(epoch, partition) + record.generation : undefined;
}

interface Progress {
  readonly changed: ChangedItems;
  /** The shelf that all other items are on: its birth, null for no shelf, and undefined before the first look. */
  birth: string | null | undefined;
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
  /** A rollback replaces the document, and then every item is checked again. */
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

  get #erased(): boolean {
    return shelfOf(this.#workspace, this.#partition) !== this.#shelf;
  }

  async #pass(): Promise<boolean> {
    const progress = await this.#workspace.run(() => {
      if (this.#erased) return undefined;
      const { doc } = this.#workspace.contents.document(this.#partition);
      const known = this.#progress.get(doc) ?? { changed: new ChangedItems(doc), birth: undefined };
      this.#progress.set(doc, known);
      return known;
    });
    if (!progress) return false;
    const { changed } = progress;
    const birth = (await this.#index.summary(this.#shelf))?.birth ?? null;
    if (birth !== progress.birth) {
      if (progress.birth !== undefined) changed.addAll();
      await this.#addShelvedItems(changed.items);
      progress.birth = birth;
    }

    // What changes from here on is left to the next pass, so that a steady writer cannot keep this one from ending.
    const due = [...changed.items];
    let wrote = false;
    for (let at = 0; at < due.length && !this.#erased; ) {
      const items = due.slice(at, at + STEP);
      const seen = await this.#index.summary(this.#shelf);
      if ((seen?.birth ?? null) !== progress.birth) return this.#pass();
      let stamp: Stamp | undefined | false = false;
      try {
        stamp = await this.#write(seen, items, await this.#read(changed, items));
      } finally {
        if (stamp === false) for (const item of items) changed.items.add(item);
      }
      if (stamp === false) continue;
      progress.birth = stamp?.birth ?? null;
      wrote ||= stamp !== seen;
      at += STEP;
    }
    return wrote;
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

  #read(changed: ChangedItems, items: readonly string[]): Promise<Whole[][]> {
    return this.#workspace.run(() => {
      if (this.#erased) return [];
      const context = new Context(this.#workspace, ADMIN_CALLER);
      const source = context.source(this.#partition);
      for (const item of items) changed.items.delete(item);
      return items.map((item) => readItem(source, () => context.article, item));
    });
  }

  /** Gives the shelf's stamp afterwards, or false if another writer came first. */
  async #write(seen: Stamp | undefined, items: readonly string[], read: Whole[][]): Promise<Stamp | undefined | false> {
    const held = await this.#index.held(this.#shelf, items);
    const outdated = new Map(held.map(({ item, hash, id }) => [`${hash} ${item}`, id]));
    const current = new Set<string>();
    let stamp = seen;
    let add: NewPassage[] = [];
    const flush = async (remove: readonly number[]): Promise<boolean> => {
      if (add.length + remove.length === 0) return true;
      // Erasing drops the shelf, and a write after that would bring its text back.
      if (!this.#workspace.open)
        throw new CoslateError('unavailable', 'The workspace is closing. Try again in a moment.');
      if (this.#erased) return false;
      stamp = await this.#index.update(this.#shelf, stamp, { add, remove });
      add = [];
      return stamp !== undefined;
    };

    for (const [at, item] of items.entries()) {
      for (const whole of read[at] ?? []) {
        for (const passage of passagesOf(whole)) {
          const hash = sha256(JSON.stringify(passage)).slice(0, 24);
          const key = `${hash} ${item}`;
          if (current.has(key)) continue;
          current.add(key);
          if (outdated.delete(key)) continue;
          if (add.length === STEP) {
            if (!(await flush([]))) return false;
            await this.#pause();
          }
          add.push({ item, hash, passage, terms: termsOf([passage.text, ...passage.tags].join('\n')) });
        }
      }
    }
    return (await flush([...outdated.values()])) && stamp;
  }
}
