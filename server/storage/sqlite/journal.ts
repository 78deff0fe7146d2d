import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import * as decoding from 'lib0/decoding';
import { pack, pooled } from '../../../shared/protocol/pack.js';
import type { Batch, Commit } from '../store.js';
import type { Database } from './database.js';
import { readHead, writeCommits } from './rows.js';

/** A larger commit fills pages of its own anyway, and is not worth writing twice. */
const SMALL_BYTES = 4096;
/** Moving this many commits takes a few milliseconds. It is also the most that one workspace may have waiting. */
const COMMITS_PER_STEP = 256;
/** Commits are moved this long after the first came, or once they weigh half of `MAX_WEIGHT`. */
const MOVE_AFTER_MS = 1000;
/** Bounds the memory that waiting commits take, and the work of a start after a crash. */
const MAX_WEIGHT = 16 * 1024 * 1024;
/** Holding a commit costs about as much memory as this many more bytes would. */
const COMMIT_WEIGHT = 768;

const NONE: readonly Commit[] = [];

interface JournalRow {
  workspace: number;
  revision: number;
  checksum: number;
  bytes: Uint8Array;
}

function encode({ id, time, operation, entries }: Commit): Uint8Array {
  const fields: (number | string | Uint8Array)[] = [id, time, operation ?? ''];
  for (const { stream, bytes } of entries) fields.push(stream, bytes);
  return pack(fields, pooled);
}

function decode({ revision, bytes }: JournalRow): Commit {
  const decoder = decoding.createDecoder(bytes);
  const id = decoding.readVarString(decoder);
  const time = decoding.readVarUint(decoder);
  const operation = decoding.readVarString(decoder) || null;
  const entries = [];
  while (decoding.hasContent(decoder))
    entries.push({ stream: decoding.readVarString(decoder), bytes: decoding.readVarUint8Array(decoder) });
  return { revision, id, time, operation, erases: [], entries };
}

const isSmall = ({ erases, entries, time }: Commit): boolean =>
  erases.length === 0 &&
  Number.isSafeInteger(time) &&
  time >= 0 &&
  entries.reduce((sum, { bytes }) => sum + bytes.length, 0) <= SMALL_BYTES;

/**
 * Where small commits are stored first. The tables are sorted by workspace, so a commit there rewrites four or five
 * pages of its own. In the journal, the commits of all workspaces share the last page. They move to the tables later,
 * many of one workspace at a time, and until then they are read from memory.
 */
export class Journal {
  readonly #db: Database;
  /** By workspace: the commits that follow its last in the tables. */
  readonly #waiting = new Map<number, Commit[]>();
  /** The last row's id, and the weight of all rows. */
  #last = 0;
  #weight = 0;
  #timer: NodeJS.Timeout | undefined;
  #moving = false;
  #open: boolean;

  /** Moves what a crash left to the tables. Unless `takes`, it takes no new commits. */
  constructor(db: Database, { takes = true } = {}) {
    this.#db = db;
    db.transactionSync(() => this.#recover());
    this.#open = takes;
  }

  /** A workspace's commits that the tables lack, in order. */
  waiting(workspace: number): readonly Commit[] {
    return this.#waiting.get(workspace) ?? NONE;
  }

  /** Stores a batch if it is only small commits, and says whether it did. Call it inside a transaction. */
  take(workspace: number, { commits, answers, states }: Batch): boolean {
    const waiting = this.#waiting.get(workspace) ?? [];
    const count = waiting.length;
    const fits = this.#open && this.#weight < MAX_WEIGHT && count + commits.length <= COMMITS_PER_STEP;
    if (!fits || answers.length + states.length > 0 || !commits.every(isSmall)) return false;
    const weight = this.#weight;
    this.#db.onRollback(() => {
      waiting.length = count;
      this.#weight = weight;
    });
    if (count === 0) this.#waiting.set(workspace, waiting);
    for (const commit of commits) {
      const bytes = encode(commit);
      const row = ++this.#last;
      this.#db.run('INSERT INTO journal VALUES (?, ?, ?, ?, ?)', row, workspace, commit.revision, crc32(bytes), bytes);
      waiting.push(commit);
      this.#weight += bytes.length + COMMIT_WEIGHT;
    }
    if (this.#weight >= MAX_WEIGHT / 2) void this.#moveAll();
    else this.#schedule();
    return true;
  }

  /** Moves a workspace's commits to the tables, and gives their number. Call it inside a transaction. */
  move(workspace: number): number {
    const commits = this.#waiting.get(workspace);
    if (!commits) return 0;
    this.#waiting.delete(workspace);
    this.#db.onRollback(() => this.#waiting.set(workspace, commits));
    writeCommits(this.#db, workspace, commits);
    return commits.length;
  }

  /** Moves a workspace's commits and deletes the journal's copies, as an erasure needs. Call it inside a transaction. */
  clear(workspace: number): void {
    this.move(workspace);
    if (this.#open) this.#db.run('DELETE FROM journal WHERE workspace = ?', workspace);
  }

  /** Leaves the journal empty. If that fails, the next start does it. */
  close(): void {
    if (!this.#open) return;
    this.#open = false;
    clearTimeout(this.#timer);
    try {
      this.#db.transactionSync(() => {
        for (const workspace of [...this.#waiting.keys()]) this.move(workspace);
        this.#db.run('DELETE FROM journal');
      });
    } catch {
      // The journal still holds every commit.
    }
  }

  #schedule(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      void this.#moveAll();
    }, MOVE_AFTER_MS).unref();
  }

  /** Goes in steps, each of which shares its flush with the writes of that moment. */
  async #moveAll(): Promise<void> {
    if (this.#moving) return;
    this.#moving = true;
    try {
      await nextTurn();
      const [workspaces, last, weight] = [[...this.#waiting.keys()], this.#last, this.#weight];
      for (let done = 0, finished = false; this.#open && !finished; await nextTurn()) {
        const first = done;
        await this.#db.grouped(() => {
          let moved = 0;
          for (done = first; done < workspaces.length && moved < COMMITS_PER_STEP; done++)
            moved += this.move(workspaces[done] ?? 0);
          finished = done === workspaces.length;
          if (finished && this.#open) this.#db.run('DELETE FROM journal WHERE id <= ?', last);
        });
      }
      this.#weight -= weight;
    } catch {
      // The journal still holds them. If the disk is full, the next write that does not fit says so.
    }
    this.#moving = false;
    if (this.#open && this.#weight > 0) this.#schedule();
  }

  #recover(): void {
    const db = this.#db;
    const rows = db.all<JournalRow>('SELECT workspace, revision, checksum, bytes FROM journal ORDER BY id');
    for (const row of rows) {
      const { workspace, revision, checksum, bytes } = row;
      const head = readHead(db, workspace)?.revision;
      if (head === undefined || revision <= head) continue;
      if (revision === head + 1 && bytes instanceof Uint8Array && crc32(bytes) === checksum) {
        writeCommits(db, workspace, [decode(row)]);
      } else {
        // Streams that end after the last commit are reported as damaged whenever they are read.
        db.run('UPDATE streams SET last = max(last, ?) WHERE workspace = ?', head + 1, workspace);
      }
    }
    if (rows.length > 0) db.run('DELETE FROM journal');
  }
}
