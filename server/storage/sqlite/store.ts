import { setImmediate as nextTurn } from 'node:timers/promises';
import { ADMIN } from '../../../shared/base/names.js';
import { missingLog, nameTaken } from '../errors.js';
import type { FeedStore } from '../feed.js';
import type { Release, StoredBlob } from '../records.js';
import type { Log, NewWorkspace, Page, Store, StoredAnswer, WorkspaceRow } from '../store.js';
import { REGISTRY, startOf } from '../store.js';
import type { Database, DatabaseOptions } from './database.js';
import { SqliteLog } from './log.js';
import { needsParts } from './parts.js';
import { holdBlob } from './records.js';
import { answerIn, type Rows, readAnswerRow, writeStoredAnswers } from './rows.js';
import { STATES_PER_STEP, Tables } from './tables.js';

/** Dropping this many stored answers takes a few milliseconds. */
const ANSWERS_PER_SWEEP = 256;

const SELECT_WORKSPACES = 'SELECT id, name, epoch, created_at AS createdAt FROM workspaces';

type Row = Omit<WorkspaceRow, 'head'> & { id: number };

export class SqliteStore implements Store {
  readonly feed: FeedStore;
  readonly #tables: Tables;
  readonly #db: Database;

  /** Creates the folder if it is missing. Throws `in_use` if another server has it. */
  constructor(folder: string, options?: DatabaseOptions) {
    this.#tables = new Tables(folder, options);
    this.#db = this.#tables.db;
    this.feed = this.#tables.feed;
  }

  /** What is wrong with the file's own structure. It reads the whole file. */
  faults(): string[] {
    return this.#db.faults();
  }

  list({ after = '', limit = -1, prefix = '', withOldest }: Page = {}): Promise<WorkspaceRow[]> {
    // Names are ASCII, so none that begins with the prefix comes after the prefix and DEL.
    const sql = `${SELECT_WORKSPACES} WHERE name > ? AND name >= ? AND name < ? ORDER BY name LIMIT ?`;
    return this.#db.transaction(() =>
      this.#db
        .all<Row>(sql, after, prefix, `${prefix}\x7f`, limit)
        .map((row) => ({ ...this.#withHead(row), ...(withOldest && { oldest: this.#oldest(row.id) }) })),
    );
  }

  open(name: string): Promise<Log | undefined> {
    return this.#db.transaction(() => {
      const row = this.#find(name);
      if (row?.name !== name) return undefined;
      const workspace = this.#withHead(row);
      if (workspace.head.revision > 0) return new SqliteLog(this.#tables, row.id, workspace);
      throw missingLog(name);
    });
  }

  async create(workspace: NewWorkspace, storedAnswer?: StoredAnswer): Promise<void> {
    const { name, epoch, createdAt, commits, states, earlier } = workspace;
    const { db, deletions } = this.#tables;
    const insert = (id: number | null): number => {
      const taken = this.#find(name);
      if (taken) throw nameTaken(taken.name);
      const sql = 'INSERT INTO workspaces VALUES (?, ?, ?, ?, ?)';
      return Number(db.run(sql, id, name, epoch, createdAt, startOf(workspace)).lastInsertRowid);
    };
    if (!earlier && !needsParts(workspace) && states.length <= STATES_PER_STEP) {
      const id = await db.transaction(() => {
        const id = insert(null);
        this.#tables.write(id, { commits, answers: [], states });
        this.#keep(storedAnswer);
        return id;
      });
      return deletions.finish(id);
    }

    // The rows go under an id that no workspace has yet. Unless the last step comes, they are deleted.
    const staged = await db.transaction(() => {
      const deletion = { kind: 'workspace', workspace: insert(null) } as const;
      db.run('DELETE FROM workspaces WHERE id = ?', deletion.workspace);
      deletions.plan(deletion);
      return deletion;
    });
    const id = staged.workspace;
    const write = (rows: Rows): void => this.#tables.write(id, rows);
    try {
      for await (const part of earlier ?? []) {
        await this.#tables.store(id, { ...part, answers: [] }, write);
        await nextTurn();
      }
      await this.#tables.store(id, { commits, answers: [], states: [] }, write);
      await this.#tables.storeStates(id, states, write);
      await db.transaction(() => {
        deletions.cancel(staged);
        insert(id);
        this.#keep(storedAnswer);
      });
    } catch (error) {
      await deletions.abandon(id, [staged]);
      throw error;
    }
  }

  async delete(name: string, storedAnswer?: StoredAnswer): Promise<string | undefined> {
    const { db, journal, deletions, feed } = this.#tables;
    const deleted = await db.transaction(() => {
      const row = this.#find(name);
      if (row?.name !== name) return undefined;
      journal.clear(row.id);
      db.run('DELETE FROM workspaces WHERE id = ?', row.id);
      deletions.begin({ kind: 'workspace', workspace: row.id });
      feed.erase(row.epoch);
      this.#keep(storedAnswer);
      return row;
    });
    if (!deleted) return undefined;
    await deletions.finish(deleted.id);
    await feed.finishErasures();
    return deleted.epoch;
  }

  keep(storedAnswer: StoredAnswer): Promise<void> {
    return this.#db.transaction(() => this.#keep(storedAnswer));
  }

  storedAnswer(id: string): Promise<StoredAnswer | undefined> {
    return this.#db.transaction(() => {
      const row = readAnswerRow(this.#db, REGISTRY, ADMIN, id);
      return row && answerIn(row);
    });
  }

  hold(blob: StoredBlob, chunks: AsyncIterable<Uint8Array>): Promise<Release> {
    return holdBlob(this.#tables, blob, chunks);
  }

  /** No hold outlives the process, since each start drops them. */
  async expireAnswers(before: number): Promise<void> {
    const sweep = (): number =>
      this.#db.run('DELETE FROM receipts WHERE time < ? LIMIT ?', before, ANSWERS_PER_SWEEP).changes;
    while (this.#db.open && (await this.#db.transaction(sweep)) === ANSWERS_PER_SWEEP) await nextTurn();
  }

  async assertWritable(): Promise<void> {
    this.#db.assertSound();
  }

  close(): Promise<void> {
    return this.#tables.close();
  }

  /** Matches in any case. */
  #find(name: string): Row | undefined {
    return this.#db.get<Row>(`${SELECT_WORKSPACES} WHERE name = ?`, name);
  }

  /** A workspace that has lost its log is still listed, so that it can be deleted. */
  #withHead({ id, ...workspace }: Row): WorkspaceRow {
    return { ...workspace, head: this.#tables.head(id) ?? { revision: 0, id: '', time: workspace.createdAt } };
  }

  /** A prune empties the journal, so a commit that waits there is after the start. */
  #oldest(workspace: number): number | undefined {
    const sql = `SELECT time FROM commits JOIN workspaces w ON workspace = w.id AND revision = start + 1 WHERE w.id = ?`;
    return (this.#db.get<{ time: number }>(sql, workspace) ?? this.#tables.journal.waiting(workspace)[0])?.time;
  }

  #keep(storedAnswer: StoredAnswer | undefined): void {
    if (storedAnswer) writeStoredAnswers(this.#db, REGISTRY, [storedAnswer]);
  }
}
