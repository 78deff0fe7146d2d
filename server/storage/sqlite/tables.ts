import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Batch, CommitHeader, FullState } from '../store.js';
import { Database, type DatabaseOptions } from './database.js';
import { Deletions } from './deletions.js';
import { SqliteFeed } from './feed.js';
import { Journal } from './journal.js';
import { needsParts, withParts } from './parts.js';
import { writeRecords } from './records.js';
import { type Rows, readHead, writeCommits, writeState, writeStoredAnswers } from './rows.js';

/** Storing this many small states takes a few milliseconds. */
export const STATES_PER_STEP = 256;

/** A data folder's database, with the commits that its tables still lack and the rows that they should have lost. */
export class Tables {
  readonly db: Database;
  readonly journal: Journal;
  readonly deletions: Deletions;
  readonly feed: SqliteFeed;

  /** Finishes what a crash cut short. Without `scrub` it changes no more than it must in order to read. */
  constructor(folder: string, { scrub = true, upgrade = scrub, flush }: DatabaseOptions = {}) {
    this.db = new Database(folder, { scrub, upgrade, flush });
    try {
      this.journal = new Journal(this.db, { takes: upgrade });
      this.deletions = new Deletions(this.db);
      this.feed = new SqliteFeed(this.db);
      if (scrub) this.deletions.finishSync();
      if (scrub) this.feed.finishErasuresSync();
    } catch (error) {
      this.db.close();
      throw error;
    }
  }

  /** A workspace's latest commit, or undefined if it is deleted. */
  head(workspace: number): CommitHeader | undefined {
    const waiting = this.journal.waiting(workspace).at(-1);
    if (waiting) return { revision: waiting.revision, id: waiting.id, time: waiting.time };
    return this.deletions.hasEnded(workspace) ? undefined : readHead(this.db, workspace);
  }

  /** Runs `write` in a transaction with the rows of a batch of any size, and then finishes the deletions that it began. */
  async store(workspace: number, batch: Batch, write: (rows: Rows) => void): Promise<void> {
    await (needsParts(batch) ? withParts(this, workspace, batch, write) : this.db.grouped(() => write(batch)));
    await this.deletions.finish(workspace);
  }

  /** `store` for any number of states. Each is true by itself, so they need not share a transaction. */
  async storeStates(
    workspace: number,
    states: readonly FullState[],
    write: (rows: Rows, last: boolean) => void,
  ): Promise<void> {
    for (let from = 0; ; from += STATES_PER_STEP) {
      const last = from + STATES_PER_STEP >= states.length;
      const batch = { commits: [], answers: [], states: states.slice(from, from + STATES_PER_STEP) };
      await this.store(workspace, batch, (rows) => write(rows, last));
      if (last) return;
      await nextTurn();
    }
  }

  /** Writes straight to the tables. Call it inside a transaction, and afterwards `deletions.finish`. */
  write(workspace: number, { commits, answers, states, records = [] }: Rows): void {
    const { db, journal, deletions } = this;
    const erasing = commits.filter(({ erases }) => erases.length > 0);
    if (erasing.length > 0) journal.clear(workspace);
    else journal.move(workspace);
    writeCommits(db, workspace, commits);
    for (const { revision, erases } of erasing)
      for (const stream of erases) deletions.erase(workspace, stream, revision);
    writeStoredAnswers(db, workspace, answers);
    writeRecords(this, workspace, records);
    for (const state of states) {
      // Only a stream's latest state can be one that does not last.
      const latest = 'SELECT max(revision) FROM states WHERE workspace = ? AND stream = ?';
      deletions.dropState(workspace, state.stream, `debt > 0 AND revision = (${latest})`, workspace, state.stream);
      this.writeState(workspace, state);
    }
  }

  /** Replaces the stream's state of the same revision. */
  writeState(workspace: number, state: Rows['states'][number]): void {
    this.deletions.dropState(workspace, state.stream, 'revision = ?', state.revision);
    writeState(this.db, workspace, state);
  }

  /** It takes no time unless a commit is on its way to the disk. */
  close(): Promise<void> {
    return this.db.whenFree(() => {
      this.db.commitGroup();
      this.journal.close();
      this.db.close();
    });
  }
}
