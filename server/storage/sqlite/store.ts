import { CoslateError } from '../../../shared/protocol/errors.js';
import { ADMIN } from '../../../shared/protocol/names.js';
import { missingLog } from '../damage.js';
import type { Log, NewWorkspace, Receipt, Store, WorkspaceRow } from '../store.js';
import { Database } from './database.js';
import { readHead, readReceipt, SqliteLog, writeBatch } from './log.js';

/** Receipts that belong to no workspace are kept under this id, which no workspace has. */
const REGISTRY = 0;

const SELECT_WORKSPACES = 'SELECT id, name, epoch, created_at AS createdAt FROM workspaces';

type Row = Omit<WorkspaceRow, 'head'> & { id: number };

export class SqliteStore implements Store {
  readonly #db: Database;

  /** Creates the folder if it is missing. Throws `in_use` if another server has it. */
  constructor(folder: string, options?: { scrub: boolean }) {
    this.#db = new Database(folder, options);
  }

  /** What is wrong with the file's own structure. It reads the whole file. */
  faults(): string[] {
    return this.#db.faults();
  }

  list(): Promise<WorkspaceRow[]> {
    return this.#db.transaction(() =>
      this.#db.all<Row>(`${SELECT_WORKSPACES} ORDER BY name`).map((row) => this.#withHead(row)),
    );
  }

  open(name: string): Promise<Log | undefined> {
    return this.#db.transaction(() => {
      const row = this.#find(name);
      if (row?.name !== name) return undefined;
      const workspace = this.#withHead(row);
      if (workspace.head.revision > 0) return new SqliteLog(this.#db, row.id, workspace);
      throw missingLog(name);
    });
  }

  create({ name, epoch, createdAt, commits, states, start }: NewWorkspace, receipt?: Receipt): Promise<void> {
    return this.#db.transaction(() => {
      const taken = this.#find(name);
      if (taken)
        throw new CoslateError('already_exists', `There is already a workspace "${taken.name}". Choose another name.`);
      const first = commits[0]?.revision ?? 0;
      const inserted = this.#db.run(
        'INSERT INTO workspaces (name, epoch, created_at, start) VALUES (?, ?, ?, ?)',
        name,
        epoch,
        createdAt,
        start ?? (first > 1 ? first : 0),
      );
      writeBatch(this.#db, Number(inserted.lastInsertRowid), { commits, receipts: [], states });
      this.#keep(receipt);
    });
  }

  delete(name: string, receipt?: Receipt): Promise<string | undefined> {
    return this.#db.transaction(() => {
      const row = this.#find(name);
      if (row?.name !== name) return undefined;
      for (const table of ['commits', 'entries', 'streams', 'states', 'receipts'])
        this.#db.run(`DELETE FROM ${table} WHERE workspace = ?`, row.id);
      this.#db.run('DELETE FROM workspaces WHERE id = ?', row.id);
      this.#db.erased();
      this.#keep(receipt);
      return row.epoch;
    });
  }

  keep(receipt: Receipt): Promise<void> {
    return this.#db.transaction(() => this.#keep(receipt));
  }

  receipt(id: string): Promise<Receipt | undefined> {
    return this.#db.transaction(() => readReceipt(this.#db, REGISTRY, ADMIN, id));
  }

  async expireReceipts(before: number): Promise<void> {
    await this.#db.transaction(() => this.#db.run('DELETE FROM receipts WHERE time < ?', before));
  }

  async close(): Promise<void> {
    this.#db.close();
  }

  /** Matches in any case. */
  #find(name: string): Row | undefined {
    return this.#db.get<Row>(`${SELECT_WORKSPACES} WHERE name = ?`, name);
  }

  /** A workspace that has lost its log is still listed, so that it can be deleted. */
  #withHead({ id, ...workspace }: Row): WorkspaceRow {
    return { ...workspace, head: readHead(this.#db, id) ?? { revision: 0, id: '', time: workspace.createdAt } };
  }

  #keep(receipt: Receipt | undefined): void {
    if (receipt) writeBatch(this.#db, REGISTRY, { commits: [], receipts: [receipt], states: [] });
  }
}
